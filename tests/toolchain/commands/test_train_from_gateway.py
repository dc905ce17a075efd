"""From a gateway's state folder to a model, with no capture."""

from dataclasses import replace

import pytest

from edge_runtime.errors import DataError
from edge_runtime.model.file import load_model
from tests.support.home import Home
from tests.support.hours import CAMERA, PLUG, hours_of
from tests.support.tables import invoke
from tests.support.traffic import Watched
from toolchain.data.gateways import read_gateways
from toolchain.simulation.home import STRANGER
from toolchain.training.settings import Settings
from toolchain.training.train import sampling_for

SECOND = replace(PLUG, mac="06:91:5d:00:00:02", address="192.168.1.105")


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    home = Home(None, tmp_path_factory.mktemp("state"))
    home.hear(hours_of([PLUG, SECOND, CAMERA], 0, 4, minutes=10))
    for device, name in ((PLUG, "Plug"), (SECOND, "plug"), (CAMERA, "Porch")):
        home.say("name", device, name)
    return home.file.parent


def test_the_owners_names_become_the_labels_of_a_model_that_works_elsewhere(state, tmp_path):
    invoke("train", state, "-o", tmp_path / "run")
    invoke("export", tmp_path / "run", "--int8", "-o", tmp_path / "home.tflite")
    model = load_model(tmp_path / "home.tflite")
    verdicts = Watched(model, hours_of([PLUG, CAMERA, STRANGER], 50, minutes=10)).verdicts
    assert sorted(map(str.lower, model.labels)) == ["plug", "porch"]
    assert [(verdicts[each.mac].label or "").lower() for each in (PLUG, CAMERA, STRANGER)] == [
        "plug",
        "porch",
        "",
    ]


def test_what_a_gateway_cannot_give_is_refused_by_name(state, tmp_path):
    with pytest.raises(DataError, match="needs captures"):
        read_gateways([state], None, sampling_for(Settings(model="resnet18-bilstm"), tmp_path))
    with pytest.raises(DataError, match=r"a\.pcap: not a gateway"):
        read_gateways([state, tmp_path / "a.pcap"], None, sampling_for(Settings()))
    with pytest.raises(DataError, match="no sample of any labelled device"):
        read_gateways([state], {1: "Nobody"}, sampling_for(Settings()))
