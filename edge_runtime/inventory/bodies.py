"""What the inventory keeps of each unit beside its record. It is far larger, so it is seldom written."""

from collections.abc import Collection, Mapping
from typing import Protocol

from edge_runtime.inventory.records import DeviceRecord
from edge_runtime.inventory.row_sample import RowSample
from edge_runtime.parsing.ids import key_of
from edge_runtime.verdicts.learnt import Learnt

PROFILE, SAMPLE = "profile", "sample"
Bodies = Mapping[tuple[str, str], bytes]
"""By the device's id, and which of the two it is."""


class Storable(Protocol):
    def to_bytes(self) -> bytes: ...


def heirs_of(devices: Collection[DeviceRecord]) -> dict[str, str]:
    """The present id for each MAC that has rotated away."""
    ids = {device.id for device in devices}
    return {former: each.id for each in devices for former in each.history.former_ids if former not in ids}


def profiles_in(bodies: Bodies) -> dict[int, Learnt]:
    found = {key_of(id): Learnt.from_bytes(body) for (id, part), body in bodies.items() if part == PROFILE}
    return {key: each for key, each in found.items() if each is not None}


def samples_in(bodies: Bodies) -> dict[int, RowSample]:
    found = {key_of(id): RowSample.from_bytes(body) for (id, part), body in bodies.items() if part == SAMPLE}
    return {key: each for key, each in found.items() if each is not None}
