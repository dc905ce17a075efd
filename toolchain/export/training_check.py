"""Running an exported model over its own training captures, each from a fresh start as on a gateway."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from edge_runtime.errors import CaptureError
from edge_runtime.intake import supported_frames
from edge_runtime.model.file import Model
from edge_runtime.pipeline import Pipeline
from edge_runtime.verdicts.events import Event, Status
from edge_runtime.verdicts.policy import POLICY
from toolchain.data.recordings import Stream
from toolchain.evaluation.tally import Outcome
from toolchain.terminal import format_table, plural
from toolchain.verbosity import progress

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Check:
    passed: int
    failed: list[Outcome]
    unread: list[Path]
    """Captures that are no longer where training read them."""


def check_training_captures(model: Model, streams: Sequence[Stream]) -> Check:
    """Each device must end `known`, under its own label or its twin's, and raise no alert."""
    outcomes: list[Outcome] = []
    unread = []
    captures = [(path, stream.labels) for stream in streams for path in stream.paths]
    for path, labels in progress(captures, "Checking", "captures"):
        try:
            if path.is_file():
                outcomes += _outcomes(model, path, labels)
                continue
        except (CaptureError, OSError) as error:
            log.debug("%s", error)
        unread.append(path)
    failed = [each for each in outcomes if each.alerts or not _is_recognised(model, each)]
    return Check(len(outcomes) - len(failed), failed, unread)


def _outcomes(model: Model, path: Path, labels: Mapping[int, str]) -> Iterator[Outcome]:
    pipeline = Pipeline(model, only=labels)
    events: dict[str, list[Event]] = {}
    for frames in supported_frames(path):
        for event in pipeline.feed(frames).events:
            events.setdefault(event.id, []).append(event)
    pipeline.flush()
    for key, device in pipeline.devices.items():
        verdict = device.verdict()
        if verdict.packets >= POLICY.enough_packets and verdict.status is not Status.ROUTER:
            yield Outcome(str(path), labels[key], verdict, events.get(verdict.id, []))


def _is_recognised(model: Model, outcome: Outcome) -> bool:
    given, habits = outcome.verdict.label, dict(zip(model.labels, model.habits, strict=True))
    return given == outcome.label or (given is not None and habits[given].is_twin(habits[outcome.label]))


def report_check(check: Check, *, refitted: bool) -> None:
    total = check.passed + len(check.failed)
    if check.unread:
        others = f" and {plural(len(check.unread) - 1, 'other')}" if len(check.unread) > 1 else ""
        log.info("Not checked, because no longer there to read: %s%s.", check.unread[0], others)
    if not check.failed:
        if total:
            log.info("On the training captures, all %s known and quiet.", _verdicts(total))
        return
    log.warning(
        "On the training captures, %d of %s not known and quiet. %s",
        len(check.failed),
        _verdicts(total),
        "Record these devices for longer, or check their labels."
        if refitted
        else "This run's network never learnt from its validation part: train it again, with the refit.",
    )
    rows = [(each.label, each.verdict.id, _fault(each), each.capture) for each in check.failed]
    click.echo(format_table(["CLASS", "DEVICE", "RESULT", "CAPTURE"], rows), err=True)


def _verdicts(count: int) -> str:
    return f"{plural(count, 'verdict')} {'is' if count == 1 else 'are'}"


def _fault(outcome: Outcome) -> str:
    verdict = outcome.verdict
    status = str(verdict.status) if verdict.label in (None, outcome.label) else f"taken for {verdict.label}"
    return ", ".join([status, *dict.fromkeys(str(each.type) for each in outcome.alerts)])
