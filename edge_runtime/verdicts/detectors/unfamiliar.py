"""Too much in an hour of what the sender's class never did."""

import cython

from edge_runtime.compiling.types import i64
from edge_runtime.model.profile import USES_NEW_PORT
from edge_runtime.verdicts.incident import IncidentState
from edge_runtime.verdicts.measures import MISFITS, TO_NEW_PORTS
from edge_runtime.verdicts.meters import Meter
from edge_runtime.verdicts.sightings import Sighting


@cython.cclass
class UnfamiliarDetector:
    to_new_ports: Meter
    misfits: Meter

    def __init__(self, limits: dict[str, int]) -> None:
        self.to_new_ports = Meter(TO_NEW_PORTS, limits[TO_NEW_PORTS.name])
        self.misfits = Meter(MISFITS, limits[MISFITS.name])

    @cython.cfunc
    def observe(self, seen: Sighting, comparison: i64, incident: IncidentState) -> None:
        """For a packet that misfits."""
        if comparison == USES_NEW_PORT and self.to_new_ports.add(seen.clock, 1):
            incident.weigh(self.to_new_ports)
        if self.misfits.add(seen.clock, 1):
            incident.weigh(self.misfits)
        # Slow trouble needs minutes to pass its limit in each new hour, so all of its packets count.
        if comparison == USES_NEW_PORT or incident.cause is self.misfits:
            incident.prolong()
