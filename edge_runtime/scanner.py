"""The one pass over a batch's bytes: headers, connections, senders and tokens, a packet at a time."""

from __future__ import annotations

from collections.abc import Container
from typing import TYPE_CHECKING

import cython

from edge_runtime.compiling.types import NONE, I64s, Offsets, U8s, U16s, U32s, U64s, bint, i64, zeros
from edge_runtime.connections.marks import (
    ACTS_AS_ROUTER,
    ANSWERS,
    CHANGES_ADDRESS,
    ECHOES,
    FROM_COMPUTER,
    IS_FIRST,
    IS_SERVING,
    OPENS,
    RETRIES,
    SEEMS_TO_ROUTE,
    TO_GROUP,
)
from edge_runtime.connections.notices import News, Notice
from edge_runtime.connections.openers import is_icmp_error
from edge_runtime.connections.records import ConnectionRecords
from edge_runtime.connections.roles import role_in
from edge_runtime.connections.routers import Routers, is_answered, look_for_routing
from edge_runtime.connections.table import MAX_CONNECTIONS, ConnectionTable
from edge_runtime.connections.uplink import Uplink
from edge_runtime.parsing.clock import MINUTE
from edge_runtime.parsing.dhcp import is_from_computer
from edge_runtime.parsing.link import BRIDGE_GROUP, ETHERTYPE_EAPOL, MAC_LIMIT, Skip
from edge_runtime.parsing.origin import FROM_AFAR, OWN, Origins
from edge_runtime.parsing.packet import Packet, is_to_group
from edge_runtime.parsing.parser import Parser
from edge_runtime.parsing.scopes import hops_taken, is_to_public
from edge_runtime.parsing.sender_columns import SenderColumns
from edge_runtime.parsing.senders import NO_SLOT, SENDER_SLOTS, Sender, SenderTable
from edge_runtime.parsing.transport import ACK, DHCP_CLIENT_PORT, DNS_PORT, ROUTER_ADVERTISEMENT, SYN
from edge_runtime.tokens.layout import Kind
from edge_runtime.tokens.row import Row
from edge_runtime.tokens.row_cache import RowCache
from edge_runtime.tokens.services import FIRST_DYNAMIC_PORT
from edge_runtime.tokens.tokenizer import Tokenizer

if TYPE_CHECKING:
    from edge_runtime.capture.frames import Frames

EARLY_PACKETS = 4
"""Of each side of a connection. These show who routes it and whether it succeeds, and the rest cost less."""
LEAST_SNAP_LENGTH = 96
"""With less, a payload's first bytes may be missing, and they tell what kind of packet it is."""


@cython.cclass
class Scan:
    """What the pass found in one batch."""

    first_number: i64
    senders: SenderTable
    newcomers: list[Sender]
    notices: list[Notice]
    rows: RowCache
    skip: U8s
    origin: U8s
    """These two run along all the frames. The others run along the `count` packets that were tokenized."""
    count: i64
    position: U32s
    """Among the frames."""
    slot: U16s
    """The sender's."""
    clock: I64s
    row: U32s
    kind: U8s
    weight: U32s
    """How many of its sender's packets it stands for: more than one if it was offloaded, or others shed."""
    peer: U64s
    """A number for its destination. The target of an ARP request counts, as sweeps use those."""
    port: U16s
    """The service's."""
    marks: U16s
    """The bits of `connections.marks`."""

    def __init__(self, frames: int, first_number: int, senders: SenderTable, expected_rows: int) -> None:
        self.first_number, self.count, self.senders = first_number, 0, senders
        self.newcomers = senders.newcomers = []
        self.notices = []
        self.rows = RowCache(frames, expected_rows)
        self.skip = zeros("B", frames)
        self.origin = zeros("B", frames)
        self.position, self.row, self.weight = zeros("I", frames), zeros("I", frames), zeros("I", frames)
        self.slot, self.port, self.clock = zeros("H", frames), zeros("H", frames), zeros("q", frames)
        self.kind, self.marks, self.peer = zeros("B", frames), zeros("H", frames), zeros("Q", frames)

    @cython.cfunc
    @cython.inline
    def append(
        self,
        packet: Packet,
        clock: i64,
        position: i64,
        weight: i64,
        marks: i64,
        tokenizer: Tokenizer,
        row: Row,
    ) -> None:
        at = self.count
        self.position[at], self.slot[at], self.clock[at], self.marks[at] = position, packet.slot, clock, marks
        self.row[at], self.kind[at] = self.rows.place_of(row), row.kind
        self.weight[at] = weight * tokenizer.segments
        self.peer[at], self.port[at] = packet.destination ^ packet.destination_prefix, tokenizer.service.port
        if (
            marks & (IS_FIRST | IS_SERVING | ANSWERS) == IS_FIRST | IS_SERVING
            and packet.destination_port < FIRST_DYNAMIC_PORT
        ):
            # Nobody asked for it. Scanners send from a service's port, to get through filters.
            self.port[at], self.marks[at] = packet.destination_port, marks & ~IS_SERVING
        self.count = at + 1


