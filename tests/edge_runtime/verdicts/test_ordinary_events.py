"""What happens in every home raises no alert, and misbehaviour that looks like it still does."""

import pytest
from scapy.layers.inet import ICMP, IP, TCP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import ARP, LLC, STP, Dot3, Ether

from tests.support.conversations import lookup
from tests.support.scenes import LAPTOP, ROUTER, at, brief, flood, frame, host, news, refused, server, watch
from tests.support.traffic import BY_LABEL, Watched, sent_by, shifted
from toolchain.simulation.home import ROUTER_MAC
from toolchain.simulation.records import MICROSECONDS

PLUG, THERMOSTAT = host("Smart plug"), host("Thermostat")


def about_the_home(watched):
    return brief(event for event in news(watched) if event.id != LAPTOP.mac)


def pings(home):
    pair = [frame(LAPTOP, THERMOSTAT, ICMP(id=7)), frame(THERMOSTAT, LAPTOP, ICMP(type=0, id=7))]
    return at(home, 600, pair * 150, every=8)


def late_answers(home):
    answer = IP(src=ROUTER.address, dst=PLUG.address) / UDP(sport=53, dport=40000)
    return at(home, 600, [frame(PLUG, ROUTER, ICMP(type=3, code=3) / bytes(answer))] * 150, every=15)


def polled(home):
    """A monitor opens a port that nobody used in training."""
    frames = []
    for port in range(40000, 40100):
        frames += [
            frame(LAPTOP, PLUG, TCP(sport=port, dport=8081, flags="S")),
            frame(PLUG, LAPTOP, TCP(sport=8081, dport=port, flags="SA", window=999, options=[("MSS", 536)])),
            frame(LAPTOP, PLUG, TCP(sport=port, dport=8081, flags="FA")),
            frame(PLUG, LAPTOP, TCP(sport=8081, dport=port, flags="FA")),
        ]
    return at(home, 600, frames, every=3)


def download(home):
    cloud, ports = server(), {"sport": 3355, "dport": 80}
    data = frame(cloud, THERMOSTAT, TCP(sport=80, dport=3355, flags="A") / bytes(1400))
    acks = [frame(THERMOSTAT, cloud, TCP(**ports, flags="A", window=100 + each)) for each in range(500)]
    return at(home, 600, [each for ack in acks for each in (data, data, ack)])


def opened_earlier(home):
    """A phone's app holds a connection to the plug, and neither port says which is the service."""
    pair = [
        frame(LAPTOP, PLUG, TCP(sport=60094, dport=6668, flags="PA") / bytes(24)),
        frame(PLUG, LAPTOP, TCP(sport=6668, dport=60094, flags="PA") / bytes(28)),
    ]
    return at(home, 400, pair * 200, every=5)


@pytest.mark.parametrize("scene", [pings, late_answers, polled, download, opened_earlier])
def test_a_device_is_not_blamed_for_answering(model, benign, scene):
    assert about_the_home(watch(model, benign, scene(benign))) == []


def test_a_scan_counts_against_the_scanner_and_not_against_whoever_resets_it(model, benign):
    scan = [each for port in range(2000, 2300) for each in refused(LAPTOP, PLUG, port)]
    watched = watch(model, benign, at(benign, 600, scan, every=0.01))
    assert about_the_home(watched) == []
    assert ("anomaly", LAPTOP.mac, "scan") in brief(watched.events)


@pytest.mark.parametrize(
    "layers", [TCP(sport=80, flags="A"), TCP(sport=80, flags="R"), TCP(sport=80, flags="SA"), ICMP(type=0)]
)
def test_a_flood_of_answers_to_nothing_is_a_flood(model, benign, layers):
    watched = watch(model, benign, at(benign, 600, [frame(PLUG, server(), layers)] * 1000))
    assert brief(news(watched))[0] == ("anomaly", PLUG.mac, "flood")


def test_a_service_that_a_device_starts_to_offer_is_unfamiliar(model, benign):
    ports = {"sport": 4444, "dport": 50000}
    talk = [frame(PLUG, LAPTOP, TCP(**ports, flags="PA") / b"uid=0(root)")] * 120
    opening = [refused(LAPTOP, PLUG, 4444)[0], frame(PLUG, LAPTOP, TCP(**ports, flags="SA"))]
    watched = watch(model, benign, at(benign, 600, opening + talk, every=1))
    assert about_the_home(watched)[0] == ("anomaly", PLUG.mac, "unfamiliar_port")


def over_ipv6(record):
    packet = Ether(record.frame)
    if TCP not in packet or IP not in packet:
        return record
    source, destination = (f"2001:db8::{each}" for each in (packet[IP].src, packet[IP].dst))
    header = IPv6(src=source, dst=destination, hlim=packet[IP].ttl, nh=6)
    return record._replace(frame=bytes(Ether(src=packet.src, dst=packet.dst) / header / bytes(packet[TCP])))


def test_tcp_may_move_to_ipv6(model, benign):
    macs = [BY_LABEL[label].mac for label in ("Smart plug", "Light bulb", "Door lock")]
    theirs = [each for each in benign if {each.frame[:6].hex(":"), each.frame[6:12].hex(":")} & set(macs)]
    watched = Watched(model, theirs + shifted(list(map(over_ipv6, theirs)), 3600))
    assert news(watched) == []
    assert [watched.verdicts[mac].status for mac in macs] == ["known"] * 3


