"""Records as the rows of the inventory's tables, and back. A row that is not one raises `BAD_ROW`."""

import json
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from ipaddress import ip_address
from typing import Any

from edge_runtime.inventory.records import DeviceRecord, History
from edge_runtime.inventory.undelivered import Message
from edge_runtime.parsing.ids import key_of
from edge_runtime.tokens.layout import FAMILY_SHIFT, USED_FAMILIES
from edge_runtime.verdicts.acceptance import Acceptance
from edge_runtime.verdicts.events import Cause, Event, EventType, Incident, Status, Trouble

BAD_ROW = TypeError, ValueError
DEVICE_COLUMNS = [each.name for each in fields(DeviceRecord)]
# SQLite lets any column hold any type, so it takes a changed one for no damage.
_TYPES: dict[str, Any] = {
    **dict.fromkeys(["id", "addresses", "status", "history"], str),
    **dict.fromkeys(["vendor", "hostname", "label", "best_guess", "name"], str | None),
    "confidence": int | float,
}


def device_row(device: DeviceRecord) -> list[Any]:
    row = vars(device) | {"addresses": json.dumps(device.addresses), "status": str(device.status)}
    row["history"] = json.dumps(asdict(device.history), separators=(",", ":"))
    return [row[column] for column in DEVICE_COLUMNS]


def to_device(row: tuple[Any, ...]) -> DeviceRecord:
    """A row of version 1 lacks the last columns."""
    values = dict(zip(DEVICE_COLUMNS, row, strict=False))
    if wrong := [name for name, value in values.items() if not isinstance(value, _TYPES.get(name, int))]:
        raise TypeError(f"`{wrong[0]}` cannot be read")
    values["addresses"] = tuple(str(ip_address(each)) for each in json.loads(values["addresses"]))
    values |= {flag: bool(values.get(flag)) for flag in ("anomalous", "ignored", "accepted")}
    history = dict(json.loads(values.get("history", "{}")))
    history.pop("may_not_route", None)  # Before version 4, any `router` without it was trusted.
    history["trouble"] = _trouble(history)
    acceptance = history.pop("acceptance", None)
    history |= {name: _incident(history.get(name)) for name in ("incident", "change")}
    values["history"] = History(**history, acceptance=acceptance and Acceptance(**acceptance))
    values["status"] = Status(values["status"])
    if values["status"] is Status.UNKNOWN and values["accepted"]:  # Before version 5, it was never learnt.
        values["status"] = Status.LEARNING
    key_of(values["id"])  # Raises if it is not one.
    return DeviceRecord(**values)


def _trouble(history: dict[str, Any]) -> Trouble:
    """Before version 5, its parts lay in the history itself, and each surprise had a time."""
    marks = [mark for mark, _ in history.pop("surprises", [])]
    earlier = Trouble(marks, history.pop("peaks", {}), history.pop("troubled_at", 0))
    trouble = Trouble(**history["trouble"]) if "trouble" in history else earlier
    return replace(
        trouble, surprises=[mark for mark in trouble.surprises if 0 < mark >> FAMILY_SHIFT < USED_FAMILIES]
    )


def event_row(event: Event) -> tuple[Any, ...]:
    incident = event.incident and json.dumps(asdict(event.incident), separators=(",", ":"))
    return event.time, str(event.type), event.id, event.label, event.reason, incident


def to_event(row: tuple[Any, ...], names: Mapping[str, str | None]) -> Event:
    """A row from before version 4 lacks the incident."""
    number, time, kind, device, label, reason, *rest = row
    incident = _incident(json.loads(rest[0])) if any(rest) else None
    return Event(number, time, EventType(kind), device, label, reason, names.get(device), incident)


def _incident(stored: Any) -> Incident | None:
    if stored is None:
        return None
    incident = Incident(**stored)
    return replace(incident, cause=Cause(incident.cause), since=int(incident.since))


def message_row(message: Message) -> tuple[Any, ...]:
    return message.output, message.number, str(message.type), message.id, message.body


def to_message(row: tuple[Any, ...]) -> Message:
    output, number, kind, device, body = row
    if list(map(type, row)) != [str, int, str, str, str] or not isinstance(json.loads(body), dict):
        raise TypeError("an undelivered event cannot be read")
    return Message(output, number, EventType(kind), device, body)
