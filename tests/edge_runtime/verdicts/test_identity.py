import itertools
from dataclasses import replace

import pytest
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.l2 import ARP, Ether

from tests.support.scenes import at, frame, host, server
from tests.support.traffic import (
    BY_LABEL,
    Watched,
    records,
    repeated_little,
    sent_by,
    shifted,
    stranger_hours_after,
    stream,
)
from toolchain.simulation.home import DEVICES, ROUTER_MAC, STRANGER, write_home
from toolchain.simulation.records import Record

HOUR = 3600
PLUG, CAMERA, PHONE = (BY_LABEL[label] for label in ("Smart plug", "Camera", "Phone"))


@pytest.fixture(scope="module")
def home(demo):
    return records(demo.with_stranger)


def under_mac(home, device, mac):
    old, new = (bytes.fromhex(each.replace(":", "")) for each in (device.mac, mac))
    return [record._replace(frame=record.frame.replace(old, new)) for record in sent_by(home, device.mac)]


def test_each_device_is_announced_and_identified_once(model, home):
    watched = Watched(model, home)
    for device in DEVICES:
        assert watched.types(device.mac) == ["new_device", "identified"], device.label
        assert (watched.verdicts[device.mac].status, watched.verdicts[device.mac].label) == (
            "known",
            device.label,
        )


def test_a_stranger_is_reported_once_however_long_it_stays(model, home):
    hour = sent_by(home, STRANGER.mac)
    watched = Watched(model, [record for hours in range(30) for record in shifted(hour, hours * HOUR)])
    assert watched.types(STRANGER.mac) == ["new_device", "unknown_device"]
    assert (watched.verdicts[STRANGER.mac].status, watched.verdicts[STRANGER.mac].label) == ("unknown", None)


def test_the_router_is_no_stranger_and_what_it_forwards_is_not_scored(model, home):
    watched = Watched(model, home)
    router, sent = watched.verdicts[ROUTER_MAC], sent_by(home, ROUTER_MAC)
    assert (router.status, router.best_guess) == ("router", None)
    assert watched.types(ROUTER_MAC) == ["new_device"]
    assert router.forwarded_packets > router.packets == len(sent) - router.forwarded_packets


def test_a_known_device_that_also_forwards_keeps_its_label(model, home):
    own = sent_by(home, PLUG.mac)
    forwarded = (
        Ether(src=PLUG.mac, dst=CAMERA.mac) / IP(src="203.0.113.7", dst=CAMERA.address, ttl=50) / TCP()
    )
    verdict = Watched(
        model, sorted(own + [Record(each.microseconds, bytes(forwarded)) for each in own])
    ).verdicts[PLUG.mac]
    assert (verdict.label, verdict.packets, verdict.forwarded_packets) == (PLUG.label, len(own), len(own))


def test_a_sender_of_nothing_but_arp_stays_undecided(model):
    frame = bytes(
        Ether(src=STRANGER.mac, dst="ff:ff:ff:ff:ff:ff") / ARP(psrc="192.168.1.4", pdst="192.168.1.1")
    )
    watched = Watched(model, [Record(seconds * 60_000_000, frame) for seconds in range(200)])
    assert watched.verdicts[STRANGER.mac].status == "undecided"


def test_silence_and_a_clock_that_jumps_back_change_nothing(model, home):
    hour = sent_by(home, PLUG.mac)
    watched = Watched(model, hour + shifted(hour, 90 * 24 * HOUR) + shifted(hour, -900 * 24 * HOUR))
    assert watched.types(PLUG.mac) == ["new_device", "identified"]


@pytest.mark.parametrize(
    ("owner", "thief"), list(itertools.permutations(DEVICES[:4], 2)), ids=lambda each: each.label
)
def test_another_known_device_under_the_mac_changes_the_identity_once(model, home, owner, thief):
    watched = Watched(model, sent_by(home, owner.mac) + shifted(under_mac(home, thief, owner.mac), HOUR))
    assert watched.types(owner.mac).count("identity_changed") == 1
    assert watched.verdicts[owner.mac].label == thief.label


