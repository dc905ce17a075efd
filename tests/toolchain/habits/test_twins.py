import shlex
from dataclasses import replace

import numpy as np
import pytest

from edge_runtime.parsing.ids import parse_id
from edge_runtime.verdicts.catalogue import Candidates, Catalogue
from edge_runtime.verdicts.policy import POLICY
from edge_runtime.verdicts.signals import is_a_sibling
from edge_runtime.verdicts.window import Window
from tests.support.traffic import BY_LABEL, Watched, records
from toolchain.advice import advise
from toolchain.data.recordings import record
from toolchain.export.export import export
from toolchain.habits.twins import group_by, learn_shared_habits
from toolchain.labels.merges import parse_merges
from toolchain.labels.sources import LabelledCapture
from toolchain.simulation.cloud import Heartbeat, Http
from toolchain.simulation.home import write_home
from toolchain.training.settings import Settings
from toolchain.training.train import sampling_for, train

HOUR, START = 3600, 1_767_600_000.0
PLUG, BULB = BY_LABEL["Smart plug"], BY_LABEL["Light bulb"]
KITCHEN = replace(PLUG, label="kitchen")
HALL = replace(PLUG, label="hall", mac="06:91:5d:31:77:b2", address="192.168.1.105")
SWITCHED = 400, Http("app.wattwise.example", "/toggle/relay", "WattWise-App/3.2")
WATCHED = 300, Heartbeat("relay.wattwise.example", 32100, b"\xf1\xe0\x00\x2c", 48, 10, 55)


def used(device, habit):
    return replace(device, habits=(*device.habits, habit))


def recordings(path, devices, duration):
    write_home(path, start=START, duration=duration, seed=1, devices=devices)
    labels = {parse_id(device.mac): device.label for device in devices}
    return record([LabelledCapture(path, labels)], sampling_for(Settings()))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Two plugs of one product, each used in its own way."""
    home = [used(KITCHEN, SWITCHED), used(HALL, WATCHED), BULB]
    return train(
        recordings(tmp_path_factory.mktemp("twins") / "home.pcap", home, 4 * HOUR), Settings(epochs=8)
    )


def test_a_plug_keeps_its_label_when_it_is_used_as_its_twin_was(run, tmp_path):
    days = []
    for day, habit in enumerate([SWITCHED, WATCHED, SWITCHED, WATCHED]):
        start, devices = START + (24 + 2 * day) * HOUR, [used(KITCHEN, habit)]
        write_home(tmp_path / "day.pcap", start=start, duration=2 * HOUR, seed=day, devices=devices)
        days += records(tmp_path / "day.pcap")
    assert Watched(export(run, int8=True).model, days).types(KITCHEN.mac) == ["new_device", "identified"]


@pytest.mark.parametrize(("lead", "corrected"), [(1.0, False), (5.5, True)])
def test_only_a_decisive_packet_corrects_one_twin_to_the_other(run, lead, corrected):
    profiles = [habits.profile for habits in run.habits]
    catalogue = Catalogue(POLICY, profiles, [], True)
    window = Window(Candidates(catalogue, profiles[0]), expires=HOUR)
    window.weigh(np.array([-99, -lead, 0], np.float32).data, 0)
    for token in run.habits[1].tokens.tolist():
        window.add_token(token)
    assert is_a_sibling(window, catalogue, 1) == corrected


def test_twins_stay_two_classes_and_the_advice_merges_them(run):
    assert run.labels == ("Light bulb", "hall", "kitchen")
    (advice,) = advise(run)
    assert parse_merges(shlex.split(advice.flag)[1:], run.labels).keys() == {"hall", "kitchen"}


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (HALL, True),
        (replace(HALL, hostname="STRIP_{TAIL}"), False),
        (replace(HALL, habits=BULB.habits), False),
    ],
    ids=["the same product", "another hostname", "another product on the same chip"],
)
def test_only_the_same_firmware_with_the_same_habits_is_a_twin(other, expected, tmp_path):
    one, two = learn_shared_habits(
        [[each] for each in recordings(tmp_path / "a.pcap", [KITCHEN, other], 600)]
    )
    assert one.is_twin(two) == expected


def test_a_late_link_joins_two_groups():
    assert group_by([1, 3, 7, 2], lambda one, other: abs(one - other) == 1) == [[7], [1, 3, 2]]
