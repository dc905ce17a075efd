"""Too many different hosts or ports in an hour."""

import cython

from edge_runtime.compiling.types import bint, i64
from edge_runtime.connections.marks import ANSWERS, OFFLINE, PROMPTED, TWO_WAY
from edge_runtime.model.profile import USES_NEW_PORT
from edge_runtime.parsing.transport import DNS_PORT, HTTP_PORT, HTTPS_PORT, NTP_PORT
from edge_runtime.tokens.layout import is_tcp_kind
from edge_runtime.tokens.services import FIRST_DYNAMIC_PORT
from edge_runtime.verdicts.incident import IncidentState
from edge_runtime.verdicts.measures import NEW_PORTS, PEERS, SILENT_PEERS, SILENT_PORTS
from edge_runtime.verdicts.meters import Meter
from edge_runtime.verdicts.sightings import Sighting


@cython.cclass
class ScanDetector:
    """A sender with no profile may be a laptop that browses, so only those that never answer count for it."""

    hosts: Meter
    ports: Meter
    _has_profile: bint

    def __init__(self, limits: dict[str, int], has_profile: bint) -> None:
        self.hosts = Meter(PEERS if has_profile else SILENT_PEERS, limits[PEERS.name])
        self.ports = Meter(NEW_PORTS if has_profile else SILENT_PORTS, limits[NEW_PORTS.name])
        self._has_profile = has_profile

    @cython.cfunc
    @cython.inline
    def observe(self, seen: Sighting, comparison: i64, incident: IncidentState) -> None:
        peer, port = seen.scan.peer[seen.at], seen.scan.port[seen.at]
        counts_host: bint = not seen.marks & PROMPTED
        counts_port: bint = comparison == USES_NEW_PORT
        if not self._has_profile:
            if seen.marks & TWO_WAY:
                self.hosts.take_back(peer)
                self.ports.take_back(port)
                return
            if _needs_no_answer(seen, port):
                return
            counts_port = not seen.marks & ANSWERS
        if counts_host and self.hosts.add_distinct(seen.clock, peer, seen.is_crowded):
            incident.weigh(self.hosts)
        if counts_port and self.ports.add_distinct(seen.clock, port, seen.is_crowded):
            incident.weigh(self.ports)


@cython.cfunc
@cython.inline
def _needs_no_answer(seen: Sighting, port: i64) -> bint:
    """Only a sender's next packet shows that it was answered, and these exchanges have none."""
    if is_tcp_kind(seen.scan.kind[seen.at]):
        return seen.marks & OFFLINE != 0 and port in (HTTP_PORT, HTTPS_PORT)
    return port in (DNS_PORT, NTP_PORT) or port >= FIRST_DYNAMIC_PORT  # A reply to a multicast search.
