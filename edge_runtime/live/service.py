"""The service's loop: from a source, through the pipeline, to the inventory and the outputs."""

import json
import logging
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from edge_runtime.errors import ModelError
from edge_runtime.inventory.bodies import profiles_in
from edge_runtime.inventory.database import Contents
from edge_runtime.inventory.home import describe_home
from edge_runtime.inventory.orders import Action
from edge_runtime.inventory.records import DeviceRecord
from edge_runtime.inventory.register import Inventory
from edge_runtime.inventory.rotation import Rotations
from edge_runtime.inventory.store import Store
from edge_runtime.live.admission import Admission
from edge_runtime.live.deliveries import Deliveries
from edge_runtime.live.lines import STDOUT, LineWriter
from edge_runtime.live.problems import Counts, Losses, Problems
from edge_runtime.live.saving import Saving
from edge_runtime.live.shedding import Shedder
from edge_runtime.live.signals import Requests
from edge_runtime.live.sources import Source
from edge_runtime.model.file import load_model
from edge_runtime.outputs.base import Health, Output, Snapshot
from edge_runtime.parsing.ids import key_of
from edge_runtime.parsing.packets import parse
from edge_runtime.pipeline import Pipeline
from edge_runtime.verdicts.events import Event, EventType

log = logging.getLogger(__name__)

RECENT_EVENTS = 100
TICK_SECONDS = 0.4
WAIT_SECONDS = 0.05
SNAPSHOT_SECONDS = 5.0


