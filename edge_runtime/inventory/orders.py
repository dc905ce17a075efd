"""What the owner can say about a device.

The command carries an order out in the file, and leaves it there for the service to carry out again on its
own, fresher record. So repeating one changes nothing.
"""

import time
from dataclasses import dataclass, field, replace
from enum import StrEnum

from edge_runtime.inventory.records import DeviceRecord
from edge_runtime.verdicts.acceptance import Acceptance, fold
from edge_runtime.verdicts.events import Cause, Status, Trouble
from edge_runtime.verdicts.measures import limits_for


class Action(StrEnum):
    NAME = "name"
    IGNORE = "ignore"
    HEED = "heed"
    ACCEPT = "accept"
    RETRACT = "retract"
    DISOWN = "disown"
    FORGET = "forget"


@dataclass(frozen=True)
class Order:
    action: Action
    id: str
    name: str | None = None
    time: int = field(default_factory=time.time_ns)
    """It tells orders apart."""
    shown: str | None = None
    """For `accept`, the `incident_mark` that the owner saw. Another incident may have begun since."""

    def carry_out(self, device: DeviceRecord) -> DeviceRecord | None:
        match self.action:
            case Action.NAME:
                return replace(device, name=self.name)
            case Action.IGNORE | Action.HEED:
                return replace(device, ignored=self.action is Action.IGNORE)
            case Action.ACCEPT:
                is_as_shown = self.shown is None or incident_mark(device) in ("", self.shown)
                return _accept(device) if device.has_something_to_accept and is_as_shown else device
            case Action.RETRACT:
                return _retract(device)
            case Action.DISOWN:
                return _disown(_retract(device)) if device.is_self_taught else device
            case Action.FORGET:
                return None


def incident_mark(device: DeviceRecord) -> str:
    return f"{device.incident.cause} {device.incident.since}" if device.incident else ""


def _accept(device: DeviceRecord) -> DeviceRecord:
    """With an anomaly and a changed identity both open, only the anomaly is shown, and so accepted."""
    history, label = device.history, device.label or device.history.known_as
    stays_changed = history.incident is not None and history.change is not None
    marks, limits = set(() if stays_changed else history.trouble.surprises), limits_for(history.trouble.peaks)
    if (earlier := history.acceptance) is not None:
        marks.update(earlier.marks)
        limits = {name: max(limit, earlier.limits.get(name, 0)) for name, limit in limits.items()}
    status, acceptance = device.status, Acceptance(label, sorted(set(fold(marks).values())), limits)
    if history.is_new_router or (history.incident and history.incident.cause is Cause.FORGED_SOURCES):
        status = status if status is Status.KNOWN else Status.ROUTER
        history = replace(history, routes=True, is_new_router=False)
    history = replace(history, acceptance=acceptance, incident=None)
    if stays_changed:
        return replace(device, history=replace(history, trouble=replace(history.trouble, peaks={})))
    if label or history.change:
        device = replace(device, status=Status.KNOWN, label=label, best_guess=label)
    else:
        device = replace(device, status=Status.LEARNING if status is Status.UNKNOWN else status)
    history = replace(history, trouble=Trouble(), change=None, known_as=label, is_disowned=False)
    return replace(device, anomalous=False, accepted=True, history=history)


def _disown(device: DeviceRecord) -> DeviceRecord:
    return replace(device, status=Status.UNKNOWN, history=replace(device.history, is_disowned=True))


def _retract(device: DeviceRecord) -> DeviceRecord:
    routes = device.history.routes and device.history.acceptance is None
    return replace(device, accepted=False, history=replace(device.history, acceptance=None, routes=routes))
