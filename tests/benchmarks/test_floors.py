"""Floors under the protocols of docs/benchmarks.md, each on a part of its real captures.

They lie a little under the measured figures, to allow for another machine's rounding.
"""

import pytest

from benchmarks.parts.datasets import folder, sentinel
from benchmarks.parts.judging import judge
from benchmarks.parts.training import int8_model, recordings_of
from benchmarks.protocols.everyday import false_events, week_model, week_tests
from benchmarks.protocols.identification import fold_model
from benchmarks.protocols.modern_home import may_model
from edge_runtime import classify_captures
from edge_runtime.parsing.ids import format_mac
from edge_runtime.pipeline import Pipeline
from edge_runtime.verdicts.events import ALERTS, Status
from toolchain.evaluation.captures import score_captures

pytestmark = pytest.mark.usefixtures("shared_data")


def unknown_share(model, setups):
    statuses = [judge(model, setup.labelled()).verdict.status for setup in setups]
    return statuses.count(Status.UNKNOWN) / len(statuses)


def test_types_on_one_fold():
    tests = [setup.labelled() for setup in sentinel() if setup.fold == 0]
    tally = score_captures(fold_model(0), tests)
    assert len(tally.outcomes) == len(tests) > 100
    assert tally.packets.macro_f1 >= 0.73
    assert tally.devices.macro_f1 >= 0.96
    assert tally.verdicts.macro_f1 >= 0.95
    assert tally.known.under_threshold.sum() <= 0.015 * tally.known.total


def test_strangers_with_half_of_the_vendors_left_out():
    left_out = sorted({setup.vendor for setup in sentinel()})[1::2]
    members = [setup for setup in sentinel() if setup.vendor not in left_out]
    model = int8_model(recordings_of(setup for setup in members if setup.fold != 1))
    strangers = [setup for setup in sentinel() if setup.vendor in left_out]
    assert unknown_share(model, strangers) >= 0.97
    assert unknown_share(model, [setup for setup in members if setup.fold == 1]) <= 0.03


def test_week():
    tally = score_captures(week_model(), week_tests())
    assert len(tally.outcomes) == 7
    assert [each.verdict.label for each in tally.outcomes] == [each.label for each in tally.outcomes]
    assert sum(map(false_events, tally.outcomes)) == 0
    assert tally.packets.macro_f1 >= 0.98


def test_a_modern_home_is_quiet_through_a_day_and_an_outage():
    model, labels = may_model()
    result = classify_captures(model, [folder("madea") / f"june-{part}.pcap" for part in ("day", "outage")])
    found = {device.id: device.label for device in result.devices if device.status is not Status.ROUTER}
    assert found == {format_mac(mac): label for mac, label in labels.items()}
    notable = [str(event.type) for event in result.events if event.severity != "info"]
    assert notable[-1] == "outage" and len(notable) <= 2


def test_a_modern_home_is_learnt_quietly_with_no_model():
    pipeline = Pipeline(None)
    may = classify_captures(pipeline, folder("madea") / "may.pcap")
    assert sum(device.status is Status.KNOWN for device in may.devices) >= 8
    june = classify_captures(pipeline, [folder("madea") / f"june-{part}.pcap" for part in ("day", "outage")])
    assert sum(event.type in ALERTS for event in may.events + june.events) <= 1
