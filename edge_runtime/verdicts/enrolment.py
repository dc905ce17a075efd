"""The first day of a new gateway without a model: whoever is heard in it is the home."""

import numpy as np

from edge_runtime.arrays import Array
from edge_runtime.parsing.clock import HOUR, MINUTE

ENROLMENT = 24 * HOUR
LONGEST_GAP = 15 * MINUTE
"""A silence, or a step of the clock, counts as this much traffic at most."""


class Enrolment:
    def __init__(self, left: int) -> None:
        self.left = left
        """Nanoseconds of traffic."""
        self._last_time: int | None = None

    def follow(self, times: Array) -> int:
        """Return how many of a batch's frames fall within it."""
        if not (self.left and len(times)):
            return 0
        steps = np.diff(times, prepend=times[0] if self._last_time is None else self._last_time)
        passed = np.cumsum(np.where(steps < -MINUTE, 0, np.minimum(steps, LONGEST_GAP)))
        is_over = passed >= self.left
        self.left, self._last_time = 0 if is_over.any() else self.left - int(passed[-1]), int(times[-1])
        return len(times) if self.left else int(is_over.argmax())
