"""Widening the profile of one unit, whose owner has said that its new behaviour is normal.

A *mark* is a token that has become normal, or a family with no hash, in which any value has.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from edge_runtime.arrays import Array
from edge_runtime.model.habits import Habits
from edge_runtime.tokens.layout import FAMILY_SHIFT, KIND_BITS, Field, family
from edge_runtime.verdicts.measures import limits_for

Marks = TypeVar("Marks", int, Array)

MAX_VALUES, MAX_SERVICES = 4, 32
"""A family that has shown more new values than this will go on showing them."""
_ANY_SERVICE = family(Field.SERVICE) << FAMILY_SHIFT


@dataclass(frozen=True)
class Acceptance:
    label: str | None
    """None for a device without a class."""
    marks: Sequence[int]
    limits: Mapping[str, int]

    @property
    def allows_any_port(self) -> bool:
        return _ANY_SERVICE in self.marks

    @property
    def is_empty(self) -> bool:
        """As for a stranger that was in no trouble."""
        return not self.marks and self.limits == limits_for({})

    def widen(self, habits: Habits) -> Habits:
        marks = np.array(self.marks, np.uint32)
        families = (marks >> FAMILY_SHIFT).astype(np.intp)
        weights = habits.weights.copy()
        weights[families[marks == _whole_family(marks)]] = 0
        if Field.IP_HEADER in families >> KIND_BITS:
            # A new TTL will also show in the kinds of packet that have not been sent yet.
            weights.reshape(-1, 1 << KIND_BITS)[Field.IP_HEADER] = 0
        limits = {name: max(limit, self.limits.get(name, 0)) for name, limit in habits.limits.items()}
        usual_weight = habits.usual_weight * float(weights.sum() / max(habits.weights.sum(), 1e-6))
        tokens = np.union1d(habits.tokens, marks)
        return replace(habits, tokens=tokens, weights=weights, usual_weight=usual_weight, limits=limits)


def fold(marks: Collection[int]) -> dict[int, int]:
    """Return what stands for each mark: itself, or its whole family if that has too many."""
    counts = Counter(map(_whole_family, marks))
    whole = {
        each
        for each, count in counts.items()
        if each in marks or count > (MAX_SERVICES if each == _ANY_SERVICE else MAX_VALUES)
    }
    return {mark: _whole_family(mark) if _whole_family(mark) in whole else mark for mark in marks}


def _whole_family(marks: Marks) -> Marks:
    return marks >> FAMILY_SHIFT << FAMILY_SHIFT
