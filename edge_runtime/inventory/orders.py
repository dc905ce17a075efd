"""What the owner can say about a device.

The command carries an order out in the file, and leaves it there for the service to carry out again on its
own, fresher record. So repeating one changes nothing.
"""

import time
from dataclasses import dataclass, field, replace
from enum import StrEnum

from edge_runtime.inventory.records import DeviceRecord
from edge_runtime.verdicts.acceptance import Acceptance, fold
from edge_runtime.verdicts.events import Cause, Status
from edge_runtime.verdicts.measures import limits_for


class Action(StrEnum):
    NAME = "name"
    IGNORE = "ignore"
    HEED = "heed"
    ACCEPT = "accept"
    RETRACT = "retract"
    FORGET = "forget"


@dataclass(frozen=True)
class Order:
    action: Action
    id: str
    name: str | None = None
    time: int = field(default_factory=time.time_ns)
    """It tells orders apart."""

    def carry_out(self, device: DeviceRecord) -> DeviceRecord | None:
        match self.action:
            case Action.NAME:
                return replace(device, name=self.name)
            case Action.IGNORE | Action.HEED:
                return replace(device, ignored=self.action is Action.IGNORE)
            case Action.ACCEPT:
                return _accept(device) if device.has_something_to_accept else device
            case Action.RETRACT:
                return _retract(device)
            case Action.FORGET:
                return None


def _accept(device: DeviceRecord) -> DeviceRecord:
    history, label = device.history, device.label or device.history.known_as
    marks, limits = {mark for mark, _ in history.surprises}, limits_for(history.peaks)
    if (earlier := history.acceptance) is not None:
        marks.update(earlier.marks)
        limits = {name: max(limit, earlier.limits.get(name, 0)) for name, limit in limits.items()}
    acceptance = Acceptance(label, sorted(set(fold(marks).values())), limits)
    routes = history.is_new_router or (history.incident and history.incident.cause is Cause.FORGED_SOURCES)
    history = replace(history, surprises=[], peaks={}, acceptance=acceptance, incident=None, change=None)
    device = replace(device, anomalous=False, accepted=True, history=history)
    if routes:
        device = replace(
            device, status=Status.ROUTER, history=replace(history, routes=True, is_new_router=False)
        )
    return replace(device, status=Status.KNOWN, label=label, best_guess=label) if label else device


def _retract(device: DeviceRecord) -> DeviceRecord:
    routes = device.history.routes and device.history.acceptance is None
    return replace(device, accepted=False, history=replace(device.history, acceptance=None, routes=routes))