@pytest.mark.parametrize("step", [-400 * 86400, -90, 90, 400 * 86400])
def test_a_step_of_the_clock_raises_nothing_and_does_not_split_an_incident(model, benign, step):
    half, attack = len(benign) // 2, flood(PLUG)
    before = benign[:half] + at(benign[half - 1 :], 0, attack)
    after = shifted(at(benign[half:], 0, attack) + shifted(benign[half:], 1), step)
    assert [str(event.type) for event in news(Watched(model, before + after))] == ["anomaly", "recovered"]


def test_a_router_may_reboot_and_every_device_then_join_again(model, benign):
    before = [each for each in benign if each.microseconds < benign[0].microseconds + 1200 * MICROSECONDS]
    searches = [
        bytes(Ether(src=each.mac, dst="ff:ff:ff:ff:ff:ff") / ARP(psrc=each.address, pdst=ROUTER.address))
        for each in (PLUG, THERMOSTAT)
    ]
    assert news(watch(model, before, at(before, 1200, searches * 90, every=0.5), shifted(before, 1290))) == []


def test_a_router_may_chatter_before_it_forwards_and_be_seen_four_times(model, benign):
    bridge = bytes(Dot3(src=ROUTER_MAC, dst="01:80:c2:00:00:00") / LLC() / STP())
    chatter = at(benign, -40, [bridge] * 20, every=2)
    watched = Watched(model, [each for each in chatter + benign[:1500] for _ in range(4)])
    assert (watched.types(ROUTER_MAC), watched.verdicts[ROUTER_MAC].status) == (["new_device"], "router")


def test_a_device_that_is_scanning_when_the_capture_begins_is_no_stranger(model, benign):
    probes = [refused(PLUG, server(f"198.51.100.{each}"), 23, 50000 + each)[0] for each in range(250)]
    watched = watch(model, sent_by(benign, PLUG.mac), at(benign, -5, probes, every=0.05))
    assert brief(news(watched)) == [("anomaly", PLUG.mac, "scan"), ("recovered", PLUG.mac, "scan")]
    assert watched.verdicts[PLUG.mac].label == "Smart plug"


def test_a_guests_laptop_may_browse_and_upload(model, benign):
    frames = []
    for number in range(120):
        site, ports = server(f"198.51.100.{number}"), {"sport": 50000 + number, "dport": 443}
        frames += [
            frame(LAPTOP, site, TCP(**ports, flags="S")),
            frame(site, LAPTOP, TCP(sport=443, dport=50000 + number, flags="SA")),
            *[frame(LAPTOP, site, TCP(**ports, flags="PA") / bytes(1000))] * 20,
        ]
    assert watch(model, benign, at(benign, 600, frames)).types(LAPTOP.mac) == ["new_device", "unknown_device"]


DISGUISED_SCANS = {
    "each SYN twice": lambda who, port: refused(who, THERMOSTAT, port) * 2,
    "from port 53": lambda who, port: [frame(who, THERMOSTAT, UDP(sport=53, dport=port))],
    "answered by itself": lambda who, port: [
        frame(who, THERMOSTAT, UDP(sport=5000, dport=port)),
        frame(THERMOSTAT._replace(mac=who.mac), who, UDP(sport=port, dport=5000)),
        frame(who, THERMOSTAT, UDP(sport=5000, dport=port)),
    ],
}


@pytest.mark.parametrize("who", [PLUG, LAPTOP], ids=["known", "stranger"])
@pytest.mark.parametrize("probe", DISGUISED_SCANS.values(), ids=DISGUISED_SCANS)
def test_a_scan_cannot_pass_for_answers_or_as_answered(model, benign, who, probe):
    scan = [each for port in range(2000, 2100) for each in probe(who, port)]
    assert ("anomaly", who.mac, "scan") in brief(
        watch(model, benign, at(benign, 600, scan, every=0.2)).events
    )


def test_a_stranger_may_ask_many_servers_once_and_reply_to_searches(model, benign):
    asks = [frame(LAPTOP, server(f"198.51.100.{last}"), UDP(sport=50000, dport=123)) for last in range(100)]
    replies = [frame(LAPTOP, PLUG, UDP(sport=45000, dport=port)) for port in range(50000, 50100)]
    assert "anomaly" not in watch(model, benign, at(benign, 600, asks + replies, every=5)).types(LAPTOP.mac)


def test_a_new_service_that_the_device_looked_up_is_its_own_doing_also_right_after_a_start(model, benign):
    asked = lookup("c2.example", "203.0.113.9", mac=PLUG.mac, address=PLUG.address)
    pair = [
        frame(PLUG, server(), UDP(sport=50000, dport=41234) / b"beat"),
        frame(server(), PLUG, UDP(sport=41234, dport=50000) / b"ack"),
    ]
    watched = watch(model, benign, at(benign, 200, asked + pair * 120, every=1))
    assert brief(news(watched))[0] == ("anomaly", PLUG.mac, "unfamiliar_traffic")
