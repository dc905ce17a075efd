"""A model's classes by name, or none, and the profile that a sender starts from under each label."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from edge_runtime.compiling.types import NONE, SELF_TAUGHT
from edge_runtime.model.file import Model
from edge_runtime.model.habits import Habits, widest
from edge_runtime.model.profile import MOST_THRESHOLD, Profile
from edge_runtime.tokens.layout import FAMILIES, KIND_BITS, is_weighed
from edge_runtime.verdicts.acceptance import Acceptance
from edge_runtime.verdicts.catalogue import Catalogue
from edge_runtime.verdicts.measures import limits_for
from edge_runtime.verdicts.policy import POLICY

LEAST_WITHOUT_CLASS = {"connections": 150, "new_ports": 50}
"""Limits for a sender with no class, which may be a browser."""
MOST_SELF_TAUGHT_WEIGHT = 6.0


class Classes:
    def __init__(self, model: Model | None) -> None:
        self._labels, self._habits = (model.labels, model.habits) if model else ((), ())
        self._merges: Mapping[str, str] = model.about.get("merges", {}) if model else {}
        weights = np.array(
            [MOST_SELF_TAUGHT_WEIGHT * is_weighed(each >> KIND_BITS) for each in range(FAMILIES)]
        )
        blank = Habits(np.zeros(0, np.uint32), weights, MOST_THRESHOLD, 0.0, limits_for({}))
        limits = widest([blank, *self._habits]).limits
        limits = {name: max(limit, LEAST_WITHOUT_CLASS.get(name, 0)) for name, limit in limits.items()}
        self._without_class = {SELF_TAUGHT: blank, NONE: replace(blank, limits=limits)}
        tokens = np.concatenate([each.tokens for each in (blank, *self._habits)])
        profiles = [each.profile for each in self._habits]
        reads_tokens = model is None or model.input.reads_tokens
        self.catalogue = Catalogue(POLICY, profiles, tokens.tolist(), reads_tokens)

    def __bool__(self) -> bool:
        return bool(self._labels)

    def label_of(self, name: str | None) -> int:
        """The name may be an earlier model's, which this one has merged or lacks (`NONE`)."""
        found = (each for each in (name, self._merges.get(name or "")) if each in self._labels)
        return next((self._labels.index(each) for each in found), NONE)

    def name_of(self, label: int | None) -> str | None:
        return None if label is None or label < 0 else self._labels[label]

    def seed(self, label: int, acceptance: Acceptance | None = None) -> Profile:
        """That of `NONE` is good for its limits alone."""
        habits = self._habits[label] if label >= 0 else self._without_class[label]
        if acceptance is not None and (label < 0 or self.label_of(acceptance.label) in (NONE, label)):
            habits = acceptance.widen(habits)
        return habits.profile
