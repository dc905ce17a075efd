"""The contract between the live service and its optional outputs. Times are nanoseconds since 1970."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from edge_runtime.inventory.records import DeviceRecord
from edge_runtime.verdicts.events import Event, Status


@dataclass(frozen=True)
class Delivery:
    """What has become of one output's events since the service started."""

    waiting: int = 0
    delivered: int = 0
    overflowed: int = 0
    """Dropped from a full queue."""
    refused: int = 0
    """Dropped because the receiver would not have them."""

    @property
    def dropped(self) -> int:
        return self.overflowed + self.refused


@dataclass(frozen=True)
class Health:
    source: str
    """The interface, or the replayed file."""
    link_up: bool
    model: str | None
    started: int
    packets: int
    """All that reached the service."""
    dropped: int
    """By the kernel, before the service saw them."""
    shed: int
    """Counted but not scored: because the service could not keep up, or turned their sender away."""
    problems: Mapping[str, str]
    """What is failing now, by the name of the part."""
    turned_away: int = 0
    """Those of the shed packets whose sender was not let in."""
    held: int = 0
    """Packets that wait for their sender to be let in."""
    withheld: int = 0
    """Events over a device's allowance."""
    deliveries: Mapping[str, Delivery] = field(default_factory=dict)
    """By output, `stdout` among them."""
    enrolment_left: int = 0


@dataclass(frozen=True)
class Snapshot:
    time: int
    health: Health
    devices: tuple[DeviceRecord, ...]
    """All but the ignored."""
    events: tuple[Event, ...]
    """The latest hundred or so, oldest first."""
    event_counts: Mapping[str, int]
    """By type, since the service started."""

    @property
    def anomalous(self) -> int:
        return sum(device.anomalous for device in self.devices)

    @property
    def status_counts(self) -> dict[str, int]:
        counts = Counter(each.status for each in self.devices)
        return {str(status): counts[status] for status in Status}


class Output(Protocol):
    """The capture loop calls these, so none may wait on the network, raise, or queue without bound."""

    name: str

    def publish(self, event: Event, device: DeviceRecord | None) -> None: ...

    def update(self, snapshot: Snapshot) -> None:
        """Called at the start, soon after each event, and otherwise every few seconds."""

    def problem(self) -> str | None:
        """What is wrong at present, in words for the owner."""

    def close(self) -> None:
        """Send what is still queued, giving up within about two seconds."""
