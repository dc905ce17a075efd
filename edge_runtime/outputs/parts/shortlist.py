"""Which devices an output lists one by one. Anyone on the link can make up thousands of senders."""

import heapq
from collections.abc import Iterable

from edge_runtime.inventory.records import DeviceRecord
from edge_runtime.verdicts.events import Status

MAX_RESIDENTS = 250
MAX_OTHERS = 30


def residents(devices: Iterable[DeviceRecord]) -> list[DeviceRecord]:
    """The oldest win, so that newcomers cannot displace them."""
    found = filter(_is_resident, devices)
    return heapq.nsmallest(MAX_RESIDENTS, found, key=lambda device: (device.first_seen, device.id))


def busiest(devices: Iterable[DeviceRecord], status: Status) -> list[DeviceRecord]:
    """A real device soon sends more packets than a made-up address does."""
    found = (device for device in devices if device.status is status and not _is_resident(device))
    return heapq.nsmallest(MAX_OTHERS, found, key=lambda device: (-device.packets, device.first_seen))


def _is_resident(device: DeviceRecord) -> bool:
    return device.is_at_home or device.status is Status.ROUTER or device.is_owners
