"""`python -m benchmarks.link_types`: do verdicts survive another link type, a snap length and disorder?

The models are trained on whole Ethernet frames. Each test capture is then rewritten, and its device's
verdict compared with the one on the original.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import click

from benchmarks.parts.datasets import sentinel
from benchmarks.parts.judging import show
from benchmarks.parts.training import int8_model, recordings_of
from benchmarks.protocols.everyday import week_model, week_tests
from benchmarks.protocols.identification import fold_model
from benchmarks.rewrite.links import WRAPPINGS, batches, shuffled, snapped
from edge_runtime.capture.frames import Frames
from edge_runtime.model.file import Model
from edge_runtime.parsing.ids import format_address, format_id, parse_id
from edge_runtime.parsing.packets import parse
from edge_runtime.pipeline import Pipeline
from edge_runtime.verdicts.events import ALERTS, Status
from toolchain.labels.sources import LabelledCapture
from toolchain.simulation.records import Record, read_records
from toolchain.terminal import Cell

SNAP_LENGTHS = 256, 128, 96, 68
STRANGERS = "Edimax", "Hue", "TP-Link", "WeMo"
OUTCOMES = "SAME", "UNDECIDED", "UNKNOWN", "ANOTHER LABEL"


@dataclass(frozen=True)
class Judged:
    status: Status
    label: str | None
    alerts: int

    def against(self, original: "Judged") -> str:
        if (self.status, self.label) == (original.status, original.label):
            return "SAME"
        return {Status.KNOWN: "ANOTHER LABEL", Status.UNKNOWN: "UNKNOWN"}.get(self.status, "UNDECIDED")


def _main_address(records: Sequence[Record], mac: int) -> int:
    """The key of the address that the device sends most from, or its MAC if it sends no IP."""
    used: Counter[tuple[int, int, int]] = Counter()
    for packets in map(parse, batches(records)):
        network = packets.network
        rows = (packets.link.sender == mac) & (network.version != 0) & (network.source != 0)
        columns = network.version, network.source_prefix, network.source
        used.update(zip(*(column[rows].tolist() for column in columns), strict=True))
    return parse_id(format_address(*used.most_common(1)[0][0])) or mac if used else mac


def _judge(model: Model, frames: Iterator[Frames], key: int) -> Judged:
    pipeline = Pipeline(model)
    events = [event for batch in frames for event in pipeline.feed(batch).events]
    if key not in pipeline.devices:
        return Judged(Status.UNDECIDED, None, 0)
    verdict = pipeline.devices[key].verdict()
    alerts = sum(event.type in ALERTS and event.id == format_id(key) for event in events)
    return Judged(verdict.status, verdict.label, alerts)


def _variants(model: Model, capture: Path, mac: int) -> Iterator[tuple[str, Judged]]:
    records = list(read_records(capture))
    address = _main_address(records, mac)
    edits: dict[str, Callable[[Sequence[Record]], list[Record]]] = {
        "Ethernet": list,
        "out of order": shuffled,
        **{f"snap length {length}": partial(snapped, length=length) for length in SNAP_LENGTHS},
    }
    for name, edit in edits.items():
        yield name, _judge(model, batches(edit(records)), mac)
    for name, wrapping in WRAPPINGS.items():
        yield name, _judge(model, batches(records, wrapping), mac if wrapping.has_macs else address)


def compare(title: str, model: Model, captures: Sequence[LabelledCapture]) -> None:
    counts: dict[str, Counter[str]] = {}
    for capture in captures:
        (mac,) = capture.labels
        judged = dict(_variants(model, capture.path, mac))
        for name, each in judged.items():
            outcome = {each.against(judged["Ethernet"]): 1, "ALERTS": each.alerts}
            counts.setdefault(name, Counter()).update(outcome)
    columns = *OUTCOMES, "ALERTS"
    rows: list[list[Cell]] = [
        [name, *(count[column] for column in columns)] for name, count in counts.items()
    ]
    show(f"{title}: {len(captures)} captures", ["", *columns], rows)


@click.command(help=__doc__)
def main() -> None:
    tests = [each for each in sentinel() if each.fold == 0]
    compare("Sentinel, fold 0", fold_model(0), [each.labelled() for each in tests])
    at_home = [each for each in sentinel() if each.fold != 0 and each.vendor not in STRANGERS]
    strangers = [each.labelled() for each in tests if each.vendor in STRANGERS]
    compare(f"Strangers: {', '.join(STRANGERS)}", int8_model(recordings_of(at_home)), strangers)
    compare("week", week_model(), week_tests())


if __name__ == "__main__":
    main()
