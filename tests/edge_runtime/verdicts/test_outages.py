import pytest
from scapy.layers.inet import UDP

from tests.support.scenes import LAPTOP, ROUTER, at, brief, flood, frame, host, news, refused, server, watch
from tests.support.traffic import shifted

DEVICES = [host(label) for label in ("Camera", "Speaker", "Television", "Smart plug")]
CAMERA, PLUG = DEVICES[0], DEVICES[-1]
STAND_IN = ROUTER._replace(address="203.0.113.9")
"""A router with no line resets connections in the server's name."""
OUTAGE = [("outage", "internet", None), ("outage_ended", "internet", None)]


def retries(count, target=STAND_IN):
    return [each for number in range(count) for each in refused(CAMERA, target, 443, seq=number)]


@pytest.fixture(scope="module")
def interrupted(benign):
    """The home's traffic, with the line down from its 1,800th second to its 3,000th."""
    before = [each for each in benign if each.microseconds - benign[0].microseconds < 1800e6]
    attempts = [each for device in DEVICES[1:] for each in refused(device, STAND_IN, 443)[:1]]
    return before + at(benign, 1800, attempts * 40, every=10) + shifted(benign[len(before) :], 1200)


def test_an_outage_is_two_events_and_the_retries_in_it_are_no_anomaly(model, interrupted):
    hammering = at(interrupted, 1800, retries(600))
    fallback = at(interrupted, 2000, [frame(PLUG, server(), UDP(sport=5000, dport=7777))] * 200, every=4)
    watched = watch(model, interrupted, hammering, fallback)
    assert brief(news(watched)) == OUTAGE
    assert news(watched)[1].reason in [
        f"the internet is back, after about {each} minutes" for each in (18, 19)
    ]
    assert watched.events == watch(model, interrupted, hammering, fallback, cuts=range(0, 9000, 71)).events


def test_a_scan_and_a_flood_during_an_outage_are_anomalies(model, interrupted):
    scan = [
        each
        for last in range(200)
        for each in refused(CAMERA, STAND_IN._replace(address=f"198.51.100.{last}"), 443)
    ]
    watched = watch(
        model, interrupted, at(interrupted, 2200, scan, every=0.5), at(interrupted, 2400, flood(PLUG))
    )
    anomalies = [each for each in brief(watched.events) if each[0] == "anomaly"]
    assert anomalies == [("anomaly", CAMERA.mac, "scan"), ("anomaly", PLUG.mac, "flood")]


def test_hammering_a_server_is_a_flood_while_the_internet_is_there(model, benign):
    watched = watch(model, benign, at(benign, 600, retries(600, server()), every=0.01))
    assert brief(news(watched))[0] == ("anomaly", CAMERA.mac, "flood")


def test_one_device_that_cannot_connect_is_no_outage(model, benign):
    assert news(watch(model, benign[:1500], at(benign, 3000, retries(100), every=5))) == []


def test_unanswered_retries_in_an_outage_are_no_anomaly(model, interrupted):
    camera = at(interrupted, 2000, retries(600)[::2], every=0.1)
    sites = [refused(LAPTOP, server(f"198.51.100.{last}"), 443)[0] for last in range(100)]
    watched = watch(model, interrupted, camera, at(interrupted, 2000, sites, every=8))
    assert "anomaly" not in [event.type for event in watched.events]
