"""Time that never runs backwards, from packets' times that may."""

import cython

from edge_runtime.capture.frames import NANOSECONDS
from edge_runtime.compiling.types import NONE, i64

MINUTE = 60 * NANOSECONDS
HOUR = 60 * MINUTE
LONG_AGO = -(1 << 62)
DISORDER = MINUTE
LONGEST_STEP = 25 * HOUR
"""Longer than anything is remembered."""
END_OF_CLOCK = 1 << 62
"""After 146 years."""


@cython.cclass
class Clock:
    """Packets that are a little out of order leave it standing, and a long step back counts as one forward.

    Joined captures and a gateway that sets its clock both step back, and a clock that stood still until it
    caught up would make the traffic look like a flood.
    """

    now: i64
    """Nanoseconds since the first time that it was given."""
    _elapsed: i64
    _previous_time: i64

    def __init__(self) -> None:
        self.now = self._elapsed = 0
        self._previous_time = NONE

    @cython.cfunc
    @cython.inline
    def advance(self, time: i64) -> i64:
        self._elapsed, self._previous_time = elapsed_after(self._elapsed, self._previous_time, time), time
        self.now = max(self.now, self._elapsed)
        return self.now


@cython.cfunc
@cython.inline
def elapsed_after(elapsed: i64, previous_time: i64, time: i64) -> i64:
    """Add a step, which may be a little way back. A clock shows the highest sum so far."""
    step = 0 if previous_time == NONE else time - previous_time
    return min(elapsed + min(-step if step < -DISORDER else step, LONGEST_STEP), END_OF_CLOCK)