def test_a_stranger_under_a_known_mac_changes_the_identity_until_the_owner_is_back(model, home):
    taken = sent_by(home, PLUG.mac) + shifted(under_mac(home, STRANGER, PLUG.mac), HOUR)
    watched = Watched(model, taken)
    assert watched.types(PLUG.mac) == ["new_device", "identified", "identity_changed"]
    assert watched.events[-1].reason == "was Smart plug, and now behaves like no known device"
    back = [record for hours in (2, 3, 4) for record in shifted(sent_by(home, PLUG.mac), hours * HOUR)]
    assert Watched(model, taken + back).verdicts[PLUG.mac].label == PLUG.label


def test_a_phone_that_does_something_new_each_hour_raises_no_alert(model, tmp_path):
    write_home(tmp_path / "phone.pcap", start=1_768_000_000.0, duration=12 * HOUR, seed=9, devices=[PHONE])
    assert Watched(model, records(tmp_path / "phone.pcap")).types(PHONE.mac) == ["new_device", "identified"]


def test_a_stranger_with_a_single_habit_is_reported_in_the_end(model):
    heartbeat = stream(STRANGER, [UDP(sport=5000, dport=7777) / b"\1\2"] * 40, start=0, every=10)
    assert Watched(model, heartbeat).types(STRANGER.mac) == ["new_device", "unknown_device"]


def test_one_packet_that_looks_forwarded_does_not_hide_a_stranger_as_a_router(model, home):
    own = sent_by(home, STRANGER.mac)
    forged = (
        Ether(src=STRANGER.mac, dst=CAMERA.mac) / IP(src="203.0.113.7", dst=CAMERA.address, ttl=50) / TCP()
    )
    assert (
        Watched(model, [own[0]._replace(frame=bytes(forged)), *own]).verdicts[STRANGER.mac].status
        == "unknown"
    )


def test_a_dozen_familiar_packets_identify_a_device_that_says_little(demo, model):
    assert Watched(model, repeated_little(demo, 11)).verdicts[CAMERA.mac].status == "undecided"
    for cuts in ((), range(14)):
        *_, event = Watched(model, repeated_little(demo, 14), cuts).events
        assert (event.type, event.label, event.number) == ("identified", "Camera", 11)


def test_a_stranger_that_began_with_familiar_packets_is_still_found_hours_later(demo, model):
    little = repeated_little(demo, 14)
    later = stranger_hours_after(demo, little)
    assert Watched(model, little + later).types(CAMERA.mac) == ["new_device", "identified", "unknown_device"]


def test_a_known_device_takes_over_a_mac_whose_label_is_not_yet_sure(model, home):
    owner = sent_by(home, CAMERA.mac)
    first = next(each for each in Watched(model, owner).events if each.type == "identified").number + 1
    thief = under_mac(home, PLUG, CAMERA.mac)[:200]
    thief = shifted(thief, (owner[first].microseconds - thief[0].microseconds) / 1e6 + 1)
    assert Watched(model, owner[:first] + thief).types(CAMERA.mac)[-1] == "identity_changed"


@pytest.mark.parametrize(("is_brief", "status"), [(False, "unknown"), (True, "undecided")])
def test_a_connection_that_a_brief_training_missed_makes_no_stranger(model, is_brief, status):
    model = replace(model, habits=tuple(replace(each, is_brief=is_brief) for each in model.habits))
    plug, cloud = host(PLUG.label), server()
    pair = [
        frame(plug, cloud, TCP(sport=50000, dport=5223, flags="PA") / bytes(30)),
        frame(cloud, plug, TCP(sport=5223, dport=50000, flags="PA") / bytes(30)),
    ]
    held = at([Record(0, b"")], 0, pair * 40, every=5)
    for index, each in enumerate(held[::2]):  # With the plug's own flags and TOS.
        packet = Ether(each.frame)
        packet[IP].tos, packet[IP].flags = PLUG.stack.tos, "DF" * PLUG.stack.dont_fragment
        held[2 * index] = each._replace(frame=bytes(packet))
    assert Watched(model, held).verdicts[PLUG.mac].status == status
