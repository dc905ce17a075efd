"""Where a sender's traffic breaks into recordings. It goes by the packets, so files may be cut anywhere."""

import heapq
from typing import NamedTuple

import numpy as np

from edge_runtime.arrays import Array
from edge_runtime.capture.frames import NANOSECONDS
from edge_runtime.intake import Traffic
from edge_runtime.parsing.clock import DISORDER, HOUR
from edge_runtime.tokens.layout import Kind

RESTART_PAUSE = 30 * NANOSECONDS
MAX_BREAKS = 128
"""Per sender. One that rejoins all day keeps those after the longest pauses."""


class Break(NamedTuple):
    pause: int
    clock: int
    time: int
    """Of the first packet after it."""


class Breaks:
    """A recording starts when a sender rejoins the network, after an hour's silence, or if time goes back."""

    def __init__(self) -> None:
        self._longest: list[Break] = []
        self._last_time: int | None = None

    def follow(self, traffic: Traffic, places: Array) -> None:
        time, clock = traffic.time[places], traffic.clock[places]
        pause = np.diff(time, prepend=self._last_time or 0)
        pause[pause < -DISORDER] = HOUR
        if self._last_time is None:
            pause[0] = np.iinfo(np.int64).max
        self._last_time = int(time[-1])
        breaks = pause >= HOUR
        if len(paused := np.flatnonzero(pause >= RESTART_PAUSE)):
            breaks[paused] |= _joins(traffic, places[paused])
        found = map(Break, *(column[breaks].tolist() for column in (pause, clock, time)))
        self._longest = heapq.nlargest(MAX_BREAKS, [*self._longest, *found])

    def in_order(self) -> list[Break]:
        """The first is the sender's first packet."""
        return sorted(self._longest, key=lambda each: each.clock)


def _joins(traffic: Traffic, places: Array) -> Array:
    """Mark the Wi-Fi handshake, and what a host sends before it has an address."""
    network, kind = traffic.parse(places).network, traffic.tokens.kind[places]
    has_source = (network.version != 0) | (kind == Kind.ARP)
    return (kind == Kind.EAPOL) | (has_source & ((network.source | network.source_prefix) == 0))
