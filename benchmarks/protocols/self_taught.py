"""The protocols with no model: the gateway learns a home by itself."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.parts.datasets import Setup, cut, folder, sentinel, whole_captures
from benchmarks.parts.judging import share, show
from benchmarks.protocols.everyday import TRAINING_HOURS, UNSEEN_UNITS
from benchmarks.protocols.modern_home import WEEK
from edge_runtime.capture.frames import NANOSECONDS, Frames
from edge_runtime.classify import classify_captures
from edge_runtime.parsing.clock import HOUR
from edge_runtime.parsing.ids import format_mac
from edge_runtime.pipeline import Pipeline
from edge_runtime.verdicts.events import ALERTS, Belief, Event, EventType, Status
from edge_runtime.verdicts.learnt import Learnt
from toolchain.labels.labels_file import read_labels
from toolchain.labels.sources import LabelledCapture
from toolchain.simulation.hostile.attacks import ATTACKS, write_attack
from toolchain.simulation.records import read_records, write_records
from toolchain.terminal import Cell

MADEA = "may.pcap", "june-day.pcap", "june-outage.pcap"
PROMPT_PACKETS, PROMPT_SECONDS = 30, 600
LEARNING_HOUR = 3
FOLDS_TESTED = 0, 1
"""The rule for another unit was chosen on the other three."""


@cache
def _week() -> list[LabelledCapture]:
    return whole_captures("week", "labels.csv")


def _unsw() -> list[LabelledCapture]:
    return whole_captures("unsw", "List_Of_Devices.txt")


def _labels(captures: Iterable[LabelledCapture]) -> dict[int, str]:
    return {mac: label for capture in captures for mac, label in capture.labels.items()}


def homes() -> None:
    """When each device becomes known, and the false alerts."""
    madea = folder("madea")
    _show_home("madea", [madea / name for name in MADEA], read_labels(madea / "labels.csv"))
    _show_home("week", [each.path for each in _week()], _labels(_week()))
    for capture in _unsw():  # They were recorded on different days.
        _show_home(capture.path.stem, [capture.path], capture.labels)


def _show_home(title: str, paths: Sequence[Path], labels: Mapping[int, str]) -> None:
    pipeline, events, heard = Pipeline(None), [], Counter[int]()
    for stream in [[path] for path in paths] if title == "madea" else [paths]:
        before = {key: sender.last_time for key, sender in pipeline.intake.senders.items()}
        found = classify_captures(pipeline, stream)
        events += found.events
        start = min(next(read_records(path)).microseconds for path in stream) * 1000
        for key, sender in pipeline.intake.senders.items():
            if key in labels and sender.last_time != before.get(key):
                heard[key] += sender.last_time - max(sender.first_time, start)
    rows: list[list[Cell]] = []
    alerts = 0
    for mac, label in labels.items():
        own = [each for each in events if each.id == format_mac(mac)]
        known = next((each.time for each in own if each.type is EventType.IDENTIFIED), None)
        false = [each.incident.cause if each.incident else each.type for each in own if each.type in ALERTS]
        hours = None if known is None else f"{(known - events[0].time) / HOUR:.1f}"
        rows.append([label, str(pipeline.devices[mac].verdict().status), hours, " ".join(false)])
        alerts += len(false)
    summary = f"{title}, no model: {alerts} alerts in {heard.total() / WEEK:.1f} device-weeks"
    show(summary, ["DEVICE", "STATUS", "KNOWN AT HOUR", "ALERTS"], rows)


def newcomers() -> None:
    """Other homes' devices join `madea` after its June day, and each of `week`'s joins the others."""
    home = [folder("madea") / name for name in MADEA[:2]]
    header = ["DEVICE", "EVENTS", "PACKETS", "SECONDS", "IN TIME"]
    with TemporaryDirectory() as scratch:
        rows = []
        for capture in [*_unsw(), *(each for each in _week() if "blink" not in each.path.stem)]:
            pipeline = Pipeline(None)
            classify_captures(pipeline, home)
            rows.append(_join(pipeline, capture, Path(scratch, "joining.pcap")))
        show("joining madea, no model", header, rows)

        pipeline = Pipeline(None)
        classify_captures(pipeline, home)
        outcomes = Counter[str]()
        for setup in sentinel():
            row = _join(pipeline, setup.labelled(), Path(scratch, "joining.pcap"))
            outcomes[f"{row[1]}, {'in time' if row[-1] == 'yes' else 'not in time'}"] += 1
            pipeline.forget(setup.mac)
        shares = [(name, share(count, outcomes.total())) for name, count in outcomes.most_common()]
        show("Sentinel's captures joining madea, no model", ["EVENTS", "CAPTURES"], shares)

    rows = []
    for late in [UNSEEN_UNITS, *((each.path.stem,) for each in _week() if "blink" not in each.path.stem)]:
        joining = [cut(each, TRAINING_HOURS, inf) for each in _week() if each.path.stem in late]
        paths = [each.path for each in (*joining, *_week()) if each.path.stem not in late]
        events = classify_captures(Pipeline(None), paths).events
        rows += [_describe(each, events)[:-1] for each in joining]
    show("joining the rest of week on day 3, no model", header[:-1], rows)


def _join(pipeline: Pipeline, capture: LabelledCapture, moved: Path) -> list[Cell]:
    records = list(read_records(capture.path))
    now = max(sender.last_time for sender in pipeline.intake.senders.values()) // 1000
    shift = now - records[0].microseconds
    write_records(moved, (each._replace(microseconds=each.microseconds + shift) for each in records))
    return _describe(LabelledCapture(moved, capture.labels), classify_captures(pipeline, moved).events)


def _describe(capture: LabelledCapture, events: Sequence[Event]) -> list[Cell]:
    """The packets and seconds are up to its first verdict."""
    ((mac, label),) = capture.labels.items()
    own = [each for each in events if each.id == format_mac(mac) and each.type is not EventType.NEW_DEVICE]
    if not own:
        return [label, "none", None, None, "no"]
    times = [each.microseconds for each in read_records(capture.path) if each.frame[6:12] == mac.to_bytes(6)]
    packets = sum(time * 1000 <= own[0].time for time in times)
    seconds = round((own[0].time / 1000 - times[0]) / 1e6)
    in_time = own[0].type is EventType.UNKNOWN_DEVICE and (
        packets <= PROMPT_PACKETS or seconds <= PROMPT_SECONDS
    )
    return [label, " ".join(each.type for each in own), packets, seconds, "yes" if in_time else "no"]


def products() -> None:
    """Each Sentinel folder is learnt from four folds, a capture an hour. The fifth then joins."""
    outcomes: dict[str, Counter[str]] = {
        "its product": Counter(),
        "other types": Counter(),
        "other vendors": Counter(),
    }
    for fold in FOLDS_TESTED:
        taught = {
            name: _teach([each for each in group if each.fold != fold])
            for name, group in _by_folder().items()
        }
        first = {name: group[0] for name, group in _by_folder().items()}
        for setup in (each for each in sentinel() if each.fold == fold):
            at_home = {
                "its product": list(taught),
                "other types": [name for name in taught if first[name].type26 != setup.type26],
                "other vendors": [name for name in taught if first[name].vendor != setup.vendor],
            }
            for title, names in at_home.items():
                pipeline = Pipeline(None)
                pipeline.enrolment.left = 0
                for key, name in enumerate(names, 1):
                    pipeline.assume(key, Belief(Status.KNOWN), taught[name])
                classify_captures(pipeline, setup.path)
                outcomes[title][pipeline.devices[setup.mac].verdict().status] += 1
    statuses = Status.KNOWN, Status.UNKNOWN, Status.UNDECIDED
    rows = [
        [title, *(share(each[status], each.total()) for status in statuses)]
        for title, each in outcomes.items()
    ]
    show("Sentinel's devices joining, no model", ["AT HOME", *map(str.upper, statuses)], rows)


@cache
def _by_folder() -> dict[str, list[Setup]]:
    return {
        setup.folder: [each for each in sentinel() if each.folder == setup.folder] for setup in sentinel()
    }


def _teach(setups: Sequence[Setup]) -> Learnt | None:
    pipeline = Pipeline(None)
    for hour, setup in enumerate(setups):
        records = list(read_records(setup.path))
        start = (hour + 1) * (HOUR + 600 * NANOSECONDS) - records[0].microseconds * 1000
        pipeline.feed(
            Frames.from_bytes(
                [each.frame for each in records], [start + each.microseconds * 1000 for each in records]
            )
        )
    return pipeline.devices[setups[0].mac].learnt


def attacks() -> None:
    """Each simulated attack by each device of `week`: when it is with a model, and while it learns."""
    for title, hour in {"in mid-week": None, "while learning": LEARNING_HOUR}.items():
        rows: list[list[Cell]] = []
        for attack in ATTACKS:
            delays = [delay for capture in _week() if (delay := _attack(capture, attack, hour))]
            worst = [max(column) for column in zip(*delays, strict=True)] or [None, None]
            rows.append([attack, f"{len(delays)} of {len(_week())}", *worst])
        header = ["ATTACK", "ANOMALY", "MOST SECONDS", "MOST PACKETS"]
        show(f"simulated attacks on week {title}, no model", header, rows)


def _attack(capture: LabelledCapture, attack: str, hour: int | None) -> tuple[float, int] | None:
    (victim,) = capture.labels
    times = [each.microseconds / 1e6 for each in read_records(capture.path)]
    tested = [time for time in times if time >= times[0] + TRAINING_HOURS * 3600]
    at = (tested[0] + tested[-1]) / 2 if hour is None else times[0] + hour * 3600
    with TemporaryDirectory() as scratch:
        mixed = Path(scratch, "mixed.pcap")
        injected = write_attack(capture.path, mixed, victim=format_mac(victim), attack=attack, at=at)
        events = classify_captures(Pipeline(None), mixed).events
    for event in events:
        if event.type is EventType.ANOMALY and injected.packets[0] <= event.number <= injected.packets[-1]:
            return event.time / 1e9 - injected.start, sum(each <= event.number for each in injected.packets)
    return None
