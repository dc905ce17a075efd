"""Profiles follow harmless change, with a model or without, and learn nothing from trouble."""

import pytest
from scapy.layers.inet import UDP

from edge_runtime.inventory.bodies import profiles_in
from edge_runtime.inventory.database import read_inventory
from edge_runtime.parsing.ids import key_of
from edge_runtime.verdicts.unit_profile import MOST_PER_FAMILY
from tests.support.hours import PLUG, START, about, hours_of
from tests.support.traffic import stream
from toolchain.simulation.records import MICROSECONDS

LATER = 100
LETTERS = str.maketrans("0123456789", "ghijklmnop")


@pytest.fixture(params=["no model", "a model"])
def home(request, taught, model):
    if request.param == "a model":
        taught.model = model
        taught.hear(hours_of([PLUG], LATER - 2, minutes=20))
        assert taught.devices[PLUG.mac].label == PLUG.label
    return taught


def hours_with(first, counts, *, port=7777, every=0.5, payload=lambda hour, index: b"\1\2"):
    """The plug's usual hours, each with so many more packets."""
    found = hours_of([PLUG], first, len(counts))
    for hour, count in enumerate(counts, first):
        layers = [UDP(sport=50000, dport=port) / payload(hour, index) for index in range(count)]
        found += stream(PLUG, layers, start=(START + hour * 3600 + 200) * MICROSECONDS, every=every)
    return sorted(found)


def test_a_new_service_that_grows_slowly_is_learnt_and_outlasts_a_restart(home):
    assert home.hear(hours_with(LATER, [20, 20, 20])) == []
    assert home.hear(hours_with(LATER + 3, [200])) == []
    assert home.hear(hours_with(LATER + 4, [200], port=8888)) == [("anomaly", PLUG.mac)]


def test_nothing_is_learnt_from_an_incident_or_from_the_hour_before_it(home):
    events = home.hear(hours_with(LATER, [20, 200, 200, 200]) + hours_of([PLUG], LATER + 4, 20))
    assert about(events, PLUG)[-1] == "recovered"
    assert home.hear(hours_with(LATER + 24, [200])) == [("anomaly", PLUG.mac)]


def test_a_slow_ramp_cannot_teach_a_flood(home):
    counts = [round(20 * 1.25**hour) for hour in range(15)]
    assert about(home.hear(hours_with(LATER, counts, every=0.001)), PLUG)[0] == "anomaly"
    assert (home.events[0].incident.cause, home.events[0].incident.limit) == ("flood", 300)


def test_a_slow_scan_does_not_blind_it_to_a_quick_one(home):
    def scan(hour, count):
        layers = [UDP(sport=50000, dport=1000 + 30 * (hour - LATER) + each) / b"\1" for each in range(count)]
        return stream(PLUG, layers, start=(START + hour * 3600 + 200) * MICROSECONDS, every=1)

    slow = [each for hour in range(LATER, LATER + 40) for each in scan(hour, 8)]
    assert home.hear(sorted(hours_of([PLUG], LATER, 40) + slow)) == []
    assert home.hear(hours_of([PLUG], LATER + 40) + scan(LATER + 40, 30)) == [("anomaly", PLUG.mac)]


def test_a_profile_stops_growing_though_its_device_never_repeats_itself(fresh):
    def size_after(first):
        def text(hour, index):
            return " ".join(f"w{hour}x{index}y{word}".translate(LETTERS) for word in range(20)).encode()

        fresh.hear(hours_with(first, [10] * 30, payload=text))
        return len(
            profiles_in(read_inventory(fresh.file, learnt=True).learnt)[key_of(PLUG.mac)].unit["counts"]
        )

    # Each call brings 6,000 new words.
    assert 2 * MOST_PER_FAMILY < size_after(0) <= size_after(30) < 6 * MOST_PER_FAMILY
