import json
import random
import sqlite3
from contextlib import closing

import pytest

from edge_runtime.errors import InventoryError
from edge_runtime.inventory.database import Changes, give_order, read_inventory, write_inventory
from edge_runtime.inventory.location import FILE_NAME
from edge_runtime.inventory.orders import Action, Order
from edge_runtime.inventory.pages import PAGE_SIZE
from edge_runtime.inventory.records import History
from edge_runtime.inventory.salvage import salvage
from edge_runtime.inventory.store import Store
from edge_runtime.inventory.undelivered import Message
from edge_runtime.verdicts.acceptance import Acceptance
from edge_runtime.verdicts.events import EventType
from tests.support.live import SOMEONE, record, small_disk
from tests.support.system import iotid

# Each 40th has notes that spill over onto other pages, by different amounts.
DEVICES = tuple(
    record(
        SOMEONE + n,
        name=f"Küche {n}.",
        ignored=n % 3 == 0,
        confidence=n % 5 / 4,
        history=History(acceptance=Acceptance("Camera", list(range(8 * n * (n % 40 == 0))), {"packets": n})),
    )
    for n in range(300)
)
ALERT = Message("webhook", 7, EventType.ANOMALY, DEVICES[0].id, "{}")


@pytest.fixture
def path(tmp_path):
    write_inventory(tmp_path / FILE_NAME, Changes(DEVICES, queued=[ALERT]))
    return tmp_path / FILE_NAME


def wipe(path, page, size=PAGE_SIZE):
    with path.open("r+b") as file:
        file.seek((page - 1) * PAGE_SIZE)
        file.write(b"\xff" * size)


def restart(path):
    Store(path.parent, recall_events=0).close()
    return read_inventory(path)


def test_without_its_header_and_schema_it_gives_up_every_device_and_waiting_alert(path):
    wipe(path, 1)
    found = restart(path)
    assert (found.devices, found.undelivered) == (DEVICES, (ALERT,))


def test_rows_are_found_on_a_page_that_has_lost_its_list_of_them(tmp_path):
    write_inventory(path := tmp_path / FILE_NAME, Changes(DEVICES[1:9]))
    wipe(path, 2, size=512)
    assert restart(path).devices == DEVICES[1:9]


@pytest.mark.parametrize(
    "damage",
    [lambda path: wipe(path, 2), lambda path: path.write_bytes(path.read_bytes()[: -5 * PAGE_SIZE - 99])],
    ids=["the table's root", "cut short"],
)
def test_every_name_that_is_still_in_the_file_is_kept(path, damage):
    damage(path)
    left = {device.name for device in DEVICES if device.name.encode() in path.read_bytes()}
    assert len(DEVICES) / 2 < len(left) < len(DEVICES)
    found = restart(path).devices
    assert {device.name for device in found} - {None} == left


@pytest.mark.parametrize(
    "change", ["status = 'sideways'", "hostname = CAST(x'ff' AS TEXT)", "addresses = '['", "packets = x'00'"]
)
def test_a_bad_value_does_not_take_the_owners_word_with_it(path, change):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute(f"UPDATE devices SET {change}")
    assert [(each.name, each.ignored, each.history) for each in restart(path).devices] == [
        (each.name, each.ignored, each.history) for each in DEVICES
    ]


def test_what_was_forgotten_or_renamed_does_not_come_back(path):
    write_inventory(path, Changes([], [device.id for device in DEVICES[2:]], []))
    give_order(path, Order(Action.NAME, DEVICES[1].id, "Porch"))
    assert [device.name for device in salvage(path).devices] == [DEVICES[0].name, "Porch"]


def test_random_damage_never_crashes_the_start(path):
    whole, dice = path.read_bytes(), random.Random(1)
    for _ in range(20):
        content = bytearray(whole)
        for place in dice.sample(range(100, len(content)), 60):
            content[place] = dice.randrange(256)
        path.write_bytes(content)
        assert len(restart(path).devices) > len(DEVICES) / 2


def test_on_a_full_disk_the_damaged_file_stays_for_the_next_start(path, tmp_path):
    wipe(path, 1)
    with small_disk(tmp_path / "disk") as fill:
        (moved := tmp_path / "disk" / FILE_NAME).write_bytes(path.read_bytes())
        filler = fill()
        with pytest.raises(InventoryError, match="damaged"):
            restart(moved)
        filler.unlink()
        assert restart(moved).devices == DEVICES


def test_the_command_lists_what_can_be_read_fails_and_changes_nothing(path):
    wipe(path, 1)
    before = path.read_bytes()
    result = iotid("inventory", "--state", path.parent, "--json")
    assert [each["name"] for each in json.loads(result.stdout)["devices"]] == [each.name for each in DEVICES]
    assert (result.returncode, path.read_bytes()) == (1, before)
    assert "damaged" in result.stderr
