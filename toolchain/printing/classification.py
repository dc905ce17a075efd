"""What `classify` prints for people."""

from edge_runtime.classify import Classification
from edge_runtime.text import printable
from edge_runtime.verdicts.events import Event, EventType, Status, Verdict, format_time
from toolchain.printing.cells import verdict_cells
from toolchain.terminal import Cell, format_table, format_totals

UNLISTED = EventType.NEW_DEVICE, EventType.IDENTIFIED
MAX_ALERTS = 20
_ORDER = [Status.KNOWN, Status.LEARNING, Status.UNKNOWN, Status.UNDECIDED, Status.ROUTER]


def format_classification(result: Classification) -> str:
    devices = sorted(
        result.devices, key=lambda device: (_ORDER.index(device.status), device.label or "", device.id)
    )
    sections = []
    if devices:
        header = ["DEVICE", "STATUS", "LABEL", "CONFIDENCE", "PACKETS", "FLAGGED"]
        sections.append(format_table(header, map(_device_row, devices)))
    if alerts := [event for event in result.events if event.type not in UNLISTED]:
        earlier = [f"({len(alerts) - MAX_ALERTS:,} earlier alerts: see --json)"] * (len(alerts) > MAX_ALERTS)
        sections.append("\n".join([*earlier, *map(format_event, alerts[-MAX_ALERTS:])]))
    sections.append(format_totals(result.packets, len(devices), result.skipped))
    return "\n\n".join(sections)


def _device_row(device: Verdict) -> list[Cell]:
    confidence = device.confidence if device.status is Status.KNOWN else None
    flagged = None if device.status is Status.ROUTER else device.flagged_packets
    return [device.id, *verdict_cells(device), confidence, device.packets, flagged]


def format_event(event: Event) -> str:
    called = ", ".join(filter(None, (event.name, event.label)))
    who = f"{event.id} ({called})" if called else event.id
    return printable(
        f"{format_time(event.time)}  {event.type}  {who}{f': {event.reason}' if event.reason else ''}"
    )
