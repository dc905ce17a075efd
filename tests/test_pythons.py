"""Fresh installs on other Pythons with the newest libraries, and with the lowest that setup.cfg allows."""

import json
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.support.outputs import Mosquitto, eventually, fetch, listening
from tests.support.system import copy_work_tree, network_namespace, program
from tests.support.tables import flows
from toolchain.systems import TRAINING_PYTHONS

pytestmark = pytest.mark.pythons

OLDEST_PYTHON, *NEWER_PYTHONS = TRAINING_PYTHONS
IN_CI = "3.13"
INSTALLS = [
    (OLDEST_PYTHON, "lowest-direct"),
    *(
        pytest.param(python, "highest", marks=() if python == IN_CI else pytest.mark.exhaustive)
        for python in NEWER_PYTHONS
    ),
]


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def install(folder, requirement, python, resolution):
    """Return the `iotid` command of a new environment."""
    uv = sys.executable, "-m", "uv"
    run(*uv, "venv", "--python", python, folder)
    run(*uv, "pip", "install", "--python", folder, "--resolution", resolution, requirement)
    return folder / "bin/iotid"


def verdicts(iotid, model):
    devices = json.loads(run(iotid, "classify", model, "demo/visitor.pcap", "--json").stdout)["devices"]
    return {device["id"]: (device["status"], device["label"]) for device in devices}


@pytest.mark.parametrize(("python", "resolution"), INSTALLS)
def test_a_fresh_install_trains_fine_tunes_and_serves(python, resolution, tmp_path, monkeypatch):
    copy_work_tree(source := tmp_path / "source")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("IOTID_CFLAGS", "-O0")
    full = install(tmp_path / "full", f"{source}[train]", python, resolution)
    # NumPy is held back only for training, so the gateway's is another.
    plain = install(tmp_path / "plain", source, python, resolution)

    flows().write_csv("flows.csv")
    for command in (
        "demo -o demo",
        "export demo/run --qat --prune 0.5 --epochs 1 -o tuned.tflite",
        "train flows.csv --balance smote --epochs 1 -o table-run",
    ):
        assert "Warning:" not in run(full, *command.split()).stderr, command
    assert "Warning:" not in run(plain, "devices", "demo/visitor.pcap").stderr  # It is compiled too.
    expected = verdicts(full, "demo/home.tflite")
    assert sorted(status for status, _ in expected.values()) == ["known"] * 8 + ["router", "unknown"]
    assert verdicts(plain, "demo/home.tflite") == verdicts(plain, "tuned.tflite") == expected

    (stranger,) = (device for device, (status, _) in expected.items() if status == "unknown")
    with network_namespace() as namespace:
        assert_outputs_report(stranger, plain, namespace, tmp_path)


def assert_outputs_report(stranger, iotid, namespace, folder):
    """The outputs that rest on a library: the page, the metrics and MQTT."""
    ip = program("ip")
    namespace.run(ip, "link", "add", "home", "type", "veth", "peer", "name", "watched")
    for interface in ("home", "watched"):
        namespace.run(ip, "link", "set", interface, "up")
    with namespace.entered(), ExitStack() as stack:
        broker = Mosquitto(namespace, folder)
        stack.callback(broker.stop)
        seen = broker.watch()
        outputs = "--page=8080", "--metrics=9100", "--mqtt=mqtt://localhost"
        options = "--interface=watched", "--state=state", f"--mqtt-credentials={broker.credentials}"
        namespace.start(iotid, "run", "demo/home.tflite", *options, *outputs)
        eventually(lambda: seen.latest.get("iotid/availability") == "online" and listening(8080))
        namespace.run(program("tcpreplay"), "--pps=10000", "-i", "home", "demo/visitor.pcap")
        eventually(
            lambda: stranger in [body["id"] for topic, body in seen.messages if topic == "iotid/event"]
        )
        eventually(lambda: stranger in fetch(8080).text)
        eventually(lambda: 'iotid_events_total{type="unknown_device"} 1.0' in fetch(9100, "/metrics").text)
