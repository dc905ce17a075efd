"""With no model: who becomes the home, and what becomes of those who come later."""

from dataclasses import replace

import pytest

from edge_runtime.inventory.database import read_inventory
from edge_runtime.parsing.clock import HOUR
from tests.support.hours import CAMERA, PHONE, PLUG, RESIDENTS, about, hours_of
from tests.support.scenes import LAPTOP, at, brief, flood, host, news, refused, watch
from tests.support.traffic import BY_LABEL, Watched, shifted
from toolchain.simulation.home import ROUTER_MAC, STRANGER

LATER = 100
NEWCOMER = {"mac": "06:91:5d:00:00:02", "address": "192.168.1.105"}


def test_the_first_devices_become_known_quietly_and_the_owner_is_shown_them_once(first_days):
    for device in RESIDENTS:
        assert about(first_days.heard, device) == ["new_device", "identified"]
        assert first_days.devices[device.mac].status == "known"
    assert first_days.devices[ROUTER_MAC].status == "router"
    (shown,) = [each.reason for each in first_days.events if each.type == "home_learnt"]
    assert all(device.mac in shown for device in RESIDENTS)


def test_a_device_is_learning_from_its_first_packet_and_the_calendar_does_not_settle_it(fresh):
    first = hours_of([PLUG], 0)
    fresh.hear(first[:1])
    assert fresh.devices[PLUG.mac].status == "learning"
    fresh.hear(first[1:] + hours_of([PLUG], 500))
    assert fresh.devices[PLUG.mac].status == "learning"


def test_learning_goes_on_across_restarts_that_come_within_each_hour(fresh):
    one = hours_of([PLUG], 0)
    events = [each for half in range(14) for each in fresh.hear(shifted(one, half * 1800))]
    assert about(events, PLUG) == ["new_device", "identified"]


def test_a_device_that_sleeps_settles_without_waking_again():
    beat = hours_of([CAMERA], 0)[:1]
    chatter = [each for minute in range(10 * 60) for each in shifted(beat, minute * 60)]
    wakes = [each for hour in (0, 3, 6) for each in shifted(hours_of([PLUG], 0), hour * 3600)]
    assert watch(None, chatter, wakes).verdicts[PLUG.mac].status == "known"


def test_where_batches_are_cut_changes_nothing():
    traffic = hours_of([PLUG], 0, 9)
    whole, cut = (Watched(None, traffic, cuts) for cuts in ((), range(0, len(traffic), 7)))
    assert whole.events == cut.events
    assert [each.learnt for each in whole.pipeline.devices.values()] == [
        each.learnt for each in cut.pipeline.devices.values()
    ]


def test_the_first_day_is_one_of_traffic_and_a_restart_does_not_begin_it_again(fresh):
    fresh.hear(hours_of([PLUG], 0, minutes=60) + hours_of([PLUG], 5000))
    left = read_inventory(fresh.file).enrolment_left
    assert 22 * HOUR < left < 23 * HOUR
    assert about(fresh.hear(hours_of([STRANGER], 6000)), STRANGER) == ["new_device"]
    assert 0 < read_inventory(fresh.file).enrolment_left < left


@pytest.mark.parametrize("damage", [lambda body: b"", lambda body: bytes(100) + body[100:]])
def test_a_damaged_file_does_not_reopen_the_home(taught, damage):
    taught.file.write_bytes(damage(taught.file.read_bytes()))
    assert about(taught.hear(hours_of([STRANGER], LATER)), STRANGER) == ["new_device", "unknown_device"]


def test_profiles_are_salvaged_with_their_devices(taught):
    taught.file.write_bytes(bytes(100) + taught.file.read_bytes()[100:])
    assert taught.hear(hours_of([replace(STRANGER, mac=PLUG.mac)], LATER)) == [("identity_changed", PLUG.mac)]


def test_taking_the_model_away_keeps_its_devices_and_does_not_open_the_home(fresh, model):
    fresh.model = model
    fresh.hear(hours_of([PLUG], 0))
    fresh.model = None
    events = fresh.hear(hours_of([PLUG, STRANGER], 1))
    assert (about(events, PLUG), fresh.devices[PLUG.mac].status) == ([], "learning")
    assert about(events, STRANGER) == ["new_device", "unknown_device"]


@pytest.mark.parametrize(
    ("device", "verdict"),
    [(PLUG, "identified"), (CAMERA, "identified"), (BY_LABEL["Light bulb"], "unknown_device")],
)
def test_a_newcomer_is_identified_only_as_another_unit_of_a_product_at_home(taught, device, verdict):
    newcomer = replace(device, **NEWCOMER, hostname=f"{device.hostname}-unit-two")
    assert about(taught.hear(hours_of([newcomer], LATER, 3)), newcomer) == ["new_device", verdict]
    assert (device.mac in (taught.events[-1].reason or "")) == (verdict == "identified")


@pytest.mark.parametrize("device", [PHONE, replace(PLUG, dhcp_vendor="dhcpcd-10.0")])
def test_a_phone_or_a_computer_is_never_another_unit(fresh, device):
    twin = replace(device, **NEWCOMER)
    events = fresh.hear(hours_of([device], 0, 96) + sorted(hours_of([device, twin], LATER, 3)))
    assert about(events, twin) == ["new_device", "unknown_device"]


