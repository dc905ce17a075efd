"""Finding classes that are one product, such as two plugs labelled by room, and pooling their habits.

Their traffic differs only in how each happened to be used. Judged apart, a plug that is used as the other one
was would change its identity, and change back the next day.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from edge_runtime.arrays import lookup_table
from edge_runtime.model.habits import Habits, widest
from edge_runtime.model.profile import LEAST_THRESHOLD, Fit
from edge_runtime.tokens.layout import FAMILIES, FAMILY_SHIFT, Field
from edge_runtime.verdicts.policy import POLICY, STACK
from toolchain.data.recordings import Recording
from toolchain.habits.learning import learn_habits

Item = TypeVar("Item")
Firmware = dict[int, set[int]]
"""The tokens of each family that the firmware fixes."""


def learn_shared_habits(classes: Sequence[Sequence[Recording]]) -> tuple[Habits, ...]:
    """Learn each class's habits, and then pool those of twins."""
    habits = [learn_habits(recordings) for recordings in classes]
    firmware = [_firmware(recordings) for recordings in classes]

    def are_twins(one: int, other: int) -> bool:
        return (
            _may_be_the_same(firmware[one], firmware[other])
            and _passes_for(habits[one], habits[other])
            and _passes_for(habits[other], habits[one])
        )

    for group in group_by(range(len(classes)), are_twins):
        if len(group) > 1:
            pooled = _pool([habits[label] for label in group])
            habits = [pooled if label in group else each for label, each in enumerate(habits)]
    return tuple(habits)


def group_by(items: Iterable[Item], are_linked: Callable[[Item, Item], Any]) -> list[list[Item]]:
    """Join each item with all the groups that hold one that it is linked with."""
    groups: list[list[Item]] = []
    for item in items:
        linked = [group for group in groups if any(are_linked(other, item) for other in group)]
        groups = [group for group in groups if group not in linked]
        groups.append([*chain(*linked), item])
    return groups


def _firmware(recordings: Sequence[Recording]) -> Firmware:
    """Unlike habits, this keeps what was seen only once. A short capture has one DHCP hostname."""
    is_fixed = lookup_table(STACK, FAMILIES)
    firmware: Firmware = {}
    for recording in recordings:
        tokens = recording.tokens.rows[:, : Field.WORD]
        for token in np.unique(tokens[is_fixed.take(tokens >> FAMILY_SHIFT)]).tolist():
            firmware.setdefault(token >> FAMILY_SHIFT, set()).add(token)
    return firmware


def _may_be_the_same(one: Firmware, other: Firmware) -> bool:
    return not any(one[family].isdisjoint(other[family]) for family in one.keys() & other.keys())


def _passes_for(one: Habits, other: Habits) -> bool:
    """Whether the gateway, at its strictest, would take all that one class usually sends for the other's."""
    fit = Fit(other.profile)
    fit.read(one.tokens.tolist())
    return POLICY.fits(fit) and fit.novelty() <= LEAST_THRESHOLD and not POLICY.stack_changes(fit)


def _pool(twins: Sequence[Habits]) -> Habits:
    """Whatever is normal for one is normal for all."""
    weights = np.min([habits.weights for habits in twins], axis=0)
    tokens = np.unique(np.concatenate([habits.tokens for habits in twins]))
    return Habits(
        tokens=tokens[weights.take(tokens >> FAMILY_SHIFT) > 0],
        weights=weights,
        threshold=max(habits.threshold for habits in twins),
        usual_weight=min(
            habits.usual_weight * float(weights.sum() / habits.weights.sum()) for habits in twins
        ),
        limits=widest(twins).limits,
        is_brief=all(habits.is_brief for habits in twins),
    )