@cython.cclass
class Scanner:
    """Where the batches are cut makes no difference to what it finds."""

    packets: i64
    shed: i64
    stripped: i64
    """Frames that a snap length cut to under `LEAST_SNAP_LENGTH`."""
    skipped: I64s
    """By `Skip`."""
    senders: SenderTable
    connections: ConnectionTable
    tokenizer: Tokenizer
    uplink: Uplink
    _routers: Routers
    _origins: Origins
    _minute_began: i64
    _last_rows: i64

    def __init__(
        self, token_format: int, only: Container[int] | None, connections: int = MAX_CONNECTIONS
    ) -> None:
        self.packets = self.shed = self.stripped = self._last_rows = 0
        self.skipped, self.senders = zeros("q", max(Skip) + 1), SenderTable(only)
        self.connections = ConnectionTable(connections)
        self.tokenizer = Tokenizer(token_format, self.senders.columns)
        self.uplink, self._routers, self._origins = Uplink(SENDER_SLOTS), Routers(self.senders), Origins()
        self._minute_began = NONE

    @cython.ccall
    @cython.inline
    def passes_minute(self, time: i64) -> bint:
        """Minutes are counted as they are heard, so a clock's step or a gap in a capture is one at most."""
        if self._minute_began == NONE:
            self._minute_began = time
        since = time - self._minute_began
        if -MINUTE < since < MINUTE:
            return False
        self._minute_began = self._minute_began + MINUTE if 0 < since < 2 * MINUTE else time
        return True

    def scan(self, frames: Frames, weights: Offsets) -> Scan:
        """`weights` is empty, or has one for each frame. Own packets with none are counted, and no more."""
        parser: Parser = Parser(frames)
        scan: Scan = Scan(parser.count, self.packets, self.senders, self._last_rows)
        packet, tokenizer, connections = parser.packet, self.tokenizer, self.connections
        senders, records, row = self.senders.columns, connections.records, tokenizer.row
        self._routers.notices = scan.notices
        for position in range(parser.count):
            parser.parse(position, packet)
            self.stripped += packet.end < min(packet.wire_end, packet.start + LEAST_SNAP_LENGTH)
            if self.passes_minute(packet.time):
                scan.notices.append(Notice(News.MINUTE_PASSED, position))
            was_down: bint = self.uplink.is_down
            if packet.skip in (0, Skip.REMOTE_HOST, Skip.FROM_GATEWAY):
                connections.follow(packet)
                if not packet.skip:
                    self.senders.find(packet, self.packets)
                if packet.skip and connections.is_followed:
                    self._overhear(packet, position)
            is_early: bint = connections.is_followed and records.sent_by(records.side) <= EARLY_PACKETS
            if packet.skip:
                self.skipped[packet.skip] += 1
                scan.skip[position] = packet.skip
            elif self._count(packet, senders, scan, position, is_early):
                marks = self._marks_of(packet, records, is_early)
                weight: i64 = weights[position] if len(weights) else 1
                if weight:
                    tokenizer.tokenize(packet, connections, row)
                    marks |= _marks_of_sender(packet, senders, tokenizer)
                    scan.append(
                        packet, senders.advance_clock(packet), position, weight, marks, tokenizer, row
                    )
                else:
                    self.shed += 1
            if self.uplink.is_down != was_down:
                news: i64 = News.OUTAGE_ENDED if was_down else News.OUTAGE_BEGAN
                scan.notices.append(Notice(news, position, NO_SLOT, self.uplink.failing))
            self.packets += 1
        self._last_rows = scan.rows.count
        return scan

    @cython.cfunc
    def _overhear(self, packet: Packet, position: i64) -> None:
        """Take in a packet of a connection that has no sender of its own."""
        connections = self.connections
        self.uplink.note_received(packet, connections.records, connections.clock.now)
        is_forwarded: bint = packet.skip == Skip.FROM_GATEWAY and hops_taken(packet.ttl) != 0
        if is_forwarded and is_answered(packet, connections.records):
            self._routers.note_gateway(position)

    @cython.cfunc
    @cython.inline
    def _count(
        self, packet: Packet, senders: SenderColumns, scan: Scan, position: i64, is_early: bint
    ) -> bint:
        """Return whether the packet is the sender's own."""
        senders.last_time[packet.slot] = packet.time
        is_translated: bint = is_early and self._routers.is_translated(packet)
        origin = FROM_AFAR if is_translated else self._origins.origin_of(packet, senders)
        scan.origin[position] = origin
        if packet.sender >= MAC_LIMIT:
            look_for_routing(packet, senders)
        if origin == OWN:
            senders.packets[packet.slot] += 1
            return True
        senders.forwarded[packet.slot] += 1
        records, now, is_used = self.connections.records, self.connections.clock.now, is_translated
        if self.connections.is_followed:
            self.uplink.note_received(packet, records, now)
            is_used = is_used or is_answered(packet, records)
            if not is_used and records.sent_by(records.side) == 1:
                senders.unanswered_openings[packet.slot] += 1
        self._routers.note_forwarded(packet, position, is_used, origin == FROM_AFAR, now)
        return False

    @cython.cfunc
    @cython.inline
    def _marks_of(self, packet: Packet, records: ConnectionRecords, is_early: bint) -> i64:
        now = self.connections.clock.now
        marks: i64 = TO_GROUP if is_to_group(packet) else 0
        if self.connections.is_followed:
            marks |= role_in(records, packet)
        elif is_icmp_error(packet):
            marks |= ANSWERS | ECHOES
        if packet.tcp_flags & (SYN | ACK) == SYN:
            marks |= OPENS | (RETRIES if self.connections.is_retry else 0)
        if is_early or marks & OPENS:
            marks = self.uplink.note_sent(packet, records, marks, now)
            is_outbound: bint = marks & (IS_FIRST | TO_GROUP) == IS_FIRST and is_to_public(packet)
            if is_outbound and not self.senders.columns.has_router:
                self._routers.note_next_hop(packet)
        return marks | self.uplink.excuse(packet, records) if self.uplink.is_troubled(now) else marks


