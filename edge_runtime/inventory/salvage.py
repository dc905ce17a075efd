"""What can still be read of a damaged inventory: above all, what its owner said."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from edge_runtime.inventory.database import Contents
from edge_runtime.inventory.pages import index_rows
from edge_runtime.inventory.records import DeviceRecord
from edge_runtime.inventory.rows import BAD_ROW, DEVICE_COLUMNS, device_row, to_device, to_message

MAX_BYTES = 1 << 27
"""More than a full inventory with full queues."""


def salvage(path: Path) -> Contents:
    """Return its devices, what was learnt, and undelivered events. The log of past events is left behind."""
    with path.open("rb") as file:
        content = file.read(min(path.stat().st_size, MAX_BYTES))
    devices, messages, bodies = {}, {}, {}
    for row in index_rows(content):
        with suppress(*BAD_ROW):
            if len(row) == len(DEVICE_COLUMNS):
                device = _mended(row)
                devices[device.id] = device
            elif list(map(type, row)) == [str, str, bytes]:
                bodies[row[:2]] = row[2]
            else:
                message = to_message(row)
                messages[message.output, message.number] = message
    in_order = sorted(devices.values(), key=lambda device: (device.first_seen, device.id))
    undelivered = tuple(messages[key] for key in sorted(messages))
    learnt = {key: body for key, body in bodies.items() if key[0] in devices}
    return Contents(tuple(in_order), undelivered=undelivered, learnt=learnt)


def describe_salvage(found: Contents) -> str:
    named = sum(bool(device.name) for device in found.devices)
    return f"Devices that could still be read: {len(found.devices):,}, of which {named:,} named."


def _mended(row: tuple[Any, ...]) -> DeviceRecord:
    """Keep each value that can be read, so that a damaged one does not take the name with it."""
    with suppress(*BAD_ROW):
        return to_device(row)
    kept = device_row(DeviceRecord.unjudged(row[0], 0))
    device = to_device(tuple(kept))
    for place, value in enumerate(row):
        with suppress(*BAD_ROW):
            device = to_device((*kept[:place], value, *kept[place + 1 :]))
            kept[place] = value
    return device
