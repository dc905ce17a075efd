from dataclasses import replace

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

from edge_runtime.pipeline import Pipeline
from tests.support.scenes import LAPTOP, Host, at, brief, flood, frame, host, news, refused, server, watch
from tests.support.traffic import as_frames, records, sent_by
from toolchain.simulation.home import ROUTER_MAC, STRANGER

CAMERA = host("Camera")
VISITOR = Host(STRANGER.mac, STRANGER.address, 64)


def forged(sender, count, source="44.1.2.{}", ttl=50):
    return [frame(Host(sender.mac, source.format(each % 250), ttl), server(), UDP()) for each in range(count)]


def relayed(relay, count=20):
    """The camera's talk with its cloud, by way of another host."""
    cloud, out, back = server(), UDP(sport=45208, dport=32100), UDP(sport=32100, dport=45208)
    exchange = [
        frame(CAMERA, cloud._replace(mac=relay.mac), out),
        frame(CAMERA._replace(mac=relay.mac, ttl=63), cloud, out),
        frame(cloud, CAMERA._replace(mac=relay.mac), back),
        frame(cloud._replace(mac=relay.mac, ttl=51), CAMERA, back),
    ]
    return exchange * count


def test_forged_packets_neither_make_a_stranger_a_router_nor_hide_its_flood(demo, model):
    home = records(demo.with_stranger)
    own = sent_by(home, STRANGER.mac)
    watched = watch(model, home, at(own, -1, forged(VISITOR, 3)), at(own, 300, flood(VISITOR)))
    assert watched.types(STRANGER.mac)[:3] == ["new_device", "unknown_device", "anomaly"]
    assert watched.verdicts[STRANGER.mac].status == "unknown"


@pytest.mark.parametrize(
    ("source", "ttl", "count"), [("44.1.2.{}", 50, 100), ("10.0.0.7", 63, 1100), ("10.0.0.{}", 63, 200)]
)
def test_forged_sources_count_against_their_sender(model, benign, source, ttl, count):
    watched = watch(model, benign, at(benign, 600, forged(CAMERA, count, source, ttl)))
    assert brief(news(watched)) == [(each, CAMERA.mac, "forged_sources") for each in ("anomaly", "recovered")]
    assert watched.verdicts[CAMERA.mac].label == "Camera"
    assert news(watched)[1].incident.count == count


def test_a_device_may_pass_on_a_phones_vain_attempts(model, benign):
    assert news(watch(model, benign, at(benign, 600, forged(CAMERA, 300, "10.22.22.138", 63), every=1))) == []


def test_a_new_router_is_an_anomaly_for_as_long_as_it_forwards(model, benign):
    watched = watch(model, benign, at(benign, 1200, relayed(LAPTOP, 30), every=5))
    began, ended = (event for event in news(watched) if event.id == LAPTOP.mac)
    assert brief([began, ended]) == [(each, LAPTOP.mac, "new_router") for each in ("anomaly", "recovered")]
    assert ended.time - began.time > 14 * 60e9
    assert watched.verdicts[LAPTOP.mac].status == "undecided"


def test_a_host_that_turns_router_is_new_from_the_first_minutes_on(model, benign):
    watched = watch(model, benign, at(benign, 120, flood(LAPTOP, 1) + relayed(LAPTOP)))
    assert ("anomaly", LAPTOP.mac, "new_router") in brief(watched.events)


def test_a_gateway_that_routes_leaves_no_vacancy_for_a_pretender(model, benign):
    mixed = sorted(benign + at(benign, 600, forged(LAPTOP, 100)))
    frames = replace(as_frames(mixed), gateway_macs=(int(ROUTER_MAC.replace(":", ""), 16),))
    assert ("anomaly", LAPTOP.mac, "forged_sources") in brief(Pipeline(model).feed(frames).events)


def test_the_routers_far_side_is_no_stranger(model, benign):
    outer, provider, mixed = "00:11:22:00:00:02", "00:11:22:00:00:01", []
    for record in benign[:2000]:
        mixed.append(record)
        packet = Ether(record.frame)
        if packet.dst == ROUTER_MAC and IP in packet and not packet[IP].dst.startswith("192.168."):
            packet.src, packet.dst, packet[IP].src, packet[IP].ttl = (
                outer,
                provider,
                "81.2.3.4",
                packet.ttl - 1,
            )
            mixed.append(record._replace(frame=bytes(packet)))
    claim = at(
        benign, 0, [frame(Host(outer, "81.2.3.4", 64), Host("ff:ff:ff:ff:ff:ff", "81.2.3.255", 0), UDP())]
    )
    watched = watch(model, claim, mixed)
    assert (news(watched), watched.verdicts[outer].status) == ([], "router")


def test_a_router_whose_line_is_down_from_the_start_is_known_by_its_use(model, benign):
    local = [
        each for each in benign if each.frame[6:12].hex(":") != ROUTER_MAC or each.frame[26:28] == b"\xc0\xa8"
    ]
    watched = watch(model, local)
    assert (watched.types(ROUTER_MAC), watched.verdicts[ROUTER_MAC].status) == (["new_device"], "router")


def test_one_answer_does_not_cover_a_flood_from_a_borrowed_address(model, benign):
    borrowed = host("Smart plug")._replace(mac=CAMERA.mac, ttl=63)
    answer = frame(server(), borrowed, UDP(sport=123, dport=49152))
    watched = watch(model, benign, at(benign, 600, [*flood(borrowed, 1), answer, *flood(borrowed, 1500)]))
    assert brief(news(watched))[0] == ("anomaly", CAMERA.mac, "forged_sources")


def test_a_sender_that_passes_for_the_router_is_still_watched(model, benign):
    scan = [refused(LAPTOP, CAMERA, port)[0] for port in range(2000, 2300)]
    watched = watch(model, at(benign, 0, forged(LAPTOP, 3) + scan, every=0.1))
    assert brief(news(watched)) == [("anomaly", LAPTOP.mac, "scan")]
