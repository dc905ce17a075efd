"""The retained MQTT messages: each device's state, and what makes Home Assistant show it.

The format is Home Assistant's device discovery: https://www.home-assistant.io/integrations/mqtt/
It runs the templates here as Jinja, so they are constants. Text from the network travels only as data.
"""

import json
import re
from dataclasses import dataclass
from typing import Any

from edge_runtime.inventory.records import DeviceRecord
from edge_runtime.outputs.base import Snapshot
from edge_runtime.outputs.parts.messages import device_fields
from edge_runtime.outputs.parts.shortlist import busiest, residents
from edge_runtime.text import printable
from edge_runtime.verdicts.events import EventType, Status, format_time

BIRTH_TOPIC = "homeassistant/status"
ONLINE, OFFLINE = "online", "offline"
MINUTE = 60 * 10**9

Json = dict[str, Any]


def _sensor(name: str, value: str, **more: str) -> Json:
    return {"platform": "sensor", "name": name, "value_template": f"{{{{ {value} }}}}", **more}


def _alarm(name: str, condition: str) -> Json:
    return _sensor(name, f"'ON' if {condition} else 'OFF'", platform="binary_sensor", device_class="problem")


def _count(name: str, value: str) -> Json:
    return _sensor(name, value, state_class="measurement", icon="mdi:devices")


DEVICE_ENTITIES = {
    # Home Assistant rejects a state of more than 255 characters.
    "identity": _sensor("Identity", "(value_json.label or value_json.status)[:255]", icon="mdi:tag"),
    "stranger": _alarm("Stranger", "value_json.status == 'unknown' and not value_json.accepted"),
    "anomaly": _alarm("Anomaly", "value_json.anomalous"),
    "last_seen": _sensor(
        "Last seen", "value_json.last_seen", device_class="timestamp", entity_category="diagnostic"
    ),
}
GATEWAY_ENTITIES = {
    "known": _count("Known devices", "value_json.devices.known"),
    "unknown": _count("Unknown devices", "value_json.devices.unknown"),
    "anomalous": _count("Anomalous devices", "value_json.anomalous"),
    "problem": _alarm("Problem", "value_json.problems or not value_json.link_up"),
}
EVENT_ENTITY = {
    "platform": "event",
    "name": "Event",
    "event_types": list(EventType),
    "value_template": "{{ dict(value_json, event_type=value_json.type) | tojson }}",
}


@dataclass(frozen=True)
class Topics:
    gateway: str

    @property
    def availability(self) -> str:
        return f"{self.gateway}/availability"

    @property
    def events(self) -> str:
        return f"{self.gateway}/event"

    @property
    def health(self) -> str:
        return f"{self.gateway}/health"

    def state(self, key: str) -> str:
        return f"{self.gateway}/device/{key}"

    def config(self, key: str) -> str:
        # With the gateway as a level of its own, Home Assistant 2025.3 fails to remove the device.
        return f"homeassistant/device/{self.gateway}_{key}/config"


def retained_messages(topics: Topics, snapshot: Snapshot) -> dict[str, str]:
    """Return what the broker should hold, by topic. The gateway comes first, as the others refer to it."""
    entities = GATEWAY_ENTITIES | {"event": EVENT_ENTITY | {"state_topic": topics.events}}
    about = {"name": topics.gateway, "model": "iotid gateway"}
    messages = {
        topics.config("gateway"): _config(topics, "gateway", about, entities)
        | {"state_topic": topics.health},
        topics.health: _health(snapshot),
    }
    for device in residents(snapshot.devices) + busiest(snapshot.devices, Status.UNKNOWN):
        key = re.sub(r"[^0-9a-z]", "-", device.id)
        # To the minute, since Home Assistant writes each change to its database.
        last_seen = format_time(device.last_seen // MINUTE * MINUTE)
        messages[topics.state(key)] = device_fields(device) | {"last_seen": last_seen}
        # After the state, because a config left from an earlier run is found only through its state.
        config = _config(topics, key, _about(topics, device), DEVICE_ENTITIES)
        messages[topics.config(key)] = config | {"state_topic": topics.state(key)}
    return {topic: json.dumps(message) for topic, message in messages.items()}


def _config(topics: Topics, key: str, about: Json, entities: dict[str, Json]) -> Json:
    # With the MAC under `connections`, Home Assistant would merge this into the device's own entry,
    # and whoever forged that MAC could rename it.
    identifier = f"{topics.gateway}_{key}"
    return {
        "origin": {"name": "iotid"},
        "device": {"identifiers": [identifier], **about},
        "availability_topic": topics.availability,
        "components": {
            name: entity | {"unique_id": f"{identifier}_{name}"} for name, entity in entities.items()
        },
    }


def _about(topics: Topics, device: DeviceRecord) -> Json:
    kind = device.label or {Status.ROUTER: "Router", Status.UNKNOWN: "Stranger"}.get(device.status, "Device")
    about = {
        "name": device.name or f"{kind} {device.id[-8:]}",
        "model": kind,
        "manufacturer": device.vendor,
        "serial_number": device.id,
        "via_device": f"{topics.gateway}_gateway",
    }
    return {key: printable(value) for key, value in about.items() if value}


def _health(snapshot: Snapshot) -> Json:
    return {
        "link_up": snapshot.health.link_up,
        "problems": {part: printable(text) for part, text in snapshot.health.problems.items()},
        "devices": snapshot.status_counts,
        "anomalous": snapshot.anomalous,
    }
