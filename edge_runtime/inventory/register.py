"""The devices that the service remembers: the pipeline's present verdicts on top of earlier runs'."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from edge_runtime.intake import Traffic
from edge_runtime.inventory.allowance import Allowance
from edge_runtime.inventory.eviction import MAX_DEVICES, has_expired, surplus
from edge_runtime.inventory.orders import Order
from edge_runtime.inventory.records import DAY, DeviceRecord
from edge_runtime.names import addresses, dhcp_requests, is_randomised, vendor
from edge_runtime.parsing.ids import key_of
from edge_runtime.pipeline import Pipeline, Result
from edge_runtime.verdicts.events import Event, EventType, Status
from edge_runtime.verdicts.learnt import Learnt

EVENT_BURST = 10
"""Of one type about one device."""
OUT_OF_DATE = -1
BELIEVED = "known_as", "is_computer", "trouble", "on_trial", "routes", "is_new_router", "incident", "change"
"""The parts of a history that the pipeline owns."""


@dataclass
class _Entry:
    record: DeviceRecord
    """Its counts and verdict lag behind the pipeline until it is asked for."""
    counted: tuple[int, int] = (0, 0)
    """The pipeline's packets and flagged packets that the record includes."""
    heard: int = 0
    """The sender's own and forwarded packets when the record was brought up to date."""
    allowances: dict[EventType, Allowance] = field(default_factory=dict)


class Inventory:
    def __init__(
        self, pipeline: Pipeline, remembered: Iterable[DeviceRecord] = (), learnt: Mapping[int, Learnt] = {}
    ) -> None:
        self._pipeline = pipeline
        self._entries = {key_of(record.id): _Entry(record) for record in remembered}
        self.keys = self._entries.keys()
        self._last_sweep = 0
        for key, entry in self._entries.items():
            pipeline.assume(key, entry.record.belief, learnt.get(key))

    def note(self, result: Result) -> None:
        """Call it with each batch that the pipeline has judged. Senders with no news cost nothing here."""
        for sender in result.traffic.scan.newcomers:
            if sender.key not in self._entries:
                self._entries[sender.key] = _Entry(
                    DeviceRecord.unjudged(sender.id, sender.first_time, vendor(sender.key))
                )
        self.note_events(result.events)
        self._note_names(result.traffic)

    def note_events(self, events: Iterable[Event]) -> None:
        """Call it alone for events that no batch brought."""
        for event in events:
            if event.is_about_a_device:
                entry = self._entries[key_of(event.id)]
                entry.heard = OUT_OF_DATE
                if event.type in (EventType.UNKNOWN_DEVICE, EventType.IDENTITY_CHANGED):
                    entry.record = replace(entry.record, accepted=False)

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
        if not event.is_about_a_device:
            return True
        allowance = self._entries[key_of(event.id)].allowances.setdefault(event.type, Allowance(EVENT_BURST))
        allowed = allowance.left(event.time) > 0
        allowance.spend(allowed)
        return allowed

    def record(self, key: int) -> DeviceRecord:
        entry, sender = self._entries[key], self._pipeline.intake.senders.get(key)
        heard = 0 if sender is None else sender.packets + sender.forwarded
        if heard == entry.heard or (device := self._pipeline.device(key)) is None:
            return entry.record
        before, belief = entry.record, device.belief
        history = replace(
            before.history,
            is_learning=belief.status is Status.LEARNING,
            **{name: getattr(belief, name) for name in BELIEVED},
        )
        entry.heard = heard
        entry.record = replace(before, anomalous=belief.anomalous or bool(belief.change), history=history)
        if sender is not None:  # An incident can also end while its device stays away.
            verdict = device.verdict(belief)
            entry.record = replace(
                entry.record,
                status=verdict.status,
                label=verdict.label,
                best_guess=verdict.best_guess,
                confidence=verdict.confidence,
                # A gateway without a clock battery can wake up in the past.
                last_seen=max(sender.last_time, before.first_seen),
                packets=before.packets + verdict.packets - entry.counted[0],
                flagged_packets=before.flagged_packets + verdict.flagged_packets - entry.counted[1],
            )
            entry.counted = verdict.packets, verdict.flagged_packets
        return entry.record

    def learnt(self, key: int) -> Learnt | None:
        device = self._pipeline.device(key)
        return device.learnt if device else None

    def records(self) -> tuple[DeviceRecord, ...]:
        return tuple(map(self.record, self._entries))

    def randomised(self) -> Iterator[DeviceRecord]:
        return map(self.record, filter(is_randomised, self._entries))

    def put(self, record: DeviceRecord) -> None:
        self._entries[key_of(record.id)].record = record

    def overrule(self, record: DeviceRecord, learnt: Learnt | None = None) -> None:
        """Like `put`, and give the pipeline its verdict too."""
        self.put(record)
        self._pipeline.assume(key_of(record.id), record.belief, learnt)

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
            self.overrule(changed)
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