def test_a_known_phones_new_mac_is_no_stranger_and_keeps_its_profile(taught):
    rotated = replace(PHONE, mac="0a:00:00:00:00:09")
    assert taught.hear(hours_of([rotated], LATER)) == []
    assert (taught.devices[rotated.mac].status, PHONE.mac in taught.devices) == ("known", False)
    thief = replace(STRANGER, mac=rotated.mac)
    assert taught.hear(hours_of([thief], LATER + 1)) == [("identity_changed", rotated.mac)]


def test_a_phone_that_only_shares_a_name_becomes_a_stranger_when_the_first_speaks(taught):
    namesake = replace(PHONE, mac="0a:00:00:00:00:09")
    taught.hear(hours_of([namesake], LATER))
    assert ("unknown_device", namesake.mac) in taught.hear(sorted(hours_of([PHONE, namesake], LATER + 1)))
    assert [taught.devices[each.mac].status for each in (PHONE, namesake)] == ["known", "unknown"]


@pytest.mark.parametrize("has_model", [False, True])
def test_an_accepted_stranger_is_learnt_like_the_rest(taught, model, has_model):
    taught.model = model if has_model else None
    assert ("unknown_device", STRANGER.mac) in taught.hear(hours_of([STRANGER], LATER))
    assert "will be learnt" in taught.say("accept", STRANGER)
    assert taught.hear(hours_of([STRANGER], LATER + 1, 8)) == [("identified", STRANGER.mac)]
    thief = replace(PLUG, mac=STRANGER.mac)
    assert taught.hear(hours_of([thief], LATER + 9))[0] == ("identity_changed", STRANGER.mac)


def test_the_owner_can_take_a_device_out_of_the_home_and_it_then_vouches_for_no_other(taught):
    assert "stranger" in taught.say("retract", PLUG)
    second = replace(PLUG, **NEWCOMER)
    assert ("unknown_device", second.mac) in taught.hear(hours_of([PLUG, second], LATER))
    assert taught.devices[PLUG.mac].is_stranger


def test_a_changed_identity_ends_when_the_device_itself_is_back(taught):
    assert taught.hear(hours_of([replace(CAMERA, mac=PLUG.mac)], LATER, 5)) == [
        ("identity_changed", PLUG.mac)
    ]
    assert taught.hear(hours_of([PLUG], LATER + 5)) == [("recovered", PLUG.mac)]
    assert (taught.devices[PLUG.mac].status, taught.devices[PLUG.mac].anomalous) == ("known", False)


def test_a_model_gives_labels_to_the_self_taught_and_rejects_none(taught, model):
    taught.hear(hours_of([STRANGER], LATER))
    taught.say("accept", STRANGER)
    taught.model = model
    events = taught.hear(hours_of([PLUG, STRANGER], LATER + 1, minutes=20))
    assert (events, taught.devices[PLUG.mac].label) == ([("identified", PLUG.mac)], PLUG.label)


@pytest.mark.parametrize("cause", ["flood", "scan"])
def test_floods_and_scans_are_reported_while_a_device_is_learning(cause):
    usual, plug = hours_of([PLUG], 0), host(PLUG.label)
    scan = [refused(plug, LAPTOP, port)[0] for port in range(1, 80)]
    attack = at(usual, 100, flood(plug)) if cause == "flood" else at(usual, 100, scan, every=1)
    assert brief(news(watch(None, usual, attack))) == [("anomaly", PLUG.mac, cause)]


def test_another_unit_that_is_disowned_stays_a_stranger(taught):
    second = replace(PLUG, **NEWCOMER)
    taught.hear(hours_of([second], LATER))
    taught.say("retract", second)
    assert (taught.hear(hours_of([second], LATER + 1, 3)), taught.devices[second.mac].status) == (
        [],
        "unknown",
    )


def test_another_unit_cannot_be_taken_over_before_it_has_settled(taught):
    second = replace(PLUG, **NEWCOMER)
    events = taught.hear(hours_of([second], LATER) + hours_of([replace(STRANGER, mac=second.mac)], LATER + 1))
    assert about(events, second) == ["new_device", "identified", "identity_changed"]


def test_a_phone_is_recognised_as_one_by_a_request_that_comes_after_it_has_settled(fresh):
    def without_dhcp(traffic):
        return [each for each in traffic if each.frame[34:38] != bytes([0, 68, 0, 67])]

    assert about(fresh.hear(without_dhcp(hours_of([PHONE], 0, 8, minutes=1))), PHONE)[-1] == "identified"
    usual = hours_of([PHONE], 8, minutes=1)
    assert fresh.hear(usual + at(usual[-1:], 1, flood(host(PHONE.label), 200, port=3478), every=1)) == []


@pytest.mark.parametrize(("order", "status"), [("name", "learning"), ("retract", "unknown")])
def test_what_the_owner_said_follows_a_new_mac_on_the_first_day(fresh, order, status):
    rotated = replace(PHONE, mac="0a:00:00:00:00:09")
    fresh.hear(hours_of([PHONE], 0))
    fresh.say(order, PHONE, "Sam")
    assert fresh.hear(hours_of([rotated], 1, 2)) == []
    assert (fresh.devices[rotated.mac].status, PHONE.mac in fresh.devices) == (status, False)


def test_a_device_goes_back_to_its_own_profile_when_the_model_is_removed(taught, model):
    taught.model = model
    taught.hear(hours_of([PLUG], LATER, minutes=20))
    taught.model = None
    assert taught.hear(hours_of([PLUG], LATER + 1)) == []
    assert taught.hear(hours_of([replace(STRANGER, mac=PLUG.mac)], LATER + 2)) == [
        ("identity_changed", PLUG.mac)
    ]
