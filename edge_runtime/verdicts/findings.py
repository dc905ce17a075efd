"""What the compiled loop hands to Python, which puts it into words."""

from typing import NamedTuple

from edge_runtime.verdicts.events import EventType
from edge_runtime.verdicts.measures import Measure


class RecentPacket(NamedTuple):
    clock: int
    peer: int
    weight: int
    port: int
    misfit: bool
    new_port: bool
    serving: bool
    opens: bool


class Figures(NamedTuple):
    """Of an incident, so far."""

    measure: Measure
    peak: int
    limit: int
    packets: int
    recent: list[RecentPacket]


class Change(NamedTuple):
    type: EventType
    previous: int
    product: int | None
    """The key of the unit that it is another of."""


class Onset(NamedTuple):
    figures: Figures
    opens: bool
    """If not, an open incident has become graver."""


class Recovery(NamedTuple):
    quiet_minutes: int
    figures: Figures | None
    """None if nothing has happened since a restart."""


class Outage(NamedTuple):
    type: EventType
    failing_devices: int


class Finding(NamedTuple):
    sender: int
    position: int
    """Of the frame that decided it, among the batch's."""
    label: int
    what: Change | Onset | Recovery | Outage
