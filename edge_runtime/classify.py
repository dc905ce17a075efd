"""Classifying capture files, and frames that the caller has. `docs/api.md` is the manual."""

import logging
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edge_runtime.capture.frames import LINKTYPE_ETHERNET, Frames
from edge_runtime.capture.loose import TimedFrame, in_batches
from edge_runtime.errors import CaptureError
from edge_runtime.intake import supported_frames
from edge_runtime.model.file import Model
from edge_runtime.parsing.link import Skip
from edge_runtime.parsing.links.registry import LINK_TYPES
from edge_runtime.parsing.mirrors import unwrap_mirror
from edge_runtime.parsing.senders import MAX_SENDERS
from edge_runtime.pipeline import Pipeline, Result
from edge_runtime.scanner import LEAST_SNAP_LENGTH
from edge_runtime.verdicts.events import Event, Status, Verdict

log = logging.getLogger(__name__)

SKIP_REASONS = tuple(reason.key for reason in Skip if reason <= Skip.TOO_MANY_SENDERS)
MOST_STRIPPED = 0.05
WARNINGS = {
    "too_many_senders": f"More than {MAX_SENDERS:,} senders: the later ones were not judged.",
    Skip.ENCRYPTED_WIFI.key: "Encrypted Wi-Fi frames cannot be read. Capture on the access point instead.",
}


@dataclass(frozen=True)
class Classification:
    packets: int
    skipped: dict[str, int]
    devices: list[Verdict]
    events: list[Event]

    def to_json(self) -> dict[str, Any]:
        return {
            "packets": self.packets,
            "skipped": self.skipped,
            "devices": [device.to_json() for device in self.devices],
            "events": [event.to_json() for event in self.events],
        }


def classify_captures(
    model: Model | Pipeline,
    captures: Path | str | Iterable[Path | str],
    on_batch: Callable[[Result], None] | None = None,
) -> Classification:
    """Read captures and folders as one stream in time order, with a new pipeline unless one is given."""
    pipeline = model if isinstance(model, Pipeline) else Pipeline(model)
    events: list[Event] = []
    roots = [captures] if isinstance(captures, str | os.PathLike) else captures
    for frames in supported_frames(*map(Path, roots)):
        result = pipeline.feed(frames)
        events += result.events
        if on_batch is not None:
            on_batch(result)
        del frames, result  # Or two batches would be in memory at once.
    found, stripped = _conclude(pipeline, events), pipeline.intake.scanner.stripped
    if stripped > MOST_STRIPPED * found.packets and any(
        each.status is Status.UNKNOWN for each in found.devices
    ):
        log.warning(
            "%.0f%% of the packets were cut to under %d bytes. That can make a device look unknown, unless "
            "the model was trained on captures cut alike. Capture whole packets (tcpdump -s 0).",
            *(100 * stripped / found.packets, LEAST_SNAP_LENGTH),
        )
    return found


def classify_frames(
    model: Model, frames: Iterable[TimedFrame], link_type: int = LINKTYPE_ETHERNET
) -> Classification:
    """Judge `(seconds since 1970, bytes)` pairs, as if a capture held them."""
    pipeline = Pipeline(model)
    return _conclude(pipeline, _feed(pipeline, unwrap_mirror(_batches(frames, link_type), "The frames")))


def _batches(frames: Iterable[TimedFrame], link_type: int) -> Iterable[Frames]:
    if link_type not in LINK_TYPES:
        raise CaptureError(f"Link type {link_type} is not supported. These are: {sorted(LINK_TYPES)}.")
    return in_batches(frames, link_type)


def _feed(pipeline: Pipeline, batches: Iterable[Frames]) -> list[Event]:
    return [event for result in map(pipeline.feed, batches) for event in result.events]


class Classifier:
    """For frames that keep arriving. How they are divided among calls makes no difference to any result."""

    def __init__(self, model: Model) -> None:
        self._pipeline = Pipeline(model)

    def feed(self, frames: Iterable[TimedFrame], link_type: int = LINKTYPE_ETHERNET) -> list[Event]:
        """Take in `(seconds since 1970, bytes)` pairs, and return the events that they decide."""
        return _feed(self._pipeline, _batches(frames, link_type))

    @property
    def devices(self) -> list[Verdict]:
        return self._pipeline.verdicts()


def _conclude(pipeline: Pipeline, events: list[Event]) -> Classification:
    pipeline.flush()
    skipped = {reason: pipeline.intake.skipped[reason] for reason in SKIP_REASONS}
    for reason, warning in WARNINGS.items():
        if skipped[reason]:
            log.warning("%s", warning)
    events.sort(key=lambda event: event.time)  # A capture's own packets may be out of order.
    return Classification(pipeline.intake.packets, skipped, pipeline.verdicts(), events)
