"""Counting what a sender does per period. Training records the peaks; the gateway watches for more."""

import cython

from edge_runtime.capture.frames import NANOSECONDS
from edge_runtime.compiling.types import NEVER, Offsets, bint, i64, u64
from edge_runtime.connections.marks import OPENS, PROMPTED, RETRIES
from edge_runtime.containers.hashing import scatter
from edge_runtime.containers.key_set import KeySet, short_key
from edge_runtime.scanner import Scan
from edge_runtime.verdicts.measures import (
    CONNECTIONS,
    GRAVITY,
    MAX_DISTINCT,
    MEASURES,
    NEW_PORTS,
    PACKETS,
    PEERS,
    Measure,
)

TAKEN_BACK = 2
"""Changes a thing's key into another."""


@cython.cclass
class Meter:
    measure: Measure
    gravity: i64
    limit: i64
    count: i64
    """In the period of the last packet that it was given."""
    peak: i64
    """The highest count over the limit."""
    _length: i64
    _floats: bint
    """Its period begins with the first thing counted, so that no turn of the hour splits a slow attack."""
    _period_end: i64
    _things: KeySet | None
    _last_thing: u64
    _last_taken_back: u64

    def __init__(self, measure: Measure, limit: i64 = NEVER) -> None:
        self.measure, self.limit, self.peak, self._length = measure, limit, 0, measure.seconds * NANOSECONDS
        self.gravity, self._floats = GRAVITY.get(measure.cause, 0), measure is NEW_PORTS
        self.restart()

    @cython.cfunc
    def restart(self) -> None:
        self.count = self._period_end = self._last_thing = self._last_taken_back = 0
        self._things = None

    @cython.cfunc
    @cython.inline
    def _enter_period(self, clock: i64) -> None:
        if clock >= self._period_end:
            self.restart()
            self._period_end = clock - (0 if self._floats else clock % self._length) + self._length

    @cython.cfunc
    @cython.inline
    def add(self, clock: i64, weight: i64) -> bint:
        """Return whether that leaves it near its limit, or over."""
        self._enter_period(clock)
        self.count += weight
        return self.count > self.limit >> 2

    @cython.cfunc
    @cython.inline
    def add_distinct(self, clock: i64, thing: u64, is_crowded: bint) -> bint:
        """Like `add`, for a thing that counts once in a period. In a crowd, it stops once over its limit."""
        self._enter_period(clock)
        if thing == self._last_thing and self.count:
            return False
        self._last_thing = thing
        if self._things is None:
            self._things = KeySet()
        key = short_key(scatter(scatter(thing)))
        if self._things.has(key):
            return False
        if is_crowded and self.count > self.limit:
            return True
        if self._things.count < MAX_DISTINCT:
            self._things.add(key)
        self.count = min(self.count + 1, MAX_DISTINCT)
        return self.count > self.limit >> 2

    @cython.cfunc
    @cython.inline
    def take_back(self, thing: u64) -> None:
        """Let a distinct thing no longer count, for the rest of the period."""
        if self.count and thing != self._last_taken_back and self._things is not None:
            self._last_taken_back, key = thing, short_key(scatter(scatter(thing)))
            if self._things.has(key) and self._things.add(key ^ TAKEN_BACK):
                self.count -= 1

    @cython.cfunc
    @cython.inline
    def note_peak(self) -> None:
        self.peak = max(self.peak, self.count)


@cython.cclass
class Peaks:
    """The highest counts that one sender has reached, of the measures that need no class."""

    _packets: Meter
    _connections: Meter
    _peers: Meter

    def __init__(self) -> None:
        self._packets, self._connections, self._peers = Meter(PACKETS), Meter(CONNECTIONS), Meter(PEERS)

    @property
    def highest(self) -> dict[str, int]:
        highest = dict.fromkeys([measure.name for measure in MEASURES], 0)
        meter: Meter
        for meter in (self._packets, self._connections, self._peers):
            highest[meter.measure.name] = meter.peak
        return highest

    def follow(self, scan: Scan, places: Offsets) -> None:
        """Count the packets that the detectors would."""
        for index in range(len(places)):
            at = places[index]
            if scan.marks[at] & (PROMPTED | RETRIES):
                continue
            self._packets.add(scan.clock[at], scan.weight[at])
            self._packets.note_peak()
            if scan.marks[at] & OPENS:
                self._connections.add(scan.clock[at], scan.weight[at])
                self._connections.note_peak()
            self._peers.add_distinct(scan.clock[at], scan.peer[at], False)
            self._peers.note_peak()

    def rest(self) -> None:
        """Free the memory of the hosts that it has counted."""
        self._peers.restart()
