"""Noting how a device in trouble differs from its class, in case its owner accepts that."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edge_runtime.arrays import Array
from edge_runtime.capture.frames import NANOSECONDS
from edge_runtime.inventory.records import DAY, DeviceRecord, History
from edge_runtime.pipeline import Result
from edge_runtime.verdicts.acceptance import fold
from edge_runtime.verdicts.device import Device
from edge_runtime.verdicts.events import ALERTS, Event, EventType, Status

LEAD = 3600 * NANOSECONDS
"""New firmware starts well before its alarm. What is older belongs to another incident."""


class Departures:
    """Trouble is an open incident, or being a stranger. It can be accepted until a day after its end."""

    def __init__(self, record: DeviceRecord) -> None:
        history = record.history
        self._known_as = record.label or history.known_as
        self._surprises = dict(history.surprises)
        self._peaks = dict(history.peaks)
        self._troubled_at = history.troubled_at
        self._in_trouble = record.belief.anomalous or record.is_stranger
        self._is_idle_stranger = False

    @property
    def needs_each_batch(self) -> bool:
        """Otherwise `follow` needs only those with an event of the device's, or a packet that departs."""
        return self._in_trouble and not self._is_idle_stranger

    def written_into(self, history: History) -> History:
        return replace(
            history,
            known_as=self._known_as,
            surprises=list(self._surprises.items()),
            peaks=dict(self._peaks),
            troubled_at=self._troubled_at,
        )

    def catch_up(self, device: Device) -> None:
        """Allow for the batches that `follow` was not given."""
        self._known_as, now = device.class_of(self._known_as), device.last_time
        if self._in_trouble:
            self._troubled_at = now
        elif now - self._troubled_at > DAY:
            self._forget_before(now - DAY)

    def follow(
        self, result: Result, places: Array, device: Device, events: Sequence[Event], *, accepted: bool
    ) -> None:
        """Take in the device's own packets in a batch, their events, and its state after them."""
        traffic = result.traffic
        began = self._hear(events)
        is_stranger = device.identity.status is Status.UNKNOWN and not accepted
        self._in_trouble = is_stranger or device.in_incident
        self._is_idle_stranger = is_stranger and self._known_as is None and not device.in_incident
        if self._in_trouble or began is not None:
            self._troubled_at = device.last_time
        if device.in_incident or any(event.type is EventType.RECOVERED for event in events):
            self._peaks |= {name: max(peak, self._peaks.get(name, 0)) for name, peak in device.peaks.items()}
        self.catch_up(device)
        if self._known_as is not None and len(places) and (self._in_trouble or result.departs[places].any()):
            if began is not None:
                places = places[(traffic.time[places] >= began - LEAD).argmax() :]
            rows = traffic.tokens.rows[np.unique(traffic.tokens.row[places])]
            surprises = device.habits_of(self._known_as).profile.surprises(rows.ravel().data)
            self._note(sorted(surprises), device.last_time)

    def _hear(self, events: Sequence[Event]) -> int | None:
        """Return the time of the last event that began trouble."""
        began = None
        for event in events:
            if event.type is EventType.RECOVERED:
                self._in_trouble = False
                if event.incident and event.incident.was:  # What was noted is the other device's.
                    self._known_as, self._surprises = event.label, {}
            elif event.type is not EventType.ANOMALY and (
                event.label or event.type is EventType.UNKNOWN_DEVICE
            ):
                self._known_as, self._surprises = event.label, {}
            if event.type in ALERTS and not self._in_trouble:
                self._in_trouble, began = True, event.time
                self._forget_before(began - LEAD)
        return began

    def _forget_before(self, time: int) -> None:
        self._peaks = {}
        self._surprises = {mark: at for mark, at in self._surprises.items() if at >= time}

    def _note(self, tokens: Sequence[int], now: int) -> None:
        seen, self._surprises = self._surprises | dict.fromkeys(tokens, now), {}
        for mark, stands_for in fold(seen).items():
            self._surprises[stands_for] = max(seen[mark], self._surprises.get(stands_for, 0))
