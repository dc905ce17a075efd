"""Too many packets or connections in a few seconds."""

import cython

from edge_runtime.capture.frames import NANOSECONDS
from edge_runtime.compiling.types import bint, i64
from edge_runtime.connections.marks import OFFLINE, OPENS, PROMPTED, RETRIES, TWO_WAY
from edge_runtime.model.profile import USES_NEW_PORT
from edge_runtime.parsing.clock import LONG_AGO
from edge_runtime.tokens.layout import is_tcp_kind
from edge_runtime.verdicts.incident import IncidentState
from edge_runtime.verdicts.measures import CONNECTIONS, PACKETS
from edge_runtime.verdicts.meters import Meter
from edge_runtime.verdicts.sightings import Sighting

OUTAGE_ALLOWANCE = 10
"""In an outage, this many attempts at a familiar port count as one."""


@cython.cclass
class FloodDetector:
    """A sender with no profile may be a laptop that uploads, so only what goes unanswered counts for it.

    A self-taught camera may have settled before its first upload, so its familiar, answered TCP is let off.
    """

    packets: Meter
    connections: Meter
    _exempt: i64
    _may_upload: bint
    _vain_attempts: i64
    _period: i64
    _last_offence: i64

    def __init__(self, limits: dict[str, int], has_profile: bint, is_self_taught: bint) -> None:
        self.packets = Meter(PACKETS, limits[PACKETS.name])
        self.connections = Meter(CONNECTIONS, limits[CONNECTIONS.name])
        self._exempt = PROMPTED if has_profile else PROMPTED | TWO_WAY
        self._may_upload, self._vain_attempts = is_self_taught, 0
        self._period, self._last_offence = PACKETS.seconds * NANOSECONDS, LONG_AGO

    @cython.cfunc
    @cython.inline
    def observe(self, seen: Sighting, comparison: i64, incident: IncidentState) -> bint:
        """Return whether the packet is part of a flood, which lasts across the start of each period."""
        is_retry: bint = seen.marks & RETRIES != 0 and comparison != USES_NEW_PORT
        if seen.marks & (OPENS | OFFLINE) == OPENS | OFFLINE and comparison != USES_NEW_PORT and not is_retry:
            self._vain_attempts += 1
            is_retry = self._vain_attempts % OUTAGE_ALLOWANCE != 0
        if not (seen.marks & self._exempt or is_retry):
            weight: i64 = seen.scan.weight[seen.at]
            is_upload: bint = (
                self._may_upload
                and seen.marks & TWO_WAY != 0
                and comparison != USES_NEW_PORT
                and is_tcp_kind(seen.scan.kind[seen.at])
            )
            if not is_upload and self.packets.add(seen.clock, weight) and incident.weigh(self.packets):
                self._last_offence = seen.clock
            opens: bint = seen.marks & OPENS != 0
            if opens and self.connections.add(seen.clock, weight) and incident.weigh(self.connections):
                self._last_offence = seen.clock
        return seen.clock - self._last_offence < self._period
