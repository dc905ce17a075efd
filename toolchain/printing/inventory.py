"""A saved inventory as a table, JSON and CSV."""

import csv
import io
from dataclasses import fields, replace
from typing import Any

from edge_runtime.inventory.database import Contents
from edge_runtime.inventory.records import DeviceRecord
from edge_runtime.text import spreadsheet_cell
from edge_runtime.verdicts.events import format_time
from toolchain.printing.cells import verdict_cells

TABLE_HEADER = (
    "DEVICE",
    "NAME",
    "STATUS",
    "LABEL",
    "HOSTNAME",
    "VENDOR",
    "ADDRESS",
    "LAST SEEN (UTC)",
    "PACKETS",
)
EVENT_COLUMNS = "time", "type", "id", "label", "reason", "name"
DEVICE_COLUMNS = [each.name for each in fields(DeviceRecord) if each.name != "history"]


def in_time_order(contents: Contents) -> Contents:
    """Events are saved as they are announced, and captures may be replayed in any order."""
    return replace(contents, events=tuple(sorted(contents.events, key=lambda event: event.time)))


def table_row(device: DeviceRecord) -> list[Any]:
    status, label = verdict_cells(device)
    return [
        device.id,
        device.name,
        status + ", ignored" * device.ignored,
        label,
        device.hostname,
        device.vendor,
        next(iter(device.addresses), None),
        format_time(device.last_seen).partition(".")[0].replace("T", " "),
        device.packets,
    ]


def to_json(contents: Contents, *, events: bool) -> dict[str, list[dict[str, Any]]]:
    if events:
        return {"events": [event.to_json() for event in contents.events]}
    return {"devices": [_device_json(device) for device in contents.devices]}


def to_csv(contents: Contents, *, events: bool) -> str:
    columns = EVENT_COLUMNS if events else DEVICE_COLUMNS
    (rows,) = to_json(contents, events=events).values()
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([columns, *([_cell(row.get(column)) for column in columns] for row in rows)])
    return text.getvalue()


def _device_json(device: DeviceRecord) -> dict[str, Any]:
    times = {"first_seen": format_time(device.first_seen), "last_seen": format_time(device.last_seen)}
    incident = {"incident": device.incident and device.incident.to_json()}
    return {column: getattr(device, column) for column in DEVICE_COLUMNS} | times | incident


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple):
        value = " ".join(value)
    return spreadsheet_cell(value) if isinstance(value, str) else value
