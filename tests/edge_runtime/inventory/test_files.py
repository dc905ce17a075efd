import os
import sqlite3
import stat
from contextlib import closing

import pytest

from edge_runtime.inventory.database import (
    MIGRATIONS,
    VERSION,
    Changes,
    give_order,
    read_inventory,
    read_orders,
    write_inventory,
)
from edge_runtime.inventory.location import FILE_NAME
from edge_runtime.inventory.orders import Action, Order
from edge_runtime.inventory.rows import device_row
from edge_runtime.inventory.store import Store
from tests.support.live import record
from tests.support.system import skip_without

NOBODY = 65534


@pytest.fixture
def path(tmp_path):
    """In a folder that everyone may enter, under a umask that hides nothing."""
    tmp_path.chmod(0o755)
    usual = os.umask(0)
    yield tmp_path / FILE_NAME
    os.umask(usual)


def modes(folder):
    return {each.name: stat.S_IMODE(each.stat().st_mode) for each in folder.iterdir()}


def in_mid_write(path, look):
    """Return what `look` finds once a write has changed a row."""
    found = []

    def devices():
        yield record(packets=10)
        found.append(look())

    write_inventory(path, Changes(devices()))
    return found[0]


def test_a_new_inventory_and_its_journal_are_private(path):
    assert in_mid_write(path, lambda: modes(path.parent)) == {FILE_NAME: 0o600, f"{FILE_NAME}-journal": 0o600}


def test_under_sudo_they_belong_to_the_folders_owner(path):
    if os.geteuid():
        skip_without("root")
    os.chown(path.parent, NOBODY, NOBODY)
    assert in_mid_write(path, lambda: [each.stat().st_uid for each in path.parent.iterdir()]) == [NOBODY] * 2


def test_a_chosen_mode_outlasts_writes_and_replacement_and_the_damaged_copy_is_private(path):
    write_inventory(path, Changes([]))
    path.chmod(0o664)
    write_inventory(path, Changes([record()]))
    path.write_bytes(b"not a database" * 100)
    Store(path.parent, recall_events=0).close()
    assert modes(path.parent) == {FILE_NAME: 0o664, "inventory.damaged": 0o600}


@pytest.mark.parametrize(("before", "after"), [(0o644, 0o600), (0o640, 0o640)])
def test_version_2_opens_whole_and_its_upgrade_closes_it_to_others(path, before, after):
    device, order = record(name="Porch", ignored=True), Order(Action.NAME, record().id, "Porch", 5)
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript(";".join([*MIGRATIONS[0], *MIGRATIONS[1], "PRAGMA user_version = 2"]))
        database.execute(f"INSERT INTO devices VALUES ({'?, ' * 16}?)", device_row(device))
        database.execute("INSERT INTO events VALUES (1, 2, 'anomaly', ?, 'Camera', 'fast')", [device.id])
        database.execute("INSERT INTO orders VALUES ('name', ?, 'Porch', 5)", [device.id])
        path.chmod(before)
        found = read_inventory(path)
        assert (found.devices, found.events[0].reason, read_orders(path)) == ((device,), "fast", [order])
        Store(path.parent, recall_events=0).close()
        assert database.execute("PRAGMA user_version").fetchone() == (VERSION,)
    assert (read_inventory(path), read_orders(path), modes(path.parent)) == (
        found,
        [order],
        {FILE_NAME: after},
    )


def test_each_commit_syncs_the_folder_too(path, monkeypatch):
    levels, connect, extra = [], sqlite3.connect, 3

    class Watched(sqlite3.Connection):
        def close(self):
            levels.append(self.execute("PRAGMA synchronous").fetchone()[0])
            super().close()

    monkeypatch.setattr(sqlite3, "connect", lambda *given, **more: connect(*given, **more, factory=Watched))
    write_inventory(path, Changes([record()]))
    give_order(path, Order(Action.IGNORE, record().id))
    assert levels == [extra, extra]
