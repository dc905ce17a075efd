"""The exported network learns from all the traffic, and its figures come from one that had not."""

import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.parts.household import with_new_stack
from edge_runtime.model.file import load_model
from edge_runtime.verdicts.policy import POLICY
from tests.support.system import iotid
from tests.support.traffic import BY_LABEL
from tests.support.training import train_on
from toolchain.data.recordings import Stream
from toolchain.export.export import export
from toolchain.export.training_check import check_training_captures, report_check
from toolchain.run import load_run
from toolchain.simulation.home import STRANGER, write_home, write_labels
from toolchain.training.network import predict

HOME = [BY_LABEL[label] for label in ("Camera", "Smart plug", "Thermostat", "Light bulb")]
PLUG = BY_LABEL["Smart plug"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """In the last of five days the plug is unlike itself, so the validation part holds all of that."""
    folder = tmp_path_factory.mktemp("refit")
    changed = with_new_stack(replace(STRANGER, mac=PLUG.mac, address=PLUG.address))
    for day in range(5):
        devices = [changed if day == 4 and each is PLUG else each for each in HOME]
        path = folder / "days" / f"{day}.pcap"
        write_home(path, start=1.77e9 + day * 86400, duration=1200, seed=day, devices=devices)
    write_labels(folder / "labels.csv", HOME)
    trained = iotid("train", folder / "days", "--labels", folder / "labels.csv", "-o", folder / "run")
    exported = iotid("export", folder / "run", "--int8", "-o", folder / "home.tflite")
    assert (trained.returncode, exported.returncode) == (0, 0), trained.stderr + exported.stderr
    return SimpleNamespace(
        folder=folder,
        said=exported.stderr,
        run=load_run(folder / "run"),
        model=load_model(folder / "home.tflite"),
    )


def test_a_device_is_known_in_the_capture_that_was_held_back(home):
    result = iotid("classify", home.folder / "home.tflite", home.folder / "days" / "4.pcap", "--json")
    labels = {each["id"]: each["label"] for each in json.loads(result.stdout)["devices"] if each["label"]}
    assert labels == {each.mac: each.label for each in HOME}
    assert "all 20 verdicts are known and quiet" in home.said


def test_without_the_refit_the_check_names_that_device_and_capture(home, capsys, monkeypatch):
    model = export(home.run.before_refit, int8=True).model
    assert check_training_captures(model, home.run.captures).passed == 20  # The profiles make up for it.
    monkeypatch.setattr(POLICY, "profile_points", 0)
    check = check_training_captures(model, home.run.captures)
    assert (check.passed, [each.label for each in check.failed]) == (19, [PLUG.label])
    report_check(check, refitted=False)
    (line,) = [line for line in capsys.readouterr().err.splitlines() if PLUG.mac in line]
    assert line.endswith("4.pcap")


def test_figures_come_from_the_network_that_had_not_seen_it(home):
    part, said = home.run.validation, home.run.metrics["validation"]["packets"]
    guess = home.model.network().predict_each(part.rows).argmax(axis=1)[part.row]
    assert np.average(guess == part.label, weights=part.weight) > said["accuracy"] + 0.1
    assert home.model.about["validation_f1"]["packets"] == pytest.approx(said["macro_f1"], abs=0.02)
    evaluated = json.loads(iotid("evaluate", home.folder / "run", "--json").stdout)
    assert evaluated["packets"]["confusion"] == said["confusion"]


def test_captures_that_are_gone_or_damaged_are_not_counted_as_checked(home, tmp_path):
    (stream,) = home.run.captures
    shutil.copy(stream.paths[0], tmp_path / "there.pcap")
    (tmp_path / "damaged.pcap").write_text("no capture")
    paths = tuple(tmp_path / f"{name}.pcap" for name in ("there", "gone", "damaged"))
    check = check_training_captures(home.model, [Stream(paths, stream.labels)])
    assert (check.passed, check.failed, check.unread) == (4, [], list(paths[1:]))


def test_a_network_of_bytes_goes_on_from_its_first_fit_and_leaves_the_test_part_out(demo):
    run = train_on(demo, model="mlp", length=64, recipe="paper", epochs=4)
    assert len(run.metrics["refit"]["history"]["loss"]) == 1
    assert run.metrics["refit"]["history"]["loss"][0] < run.metrics["history"]["loss"][1]
    sizes = run.class_sizes
    assert run.metrics["refit"]["balance"]["before"] == (sizes["training"] + sizes["validation"]).tolist()
    first, final = (predict(each.network, each.input, run.test.rows) for each in (run.first_fit, run))
    assert not np.allclose(first, final)
