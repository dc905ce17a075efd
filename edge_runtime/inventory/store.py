"""Saving the inventory from a thread of its own, because an SD card can take seconds over a write."""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from edge_runtime.errors import InventoryError
from edge_runtime.inventory.bodies import Storable, heirs_of
from edge_runtime.inventory.database import (
    MAX_EVENTS,
    Changes,
    Contents,
    DamagedInventory,
    read_inventory,
    read_orders,
    write_inventory,
)
from edge_runtime.inventory.files import claim_folder, damaged_copy, replacing_damaged
from edge_runtime.inventory.location import FILE_NAME
from edge_runtime.inventory.orders import Order
from edge_runtime.inventory.records import DeviceRecord
from edge_runtime.inventory.salvage import describe_salvage, salvage
from edge_runtime.inventory.undelivered import Message
from edge_runtime.verdicts.events import Event

log = logging.getLogger(__name__)

PAUSE_SECONDS = 5.0
"""Between two writes, unless an alert is waiting, and between attempts at one that fails."""
POLL_SECONDS = 1.0
"""The owner's orders are looked for this often."""
SETTLING_SECONDS = 3.0
"""File times are coarse, so one that is younger than this may yet hide another write."""


class Store:
    """What cannot be written waits in memory, and goes with a later write."""

    def __init__(self, folder: Path, *, recall_events: int, enrolment: int = 0) -> None:
        """`enrolment` is what is left of it if the folder has never had an inventory."""
        self.problem: str | None = None
        self._path = folder / FILE_NAME
        self._folder_lock = claim_folder(folder)
        self._damage: DamagedInventory | None = None
        try:
            self.found = self._load(recall_events, enrolment)
        except BaseException:
            os.close(self._folder_lock)
            raise
        self._saved = self._devices = {device.id: device for device in self.found.devices}
        self._undelivered = self.found.undelivered
        self._saved_undelivered = set(self._undelivered)
        self._saved_learnt = self._learnt = self.found.learnt
        self._to_encode: Mapping[tuple[str, str], Storable] | None = None
        self._saved_left = self._enrolment_left = self.found.enrolment_left
        self._lock = threading.Lock()
        self._events: deque[Event] = deque(maxlen=MAX_EVENTS)
        self._orders: list[Order] = []
        """As the file last had them."""
        self._taken: list[Order] = []
        self._obeyed: list[Order] = []
        self._read_at: tuple[float, bool] | None = None
        """The file's time when its orders were read, and whether that had settled."""
        self._look_for_orders()
        self._write(always=True)  # It makes, upgrades or replaces the file, before the first event or order.
        self._wanted, self._urgent, self._closing, self._wake = (threading.Event() for _ in range(4))
        self._thread = threading.Thread(target=self._keep_up, name="inventory", daemon=True)
        self._thread.start()

    def take_orders(self, *, may_wait: bool) -> list[Order]:
        """Return the owner's new orders. The next `save` must reflect them."""
        if may_wait:
            self._look_for_orders()
        new = [order for order in self._orders if order not in self._taken]
        self._taken += new
        return new

    def drop_events(self, ids: Collection[str]) -> None:
        """Those that are still waiting to be written."""
        with self._lock:
            self._events = deque((event for event in self._events if event.id not in ids), MAX_EVENTS)

    def save(
        self,
        devices: Iterable[DeviceRecord],
        events: Iterable[Event],
        enrolment_left: int = 0,
        learnt: Mapping[tuple[str, str], Storable] | None = None,
    ) -> None:
        """Have the file hold just these devices, and these events too. Returns at once.

        Without `learnt`, the devices keep what it has of them.
        """
        with self._lock:
            self._devices = {device.id: device for device in devices}
            self._events += events
            self._enrolment_left = enrolment_left
            self._to_encode = self._to_encode if learnt is None else learnt
            self._obeyed = list(self._taken)
        self._wanted.set()
        self._wake.set()

    def keep(self, undelivered: tuple[Message, ...]) -> None:
        """Have the file hold just these for the outputs. Returns at once.

        Call it before the `save` of the verdicts behind them: after a restart, those raise no event again.
        """
        if undelivered == self._undelivered:
            return
        new = set(undelivered).difference(self._undelivered)
        self._undelivered = undelivered
        if any(message.is_alert for message in new):
            self._urgent.set()
        self._wanted.set()

    def close(self) -> None:
        """Finish writing. If that fails, `problem` says why."""
        self._closing.set()
        self._wake.set()
        self._thread.join()
        os.close(self._folder_lock)

    def _load(self, events: int, enrolment: int) -> Contents:
        if not self._path.exists():
            return Contents(enrolment_left=0 if damaged_copy(self._path).exists() else enrolment)
        try:
            return read_inventory(self._path, events=events, learnt=True)
        except DamagedInventory as damage:
            self._damage, found = damage, salvage(self._path)
            log.warning("%s %s", damage, describe_salvage(found))
            return found

    def _keep_up(self) -> None:
        next_write = 0.0
        while True:
            self._wake.wait(POLL_SECONDS)
            self._wake.clear()
            if self._closing.is_set():
                break
            self._look_for_orders()
            is_due = time.monotonic() >= next_write or (self._urgent.is_set() and not self.problem)
            if (self._wanted.is_set() or self.problem) and is_due:
                self._wanted.clear()
                self._urgent.clear()
                if self._write():
                    next_write = time.monotonic() + PAUSE_SECONDS
        self._write()

    def _look_for_orders(self) -> None:
        with suppress(InventoryError, OSError):  # The next write reports it.
            modified = self._path.stat().st_mtime
            if (state := (modified, abs(time.time() - modified) > SETTLING_SECONDS)) != self._read_at:
                self._orders, self._read_at = read_orders(self._path), state

    def _write(self, *, always: bool = False) -> bool:
        """Return whether there was anything to write."""
        with self._lock:
            devices, events, undelivered = self._devices, list(self._events), set(self._undelivered)
            obeyed = [order for order in self._orders if order in self._obeyed]
            self._events.clear()
            to_encode, self._to_encode, left = self._to_encode, None, self._enrolment_left
        if to_encode is not None:
            self._learnt = {key: each.to_bytes() for key, each in to_encode.items()}
        heirs = heirs_of(devices.values())
        learnt = {(heirs.get(id, id), part): body for (id, part), body in self._learnt.items()}
        self._learnt = learnt = {key: body for key, body in learnt.items() if key[0] in devices}
        try:
            if not (exists := self._path.exists()):
                self._saved, self._saved_undelivered, self._saved_learnt, self._damage = {}, set(), {}, None
            changes = Changes(
                devices=[device for device in devices.values() if self._saved.get(device.id) != device],
                forgotten=self._saved.keys() - devices.keys(),
                events=events,
                obeyed=obeyed,
                queued=undelivered - self._saved_undelivered,
                unqueued=self._saved_undelivered - undelivered,
                learnt={key: body for key, body in learnt.items() if self._saved_learnt.get(key) != body},
                unlearnt=self._saved_learnt.keys() - learnt.keys(),
            )
            differs = any(vars(changes).values()) or left != self._saved_left
            if not (always or differs or not exists or self.problem):
                return False
            if not self._damage:
                try:
                    write_inventory(self._path, replace(changes, enrolment_left=left))
                except DamagedInventory as damage:
                    log.warning("%s", damage)
                    self._damage = damage
            if self._damage:
                with replacing_damaged(self._path) as fresh:
                    whole = Changes(
                        devices.values(), (), events, queued=undelivered, learnt=learnt, enrolment_left=left
                    )
                    write_inventory(fresh, whole)
                log.warning("Moved it to %s, and began a new one.", damaged_copy(self._path).name)
                self._damage = None
        except (InventoryError, OSError) as error:
            self.problem = f"The inventory is not being saved: {error}"
            with self._lock:
                self._events = deque([*events, *self._events], MAX_EVENTS)
        else:
            self._saved, self._saved_undelivered, self.problem = devices, undelivered, None
            self._saved_learnt, self._saved_left = learnt, left
        return True
