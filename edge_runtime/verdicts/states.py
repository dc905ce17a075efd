"""The states of an identity, and the only ways from one to another."""

from enum import IntEnum

from edge_runtime.verdicts.events import EventType, Status


class State(IntEnum):
    """From `LEARNING` on it belongs here, and from `ON_TRIAL` on it is held to a profile."""

    UNDECIDED = 0
    STRANGER = 1
    LEARNING = 2
    ON_TRIAL = 3
    """Its label rests on a few familiar packets, so it is rejected as readily as an undecided sender."""
    LIKELY = 4
    SURE = 5
    """Odd traffic is now the device misbehaving, or another device."""


class Signal(IntEnum):
    NOTHING = 0
    FITS = 1
    """A class, or without a model a product that is already there."""
    ALL_FAMILIAR = 2
    FITS_NOTHING = 3
    SIBLING = 4
    CONFIRMED = 5
    """By more traffic, or by time."""
    SETTLED = 6
    MISTAKEN = 7
    """Later traffic is clearly another class's, but so near its own that the label was just wrong."""
    OTHER_CLASS = 8
    OTHER_STACK = 9


STATUSES = [Status.UNDECIDED, Status.UNKNOWN, Status.LEARNING, Status.KNOWN, Status.KNOWN, Status.KNOWN]
_IDENTIFIED, _UNKNOWN, _CHANGED = EventType.IDENTIFIED, EventType.UNKNOWN_DEVICE, EventType.IDENTITY_CHANGED
TRANSITIONS: dict[tuple[int, int], tuple[int, EventType | None]] = {
    (State.UNDECIDED, Signal.FITS): (State.LIKELY, _IDENTIFIED),
    (State.UNDECIDED, Signal.ALL_FAMILIAR): (State.ON_TRIAL, _IDENTIFIED),
    (State.UNDECIDED, Signal.FITS_NOTHING): (State.STRANGER, _UNKNOWN),
    (State.STRANGER, Signal.FITS): (State.LIKELY, _IDENTIFIED),
    (State.LEARNING, Signal.FITS): (State.SURE, _IDENTIFIED),
    (State.LEARNING, Signal.SETTLED): (State.SURE, _IDENTIFIED),
    (State.ON_TRIAL, Signal.FITS): (State.LIKELY, None),
    (State.ON_TRIAL, Signal.SIBLING): (State.ON_TRIAL, _IDENTIFIED),
    (State.ON_TRIAL, Signal.CONFIRMED): (State.SURE, None),
    (State.ON_TRIAL, Signal.FITS_NOTHING): (State.STRANGER, _UNKNOWN),
    (State.LIKELY, Signal.SIBLING): (State.LIKELY, _IDENTIFIED),
    (State.LIKELY, Signal.CONFIRMED): (State.SURE, None),
    (State.LIKELY, Signal.FITS_NOTHING): (State.STRANGER, _UNKNOWN),
    (State.LIKELY, Signal.OTHER_CLASS): (State.LIKELY, _CHANGED),
    (State.SURE, Signal.FITS): (State.SURE, _IDENTIFIED),
    (State.SURE, Signal.SIBLING): (State.SURE, _IDENTIFIED),
    (State.SURE, Signal.MISTAKEN): (State.LIKELY, _IDENTIFIED),
    (State.SURE, Signal.OTHER_CLASS): (State.LIKELY, _CHANGED),
    (State.SURE, Signal.OTHER_STACK): (State.STRANGER, _CHANGED),
}


def transition(state: int, signal: int) -> tuple[int, EventType | None]:
    """Return the next state, and the event to report. Any pair that is not listed changes nothing."""
    return TRANSITIONS.get((state, signal), (state, None))
