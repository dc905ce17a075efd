"""Too many different hosts or ports in an hour."""

import cython

from edge_runtime.compiling.types import bint, i64
from edge_runtime.connections.marks import ANSWERS, PROMPTED, TWO_WAY
from edge_runtime.model.profile import USES_NEW_PORT, Profile
from edge_runtime.verdicts.incident import IncidentState
from edge_runtime.verdicts.measures import NEW_PORTS, PEERS, SILENT_PEERS, SILENT_PORTS
from edge_runtime.verdicts.meters import Meter
from edge_runtime.verdicts.sightings import Sighting


@cython.cclass
class ScanDetector:
    """A sender with no class may be a laptop that browses, so only those that never answer count for it."""

    hosts: Meter
    ports: Meter
    _has_class: bint

    def __init__(self, profile: Profile, has_class: bint) -> None:
        self.hosts = Meter(PEERS if has_class else SILENT_PEERS, profile.limits[PEERS.name])
        self.ports = Meter(NEW_PORTS if has_class else SILENT_PORTS, profile.limits[NEW_PORTS.name])
        self._has_class = has_class

    @cython.cfunc
    @cython.inline
    def observe(self, seen: Sighting, comparison: i64, incident: IncidentState) -> None:
        peer, port = seen.scan.peer[seen.at], seen.scan.port[seen.at]
        if seen.marks & TWO_WAY and not self._has_class:
            self.hosts.take_back(peer)
            self.ports.take_back(port)
            return
        if not seen.marks & PROMPTED and self.hosts.add_distinct(seen.clock, peer, seen.is_crowded):
            incident.weigh(self.hosts)
        tries_port: bint = comparison == USES_NEW_PORT if self._has_class else not seen.marks & ANSWERS
        if tries_port and self.ports.add_distinct(seen.clock, port, seen.is_crowded):
            incident.weigh(self.ports)
