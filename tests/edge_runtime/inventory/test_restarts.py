"""Incidents, routers and outages across restarts of the service."""

from dataclasses import replace

from edge_runtime.inventory.database import read_inventory
from edge_runtime.inventory.location import FILE_NAME
from edge_runtime.inventory.orders import Action
from edge_runtime.inventory.owner import instruct
from tests.support.scenes import ROUTER, at, flood, host, refused
from tests.support.traffic import BY_LABEL
from toolchain.simulation.home import DEVICES, ROUTER_MAC

PLUG, CAMERA = BY_LABEL["Smart plug"], BY_LABEL["Camera"]


def test_an_incident_is_stored_with_its_facts_and_ends_though_its_device_stays_away(home, tmp_path):
    usual = home.traffic([PLUG], 0)
    home.hear(usual + at(usual[-1:], 0, flood(host(PLUG.label))))
    stored = read_inventory(tmp_path / FILE_NAME).events[-1].incident
    assert (stored, home.devices[PLUG.mac].incident.cause) == (home.events[-1].incident, "flood")
    assert ("recovered", PLUG.mac) in home.live([CAMERA], 1, 10)
    assert (home.devices[PLUG.mac].anomalous, home.devices[PLUG.mac].incident) == (False, None)


def test_a_changed_identity_outlasts_restarts_until_it_is_accepted(home):
    thief = replace(CAMERA, mac=PLUG.mac)
    home.live([PLUG], 0)
    assert home.live([thief], 1) == [("identity_changed", PLUG.mac)]
    assert home.live([thief], 2, 20) == []
    assert (home.devices[PLUG.mac].incident.was, home.snapshot.anomalous) == (PLUG.label, 1)
    home.say("accept", PLUG)
    assert (home.live([thief], 3), home.snapshot.anomalous) == ([], 0)


def test_a_replaced_router_is_an_anomaly_until_it_is_accepted(home):
    new = ROUTER._replace(mac="02:1a:11:f0:3c:02")
    old_mac, new_mac = (bytes.fromhex(mac.replace(":", "")) for mac in (ROUTER_MAC, new.mac))

    def through_new(day):
        return home.hear(
            [each._replace(frame=each.frame.replace(old_mac, new_mac)) for each in home.traffic([PLUG], day)]
        )

    home.live([PLUG], 0)
    assert ("anomaly", new.mac) in through_new(1)
    assert "acting as a router" in home.say("accept", new)
    assert (through_new(2), home.devices[new.mac].status) == ([], "router")
    home.say("retract", new)
    assert ("anomaly", new.mac) in through_new(3)


def test_an_outage_is_announced_once_across_a_restart_and_then_ends(home, tmp_path):
    usual = home.traffic(DEVICES, 0)
    home.hear(usual)
    target = ROUTER._replace(address="203.0.113.9")
    attempts = [refused(host(device.label), target, 443)[0] for device in DEVICES] * 10
    assert home.hear(at(usual, 400, attempts, every=2)) == [("outage", "internet")]
    assert home.hear(at(usual, 600, attempts, every=2)) == []
    assert home.live(DEVICES, 1) == [("outage_ended", "internet")]
    assert "after about 1,43" in home.events[0].reason
    home.say("name", PLUG, "Kitchen")
    instruct(tmp_path / FILE_NAME, Action.FORGET, "Kitchen")
    assert PLUG.mac not in home.devices


def test_a_step_of_the_clock_makes_nobody_new(home):
    first = home.traffic(DEVICES, 0, 15)
    events = home.hear(first + home.traffic(DEVICES, 400), batch=5)
    assert len(events) == len(set(events)) == 2 * len(DEVICES) + 1
