"""What is remembered of one device. Times are nanoseconds since 1970."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from edge_runtime.capture.frames import NANOSECONDS
from edge_runtime.verdicts.acceptance import Acceptance
from edge_runtime.verdicts.events import Belief, Incident, Status, Trouble

DAY = 24 * 3600 * NANOSECONDS


@dataclass(frozen=True)
class History:
    """The service's own notes, which no output shows. They are stored as JSON."""

    known_as: str | None = None
    """Its class, which it keeps here after `identity_changed`, for `accept` to return it to."""
    trouble: Trouble = field(default_factory=Trouble)
    acceptance: Acceptance | None = None
    client_id: str | None = None
    """From DHCP, in hex, unless it only repeats the MAC."""
    dhcp_parameters: str | None = None
    """The options that it asks for, in hex. They differ between operating systems."""
    former_ids: Sequence[str] = field(default_factory=list)
    """The randomised MACs whose entry it took over."""
    on_trial: bool = False
    """It has said too little to stay `known` whatever it sends next."""
    is_learning: bool = False
    """It belongs here, also while it passes for a router."""
    is_computer: bool = False
    is_disowned: bool = False
    """Its owner has taken it out of the home. Neither can pass for another unit of a product."""
    routes: bool = False
    """It is one of the network's routers, whatever its status."""
    is_new_router: bool = False
    """It has acted as one, and its owner has not accepted that."""
    incident: Incident | None = None
    change: Incident | None = None
    """Its open anomaly, and its changed identity."""


@dataclass(frozen=True)
class DeviceRecord:
    """One line of the inventory. The hostname came from the network, and the name from the owner."""

    id: str
    vendor: str | None
    hostname: str | None
    addresses: tuple[str, ...]
    status: Status
    label: str | None
    best_guess: str | None
    confidence: float
    anomalous: bool
    first_seen: int
    last_seen: int
    packets: int
    flagged_packets: int
    name: str | None = None
    ignored: bool = False
    accepted: bool = False
    """The owner has accepted its present verdict."""
    history: History = field(default_factory=History)

    @classmethod
    def unjudged(cls, id: str, seen: int, vendor: str | None = None) -> Self:
        return cls(
            id=id,
            vendor=vendor,
            hostname=None,
            addresses=(),
            status=Status.UNDECIDED,
            label=None,
            best_guess=None,
            confidence=0.0,
            anomalous=False,
            first_seen=seen,
            last_seen=seen,
            packets=0,
            flagged_packets=0,
        )

    @property
    def ids(self) -> tuple[str, ...]:
        return self.id, *self.history.former_ids

    @property
    def described(self) -> str:
        called = self.name or self.label or self.hostname or self.vendor
        return f"{self.id} ({called})" if called else self.id

    @property
    def belief(self) -> Belief:
        history = self.history
        status = self.status
        if status is Status.ROUTER:
            status = Status.LEARNING if history.is_learning else Status.UNDECIDED
        return Belief(
            status=status,
            label=self.label,
            anomalous=self.anomalous and (history.incident is not None or history.change is None),
            acceptance=history.acceptance,
            confidence=self.confidence,
            on_trial=history.on_trial and history.acceptance is None,
            routes=history.routes,
            is_new_router=history.is_new_router,
            incident=history.incident,
            change=history.change,
            is_computer=history.is_computer,
            is_disowned=history.is_disowned,
            known_as=history.known_as,
            trouble=history.trouble,
        )

    @property
    def incident(self) -> Incident | None:
        """What makes it `anomalous`. One that an earlier release opened has no description."""
        return self.history.incident or self.history.change

    @property
    def is_stranger(self) -> bool:
        return self.status is Status.UNKNOWN

    @property
    def is_at_home(self) -> bool:
        return self.status in (Status.LEARNING, Status.KNOWN)

    @property
    def is_self_taught(self) -> bool:
        return self.is_at_home and self.label is None

    @property
    def has_something_to_accept(self) -> bool:
        is_odd = self.anomalous or self.history.is_new_router or bool(self.history.trouble.peaks)
        return is_odd or self.status in (Status.KNOWN, Status.UNKNOWN)

    @property
    def is_owners(self) -> bool:
        """Whether it holds something that the owner said. Such an entry is never dropped unasked."""
        return bool(self.name or self.ignored or self.history.acceptance)
