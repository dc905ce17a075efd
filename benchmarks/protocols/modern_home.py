"""The protocol on MADEA's home, the one set with modern devices, whole payloads and real times."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.parts.datasets import folder
from benchmarks.parts.judging import show
from benchmarks.parts.training import int8_model_of
from edge_runtime.classify import classify_captures
from edge_runtime.model.file import Model
from edge_runtime.parsing.ids import format_mac
from edge_runtime.pipeline import Pipeline
from toolchain.evaluation.tally import Outcome
from toolchain.labels.labels_file import read_labels
from toolchain.labels.sources import LabelledCapture

WEEK = 7 * 24 * 3600e9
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
        show(f"madea, {title}", ["DEVICE", "STATUS", "LABEL", "ALERTS"], map(_describe, outcomes))
    show("madea", ["TEST", "WRONG VERDICTS", "ALERTS", "DEVICE-WEEKS", "ALERTS PER DEVICE-WEEK"], rows)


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
