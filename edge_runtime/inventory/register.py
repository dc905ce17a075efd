"""The devices that the service remembers: the pipeline's present verdicts on top of earlier runs'."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from edge_runtime.intake import Traffic
from edge_runtime.inventory.allowance import Allowance
from edge_runtime.inventory.departures import Departures
from edge_runtime.inventory.eviction import MAX_DEVICES, has_expired, surplus
from edge_runtime.inventory.orders import Order
from edge_runtime.inventory.records import DAY, DeviceRecord
from edge_runtime.names import addresses, dhcp_requests, is_randomised, vendor
from edge_runtime.parsing.ids import key_of
from edge_runtime.parsing.senders import SENDER_SLOTS, Sender
from edge_runtime.pipeline import Pipeline, Result
from edge_runtime.verdicts.events import INTERNET, Event, EventType

EVENT_BURST = 10
"""Of one type about one device."""
OUT_OF_DATE = -1


@dataclass
class _Entry:
    record: DeviceRecord
    """Its counts and verdict lag behind the pipeline until it is asked for."""
    departures: Departures
    counted: tuple[int, int] = (0, 0)
    """The pipeline's packets and flagged packets that the record includes."""
    heard: int = 0
    """The sender's own and forwarded packets when the record was brought up to date."""
    allowances: dict[EventType, Allowance] = field(default_factory=dict)


