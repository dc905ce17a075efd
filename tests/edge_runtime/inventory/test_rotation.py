from dataclasses import replace

import pytest

from benchmarks.parts.household import PHONE, phones_on, with_new_stack
from tests.support.live import SOMEONE, udp
from tests.support.traffic import BY_LABEL
from toolchain.simulation.home import ROUTER_MAC, STRANGER
from toolchain.simulation.records import Record


def rotated(device, day):
    return replace(device, mac=f"0e:00:00:00:00:{day:02x}")


def kinds(events):
    return [kind for kind, device in events if device != ROUTER_MAC]


@pytest.mark.parametrize("batch", [10_000, 7])
def test_a_rotation_raises_no_event_and_keeps_the_entry_with_its_name(home, batch):
    home.live([PHONE], 0)
    home.say("name", PHONE, "Sam")
    before = home.devices[PHONE.mac]
    assert home.hear(home.traffic([rotated(PHONE, 1)], 1) + home.traffic([rotated(PHONE, 2)], 2), batch) == []
    assert home.devices.keys() == {ROUTER_MAC, rotated(PHONE, 2).mac}
    after = home.devices[rotated(PHONE, 2).mac]
    assert (after.name, after.label, after.first_seen) == ("Sam", "Phone", before.first_seen)
    assert after.packets > 2 * before.packets


def test_other_phones_of_a_known_kind_are_no_strangers_and_the_inventory_stops_growing(home):
    events, sizes = [], []
    for day in range(8):
        events += kinds(home.live(phones_on(day), day, 2))
        sizes.append(len(home.devices))
    assert set(events) == {"new_device", "identified"}
    assert max(sizes) == max(sizes[:5]) <= 9


def test_a_stranger_that_copies_an_ignored_phones_name_is_reported(home):
    home.live([PHONE], 0)
    home.say("ignore", PHONE)
    assert kinds(home.live([replace(STRANGER, hostname=PHONE.hostname)], 1)) == [
        "new_device",
        "unknown_device",
    ]
    assert PHONE.mac in home.devices


def test_a_stranger_that_rotates_is_reported_once(home):
    guest = replace(STRANGER, hostname="guest")
    events = [kinds(home.live([rotated(guest, day)], day)) for day in range(3)]
    assert events == [["new_device", "unknown_device"], [], []]


def test_an_accepted_update_goes_with_a_rotation(home):
    home.live([PHONE], 0)
    updated = replace(PHONE, dhcp_parameters=(1, 3, 6, 15, 119), stack=with_new_stack(PHONE).stack)
    assert kinds(home.live([updated], 1)) == ["identity_changed"]
    home.say("accept", PHONE)
    assert home.live([rotated(updated, 2)], 2) == []
    assert home.devices[rotated(updated, 2).mac].label == "Phone"


def test_two_phones_with_one_name_stay_two_and_the_first_keeps_its_owners_name(home):
    second = replace(rotated(PHONE, 1), address="192.168.1.189")
    home.live([PHONE], 0)
    home.say("name", PHONE, "Sam")
    home.live([second], 1)
    assert home.live([PHONE, second], 2) == [("new_device", second.mac), ("identified", second.mac)]
    assert (home.devices[PHONE.mac].name, home.devices[second.mac].name) == ("Sam", None)


def test_a_client_id_links_where_there_is_no_name_though_other_packets_come_first(home):
    def join(day, client_id):
        device = replace(rotated(STRANGER, day), hostname="")
        mac = bytes.fromhex(device.mac.replace(":", ""))
        records = [
            each._replace(frame=each.frame.replace(b"=\7\1" + mac, b"=\7" + client_id))
            for each in home.traffic([device], day, 1)
        ]
        return kinds(
            home.hear([Record(records[0].microseconds - 200_000, udp(int.from_bytes(mac))), *records], 1)
        )

    assert join(0, b"\0first.")[0] == join(1, b"\0second")[0] == "new_device"
    assert join(2, b"\0first.") == []


def test_only_randomised_macs_expire_and_neither_a_router_nor_one_that_the_owner_has_touched(home):
    fixed = replace(BY_LABEL["Camera"], mac="20:f8:5e:ca:91:52")
    home.live([fixed, PHONE, STRANGER], 0)
    home.say("name", PHONE, "Sam")
    home.hear([Record(1_768_000_000 * 10**6 + 40 * 86400 * 10**6, udp(SOMEONE))])
    assert home.devices.keys() - {"02:aa:00:00:00:01"} == {fixed.mac, PHONE.mac, ROUTER_MAC}


def test_another_kind_of_stranger_with_an_ignored_strangers_name_is_reported(home):
    guest = replace(STRANGER, hostname="guest")
    home.live([guest], 0)
    home.say("ignore", guest)
    other = replace(rotated(guest, 1), dhcp_parameters=(1, 3, 252))
    assert kinds(home.live([other], 1)) == ["new_device", "unknown_device"]


def test_a_rotation_is_linked_across_a_restart_and_the_first_mac_still_names_it(home):
    home.live([PHONE], 0)
    records = home.traffic([rotated(PHONE, 1)], 1)
    home.hear(records[:2])
    assert home.hear(records[2:]) == []
    home.say("forget", PHONE)
    assert home.devices.keys() == {ROUTER_MAC}


def test_a_guest_with_the_same_name_never_keeps_what_the_owner_said_of_their_own_phone(home):
    guest = replace(rotated(PHONE, 1), address="192.168.1.189")
    home.live([PHONE], 0)
    home.say("name", PHONE, "Sam")
    for day, present in enumerate([[guest], [PHONE], [PHONE, guest], [rotated(guest, 2)]], 1):
        home.live(present, day)
    assert [id for id, device in home.devices.items() if device.name] == [PHONE.mac]
