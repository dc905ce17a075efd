"""Keeping any amount of traffic in bounded memory, as weighted rows."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from edge_runtime.arrays import Array, Columns, distinct, hash_rows, mix, select
from edge_runtime.parsing.clock import HOUR

MAX_TOTAL_BYTES = 160 << 20
MAX_LOG_BYTES, LEAST_LOG_BYTES = 16 << 20, 16 << 10


@dataclass(frozen=True)
class Entries:
    rows: Array
    clock: Array
    weight: Array
    """The number of samples that the entry stands for."""
    key: Array
    """Equal for samples that the gateway counts as evidence only once."""

    @classmethod
    def single(cls, rows: Array, clock: Array, key: Array) -> "Entries":
        return cls(rows, clock, np.ones(len(rows)), key)

    def __len__(self) -> int:
        return len(self.rows)


def concatenate(parts: Sequence[Columns]) -> Columns:
    """Join dataclasses of columns end to end."""
    names = [field.name for field in fields(parts[0])]  # type: ignore[arg-type]
    return type(parts[0])(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


def merge_repeats(entries: Entries, group: Array) -> tuple[Entries, Array]:
    """Keep the first of each row within a group, with the weight of all. Also return their positions."""
    first, place = distinct(mix(hash_rows(entries.rows), group))
    return replace(select(entries, first), weight=np.bincount(place, entries.weight)), first


def thin(weight: Array, limit: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Choose at most `limit` entries, and new weights that keep every sum unbiased (priority sampling)."""
    if len(weight) <= limit:
        return np.arange(len(weight)), weight
    priority = weight / (1 - random.random(len(weight)))
    order = np.argsort(-priority)
    kept = np.sort(order[:limit])
    return kept, np.maximum(weight[kept], priority[order[limit]])


class RowBudget:
    """The memory that all logs share. Whenever they outgrow it, the limit of each is halved."""

    def __init__(self) -> None:
        self.log_bytes = MAX_LOG_BYTES
        self.used = 0
        self._logs: list[RowLog] = []

    def new_log(self) -> "RowLog":
        self._logs.append(RowLog(self))
        return self._logs[-1]

    def enforce(self) -> None:
        while self.used > MAX_TOTAL_BYTES and self.log_bytes > LEAST_LOG_BYTES:
            self.log_bytes //= 2
            for log in self._logs:
                log.enforce()


class RowLog:
    """Past its limit it merges repeats within a minute, then within an hour, and only then samples."""

    def __init__(self, budget: RowBudget) -> None:
        self._budget = budget
        self._parts: list[Entries] = []
        self._bytes = 0
        self._random = np.random.default_rng(0)
        self._period: int | None = None
        """Within which repeats have been merged."""

    def add(self, entries: Entries) -> None:
        self._parts.append(entries)
        self._count(_size(entries))
        self.enforce()
        self._budget.enforce()

    def entries(self) -> Entries:
        """Later repeats are merged as earlier ones were, so where the batches were cut does not show."""
        if len(self._parts) > 1:
            self._keep(concatenate(self._parts))
        return self._parts[0] if self._parts else Entries(*np.zeros((4, 0)))

    def enforce(self) -> None:
        if self._bytes <= self._budget.log_bytes:
            return
        entries = self.entries()
        limit = max(self._budget.log_bytes // 2 * len(entries) // self._bytes, 1)
        for period in (HOUR // 60, HOUR):
            if len(entries) > limit and period > (self._period or 0):
                self._period = period
                entries = self._keep(entries)
        kept, weight = thin(entries.weight, limit, self._random)
        self._keep(replace(select(entries, kept), weight=weight))

    def _keep(self, entries: Entries) -> Entries:
        if self._period is not None:
            entries, _ = merge_repeats(entries, entries.clock // self._period)
        self._parts = [entries]
        self._count(_size(entries) - self._bytes)
        return entries

    def _count(self, change: int) -> None:
        self._bytes += change
        self._budget.used += change


def _size(entries: Entries) -> int:
    return sum(column.nbytes for column in vars(entries).values())