class Inventory:
    def __init__(self, pipeline: Pipeline, remembered: Iterable[DeviceRecord] = ()) -> None:
        self._pipeline = pipeline
        self._entries = {key_of(record.id): _Entry(record, Departures(record)) for record in remembered}
        self.keys = self._entries.keys()
        self._last_sweep = 0
        self._is_followed = np.zeros(SENDER_SLOTS, bool)
        """By slot: `Departures.needs_each_batch`."""
        for key, entry in self._entries.items():
            pipeline.assume(key, entry.record.belief)

    def note(self, result: Result) -> None:
        """Call it with each batch that the pipeline has judged. Senders with no news cost nothing here."""
        traffic = result.traffic
        for sender in traffic.scan.newcomers:
            if sender.key not in self._entries:
                record = DeviceRecord.unjudged(sender.id, sender.first_time, vendor(sender.key))
                self._entries[sender.key] = _Entry(record, Departures(record))
            self._follow_afresh(sender.key)
        events = self.note_events(result.events)
        self._is_followed[traffic.slot[result.departs]] = True
        followed = self._is_followed[traffic.slot].nonzero()[0]
        # An incident can begin or end in a batch with none of the device's own packets.
        places = dict.fromkeys(events, followed[:0]) | (traffic.group(followed) if len(followed) else {})
        for sender, own in places.items():
            entry = self._entries[sender.key]
            device = self._pipeline.devices[sender.key]
            entry.departures.follow(
                result, own, device, events.get(sender, []), accepted=entry.record.accepted
            )
            self._is_followed[sender.slot] = entry.departures.needs_each_batch
        self._note_names(traffic)

    def note_events(self, events: Iterable[Event]) -> dict[Sender, list[Event]]:
        """Return those that change a verdict, by sender. Call it alone for events that no batch brought."""
        found: dict[Sender, list[Event]] = {}
        for event in events:
            if event.type is EventType.NEW_DEVICE or event.id == INTERNET:
                continue
            entry = self._entries[key := key_of(event.id)]
            if event.type in (EventType.UNKNOWN_DEVICE, EventType.IDENTITY_CHANGED):
                entry.record = replace(entry.record, accepted=False)
            if (sender := self._pipeline.intake.senders.get(key)) is None:  # Its incident has ended unheard.
                history = replace(entry.record.history, incident=None)
                entry.record = replace(entry.record, anomalous=history.change is not None, history=history)
                entry.departures = Departures(entry.record)
            else:
                entry.heard = OUT_OF_DATE
                found.setdefault(sender, []).append(event)
                self._is_followed[sender.slot] = True
        return found

    def _follow_afresh(self, key: int) -> None:
        """Have its next packets followed, to find out what later ones need."""
        if (sender := self._pipeline.intake.senders.get(key)) is not None:
            self._is_followed[sender.slot] = True

    def _note_names(self, traffic: Traffic) -> None:
        for key, request in dhcp_requests(traffic).items():
            record = self._entries[key].record
            history = record.history
            if is_randomised(key):
                client_id = request.client_id or history.client_id
                history = replace(
                    history,
                    client_id=client_id,
                    dhcp_parameters=request.parameters or history.dhcp_parameters,
                )
            self.put(replace(record, hostname=request.hostname or record.hostname, history=history))
        for key, used in addresses(traffic).items():
            record = self._entries[key].record
            if not set(used) <= set(record.addresses):
                latest = {_scope(address): address for address in (*record.addresses, *used)}
                self.put(replace(record, addresses=tuple(latest[scope] for scope in sorted(latest))))

    def may_announce(self, event: Event) -> bool:
        """Whether the event is within its allowance. Whoever spoofs a MAC can make its verdict flap."""
        if event.id == INTERNET:
            return True
        allowance = self._entries[key_of(event.id)].allowances.setdefault(event.type, Allowance(EVENT_BURST))
        allowed = allowance.left(event.time) > 0
        allowance.spend(allowed)
        return allowed

    def record(self, key: int) -> DeviceRecord:
        entry, sender = self._entries[key], self._pipeline.intake.senders.get(key)
        if sender is not None and (heard := sender.packets + sender.forwarded) != entry.heard:
            device = self._pipeline.devices[key]
            before, verdict = entry.record, device.verdict()
            entry.departures.catch_up(device)
            entry.record = replace(
                before,
                status=verdict.status,
                label=verdict.label,
                best_guess=verdict.best_guess,
                confidence=verdict.confidence,
                anomalous=verdict.anomalous,
                # A gateway without a clock battery can wake up in the past.
                last_seen=max(sender.last_time, before.first_seen),
                packets=before.packets + verdict.packets - entry.counted[0],
                flagged_packets=before.flagged_packets + verdict.flagged_packets - entry.counted[1],
                history=replace(
                    entry.departures.written_into(before.history),
                    is_new_router=device.tracker.is_new_router,
                    routes=device.tracker.is_router,
                    incident=verdict.incident if device.in_incident else None,
                    change=device.change,
                    on_trial=device.identity.is_on_trial,
                ),
            )
            entry.heard, entry.counted = heard, (verdict.packets, verdict.flagged_packets)
        return entry.record

    def records(self) -> tuple[DeviceRecord, ...]:
        return tuple(map(self.record, self._entries))

    def randomised(self) -> Iterator[DeviceRecord]:
        return map(self.record, filter(is_randomised, self._entries))

    def put(self, record: DeviceRecord) -> None:
        self._entries[key_of(record.id)].record = record

    def restart(self, record: DeviceRecord, *, overrule: bool) -> None:
        """Like `put`, with the record's departures. To overrule is to give the pipeline its verdict too."""
        self.put(record)
        self._entries[key_of(record.id)].departures = Departures(record)
        self._follow_afresh(key_of(record.id))
        if overrule:
            self._pipeline.assume(key_of(record.id), record.belief)

    def remove(self, key: int) -> None:
        del self._entries[key]
        self._pipeline.forget(key)

    def obey(self, order: Order) -> DeviceRecord | None:
        """Return the device as it was. The order may name a MAC that has rotated since."""
        key = key_of(order.id)
        matches = [self.record(key)] if key in self._entries else self.randomised()
        if (record := next((each for each in matches if order.id in each.ids), None)) is None:
            return None
        if (changed := order.carry_out(record)) is None:
            self.remove(key_of(record.id))
        elif changed.belief != record.belief:
            self.restart(changed, overrule=True)
        else:
            self.put(changed)
        return record

    def expire(self, now: int) -> None:
        if (since := abs(now - self._last_sweep)) >= DAY // 24:
            has_stepped, self._last_sweep = self._last_sweep and since > DAY, now
            if has_stepped:  # Until they are heard again, all would seem to have left.
                return
            for record in [each for each in self.randomised() if has_expired(each, now)]:
                self.remove(key_of(record.id))

    def trim(self, room_for: int = 0) -> None:
        if len(self._entries) > (limit := MAX_DEVICES - room_for):
            for record in surplus(self.records(), limit):
                self.remove(key_of(record.id))


def _scope(address: str) -> int:
    """IPv4 sorts first, and link-local IPv6 last."""
    return (":" in address) + address.startswith("fe80::")
