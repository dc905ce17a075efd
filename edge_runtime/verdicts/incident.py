"""One sender's incident: when it opens, which limit it is about, and when it is over.

Its time is the network's count of minutes, so it also ends for a device that has been unplugged.
"""

import cython

from edge_runtime.compiling.types import NONE, bint, i64
from edge_runtime.parsing.clock import LONG_AGO
from edge_runtime.verdicts.meters import Meter

QUIET = 5
"""An incident ends after this many minutes within all limits."""
RELAPSE, PATIENCE_FACTOR, LONGEST_QUIET = 120, 4, 320
"""One that returns this soon must stay away that many times longer, so on-and-off trouble soon merges."""
ONE_ATTACK = 2
"""An attack passes several limits within this long. A graver one that is passed later is news."""


@cython.cclass
class IncidentState:
    is_open: bint
    cause: Meter | None
    """The gravest limit that it has passed. One that was open before a restart has none at first."""
    quiet: i64
    has_just_opened: bint
    """Of what `settle` last announced."""
    is_news: bint
    is_near_limit: bint
    is_telling: bint
    """It counts towards the cause, or towards a graver one."""
    offends: bint
    """These four are of the packet at hand, and `settle` clears them."""
    packets: i64
    """Those that have kept it open."""
    _gravity: i64
    _offended_at: i64
    _announced_at: i64
    _ended_at: i64

    def __init__(self) -> None:
        self.is_open = self.is_news = self.is_near_limit = self.is_telling = self.offends = False
        self.cause, self.quiet, self.packets, self._gravity = None, QUIET, 0, NONE
        self._offended_at = self._announced_at = self._ended_at = LONG_AGO

    def resume(self, minute: int, packets: int, gravity: int) -> None:
        """Go on with one that was reported earlier."""
        self.is_open, self.packets, self._offended_at, self._announced_at = True, packets, minute, minute
        self._gravity = gravity

    @cython.cfunc
    def weigh(self, meter: Meter) -> bint:
        """Take in a count that is near its limit. Return whether it is over."""
        self.is_near_limit = True
        if self.cause is None or meter is self.cause or meter.gravity > self._gravity:
            self.is_telling = True
        if meter.count <= meter.limit:
            return False
        meter.note_peak()
        self.offends = True
        if meter.gravity > self._gravity:
            self.cause, self._gravity, self.is_news = meter, meter.gravity, True
        elif self.cause is None and meter.gravity == self._gravity:
            self.cause = meter
        return True

    @cython.cfunc
    @cython.inline
    def prolong(self) -> None:
        self.offends = self.offends or self.is_open

    @cython.cfunc
    def settle(self, minute: i64, weight: i64) -> bint:
        """Call it once the detectors have seen a packet. Return whether there is an anomaly to announce."""
        announces: bint = self.is_news and (not self.is_open or minute - self._announced_at > ONE_ATTACK)
        self.has_just_opened = announces and not self.is_open
        if self.has_just_opened:
            is_relapse: bint = minute - self._ended_at < RELAPSE
            self.quiet = min(PATIENCE_FACTOR * self.quiet, LONGEST_QUIET) if is_relapse else QUIET
            self.is_open, self.packets = True, 0
        if announces:
            self._announced_at = minute
        if self.offends:
            self._offended_at = minute
            self.packets += weight
        self.is_news = self.is_near_limit = self.is_telling = self.offends = False
        return announces

    @cython.cfunc
    @cython.inline
    def is_over(self, minute: i64) -> bint:
        return minute - self._offended_at > self.quiet

    @cython.cfunc
    def close(self, minute: i64) -> None:
        self.is_open, self.cause, self._gravity, self._ended_at = False, None, NONE, minute
