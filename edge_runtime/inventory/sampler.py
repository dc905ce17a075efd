"""Keeping a `RowSample` of each unit that belongs here, in bounded memory and time."""

from collections.abc import Container, Mapping

import numpy as np

from edge_runtime.arrays import Array, grouped, pack
from edge_runtime.inventory.row_sample import RowSample
from edge_runtime.parsing.clock import MINUTE
from edge_runtime.parsing.ids import key_of
from edge_runtime.pipeline import Result
from edge_runtime.tokens.layout import TOKEN_FORMAT
from edge_runtime.verdicts.events import ALERTS

MOST_UNITS = 512
MOST_ROWS, MOST_ROWS_EACH = 32_768, 2048
MOST_WAITING, MOST_BATCHES = 8192, 512
"""Rows wait, because sorting them into the samples costs about the same for few as for many."""
LEAD_MINUTES = 60
"""What came this long before an alarm may be part of the attack."""
PLACE_BITS = 24


class Sampler:
    def __init__(self, found: Mapping[int, RowSample]) -> None:
        self._token_format = TOKEN_FORMAT
        self._samples = dict(found)
        self._last_minute: dict[int, int] = {}
        self._waiting: list[tuple[Array, ...]] = []
        self._waiting_rows = self._sorted_at = 0

    def follow(self, result: Result, token_format: int) -> None:
        """It sorts once a minute at most, and passes over what comes while too many rows wait."""
        if token_format != self._token_format:  # An older model has its own.
            self._sort()
            self._token_format = token_format
        traffic, is_usual = result.traffic, result.is_usual
        for event in result.events:
            if event.type in ALERTS:
                key = key_of(event.id)
                if is_usual.any():
                    is_usual = is_usual & ((traffic.sender != key) | (traffic.number > event.number))
                self._drop_lead(key)
        if not len(places := is_usual.nonzero()[0]):
            return
        if self._waiting_rows >= MOST_WAITING or len(self._waiting) >= MOST_BATCHES:
            if abs((now := int(traffic.frames.time[-1])) - self._sorted_at) >= MINUTE:
                self._sorted_at = now
                self._sort()
            elif self._waiting_rows >= MOST_WAITING:
                return
        minute, row = traffic.clock[places] // MINUTE, traffic.tokens.row[places]
        code = pack((traffic.slot[places], 16), (minute % (1 << PLACE_BITS), PLACE_BITS), (row, PLACE_BITS))
        _, first, packets = np.unique(code, return_index=True, return_counts=True)
        rows, keys = traffic.tokens.rows[row[first]], traffic.tokens.keys[row[first]]
        self._waiting.append((traffic.sender[places[first]], minute[first], rows, keys, packets))
        self._waiting_rows += len(first)

    def hand_over(self, former: int, heir: int) -> None:
        """For a MAC that has rotated. The little that the new one has sent is dropped."""
        self._sort()
        if former in self._samples:
            self._samples[heir] = self._samples.pop(former)

    def samples(self, wanted: Container[int]) -> dict[int, RowSample]:
        """Those of other senders are dropped for good."""
        self._sort()
        self._samples = {key: sample for key, sample in self._samples.items() if key in wanted}
        self._last_minute = {key: minute for key, minute in self._last_minute.items() if key in self._samples}
        return dict(self._samples)

    def _drop_lead(self, key: int) -> None:
        if key in self._samples:
            self._samples[key] = self._samples[key].without_latest(LEAD_MINUTES)
        for index, columns in enumerate(self._waiting):
            if not (others := columns[0] != key).all():
                self._waiting[index] = tuple(column[others] for column in columns)

    def _sort(self) -> None:
        if not self._waiting:
            return
        sender, minute, rows, keys, packets = map(np.concatenate, zip(*self._waiting, strict=True))
        self._waiting, self._waiting_rows = [], 0
        for key, own in grouped(np.arange(len(sender)), sender):
            before = self._samples.get(key)
            if before is None and len(self._samples) >= MOST_UNITS:
                continue
            if before is None or before.token_format != self._token_format:
                before = RowSample.empty(self._token_format)
            # A sender's clock begins anew when it is forgotten, and when the service starts.
            steps = np.diff(minute[own], prepend=self._last_minute.get(key, minute[own[0]] - 1))
            self._last_minute[key] = int(minute[own[-1]])
            after = before.added(rows[own], keys[own], packets[own], np.where(steps < 0, 1, steps))
            self._samples[key] = after.trimmed(MOST_ROWS_EACH)
        share = MOST_ROWS // max(len(self._samples), 1)
        self._samples = {key: sample.trimmed(share) for key, sample in self._samples.items()}
