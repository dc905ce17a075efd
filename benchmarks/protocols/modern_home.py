"""The protocol on MADEA's home, the one set with modern devices, whole payloads and real times."""

import json
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.parts.datasets import cut, folder
from benchmarks.parts.judging import show
from benchmarks.parts.training import int8_model, int8_model_of
from edge_runtime.classify import classify_captures
from edge_runtime.inventory.database import read_inventory
from edge_runtime.inventory.location import FILE_NAME
from edge_runtime.model.file import Model
from edge_runtime.parsing.ids import format_mac, key_of
from edge_runtime.pipeline import Pipeline
from toolchain.data.gateways import read_gateways
from toolchain.evaluation.tally import Outcome
from toolchain.labels.labels_file import read_labels
from toolchain.labels.sources import LabelledCapture
from toolchain.training.settings import Settings
from toolchain.training.train import sampling_for

WEEK = 7 * 24 * 3600e9
HEADER = ["DEVICE", "STATUS", "LABEL", "ALERTS"]
TESTS = {"June day": ["june-day.pcap"], "with the outage": ["june-day.pcap", "june-outage.pcap"]}


def may_model() -> tuple[Model, dict[int, str]]:
    labels = read_labels(folder("madea") / "labels.csv")
    return int8_model_of([LabelledCapture(folder("madea") / "may.pcap", labels)]), labels


def madea() -> None:
    """Train on May; test on a June day, and on that followed by an internet outage."""
    model, labels = may_model()
    rows = []
    for title, names in TESTS.items():
        outcomes, weeks = _judge_home(model, [folder("madea") / name for name in names], labels)
        wrong = sum(each.verdict.label != each.label for each in outcomes)
        alerts = sum(len(each.alerts) for each in outcomes)
        rows.append((title, f"{wrong} of {len(outcomes)}", alerts, weeks, f"{alerts / weeks:.1f}"))
        show(f"madea, {title}", HEADER, map(_describe, outcomes))
    show("madea", ["TEST", "WRONG VERDICTS", "ALERTS", "DEVICE-WEEKS", "ALERTS PER DEVICE-WEEK"], rows)


def first_hour() -> None:
    """Train on May's first hour, which has seven minutes of traffic; test on the June day."""
    labels = read_labels(folder("madea") / "labels.csv")
    model = int8_model_of([cut(LabelledCapture(folder("madea") / "may.pcap", labels), 0, 1)])
    outcomes, _ = _judge_home(model, [folder("madea") / "june-day.pcap"], labels)
    trained = [each for each in outcomes if each.label in model.labels]
    show("madea, trained on one hour", HEADER, map(_describe, trained))


def from_gateway() -> None:
    """Let a gateway learn May, and train on its state. Test on June: on that gateway, and on a new one."""
    labels, june = read_labels(folder("madea") / "labels.csv"), folder("madea") / "june-day.pcap"
    with TemporaryDirectory() as scratch:
        state, file = Path(scratch, "state"), Path(scratch, "home.tflite")
        _iotid("run", "-r", folder("madea") / "may.pcap", "--state", state)
        model = int8_model(read_gateways([state], labels, sampling_for(Settings())).recordings)
        file.write_bytes(model.to_bytes())
        events = list(map(json.loads, _iotid("run", file, "-r", june, "--state", state).splitlines()))
        rows = [
            (label, str(each.status), each.label, " ".join(e["type"] for e in events if e["id"] == each.id))
            for each in read_inventory(state / FILE_NAME).devices
            if (label := labels.get(key_of(each.id)))
        ]
    show("madea, trained from a gateway, on it", ["DEVICE", "STATUS", "LABEL", "EVENTS"], rows)
    show(
        "madea, trained from a gateway, on a new one",
        HEADER,
        map(_describe, _judge_home(model, [june], labels)[0]),
    )


def _iotid(*arguments: str | Path) -> bytes:
    return subprocess.run(
        [sys.executable, "-m", "toolchain", *arguments], check=True, capture_output=True
    ).stdout


def _judge_home(model: Model, paths: Sequence[Path], labels: dict[int, str]) -> tuple[list[Outcome], float]:
    """Also return the device-weeks: the time from each device's first packet to its last, summed."""
    pipeline = Pipeline(model)
    result = classify_captures(pipeline, paths)
    by_id = {format_mac(mac): label for mac, label in labels.items()}
    outcomes = [
        Outcome(
            str(paths[0]), by_id[each.id], each, [event for event in result.events if event.id == each.id]
        )
        for each in result.devices
        if each.id in by_id
    ]
    senders = [sender for mac, sender in pipeline.intake.senders.items() if mac in labels]
    return outcomes, float(np.sum([each.last_time - each.first_time for each in senders]) / WEEK)


def _describe(outcome: Outcome) -> tuple[str, str, str | None, str]:
    alerts = Counter(str(each.type) for each in outcome.alerts)
    spelt = ", ".join(f"{count} {name}" for name, count in alerts.items())
    return outcome.label, str(outcome.verdict.status), outcome.verdict.label, spelt
