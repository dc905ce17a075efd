"""A bounded sample of one unit's rows of tokens, with when each came, so that training needs no capture.

Tokens are hashes with the addresses masked, so it holds no packet.
"""

import io
import zlib
from dataclasses import replace
from typing import Self
from zipfile import BadZipFile

import numpy as np

from edge_runtime.arrays import Array, distinct, hash_rows, mix, starts_run
from edge_runtime.frozen import frozen
from edge_runtime.tokens.layout import ROW_WIDTH, Field
from edge_runtime.verdicts.measures import MEASURES

SLOTS, WIDEST_SLOT = 32, 64
"""A slot is a minute at first. It doubles to about an hour, and after that the oldest is given up."""
MOST_COUNTED = 0xFFFF


@frozen
class RowSample:
    token_format: int
    rows: Array
    """Each once."""
    keys: Array
    counts: Array
    """By row and slot, how many packets. A row that is older than all slots has none."""
    slot_minutes: int
    minutes: int
    """From the start of the first slot to its latest packet. A silence counts as an hour at most."""
    peaks: Array
    """Its usual ones, in the order of `MEASURES`."""

    @classmethod
    def empty(cls, token_format: int) -> Self:
        rows, counts = np.zeros((0, ROW_WIDTH), np.uint32), np.zeros((0, SLOTS), np.uint16)
        return cls(
            token_format, rows, np.zeros(0, np.uint64), counts, 1, 0, np.zeros(len(MEASURES), np.int64)
        )

    def added(self, rows: Array, keys: Array, packets: Array, steps: Array) -> Self:
        """`steps` has the minutes from each entry to the one before."""
        minutes, width = self.minutes + np.cumsum(np.minimum(steps, WIDEST_SLOT)), self.slot_minutes
        counts = self.counts.astype(np.int64)
        while minutes[-1] >= SLOTS * width and width < WIDEST_SLOT:
            counts, width = np.pad(counts[:, ::2] + counts[:, 1::2], [(0, 0), (0, SLOTS // 2)]), 2 * width
        passed = max(int(minutes[-1]) // width + 1 - SLOTS, 0)
        rows, keys = np.concatenate([self.rows, rows]), np.concatenate([self.keys, keys])
        first, place = distinct(hash_rows(rows))
        joined = np.zeros((len(first), SLOTS), np.int64)
        joined[place[: len(counts)], : max(SLOTS - passed, 0)] = counts[:, passed:]
        slot = minutes // width - passed
        np.add.at(joined, (place[len(counts) :][slot >= 0], slot[slot >= 0]), packets[slot >= 0])
        kept = np.minimum(joined, MOST_COUNTED).astype(np.uint16)
        now = int(minutes[-1]) - passed * width
        return replace(self, rows=rows[first], keys=keys[first], counts=kept, slot_minutes=width, minutes=now)

    def trimmed(self, limit: int) -> Self:
        """Each kind of packet on each port keeps its latest rows, so video cannot crowd out a handshake."""
        if len(self.rows) <= limit:
            return self
        latest = ((self.counts > 0) * np.arange(1, SLOTS + 1)).max(axis=1)
        group = mix(self.rows[:, Field.KIND], self.rows[:, Field.SERVICE])
        order = np.lexsort((-self.counts.sum(axis=1, dtype=np.int64), -latest, group))
        places = np.arange(len(order))
        rank = places - np.maximum.accumulate(places * starts_run(group[order]))
        return self._keeping(np.sort(order[np.lexsort((-latest[order], rank))[:limit]]))

    def without_latest(self, minutes: int) -> Self:
        counts = self.counts.copy()
        counts[:, max(self.minutes - minutes, 0) // self.slot_minutes :] = 0
        return replace(self, counts=counts)._keeping(counts.any(axis=1) | ~self.counts.any(axis=1))

    def _keeping(self, chosen: Array) -> Self:
        return replace(self, rows=self.rows[chosen], keys=self.keys[chosen], counts=self.counts[chosen])

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        np.savez_compressed(file, **vars(self))
        return file.getvalue()

    @classmethod
    def from_bytes(cls, body: bytes) -> Self | None:
        """None if it is damaged, as the archive's checksums show."""
        try:
            with np.load(io.BytesIO(body)) as stored:
                return cls(**{name: each if each.ndim else int(each) for name, each in stored.items()})  # type: ignore[arg-type]
        except (BadZipFile, EOFError, OSError, RuntimeError, TypeError, ValueError, zlib.error):
            return None
