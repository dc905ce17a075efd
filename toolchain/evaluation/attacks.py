"""Scoring captures of attacks: which of their packets are flagged, and how soon the alarm comes."""

import logging
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edge_runtime.arrays import Array
from edge_runtime.capture.frames import NANOSECONDS
from edge_runtime.classify import classify_captures
from edge_runtime.errors import DataError
from edge_runtime.model.file import Model
from edge_runtime.parsing.ids import format_id
from edge_runtime.pipeline import Pipeline, Result
from edge_runtime.verdicts.events import ALERTS, Belief, Event, Status
from toolchain.data.rows import concatenate
from toolchain.evaluation.tally import PacketCounts
from toolchain.files import atomic_write
from toolchain.labels.labels_file import read_text

log = logging.getLogger(__name__)

MARKS_SUFFIX = ".packets"


@dataclass(frozen=True)
class AttackScore:
    capture: Path
    attack_packets: int
    caught: int
    """Attack packets that were flagged."""
    under_threshold: int
    """Those of them that the confidence thresholds alone would have flagged."""
    false_flags: int
    """Flagged packets that were not part of the attack."""
    alerts: list[Event]
    """About the attacking senders, from the attack's first packet on."""
    seconds_to_alarm: float | None
    packets_to_alarm: int | None

    def to_json(self, benign: PacketCounts | None = None) -> dict[str, Any]:
        """Flags among the `benign` packets count against the precision as well."""
        false_flags = self.false_flags + (benign.flagged if benign else 0)
        precision, recall = self.caught / max(self.caught + false_flags, 1), self.caught / self.attack_packets
        return {
            "capture": str(self.capture),
            "attack_packets": self.attack_packets,
            "precision": round(precision, 4),
            "recall": round(recall, 4),
            "f1": round(2 * precision * recall / (precision + recall), 4) if self.caught else 0.0,
            "recall_by_thresholds": round(self.under_threshold / self.attack_packets, 4),
            "seconds_to_alarm": self.seconds_to_alarm,
            "packets_to_alarm": self.packets_to_alarm,
            "alerts": [event.to_json() for event in self.alerts],
        }


@dataclass(frozen=True)
class _Sent:
    number: Array
    time: Array
    sender: Array
    doubtful: Array
    flagged: Array


def score_attack(model: Model, capture: Path, devices: Mapping[int, str]) -> AttackScore:
    """`devices` start out known, as on a gateway that has been running: the capture may begin mid-attack.

    A marks file beside the capture lists the attack's packets. Without one, the attack is all that the
    known devices sent, or where none of them is present, all that anyone but the router sent.
    """
    ranges = _read_marks(_marks_of(capture))
    pipeline = Pipeline(model)
    for mac, label in devices.items():
        pipeline.assume(mac, Belief(Status.KNOWN, label))
    batches: list[_Sent] = []

    def keep(result: Result) -> None:
        packets = result.traffic.packets
        batches.append(
            _Sent(
                result.traffic.number,
                packets.frames.time,
                packets.link.sender,
                result.doubtful,
                result.flagged,
            )
        )

    events = classify_captures(pipeline, [capture], keep).events
    if not batches:
        raise DataError(f"{capture}: no packet in it.")
    sent = concatenate(batches)
    others = [mac for mac, device in pipeline.devices.items() if device.verdict().status is not Status.ROUTER]
    counted = np.isin(sent.sender, np.array(others, np.uint64))
    if not any(mac in devices for mac in others) and ranges is None:
        log.info(
            "%s: no sender in it is known beforehand, so none can be anomalous at once. See --labels.",
            capture,
        )
    if ranges is None:
        log.info(
            "%s has no %s file, so all that its devices sent counts as the attack.", capture, MARKS_SUFFIX
        )
        is_attack = np.isin(
            sent.sender, np.array([mac for mac in others if mac in devices] or others, np.uint64)
        )
    else:
        is_attack = counted & _within(sent.number + 1, ranges)
    if not is_attack.any():
        raise DataError(f"{capture}: no device sent any of the attack's packets.")

    numbers = sent.number[is_attack]
    attackers = set(map(format_id, np.unique(sent.sender[is_attack]).tolist()))
    alerts = [
        each
        for each in events
        if each.type in ALERTS and each.id in attackers and each.number >= numbers.min()
    ]
    began = int(sent.time[is_attack][numbers.argmin()])
    return AttackScore(
        capture=capture,
        attack_packets=len(numbers),
        caught=int(sent.flagged[is_attack].sum()),
        under_threshold=int(sent.doubtful[is_attack].sum()),
        false_flags=int(sent.flagged[counted & ~is_attack].sum()),
        alerts=alerts,
        seconds_to_alarm=round((alerts[0].time - began) / NANOSECONDS, 3) if alerts else None,
        packets_to_alarm=int((numbers <= alerts[0].number).sum()) if alerts else None,
    )


def write_marks(capture: Path, positions: Iterable[int]) -> None:
    """Record which packets of a capture, counted from 0, are the attack."""
    with atomic_write(_marks_of(capture), "w") as file:
        file.writelines(f"{position + 1}\n" for position in positions)


def _marks_of(capture: Path) -> Path:
    return capture.with_name(capture.name + MARKS_SUFFIX)


def _read_marks(path: Path) -> Array | None:
    """Read packet numbers and ranges such as 17 or 40-950, counted from 1 as in Wireshark."""
    if not path.exists():
        return None
    ranges = []
    for line, text in enumerate(read_text(path).split("\n"), 1):
        for item in re.findall(r"[^\s,;]+", re.sub(r"\s*-\s*", "-", text.partition("#")[0])):
            match = re.fullmatch(r"([0-9]{1,15})(?:-([0-9]{1,15}))?", item)
            if not match or int(match[1]) > int(match[2] or match[1]):
                raise DataError(
                    f"{path}, line {line}: {item!r} is not a packet number or a range such as 40-950."
                )
            ranges.append((int(match[1]), int(match[2] or match[1])))
    return np.array(ranges, np.int64).reshape(-1, 2)


def _within(numbers: Array, ranges: Array) -> Array:
    begun = np.searchsorted(np.sort(ranges[:, 0]), numbers, side="right")
    return begun > np.searchsorted(np.sort(ranges[:, 1]), numbers, side="left")
