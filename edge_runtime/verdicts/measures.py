"""What is counted per period, and the limits that follow from a sender's peaks."""

from collections.abc import Mapping
from typing import NamedTuple

from edge_runtime.verdicts.events import Cause

MAX_DISTINCT = 4096
"""Distinct things are counted up to here, so a limit must lie below it."""
LIMIT_HEADROOM = 3


class Measure(NamedTuple):
    name: str
    noun: str
    seconds: int
    least_limit: int
    """No class's limit is lower: quiet devices have bursts that training did not see."""
    cause: Cause

    @property
    def unit(self) -> str:
        period = {0: "", 3600: " in an hour"}.get(self.seconds, f" in {self.seconds} s")
        return self.noun + period


PACKETS = Measure("packets", "packets", 5, 300, Cause.FLOOD)
CONNECTIONS = Measure("connections", "new connections", 5, 40, Cause.FLOOD)
PEERS = Measure("peers", "different hosts", 3600, 60, Cause.SCAN)
NEW_PORTS = Measure("new_ports", "unfamiliar ports", 3600, 20, Cause.SCAN)
TO_NEW_PORTS = Measure("to_new_ports", "packets to unfamiliar ports", 3600, 95, Cause.UNFAMILIAR_PORT)
MISFITS = Measure("misfits", "unfamiliar packets", 3600, 95, Cause.UNFAMILIAR_TRAFFIC)
MEASURES = PACKETS, CONNECTIONS, PEERS, NEW_PORTS, TO_NEW_PORTS, MISFITS
"""Those for which a class has limits."""
UNFAMILIAR = TO_NEW_PORTS, MISFITS
FAMILIARITY = NEW_PORTS, *UNFAMILIAR
"""Those that depend on a profile."""
NO_LIMITS = {each.name: 0 for each in MEASURES}

SILENT_PEERS = PEERS._replace(noun="hosts that did not answer")
SILENT_PORTS = NEW_PORTS._replace(noun="ports that did not answer")
FORGED = Measure("forged", "unanswered packets", 0, 0, Cause.FORGED_SOURCES)
RELAYED = Measure("relayed", "forwarded packets", 0, 0, Cause.NEW_ROUTER)

GRAVITY = {
    Cause.UNFAMILIAR_PORT: 1,
    Cause.NEW_ROUTER: 2,
    Cause.SCAN: 3,
    Cause.FLOOD: 3,
    Cause.FORGED_SOURCES: 4,
}
"""An incident is told by its gravest cause."""


def limits_for(peaks: Mapping[str, int]) -> dict[str, int]:
    limits = {each.name: max(each.least_limit, LIMIT_HEADROOM * peaks.get(each.name, 0)) for each in MEASURES}
    return limits | {each.name: min(limits[each.name], MAX_DISTINCT) for each in (PEERS, NEW_PORTS)}
