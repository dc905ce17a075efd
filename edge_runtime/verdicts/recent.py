"""A sender's latest packets, kept so that an alarm can say what they were doing."""

import cython

from edge_runtime.compiling.types import U64s, i64, u64, zeros
from edge_runtime.connections.marks import IS_SERVING, OPENS
from edge_runtime.containers.hashing import scatter
from edge_runtime.model.profile import FITS, USES_NEW_PORT
from edge_runtime.verdicts.findings import RecentPacket
from edge_runtime.verdicts.sightings import Sighting

RECENT_PACKETS = 64


@cython.cclass
class RecentPackets:
    """A sender has one once it nears a limit. A packet is packed into two words."""

    _count: i64
    _words: U64s

    def __init__(self) -> None:
        self._count, self._words = 0, zeros("Q", 2 * RECENT_PACKETS)

    @cython.cfunc
    @cython.inline
    def add(self, seen: Sighting) -> None:
        at, slot = seen.at, 2 * (self._count & RECENT_PACKETS - 1)
        packed: u64 = scatter(seen.scan.peer[at]) >> 36
        packed = (packed << 16 | min(seen.scan.weight[at], 0xFFFF)) << 16 | seen.scan.port[at]
        self._words[slot] = seen.clock
        self._words[slot + 1] = packed << 4 | seen.comparison << 2 | seen.marks & (OPENS | IS_SERVING)
        self._count += 1

    @cython.cfunc
    def in_order(self) -> list[RecentPacket]:
        found = []
        for number in range(max(self._count - RECENT_PACKETS, 0), self._count):
            slot = 2 * (number % RECENT_PACKETS)
            packed: u64 = self._words[slot + 1]
            peer = packed >> 36
            weight = packed >> 20 & 0xFFFF
            port = packed >> 4 & 0xFFFF
            comparison = packed >> 2 & 3
            marks = (
                comparison != FITS,
                comparison == USES_NEW_PORT,
                packed & IS_SERVING != 0,
                packed & OPENS != 0,
            )
            found.append(RecentPacket(self._words[slot], peer, weight, port, *marks))
        return found
