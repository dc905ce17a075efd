"""When the service hands what to the store. An SD card wears out with each write."""

import time
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from edge_runtime.inventory.bodies import PROFILE, SAMPLE, Storable, heirs_of, samples_in
from edge_runtime.inventory.records import DeviceRecord
from edge_runtime.inventory.register import Inventory
from edge_runtime.inventory.sampler import Sampler
from edge_runtime.inventory.store import Store
from edge_runtime.parsing.ids import key_of
from edge_runtime.pipeline import Pipeline
from edge_runtime.verdicts.events import Event
from edge_runtime.verdicts.measures import MEASURES

SAVE_SECONDS = 900.0
"""Counts and times alone are written this seldom. Events are written at once."""
LONGEST_WAIT = 6 * 3600.0
"""For profiles and samples. The wait doubles from `SAVE_SECONDS`, as most is learnt early."""
MOST_OF_TIME = 0.1
"""Thousands of devices in incidents would otherwise keep the service busy with saving them."""


class Saving:
    def __init__(self, store: Store, pipeline: Pipeline, inventory: Inventory) -> None:
        self._store, self._pipeline, self._inventory = store, pipeline, inventory
        self.sampler = Sampler(samples_in(store.found.learnt))
        self.events: list[Event] = []
        self._next_save, self._earliest, self._wait = 0.0, 0.0, SAVE_SECONDS
        self._next_learnt: float | None = None

    def hurry(self, *, everything: bool = False) -> None:
        self._next_save = self._earliest
        if everything:
            self._next_learnt = 0.0

    def forget(self, ids: Collection[str]) -> None:
        self._store.drop_events(ids)
        self.events = [each for each in self.events if each.id not in ids]
        self.sampler.samples(self._inventory.keys)

    def save_if_due(self, now: float) -> None:
        if self._next_learnt is None:
            self._next_learnt = now + self._wait
        if now < min(self._next_save, self._next_learnt):
            return
        began = time.thread_time()
        records, learnt = self._inventory.records(), None
        self._earliest = now + (time.thread_time() - began) / MOST_OF_TIME
        if now >= self._next_learnt:
            self._wait = min(2 * self._wait, LONGEST_WAIT)
            self._next_learnt, learnt = now + self._wait, self._learnt(records)
        self._store.save(records, self.events, self._pipeline.enrolment.left, learnt)
        self._next_save, self.events = now + SAVE_SECONDS, []

    def _learnt(self, records: Collection[DeviceRecord]) -> dict[tuple[str, str], Storable]:
        ids = {key_of(each.id): each.id for each in records if each.is_at_home or each.history.change}
        for former, heir in heirs_of(records).items():
            self.sampler.hand_over(key_of(former), key_of(heir))
        found: dict[tuple[str, str], Storable] = {}
        samples = self.sampler.samples(ids)
        for key, id in ids.items():
            if (device := self._pipeline.device(key)) is None:
                continue
            if (learnt := device.learnt) is not None:
                found[id, PROFILE] = learnt
            if key in samples:
                peaks = device.usual_peaks
                found[id, SAMPLE] = replace(
                    samples[key], peaks=np.array([peaks[each.name] for each in MEASURES])
                )
        return found
