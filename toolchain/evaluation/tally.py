"""What an evaluation counts, whether from captures or from a run's stored rows."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from edge_runtime.arrays import Array
from edge_runtime.model.file import Model
from edge_runtime.verdicts.events import ALERTS, Event, Status, Verdict
from toolchain.evaluation.scores import Scores

CONFIDENCE_BINS = 32


@dataclass(frozen=True)
class Outcome:
    """One labelled sender in one capture."""

    capture: str
    label: str
    verdict: Verdict
    events: list[Event]

    @property
    def alerts(self) -> list[Event]:
        return [event for event in self.events if event.type in ALERTS]


@dataclass
class PacketCounts:
    """Packets by the class that they were given to and by confidence, and how many were flagged."""

    confidences: Array
    under_threshold: Array
    flagged: float = 0

    @classmethod
    def empty(cls, classes: int) -> "PacketCounts":
        return cls(np.zeros((classes, CONFIDENCE_BINS)), np.zeros(classes))

    def add(self, guess: Array, confidence: Array, weight: Array, *, doubtful: Array, flagged: Array) -> None:
        """`doubtful` marks the packets under their threshold, and `flagged` those flagged for any reason."""
        bins = np.minimum((confidence * CONFIDENCE_BINS).astype(np.intp), CONFIDENCE_BINS - 1)
        np.add.at(self.confidences, (guess, bins), weight)
        np.add.at(self.under_threshold, guess, weight * doubtful)
        self.flagged += float(weight[flagged].sum())

    @property
    def total(self) -> int:
        return round(self.confidences.sum())


@dataclass
class Tally:
    model: Model
    packets: Scores
    devices: Scores
    known: PacketCounts
    strangers: PacketCounts
    """From senders whose label the model lacks."""
    outcomes: list[Outcome] = field(default_factory=list)

    @classmethod
    def empty(cls, model: Model) -> "Tally":
        nothing, classes = Scores.count(model.labels, [], []), len(model.labels)
        return cls(model, nothing, nothing, PacketCounts.empty(classes), PacketCounts.empty(classes))

    def add_outcome(self, outcome: Outcome) -> None:
        self.outcomes.append(outcome)
        if outcome.label in self.model.labels:
            self.devices += self._scores([(outcome.label, outcome.verdict.best_guess)])

    @property
    def verdicts(self) -> Scores:
        """Like `devices`, but `unknown` and `undecided` count as wrong."""
        return self._scores([(each.label, each.verdict.label) for each in self._group(known=True)])

    def _scores(self, pairs: list[tuple[str, str | None]]) -> Scores:
        labels = self.model.labels
        truth = [labels.index(label) for label, _ in pairs]
        return Scores.count(
            labels, truth, [-1 if answer is None else labels.index(answer) for _, answer in pairs]
        )

    def _group(self, *, known: bool) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if (outcome.label in self.model.labels) == known]

    def to_json(self) -> dict[str, Any]:
        given = self.known.confidences.sum(axis=1)
        columns = zip(
            self.model.labels, self.model.thresholds.tolist(), self.known.under_threshold, given, strict=True
        )
        report = {"packets": self.packets.to_json(), "devices": self.devices.to_json()}
        if self.outcomes:
            report["verdicts"] = self.verdicts.to_json()
        report["rejection"] = {
            "known": self._rejection(self.known, self._group(known=True)),
            "strangers": self._rejection(self.strangers, self._group(known=False)),
            "classes": {
                label: {
                    "threshold": round(threshold, 4),
                    "flagged": round(under / count, 4) if count else None,
                }
                for label, threshold, under, count in columns
            },
        }
        return report

    def _rejection(self, packets: PacketCounts, outcomes: list[Outcome]) -> dict[str, Any]:
        figures = {"packets": packets.total, "flagged": round(packets.flagged / max(packets.total, 1), 4)}
        if not outcomes:
            return figures
        statuses = Counter(outcome.verdict.status for outcome in outcomes)
        alerts = sum(len(outcome.alerts) for outcome in outcomes)
        return figures | {str(status): statuses[status] for status in Status} | {"alerts": alerts}