class Service:
    """Its timers run on the monotonic clock, so setting the time of day disturbs none."""

    def __init__(
        self,
        model: Path | None,
        pipeline: Pipeline,
        source: Source,
        requests: Requests,
        *,
        store: Store | None,
        outputs: Sequence[Output],
    ) -> None:
        self._model, self._pipeline, self._source = model, pipeline, source
        self._store, self._outputs = store, outputs
        self._requests = requests
        found = Contents() if store is None else store.found
        self._inventory = Inventory(pipeline, found.devices, profiles_in(found.learnt))
        self._saving = None if store is None else Saving(store, pipeline, self._inventory)
        if store is not None:
            pipeline.enrolment.left = min(pipeline.enrolment.left, found.enrolment_left)
        if found.outage_since is not None:
            pipeline.assume_outage(found.outage_since)
        self._rotations = Rotations(self._inventory)
        self.deliveries = Deliveries(outputs, found.undelivered)
        self._admission, self._shedder = Admission(source, pipeline.intake, self._inventory), Shedder()
        self._batch_seconds = 0.0
        self._latest: tuple[int, int] | None = None
        """The last packet's time, and the monotonic clock's when it had been judged."""
        self._stdout = LineWriter(STDOUT)
        self._problems, self._losses = Problems(), Losses(is_file=source.is_file)
        self._model_problem: str | None = None
        self._started = time.time_ns()
        self._packets = self._withheld = 0
        self._recent_events = deque(found.events, RECENT_EVENTS)
        self._unprinted: list[Event] = []
        self._event_counts = Counter(dict.fromkeys(map(str, EventType), 0))
        self._next_tick = self._next_snapshot = 0.0

    def run(self) -> Counts:
        """Return when the source ends, or soon after a request to stop. A replay waits for its outputs."""
        requests = self._requests
        try:
            self.deliveries.resume()
            self._tick()
            while not self._source.ended:
                if requests.reload:
                    requests.reload = False
                    self._reload()
                self._wait_while(self.deliveries.need_a_pause)
                self._read_batch()
                self._tick_if_due()
                if requests.stop:
                    self._source.stop()
        finally:
            self._finish()
        return self._counts()

    def _finish(self) -> None:
        self._pipeline.flush()
        self._admission.expire(None)
        self._review([], None)
        self._show_changes()
        if self._saving is not None:
            self._saving.hurry(everything=True)
        self._stdout.drain()
        self._tick()
        are_catching_up = partial(self.deliveries.are_catching_up, time.monotonic())
        self._wait_while(are_catching_up)
        self._tick()  # It logs what went wrong meanwhile, and may give the outputs one more snapshot.
        self._wait_while(are_catching_up)
        if unwritten := (stdout := self._stdout.delivery()).dropped + stdout.waiting:
            log.warning("stdout: %s of the events were not written.", f"{unwritten:,}")

    def _wait_while(self, condition: Callable[[], bool]) -> None:
        """An interface cannot wait."""
        while not (self._source.is_live or self._requests.stop) and condition():
            time.sleep(WAIT_SECONDS)
            self._tick_if_due()

    def _read_batch(self) -> None:
        if (frames := self._source.read()) is None:
            if self._latest is not None and not (self._source.is_live or self._source.is_file):
                # A pipe's packets may be of any date, so its silence is counted on from the last one.
                packet_time, read_at = self._latest
                self._pass_time(packet_time + time.monotonic_ns() - read_at)
            return
        self._obey_orders()
        began, now = time.monotonic(), int(frames.time[-1])
        self._packets += len(frames)
        if self._source.is_live:
            self._shedder.adjust(self._source.backlog, self._batch_seconds)
        for admitted in self._admission.admit(frames):
            weights = self._shedder.weigh(parse(admitted)) if self._shedder.active else None
            result = self._pipeline.judge(self._pipeline.intake.take(admitted, weights))
            self._inventory.note(result)
            if self._saving is not None:
                self._saving.sampler.follow(result, self._pipeline.intake.scanner.tokenizer.token_format)
            self._review(result.events, int(admitted.time[-1]))
        self._inventory.expire(now)
        self._inventory.trim()
        self._batch_seconds, self._latest = time.monotonic() - began, (now, time.monotonic_ns())

    def _pass_time(self, now: int) -> None:
        """Settle what was waiting for a packet that has not come."""
        self._pipeline.flush(now)
        self._pipeline.intake.connections.pass_time(now)
        self._admission.expire(now)
        if not self._source.has_more:
            events = self._pipeline.pass_time(now)
            self._inventory.note_events(events)
            self._review(events, now)

    def _review(self, events: Sequence[Event], now: int | None) -> None:
        for event in self._rotations.review(events, now):
            if event.type is EventType.HOME_LEARNT:
                event = replace(event, reason=describe_home(self._inventory.records(), event.time))
            self._announce(
                event, self._inventory.record(key_of(event.id)) if event.is_about_a_device else None
            )
        self._print_due()
        if events:
            self._show_changes()  # A rotation changes the inventory with no announcement.

    def _announce(self, event: Event, device: DeviceRecord | None) -> None:
        if device is not None and device.ignored:
            return
        if not (self._source.is_file or self._inventory.may_announce(event)):
            self._withheld += 1
            return
        event = replace(event, name=device.name if device else None)
        self._unprinted.append(event)
        for output in self._outputs:
            output.publish(event, device)
        self._recent_events.append(event)
        if self._saving is not None:
            self._saving.events.append(event)
        self._event_counts[str(event.type)] += 1
        self._show_changes()

    def _show_changes(self) -> None:
        self._next_snapshot = 0.0
        if self._saving is not None:
            self._saving.hurry()

    def _obey_orders(self) -> None:
        if self._store is None or self._saving is None:
            return
        for order in self._store.take_orders(may_wait=self._source.ended or not self._source.is_live):
            device = self._inventory.obey(order)
            if device is not None and order.action is Action.FORGET:
                self._saving.forget(device.ids)
                self.deliveries.forget(device.ids)
                self._recent_events = deque(
                    (each for each in self._recent_events if each.id not in device.ids), RECENT_EVENTS
                )
            self._show_changes()

    def _print_due(self) -> None:
        """Print in time order. A file's events can wait for a held `new_device`; live ones must not."""
        events = sorted(self._unprinted, key=lambda each: each.time)
        held_since = self._rotations.held_since if self._source.is_file else None
        due = len(events) if held_since is None else sum(each.time < held_since for each in events)
        self._unprinted = events[due:]
        for event in events[:due]:
            self._print(event)

    def _print(self, event: Event) -> None:
        self._stdout.write(json.dumps(event.to_json()))
        if not self._source.is_live:
            # A file can wait for a slow reader, so a replay loses no event, or else fails.
            while not (self._requests.stop or self._stdout.drain(TICK_SECONDS)):
                pass
            if self._stdout.error is not None:
                raise self._stdout.error

    def _reload(self) -> None:
        if self._model is None:
            return
        try:
            self._pipeline.change_model(load_model(self._model))
        except ModelError as error:
            self._model_problem = "The file could not be loaded again, so the previous model is still in use."
            log.warning("%s", error)
        else:
            self._model_problem = None
            log.info("Loaded %s again.", self._model)

    def _tick_if_due(self) -> None:
        if time.monotonic() >= self._next_tick:
            self._tick()

    def _tick(self) -> None:
        now = time.monotonic()
        self._next_tick = now + TICK_SECONDS
        self._obey_orders()
        if self._source.is_live:
            self._pass_time(time.time_ns())
        changed = self._problems.update(self._find_problems(now), now)
        if self._outputs and (changed or now >= self._next_snapshot):
            self._next_snapshot = now + SNAPSHOT_SECONDS
            snapshot = self._snapshot()
            for output in self._outputs:
                output.update(snapshot)
        if self._store is not None:
            self._store.keep(self.deliveries.undelivered())
        if self._saving is not None:
            self._saving.save_if_due(now)

    def _find_problems(self, now: float) -> dict[str, str | None]:
        unwritten = self._stdout.problem()
        return {
            "interface": self._source.problem,
            "model": self._model_problem,
            "inventory": self._store.problem if self._store else None,
            "stdout": unwritten and f"Events are not being written: {unwritten}.",
            **self._losses.problems(self._counts(), now),
            **{output.name: output.problem() for output in self._outputs},
        }

    def _counts(self) -> Counts:
        shed, turned_away = self._pipeline.intake.shed, self._admission.turned_away
        return Counts(self._packets, self._source.dropped, shed, turned_away, self._withheld)

    def _snapshot(self) -> Snapshot:
        counts = self._counts()
        health = Health(
            source=self._source.name,
            link_up=self._source.problem is None,
            model=self._model.name if self._model else None,
            enrolment_left=self._pipeline.enrolment.left,
            started=self._started,
            packets=counts.packets,
            dropped=counts.dropped,
            shed=counts.shed + counts.turned_away,
            problems=self._problems.current,
            turned_away=counts.turned_away,
            held=self._admission.held,
            withheld=counts.withheld,
            deliveries={"stdout": self._stdout.delivery(), **self.deliveries.counts()},
        )
        records = self._inventory.records()
        ignored = {each for record in records if record.ignored for each in record.ids}
        devices = tuple(record for record in records if not record.ignored)
        events = tuple(event for event in self._recent_events if event.id not in ignored)
        return Snapshot(time.time_ns(), health, devices, events, dict(self._event_counts))
