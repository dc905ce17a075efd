"""Recognising a device that has come back under a new randomised MAC.

Anyone can copy a DHCP name, so the name only says which entry to compare with. The newcomer is judged afresh,
and takes that entry over if the two verdicts agree. Its `new_device` event waits until then.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from edge_runtime.capture.frames import NANOSECONDS
from edge_runtime.inventory.records import DeviceRecord
from edge_runtime.inventory.register import Inventory
from edge_runtime.names import is_randomised
from edge_runtime.parsing.ids import key_of
from edge_runtime.verdicts.events import Event, EventType, Status

NAME_WAIT = NANOSECONDS
"""A phone sends some IPv6 before its DHCP request."""
VERDICT_WAIT = 600 * NANOSECONDS
MAX_FORMER_IDS = 32
_VERDICTS = {Status.KNOWN: EventType.IDENTIFIED, Status.UNKNOWN: EventType.UNKNOWN_DEVICE}


class _Index:
    """The randomised entries by what links them, so that no newcomer has to search them all."""

    def __init__(self, records: Iterable[DeviceRecord]) -> None:
        self.successors: dict[str, DeviceRecord] = {}
        self.by_name: dict[str, list[DeviceRecord]] = {}
        for record in records:
            former = record.history.former_ids
            # An entry that has gone back to an earlier MAC of its own stays there.
            if former and record.id not in former:
                self.successors.setdefault(former[-1], record)
            for name in _names(record):
                self.by_name.setdefault(name, []).append(record)

    def named_like(self, device: DeviceRecord) -> Iterable[DeviceRecord]:
        return {each.id: each for name in _names(device) for each in self.by_name.get(name, ())}.values()


class Rotations:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._unjudged = {
            key_of(each.id) for each in inventory.randomised() if each.status is Status.UNDECIDED
        }
        self._held: dict[int, Event] = {}

    def review(self, events: Iterable[Event], now: int | None) -> Iterator[Event]:
        """Yield the events that are news, and those that have waited long enough by `now`, or all (None)."""
        self._drop_index()
        for event in events:
            if not event.is_about_a_device:
                yield event
                continue
            if (key := key_of(event.id)) not in self._inventory.keys:
                continue
            if event.type is EventType.NEW_DEVICE and is_randomised(key):
                self._unjudged.add(key)
                self._held[key] = event
                # The batch may go on long after its verdict.
                if not self._may_yet_link(key, now and min(now, event.time + NAME_WAIT)):
                    yield from self._release(key)
            elif key in self._unjudged and event.type in _VERDICTS.values():
                self._unjudged.remove(key)
                yield from self._settle(key, event)
            else:
                yield from self._release(key)
                yield event
        self._unjudged &= self._inventory.keys
        self._held = {key: event for key, event in self._held.items() if key in self._unjudged}
        for key in filter(self._inventory.keys.__contains__, list(self._held)):  # A link removes one.
            device = self._inventory.record(key)
            if device.status is Status.LEARNING and _names(device):
                # On the first day no verdict comes for hours, so its name has to do.
                self._unjudged.remove(key)
                stand_in = replace(self._held[key], type=EventType.UNKNOWN_DEVICE)
                yield from (each for each in self._settle(key, stand_in) if each is not stand_in)
            elif not self._may_yet_link(key, now):
                yield from self._release(key)

    @property
    def held_since(self) -> int | None:
        """The time of the earliest event that is waiting."""
        return min((event.time for event in self._held.values()), default=None)

    def _release(self, key: int) -> Iterator[Event]:
        if key in self._held:
            yield self._held.pop(key)

    def _may_yet_link(self, key: int, now: int | None) -> bool:
        device = self._inventory.record(key)
        if now is None or (waited := abs(now - device.first_seen)) > VERDICT_WAIT:
            return False
        if self._successor_of(device):
            return True
        if _names(device):
            return bool(self._namesakes(device))
        return waited < NAME_WAIT and bool(self._index.by_name)

    def _settle(self, key: int, verdict: Event) -> Iterator[Event]:
        device = self._inventory.record(key)
        if before := _likeliest([each for each in self._namesakes(device) if _agrees(each, device, verdict)]):
            self._held.pop(key, None)
            self._take_over(before, device)
            if not _is_as_before(before, verdict):
                yield verdict
        elif (other := self._successor_of(device)) and _agrees(other, device, verdict):
            self._held.pop(key, None)
            was, other = other, self._hand_back(device, other)
            # It is the other that has gone unreported.
            yield replace(verdict, type=EventType.NEW_DEVICE, id=other.id, label=None)
            if other.status in _VERDICTS:
                yield replace(verdict, type=_VERDICTS[other.status], id=other.id, label=other.label)
            if not _is_as_before(was, verdict):
                yield verdict
        else:
            yield from self._release(key)
            yield verdict

    @cached_property
    def _index(self) -> _Index:
        """Made when first needed, and dropped whenever the entries may have changed."""
        return _Index(self._inventory.randomised())

    def _drop_index(self) -> None:
        vars(self).pop("_index", None)

    def _successor_of(self, device: DeviceRecord) -> DeviceRecord | None:
        return self._index.successors.get(device.id)

    def _namesakes(self, device: DeviceRecord) -> list[DeviceRecord]:
        """One that has been heard since the newcomer arrived is another device."""
        return [
            each
            for each in self._index.named_like(device)
            if each.id != device.id and each.last_seen <= device.first_seen and _share_a_name(each, device)
        ]

    def _take_over(self, before: DeviceRecord, device: DeviceRecord) -> None:
        # The first is kept, because the events lie under it.
        first, *later = *before.history.former_ids, before.id
        device = _inheriting(device, before, [first, *later[1 - MAX_FORMER_IDS :]])
        device = replace(
            device,
            packets=device.packets + before.packets,
            flagged_packets=device.flagged_packets + before.flagged_packets,
        )
        self._hand_over(before, device)
        self._inventory.remove(key_of(before.id))
        self._drop_index()

    def _hand_over(self, source: DeviceRecord, heir: DeviceRecord) -> None:
        """A self-taught device's new MAC is held to its profile, so copying its name is not enough."""
        if source.is_self_taught and heir.label is None:
            learnt = self._inventory.learnt(key_of(source.id)) if source.status is heir.status else None
            self._inventory.overrule(heir, learnt)
        elif heir.history.acceptance is not None or heir.history.is_disowned:
            self._inventory.overrule(heir)
        else:
            self._inventory.put(heir)

    def _hand_back(self, device: DeviceRecord, other: DeviceRecord) -> DeviceRecord:
        """A MAC that was taken for rotated is still in use, so two devices share a name. Return the other."""
        restored = _inheriting(device, other, other.history.former_ids[:-1])
        history = replace(other.history, acceptance=None, former_ids=[])
        bare = replace(
            other, name=None, ignored=False, accepted=False, first_seen=device.first_seen, history=history
        )
        self._hand_over(other, restored)
        if other.is_self_taught:
            bare = replace(bare, status=Status.UNKNOWN if device.is_stranger else Status.LEARNING)
        if other.is_self_taught or other.history.acceptance is not None:
            self._inventory.overrule(bare)
        else:
            self._inventory.put(bare)
        self._drop_index()
        return bare


