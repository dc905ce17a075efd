"""Too many packets or connections in a few seconds."""

import cython

from edge_runtime.capture.frames import NANOSECONDS
from edge_runtime.compiling.types import bint, i64
from edge_runtime.connections.marks import OFFLINE, OPENS, PROMPTED, RETRIES, TWO_WAY
from edge_runtime.model.profile import USES_NEW_PORT, Profile
from edge_runtime.verdicts.incident import LONG_AGO, IncidentState
from edge_runtime.verdicts.measures import CONNECTIONS, PACKETS
from edge_runtime.verdicts.meters import Meter
from edge_runtime.verdicts.sightings import Sighting

OUTAGE_ALLOWANCE = 10
"""In an outage, this many attempts at a familiar port count as one."""


@cython.cclass
class FloodDetector:
    """A sender with no class may be a laptop that uploads, so only what goes unanswered counts for it."""

    packets: Meter
    connections: Meter
    _exempt: i64
    _vain_attempts: i64
    _period: i64
    _last_offence: i64

    def __init__(self, profile: Profile, has_class: bint) -> None:
        self.packets = Meter(PACKETS, profile.limits[PACKETS.name])
        self.connections = Meter(CONNECTIONS, profile.limits[CONNECTIONS.name])
        self._exempt = PROMPTED if has_class else PROMPTED | TWO_WAY
        self._vain_attempts = 0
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
            if self.packets.add(seen.clock, weight) and incident.weigh(self.packets):
                self._last_offence = seen.clock
            opens: bint = seen.marks & OPENS != 0
            if opens and self.connections.add(seen.clock, weight) and incident.weigh(self.connections):
                self._last_offence = seen.clock
        return seen.clock - self._last_offence < self._period