@cython.cfunc
@cython.inline
def _marks_of_sender(packet: Packet, senders: SenderColumns, tokenizer: Tokenizer) -> i64:
    is_serving = tokenizer.service.is_serving
    acts_as_router: bint = (
        tokenizer.service.port == (DNS_PORT if is_serving else DHCP_CLIENT_PORT)
        or packet.icmp_type_code == ROUTER_ADVERTISEMENT
        or (packet.receiver >> 8 == BRIDGE_GROUP >> 8 and packet.ethertype != ETHERTYPE_EAPOL)
    )
    return (
        (IS_SERVING if is_serving else 0)
        | (ACTS_AS_ROUTER if acts_as_router else 0)
        | (FROM_COMPUTER if tokenizer.row.kind == Kind.DHCP and is_from_computer(packet) else 0)
        | (CHANGES_ADDRESS if senders.changes_address(packet) else 0)
        | (SEEMS_TO_ROUTE if senders.seems_to_route(packet.slot) else 0)
    )


def tokenize_each(frames: Frames, token_format: int, places: Offsets) -> RowCache:
    """Give every frame a row and its place, whoever sent it and whatever that sender said before."""
    parser: Parser = Parser(frames)
    senders: SenderColumns = SenderColumns(1)
    tokenizer: Tokenizer = Tokenizer(token_format, senders)
    connections: ConnectionTable = ConnectionTable()
    rows: RowCache = RowCache(parser.count, parser.count)
    parser.packet.slot = 0
    for position in range(parser.count):
        parser.parse(position, parser.packet)
        connections.follow(parser.packet)
        senders.begin(parser.packet)
        tokenizer.tokenize(parser.packet, connections, tokenizer.row)
        places[position] = rows.place_of(tokenizer.row)
    return rows
