"""Devices and events as JSON values."""

from typing import Any

from edge_runtime.inventory.records import DeviceRecord
from edge_runtime.text import printable
from edge_runtime.verdicts.events import Event


def device_fields(device: DeviceRecord) -> dict[str, Any]:
    """What the device is. Counters are left out, so that this changes rarely."""
    return _printable_values(
        {
            "id": device.id,
            "name": device.name,
            "status": str(device.status),
            "label": device.label,
            "anomalous": device.anomalous,
            "cause": device.incident and str(device.incident.cause),
            "accepted": device.accepted,
            "vendor": device.vendor,
            "hostname": device.hostname,
            "addresses": list(device.addresses),
        }
    )


def event_fields(event: Event, device: DeviceRecord | None) -> dict[str, Any]:
    return _printable_values(event.to_json()) | {"device": device and device_fields(device)}


def _printable_values(fields: dict[str, Any]) -> dict[str, Any]:
    # JSON's own escapes end at the receiver, which may print what it decoded.
    return {key: printable(value) if isinstance(value, str) else value for key, value in fields.items()}
