import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from edge_runtime.errors import InventoryError
from edge_runtime.inventory.database import MAX_EVENTS, Changes, read_inventory, write_inventory
from edge_runtime.inventory.location import FILE_NAME
from edge_runtime.inventory.store import Store
from edge_runtime.verdicts.events import Event, EventType
from tests.support.live import SOMEONE, record, small_disk, wait_until
from tests.support.system import ROOT


def event(number):
    return Event(number, number, EventType.ANOMALY, record().id, "Camera", "too fast")


def save(folder, devices, events=()):
    store = Store(folder, recall_events=100)
    store.save(devices, events)
    store.close()
    assert store.problem is None
    return store.found


def execute(folder, statement):
    with closing(sqlite3.connect(folder / FILE_NAME, isolation_level=None)) as database:
        database.execute(statement)


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setattr("edge_runtime.inventory.store.PAUSE_SECONDS", 0.02)


def test_what_is_saved_comes_back_and_what_is_left_out_is_forgotten(tmp_path):
    kept = record(anomalous=True, vendor="Acme", addresses=("10.0.0.1", "fe80::1"))
    save(tmp_path, [record(), record(SOMEONE + 1)], [event(1)])
    save(tmp_path, [kept], [event(2)])
    found = save(tmp_path, [kept])
    assert (found.devices, found.events) == ((kept,), (event(1), event(2)))


def test_nothing_is_written_when_nothing_changed(tmp_path):
    save(tmp_path, [record()], [event(1)])
    before = (tmp_path / FILE_NAME).read_bytes()  # Its header counts the writes.
    save(tmp_path, [record()])
    assert (tmp_path / FILE_NAME).read_bytes() == before


def test_old_events_are_pruned_and_the_file_stops_growing(tmp_path):
    path, sizes = tmp_path / FILE_NAME, []
    for lap in range(4):
        write_inventory(
            path, Changes([], [], [event(10**6 + lap * MAX_EVENTS + n) for n in range(MAX_EVENTS)])
        )
        sizes.append(path.stat().st_size)
    events = read_inventory(path, events=10**6).events
    assert (len(events), events[0].time) == (MAX_EVENTS, 10**6 + 3 * MAX_EVENTS)
    assert sizes[-1] < 1.05 * sizes[1]


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b"not a database" * 100),
        lambda path: path.write_bytes(path.read_bytes()[:5000]),
        lambda path: path.write_bytes(path.read_bytes()[:8192].ljust(path.stat().st_size, b"\xff")),
        lambda path: execute(path.parent, "UPDATE devices SET status = 'sideways'"),
        lambda path: execute(path.parent, "UPDATE devices SET hostname = CAST(x'ff' AS TEXT)"),
    ],
    ids=["header", "cut short", "page", "status", "encoding"],
)
def test_a_damaged_file_is_set_aside(tmp_path, damage):
    save(tmp_path, [record()], [event(1)])
    damage(tmp_path / FILE_NAME)
    damaged = (tmp_path / FILE_NAME).read_bytes()
    assert save(tmp_path, [record(SOMEONE + 1)]).events == ()
    assert read_inventory(tmp_path / FILE_NAME).devices == (record(SOMEONE + 1),)
    assert (tmp_path / "inventory.damaged").read_bytes() == damaged


@pytest.mark.parametrize(
    ("change", "message"),
    [("PRAGMA user_version = 99", "newer iotid"), ("PRAGMA application_id = 7", "another program")],
)
def test_a_file_that_is_not_ours_to_change_is_refused(tmp_path, change, message):
    save(tmp_path, [record()])
    execute(tmp_path, change)
    with pytest.raises(InventoryError, match=message):
        Store(tmp_path, recall_events=1)


def test_two_services_cannot_share_a_folder(tmp_path):
    with (
        closing(Store(tmp_path, recall_events=1)),
        pytest.raises(InventoryError, match="another `iotid run`"),
    ):
        Store(tmp_path, recall_events=1)


@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: path.write_bytes(b"x" * 9000)])
def test_a_file_that_is_lost_while_running_is_written_again_in_full(tmp_path, harm):
    save(tmp_path, [record()])
    with closing(Store(tmp_path, recall_events=1)) as store:
        harm(tmp_path / FILE_NAME)
        store.save([record()], [event(1)])
    assert read_inventory(tmp_path / FILE_NAME).devices == (record(),)


@pytest.mark.parametrize("earlier", [[], [event(1)]], ids=["first write", "later write"])
def test_a_full_disk_loses_nothing_once_there_is_room(tmp_path, hurried, earlier):
    folder, later = tmp_path / "disk", event(len(earlier) + 1)
    with small_disk(folder) as fill:
        if earlier:
            save(folder, [record()], earlier)
        filler = fill()
        with closing(Store(folder, recall_events=1)) as store:
            store.save([record(packets=10)], [later])
            assert "disk is full" in wait_until(lambda: store.problem)
            assert read_inventory(folder / FILE_NAME).events == tuple(earlier)
            filler.unlink()
            wait_until(lambda: store.problem is None)
            found = read_inventory(folder / FILE_NAME)
    assert (found.devices, found.events) == ((record(packets=10),), (*earlier, later))


WRITE_FOR_EVER = """
import itertools, pathlib, sys
from edge_runtime.inventory.database import Changes, write_inventory
from edge_runtime.inventory.records import DeviceRecord
from edge_runtime.verdicts.events import Event
for n in itertools.count():
    ids = [f"02:00:00:00:00:{each:02x}" for each in range(100)]
    devices = [DeviceRecord(each, "v" * 900, None, (), "known", None, None, 0, 0, 0, 0, n, 0) for each in ids]
    write_inventory(pathlib.Path(sys.argv[1]), Changes(devices, [], [Event(0, n, "anomaly", ids[0])]))
    print(flush=True)
"""


def test_a_kill_in_mid_write_leaves_one_whole_write(tmp_path):
    path, dice = tmp_path / FILE_NAME, random.Random(1)
    for _ in range(8):
        command = [sys.executable, "-c", WRITE_FOR_EVER, path]
        with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=ROOT) as writer:
            writer.stdout.readline()
            time.sleep(dice.uniform(0, 0.02))
            wait_until(path.with_name(f"{FILE_NAME}-journal").exists)
            writer.kill()
        found = read_inventory(path)
        assert [device.packets for device in found.devices] == [found.events[-1].time] * 100
