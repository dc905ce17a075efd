"""What a class did in training, as model files and run folders store it."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from edge_runtime.arrays import Array
from edge_runtime.frozen import frozen
from edge_runtime.model.profile import FITS, USES_NEW_PORT, Profile


@frozen
class Habits:
    tokens: Array
    """Sorted: every token that the class showed in a family with a weight."""
    weights: Array
    """Per family: how rarely it showed something new. Zero where new values are normal, or none was seen."""
    threshold: float
    """The highest novelty at which a sender still counts as this class."""
    usual_weight: float
    """The weight of the families in a typical hour of its traffic."""
    limits: Mapping[str, int]
    """The highest normal count of each measure in `edge_runtime.verdicts.measures`."""
    is_brief: bool = False
    """It was heard for too short a time to have shown all its ports and kinds of packet."""

    @cached_property
    def profile(self) -> Profile:
        weights = self.weights.astype(np.float32)
        profile = Profile(self.tokens.tolist(), weights.data, self.threshold, self.usual_weight, self.limits)
        profile.is_brief = self.is_brief
        return profile

    def is_twin(self, other: "Habits") -> bool:
        return self.profile.is_twin(other.profile)

    def misfits(self, rows: Array) -> tuple[Array, Array]:
        """Mark the rows that do not fit the class, and those that use a port that it never used."""
        outcomes = np.empty(len(rows), np.uint8)
        self.profile.compare_each(rows.flatten().data, outcomes.data)
        return outcomes != FITS, outcomes == USES_NEW_PORT


def widest(classes: Sequence[Habits]) -> Habits:
    """Habits that nothing misfits, with the highest of each limit."""
    limits = {name: max(habits.limits[name] for habits in classes) for name in classes[0].limits}
    return Habits(np.zeros(0, np.uint32), np.zeros_like(classes[0].weights), 1.0, 0.0, limits)


def pack_habits(classes: Iterable[Habits]) -> dict[str, Array]:
    """Lay out every class's habits as plain arrays, for model files and run folders."""
    if not (classes := list(classes)):
        return {}
    return {
        "tokens": np.concatenate([habits.tokens for habits in classes]),
        "token_counts": np.array([len(habits.tokens) for habits in classes], np.int64),
        "weights": np.stack([habits.weights for habits in classes]),
        "threshold": np.array([habits.threshold for habits in classes]),
        "usual_weight": np.array([habits.usual_weight for habits in classes]),
        "is_brief": np.array([habits.is_brief for habits in classes]),
        "measures": np.array(list(classes[0].limits)),
        "limits": np.array([list(habits.limits.values()) for habits in classes], np.int64),
    }


def unpack_habits(arrays: Mapping[str, Array]) -> tuple[Habits, ...]:
    if not arrays:
        return ()
    tokens = np.split(arrays["tokens"], np.cumsum(arrays["token_counts"])[:-1].tolist())
    limits = [dict(zip(arrays["measures"].tolist(), row, strict=True)) for row in arrays["limits"].tolist()]
    columns = tokens, arrays["weights"], arrays["threshold"].tolist(), arrays["usual_weight"].tolist(), limits
    is_brief = arrays.get("is_brief", np.zeros(len(tokens), bool)).tolist()  # Earlier releases lack it.
    return tuple(Habits(*values) for values in zip(*columns, is_brief, strict=True))
