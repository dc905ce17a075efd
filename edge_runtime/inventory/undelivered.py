"""An event on its way to one output's receiver. The inventory keeps it through a restart."""

from dataclasses import dataclass

from edge_runtime.verdicts.events import EventType

# The most urgent first. `recovered` keeps its place among anomalies, or it could seem to end a later one.
RANKS = (
    (
        EventType.ANOMALY,
        EventType.IDENTITY_CHANGED,
        EventType.RECOVERED,
        EventType.OUTAGE,
        EventType.OUTAGE_ENDED,
    ),
    (EventType.UNKNOWN_DEVICE,),  # Made-up senders can cause these.
    (EventType.NEW_DEVICE, EventType.IDENTIFIED),
)
_RANK_OF = {kind: rank for rank, kinds in enumerate(RANKS) for kind in kinds}


@dataclass(frozen=True)
class Message:
    output: str
    number: int
    """Ascending, within its output."""
    type: EventType
    id: str
    body: str
    """The JSON to send."""

    @property
    def rank(self) -> int:
        return _RANK_OF[self.type]

    @property
    def is_alert(self) -> bool:
        return self.rank < len(RANKS) - 1
