"""What the gateway tells its owner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # The compiled module imports this one, before anything needs NumPy.
    from edge_runtime.verdicts.acceptance import Acceptance


class Status(StrEnum):
    UNDECIDED = "undecided"
    LEARNING = "learning"
    KNOWN = "known"
    UNKNOWN = "unknown"
    ROUTER = "router"


class EventType(StrEnum):
    NEW_DEVICE = "new_device"
    IDENTIFIED = "identified"
    UNKNOWN_DEVICE = "unknown_device"
    IDENTITY_CHANGED = "identity_changed"
    ANOMALY = "anomaly"
    RECOVERED = "recovered"
    OUTAGE = "outage"
    OUTAGE_ENDED = "outage_ended"
    HOME_LEARNT = "home_learnt"

    @property
    def severity(self) -> str:
        if self in (EventType.IDENTITY_CHANGED, EventType.ANOMALY):
            return "critical"
        return "warning" if self in (EventType.UNKNOWN_DEVICE, EventType.OUTAGE) else "info"


ALERTS = EventType.UNKNOWN_DEVICE, EventType.IDENTITY_CHANGED, EventType.ANOMALY
INTERNET, HOME = "internet", "home"
"""The ids of the events that are about no device."""


class Cause(StrEnum):
    FLOOD = "flood"
    SCAN = "scan"
    UNFAMILIAR_PORT = "unfamiliar_port"
    UNFAMILIAR_TRAFFIC = "unfamiliar_traffic"
    FORGED_SOURCES = "forged_sources"
    NEW_ROUTER = "new_router"
    IDENTITY_CHANGED = "identity_changed"


@dataclass(frozen=True)
class Incident:
    cause: Cause
    since: int
    reason: str
    count: int | None = None
    """The highest that it has reached, of `unit`."""
    limit: int | None = None
    unit: str | None = None
    packets: int | None = None
    """Those that were over a limit, or kept the incident open."""
    port: int | None = None
    peer: str | None = None
    """These two are set where most of the latest packets share one."""
    was: str | None = None
    """The label before a changed identity."""

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"cause": str(self.cause), "since": format_time(self.since)}


@dataclass(frozen=True)
class Event:
    number: int
    """The position in the input of the packet that decided it, from 0."""
    time: int
    """That packet's time, in nanoseconds since 1970."""
    type: EventType
    id: str
    label: str | None = None
    reason: str | None = None
    name: str | None = None
    """What its owner calls the device. Only the service knows."""
    incident: Incident | None = None
    """The one that it begins or ends."""

    @property
    def severity(self) -> str:
        return self.type.severity

    @property
    def is_about_a_device(self) -> bool:
        return self.id not in (INTERNET, HOME)

    def to_json(self) -> dict[str, Any]:
        fields = {"time": format_time(self.time), "type": str(self.type), "id": self.id, "label": self.label}
        optional = (self.incident.to_json() if self.incident else {}) | {
            "reason": self.reason,
            "name": self.name,
        }
        return fields | {"severity": self.severity} | {key: each for key, each in optional.items() if each}


@dataclass(frozen=True)
class Trouble:
    """How a device departed from its profile in its latest incident, in case its owner accepts that."""

    surprises: Sequence[int] = field(default_factory=list)
    """Tokens that the profile lacks."""
    peaks: Mapping[str, int] = field(default_factory=dict)
    time: int = 0
    """When it was last in trouble."""


@dataclass(frozen=True)
class Belief:
    """The part of a verdict that carries over to a restarted service or another model."""

    status: Status
    label: str | None = None
    anomalous: bool = False
    acceptance: "Acceptance | None" = None
    confidence: float = 1.0
    on_trial: bool = False
    """Its label rests on a few familiar packets, and may still be withdrawn."""
    routes: bool = False
    is_new_router: bool = False
    incident: Incident | None = None
    """What is known of the one that `anomalous` says is open."""
    change: Incident | None = None
    is_computer: bool = False
    is_disowned: bool = False
    known_as: str | None = None
    """Its class, also after another device has made it `unknown`."""
    trouble: Trouble = field(default_factory=Trouble)


@dataclass(frozen=True)
class Verdict:
    id: str
    status: Status
    label: str | None
    best_guess: str | None
    confidence: float
    """That the best guess is the nearest of the model's classes."""
    novelty: float
    """How much of its traffic the best guess never showed, from 0 to 1."""
    anomalous: bool
    packets: int
    flagged_packets: int
    forwarded_packets: int
    incident: Incident | None = None

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"incident": self.incident and self.incident.to_json()}


def format_time(nanoseconds: int) -> str:
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=nanoseconds // 1000)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
