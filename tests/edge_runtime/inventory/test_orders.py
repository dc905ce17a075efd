import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

from benchmarks.parts.household import with_new_service, with_new_stack
from edge_runtime.inventory.database import (
    MIGRATIONS,
    Changes,
    give_order,
    read_inventory,
    read_orders,
    write_inventory,
)
from edge_runtime.inventory.location import FILE_NAME
from edge_runtime.inventory.orders import Action, Order, incident_mark
from edge_runtime.tokens.layout import FAMILY_SHIFT, Field, family
from tests.support.live import record
from tests.support.traffic import BY_LABEL, stream
from toolchain.simulation.home import ROUTER_MAC, STRANGER

PLUG = BY_LABEL["Smart plug"]


def flood(home, device, day, count=2000, batch=10_000):
    usual = home.traffic([device], day)
    packets = [UDP(sport=49152, dport=123) / bytes(48)] * count
    return home.hear(usual + stream(device, packets, start=usual[-1].microseconds, every=0.001), batch)


@pytest.mark.parametrize(
    ("update", "alert"), [(with_new_service, "anomaly"), (with_new_stack, "identity_changed")]
)
def test_an_accepted_update_is_normal_under_a_new_model_too_and_a_flood_is_not(home, update, alert):
    home.live([PLUG], 0)
    assert home.live([update(PLUG)], 1, 15) == [(alert, PLUG.mac)]
    home.say("accept", PLUG)
    device = home.devices[PLUG.mac]
    assert (device.status, device.label, device.anomalous) == ("known", PLUG.label, False)
    assert home.live([update(PLUG)], 2, 70) == []
    home.model = replace(home.model, labels=home.model.labels[::-1], habits=home.model.habits[::-1])
    assert flood(home, update(PLUG), 3) == [("anomaly", PLUG.mac)]


def test_accepting_one_unit_lets_neither_another_unit_nor_a_spoofer_off(home):
    other = replace(PLUG, mac="06:91:5d:00:00:02", address="192.168.1.105")
    home.live([PLUG, other], 0)
    home.live([with_new_stack(PLUG)], 1, 15)
    home.say("accept", PLUG)
    spoofer = replace(STRANGER, mac=PLUG.mac)
    events = home.live([with_new_stack(other), spoofer], 2)
    assert sorted(events) == [("identity_changed", other.mac), ("identity_changed", PLUG.mac)]
    assert home.devices[PLUG.mac].is_stranger


def test_an_accepted_rate_is_told_and_a_far_higher_one_still_raises_an_anomaly(home):
    assert ("anomaly", PLUG.mac) in flood(home, PLUG, 0, 350, batch=40)
    assert "packets in 5 s" in home.say("accept", PLUG)
    assert flood(home, PLUG, 1, 350) == []
    assert flood(home, PLUG, 2, 4000) == [("anomaly", PLUG.mac)]


def test_a_flood_that_is_long_over_is_not_accepted_with_an_update(home):
    flood(home, PLUG, 0)
    assert [kind for kind, _ in home.live([PLUG], 1, 10) + home.live([with_new_stack(PLUG)], 2)] == [
        "recovered",
        "identity_changed",
    ]
    home.say("accept", PLUG)
    assert flood(home, with_new_stack(PLUG), 3) == [("anomaly", PLUG.mac)]


def test_an_accepted_stranger_is_no_alarm_until_it_floods(home):
    home.live([STRANGER], 0)
    assert home.snapshot.status_counts["unknown"] == 1
    home.say("accept", STRANGER)
    assert home.live([STRANGER], 1) == []
    assert (home.devices[STRANGER.mac].status, home.snapshot.status_counts["unknown"]) == ("learning", 0)
    assert flood(home, STRANGER, 2) == [("anomaly", STRANGER.mac)]


@pytest.mark.parametrize("batch", [40, 10_000])
def test_a_strangers_rate_is_accepted_though_no_event_came_with_it(home, batch):
    assert ("unknown_device", STRANGER.mac) in flood(home, STRANGER, 0, 700, batch)
    assert home.devices[STRANGER.mac].history.trouble.peaks["packets"] >= 700
    assert home.devices[STRANGER.mac].history.trouble.time == home.devices[STRANGER.mac].last_seen
    home.say("accept", STRANGER)
    assert flood(home, STRANGER, 1, 700) == []


def test_an_ignored_device_reaches_no_output_until_it_is_heeded(home):
    home.live([PLUG], 0)
    home.say("ignore", PLUG)
    assert flood(home, PLUG, 1) == []
    assert PLUG.mac not in [device.id for device in home.snapshot.devices]
    home.say("heed", PLUG)
    assert home.live([PLUG], 2, 10) == [("recovered", PLUG.mac)]


def test_a_forgotten_device_leaves_no_trace_and_comes_back_as_new(home, tmp_path):
    first = [event for event in home.live([PLUG], 0) if event[1] == PLUG.mac]
    home.say("name", PLUG, "Aquarium")
    home.say("forget", PLUG)
    assert (
        PLUG.mac
        not in {event.id for event in read_inventory(tmp_path / FILE_NAME).events} | home.devices.keys()
    )
    assert home.live([PLUG], 1) == first
    assert (home.devices[PLUG.mac].name, read_orders(tmp_path / FILE_NAME)) == (None, [])