def _inheriting(device: DeviceRecord, source: DeviceRecord, former_ids: Sequence[str]) -> DeviceRecord:
    """What the owner has already said of the newcomer wins."""
    own, acceptance = device.history, device.history.acceptance or source.history.acceptance
    history = replace(
        source.history if source.is_stranger and device.is_stranger else own,
        acceptance=acceptance,
        former_ids=former_ids,
        is_disowned=source.history.is_disowned,
        client_id=own.client_id or source.history.client_id,
        dhcp_parameters=own.dhcp_parameters or source.history.dhcp_parameters,
    )
    has_no_standing = device.status in (Status.UNKNOWN, Status.LEARNING)
    if (acceptance and source.label) or ((source.is_self_taught or source.is_stranger) and has_no_standing):
        device = replace(device, status=source.status, label=source.label)
    kept = {
        name: getattr(device, name) or getattr(source, name)
        for name in ("name", "hostname", "ignored", "accepted")
    }
    return replace(device, **kept, first_seen=source.first_seen, history=history)


def _likeliest(namesakes: Sequence[DeviceRecord]) -> DeviceRecord | None:
    """Among several, none that the owner has spoken of: that might go to the wrong phone."""
    judged = [each for each in namesakes if each.status is not Status.UNDECIDED] or namesakes
    safe = [each for each in judged if len(judged) == 1 or not each.is_owners]
    return max(safe, key=lambda each: each.last_seen, default=None)


def _is_as_before(before: DeviceRecord, verdict: Event) -> bool:
    needs_no_class = before.is_at_home and verdict.label is None
    return needs_no_class or (_VERDICTS.get(before.status), before.label) == (verdict.type, verdict.label)


def _names(device: DeviceRecord) -> list[str]:
    return [name for name in (device.hostname, device.history.client_id) if name]


def _share_a_name(one: DeviceRecord, other: DeviceRecord) -> bool:
    if one.history.client_id and other.history.client_id:
        return one.history.client_id == other.history.client_id
    return one.hostname is not None and one.hostname == other.hostname


def _agrees(before: DeviceRecord, device: DeviceRecord, verdict: Event) -> bool:
    """The class may differ, because phones of one kind are often labelled apart. The DHCP client may not."""
    parameters = {before.history.dhcp_parameters, device.history.dhcp_parameters} - {None}
    if before.status is Status.ROUTER or before.history.change or len(parameters) > 1:
        return False
    if before.label is None or verdict.label is not None:
        return True
    # What the owner accepted has not been allowed for yet, and may have made it look unknown.
    return before.history.acceptance is not None and device.best_guess == before.label
