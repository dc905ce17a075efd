"""From what the owner typed to an order in the inventory, and a line that confirms it."""

import time
from collections.abc import Sequence
from pathlib import Path

from edge_runtime.errors import IotidError
from edge_runtime.inventory.database import give_order, read_inventory
from edge_runtime.inventory.orders import Action, Order, incident_mark
from edge_runtime.inventory.records import DeviceRecord
from edge_runtime.inventory.store import PAUSE_SECONDS
from edge_runtime.parsing.ids import format_id, parse_id
from edge_runtime.text import as_seen, fold, nearest, printable
from edge_runtime.verdicts.events import Status
from edge_runtime.verdicts.measures import MEASURES

MAX_NAME = 100
SAVING_SECONDS = 2.5
"""A device is announced up to this long before it is in the file, and a pause between writes more."""
RETRY_SECONDS = 0.25


def instruct(path: Path, action: Action, text: str, name: str = "") -> str:
    name = printable(" ".join(as_seen(name).split()))
    if len(name) > MAX_NAME:
        raise IotidError(f"The name has {len(name):,} characters, over the limit of {MAX_NAME}.")
    if action is Action.FORGET and (gone := _only_in_events(path, text)):
        give_order(path, Order(action, gone))
        return f"{gone} had already left the inventory. Its events are forgotten too."
    device = _find(path, text)
    acceptance = device.history.acceptance
    if action is Action.RETRACT and device.is_self_taught and (acceptance is None or acceptance.is_empty):
        action = Action.DISOWN
    give_order(path, Order(action, device.id, name or None, shown=incident_mark(device)))
    outcomes = {
        Action.NAME: f"is now called {name}" if name else "has no name now",
        Action.IGNORE: "is ignored: it raises no events, and only `iotid inventory` lists it",
        Action.HEED: "is reported again",
        Action.ACCEPT: _accepted(device),
        Action.RETRACT: "is held to its profile again",
        Action.DISOWN: "is no longer one of the home, and counts as a stranger",
        Action.FORGET: "is forgotten. If it is heard again, it is a new device",
    }
    return printable(f"{device.described} {outcomes[action]}.")


def _accepted(device: DeviceRecord) -> str:
    """Whoever accepts a flood or a scan by mistake should see that."""
    after = Order(Action.ACCEPT, device.id).carry_out(device)
    if not device.has_something_to_accept or not after or not after.history.acceptance:
        return f"is {device.status}, so there is nothing to accept"
    unusual = ["acting as a router"] * (after.history.routes and not device.history.routes)
    unusual += ["any port"] * after.history.acceptance.allows_any_port + [
        f"{peak:,} {measure.unit}"
        for measure in MEASURES
        if (peak := device.history.trouble.peaks.get(measure.name, 0)) > measure.least_limit
    ]
    warning = f". That includes {', '.join(unusual)}; if it should not, repeat with --undo" * bool(unusual)
    if after.history.change:
        return f"has its anomaly accepted{warning}. Repeat to accept its changed identity too"
    learnt = ", and will be learnt" if device.is_stranger and after.status is Status.LEARNING else ""
    return f"is accepted as it is now{learnt}{warning}"


def _only_in_events(path: Path, text: str) -> str | None:
    if (key := parse_id(text)) is None:
        return None
    contents = read_inventory(path)
    ids = {event.id for event in contents.events} - {
        each for device in contents.devices for each in device.ids
    }
    return next((each for each in ids if parse_id(each) == key), None)


def _find(path: Path, text: str) -> DeviceRecord:
    key = parse_id(text)
    wanted = fold(text.strip()) if key is None else format_id(key)
    pause = min(max(path.stat().st_mtime + PAUSE_SECONDS - time.time(), 0), PAUSE_SECONDS)
    give_up = time.monotonic() + pause + SAVING_SECONDS
    while not (found := _matching(wanted, devices := read_inventory(path, events=0).devices)):
        if key is None or time.monotonic() >= give_up:
            by_text = {each: device for device in devices for way in _ways(device) for each in way}
            near = {by_text[each].id: by_text[each] for each in nearest(wanted, by_text)}
            hint = f"The nearest: {_listed(list(near.values()))}." if near else "It is empty."
            raise IotidError(f"{text}: no such device in {path}. {hint}")
        time.sleep(RETRY_SECONDS)
    if len(found) > 1:
        raise IotidError(f"{text}: several devices go by that. Choose from {_listed(found)}.")
    return found[0]


def _ways(device: DeviceRecord) -> list[list[str]]:
    """What a device goes by, the surest first."""
    ways = [device.id], device.history.former_ids, [device.name], device.addresses, [device.hostname]
    return [[text for text in way if text] for way in ways]


def _matching(wanted: str, devices: Sequence[DeviceRecord]) -> list[DeviceRecord]:
    for texts in zip(*map(_ways, devices), strict=True):
        if found := [each for each, own in zip(devices, texts, strict=True) if wanted in map(fold, own)]:
            return found
    return []


def _listed(devices: Sequence[DeviceRecord]) -> str:
    return ", ".join(each.described for each in devices[:10])