def test_a_write_by_a_service_that_has_not_seen_an_order_does_not_undo_it(tmp_path):
    path = tmp_path / FILE_NAME
    write_inventory(path, Changes([record()]))
    give_order(path, Order(Action.NAME, record().id, "Porch"))
    write_inventory(path, Changes([record(packets=10)]))
    assert read_inventory(path).devices == (record(packets=10, name="Porch"),)


def test_an_inventory_of_version_1_opens_whole_and_takes_orders(tmp_path):
    path, device = tmp_path / FILE_NAME, record()
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript(";".join([*MIGRATIONS[0], "PRAGMA user_version = 1"]))
        row = device.id, None, "plug", '["192.168.1.50"]', "known", "Camera", "Camera", 0.9, 0
        database.execute(
            f"INSERT INTO devices VALUES ({'?, ' * 12}?)", (*row, device.first_seen, device.last_seen, 9, 1)
        )
    assert (read_inventory(path).devices, read_orders(path)) == ((device,), [])
    give_order(path, Order(Action.IGNORE, device.id))
    assert read_inventory(path).devices == (record(ignored=True),)


def test_what_was_accepted_can_be_taken_back_and_what_is_long_over_is_not_accepted(home):
    flood(home, PLUG, 0)
    home.say("accept", PLUG)
    home.say("retract", PLUG)
    assert flood(home, PLUG, 1) == [("anomaly", PLUG.mac)]
    home.live([PLUG], 3, 10)
    home.say("accept", PLUG)
    assert flood(home, PLUG, 4) == [("anomaly", PLUG.mac)]


def test_one_forwarded_packet_before_a_restart_does_not_hide_a_stranger(home):
    records = home.traffic([STRANGER], 0)
    hopped = (
        Ether(src=STRANGER.mac, dst=ROUTER_MAC) / IP(src="192.168.7.7", dst="192.168.1.1", ttl=63) / UDP()
    )
    home.hear([records[0]._replace(frame=bytes(hopped))])
    assert ("unknown_device", STRANGER.mac) in home.hear(records)


def test_an_acceptance_follows_its_class_into_a_merge(home):
    home.live([PLUG], 0)
    home.live([with_new_stack(PLUG)], 1, 15)
    home.say("accept", PLUG)
    labels = tuple("Plugs" if label == PLUG.label else label for label in home.model.labels)
    home.model = replace(home.model, labels=labels, about={"merges": {PLUG.label: "Plugs"}})
    assert (home.live([with_new_stack(PLUG)], 2), home.devices[PLUG.mac].label) == ([], "Plugs")


def test_the_events_of_an_expired_device_can_still_be_forgotten(home, tmp_path):
    home.live([STRANGER], 0)
    home.live([PLUG], 9)
    assert "already left" in home.say("forget", STRANGER)
    assert STRANGER.mac not in {event.id for event in read_inventory(tmp_path / FILE_NAME).events}


def test_an_incident_that_began_after_the_owner_looked_is_not_accepted(home):
    home.live([PLUG], 0)
    home.live([with_new_service(PLUG)], 1, 15)
    order = Order(Action.ACCEPT, PLUG.mac, shown=incident_mark(home.devices[PLUG.mac]))
    assert not order.carry_out(home.devices[PLUG.mac]).anomalous
    home.live([PLUG], 2, 10)
    flood(home, PLUG, 3)
    assert order.carry_out(home.devices[PLUG.mac]) == home.devices[PLUG.mac]


def test_accepting_a_thiefs_flood_leaves_its_changed_identity_open(home):
    home.live([PLUG], 0)
    flood(home, replace(STRANGER, mac=PLUG.mac), 1)
    assert home.devices[PLUG.mac].incident.cause == "flood"
    assert "changed identity" in home.say("accept", PLUG)
    home.live([BY_LABEL["Camera"]], 2, 1)  # The service carries the order out once more.
    assert (home.devices[PLUG.mac].status, home.devices[PLUG.mac].incident.cause) == (
        "unknown",
        "identity_changed",
    )


def test_what_version_2_noted_can_still_be_accepted_and_its_accepted_strangers_are_learnt(tmp_path):
    path, token = tmp_path / FILE_NAME, family(Field.SERVICE) << FAMILY_SHIFT | 7
    history = json.dumps({"surprises": [[token, 5]], "peaks": {"packets": 400}, "troubled_at": 5})
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript(";".join([*MIGRATIONS[0], *MIGRATIONS[1], "PRAGMA user_version = 2"]))
        insert = (
            "INSERT INTO devices VALUES (?, NULL, NULL, '[]', ?, ?, NULL, 1, ?, 0, 5, 9, 0, NULL, 0, ?, ?)"
        )
        database.execute(insert, (PLUG.mac, "known", PLUG.label, True, False, history))
        database.execute(insert, (STRANGER.mac, "unknown", None, False, True, "{}"))
    give_order(path, Order(Action.ACCEPT, PLUG.mac))
    contents = read_inventory(path)
    plug, stranger = contents.devices
    assert (plug.history.acceptance.marks, plug.history.acceptance.limits["packets"]) == ([token], 1200)
    assert (stranger.status, contents.enrolment_left) == ("learning", 0)
