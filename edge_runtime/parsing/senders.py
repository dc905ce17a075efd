"""The bounded table of senders, which gives each a slot in the columns."""

from collections.abc import Container

import cython

from edge_runtime.compiling.types import U16s, i64, u64, zeros
from edge_runtime.containers.hashing import scatter
from edge_runtime.parsing.link import Skip
from edge_runtime.parsing.packet import Packet
from edge_runtime.parsing.sender_columns import SenderColumns

MAX_SENDERS = 4096
NO_SLOT = 0
SENDER_SLOTS = MAX_SENDERS + 1
LATELY_BITS = 15


@cython.cclass
class Sender:
    """One sender's view of the columns, for Python. It holds until the sender is forgotten."""

    slot: i64
    key: u64
    id: str
    """`Intake` spells it, after the batch in which the sender appears."""
    first_prefix: u64
    first_source: u64
    """Its first source address, which is what spells the key of an IPv6 sender."""
    first_number: i64
    """The position in the input of its first packet, from 0."""
    columns: SenderColumns

    def __init__(self, columns: SenderColumns, packet: Packet, number: i64) -> None:
        self.slot, self.key, self.id, self.first_number = packet.slot, packet.sender, "", number
        self.first_prefix, self.first_source, self.columns = packet.source_prefix, packet.source, columns

    @property
    def first_time(self) -> int:
        return self.columns.first_time[self.slot]

    @property
    def last_time(self) -> int:
        return self.columns.last_time[self.slot]

    @property
    def packets(self) -> int:
        return self.columns.packets[self.slot]

    @property
    def forwarded(self) -> int:
        return self.columns.forwarded[self.slot]

    @property
    def is_router(self) -> bool:
        return bool(self.columns.routes[self.slot]) or self.columns.seems_to_route(self.slot)


@cython.cclass
class SenderTable:
    columns: SenderColumns
    by_key: dict[int, Sender]
    newcomers: list[Sender]
    """Those entered since its user last replaced the list."""
    not_asked_for: dict[int, tuple[int, int]]
    """Some of the senders that `only` left out, each with its first source's prefix and address."""
    _only: Container[int] | None
    _freed: list[int]
    _lately: U16s
    """The slots of those heard lately, by a hash of their keys, as a dict's key must first be an object."""

    def __init__(self, only: Container[int] | None) -> None:
        self.columns, self.by_key, self.newcomers = SenderColumns(SENDER_SLOTS), {}, []
        self.not_asked_for, self._only, self._freed = {}, only, []
        self._lately = zeros("H", 1 << LATELY_BITS)

    def forget(self, key: u64) -> None:
        if key in self.by_key:
            self._freed.append(self.by_key.pop(key).slot)
            self._lately[scatter(key) >> 64 - LATELY_BITS] = NO_SLOT

    @cython.cfunc
    @cython.inline
    def find(self, packet: Packet, number: i64) -> None:
        """Set `packet.slot`, and enter a new sender. If it cannot be entered, say why in `packet.skip`."""
        hashed: i64 = scatter(packet.sender) >> 64 - LATELY_BITS
        packet.slot = self._lately[hashed]
        if packet.slot == NO_SLOT or self.columns.key[packet.slot] != packet.sender:
            self._look_up(packet, number)
            if not packet.skip:
                self._lately[hashed] = packet.slot

    @cython.cfunc
    def _look_up(self, packet: Packet, number: i64) -> None:
        key: object = packet.sender
        sender: Sender | None = self.by_key.get(packet.sender)
        if sender is not None:
            packet.slot = sender.slot
        elif self._only is not None and key not in self._only:
            packet.skip = Skip.NOT_ASKED_FOR
            if key not in self.not_asked_for and len(self.not_asked_for) < MAX_SENDERS:
                self.not_asked_for[packet.sender] = packet.source_prefix, packet.source
        elif len(self.by_key) >= MAX_SENDERS:
            packet.skip = Skip.TOO_MANY_SENDERS
        else:
            packet.slot = self._freed.pop() if self._freed else len(self.by_key) + 1
            self.columns.begin(packet)
            self.by_key[packet.sender] = sender = Sender(self.columns, packet, number)
            self.newcomers.append(sender)
