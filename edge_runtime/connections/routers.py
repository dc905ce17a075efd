"""Which senders the network really uses as routers, and which only send packets that look forwarded."""

import cython

from edge_runtime.capture.frames import NANOSECONDS
from edge_runtime.compiling.types import I64s, U64s, bint, i64, zeros
from edge_runtime.connections.notices import News, Notice
from edge_runtime.connections.records import ConnectionRecords
from edge_runtime.connections.roles import MOST_PER_ANSWER
from edge_runtime.containers.buffer import u16
from edge_runtime.containers.hashing import fold, scatter
from edge_runtime.parsing.link import MAC_LIMIT
from edge_runtime.parsing.packet import Packet, is_to_group
from edge_runtime.parsing.scopes import is_to_public
from edge_runtime.parsing.sender_columns import SenderColumns
from edge_runtime.parsing.senders import NO_SLOT, SENDER_SLOTS, Sender, SenderTable
from edge_runtime.parsing.transport import DHCP_SERVER_PORT, DNS_PORT, ROUTER_ADVERTISEMENT

MOST_UNANSWERED, MOST_FROM_NEXT_DOOR, MOST_OPENINGS = 32, 1000, 150
"""Unanswered packets under other hosts' addresses, less the answered ones, before they count as forged.

From next door more may come, in so many connections. A plug that lends its set-up network to a phone passes
on all that the phone tries in vain.
"""
NOTICE_EVERY = 10 * NANOSECONDS
OUTBOUND_BITS = 8
IPV4_IDENTIFICATION = 4


@cython.cclass
class Routers:
    """Anyone can lower a TTL, so a router is one whose forwarded packets other senders answer.

    Until one has shown that, a sender passes for it on less: a capture may hold only one direction, or the
    line may be down.
    """

    notices: list[Notice]
    """Its user replaces the list for each batch."""
    _senders: SenderTable
    _next_notice: I64s
    _outbound: U64s
    """For each hash of a packet that left lately for the internet: that hash, its sender, and its source
    and TTL."""

    def __init__(self, senders: SenderTable) -> None:
        self.notices, self._senders = [], senders
        self._next_notice, self._outbound = zeros("q", SENDER_SLOTS), zeros("Q", 3 << OUTBOUND_BITS)

    @cython.cfunc
    def is_translated(self, packet: Packet) -> bint:
        """Whether a packet is another sender's, seen again on a router's far side."""
        if packet.version != 4 or not is_to_public(packet) or is_to_group(packet):
            return False
        hashed = fold(
            fold(scatter(packet.destination), packet.destination_port << 16 | packet.transport_length),
            u16(packet, packet.network + IPV4_IDENTIFICATION),
        )
        at: i64 = 3 * (hashed >> 64 - OUTBOUND_BITS)
        if self._outbound[at] == hashed and self._outbound[at + 1] != packet.sender:
            # Where a link has no MACs, the parser has restored the TTL.
            lost_its_mac: bint = packet.sender >= MAC_LIMIT > self._outbound[at + 1]
            ttl_before: i64 = self._outbound[at + 2] & 0xFF
            has_new_source: bint = packet.source != self._outbound[at + 2] >> 8
            if has_new_source and (lost_its_mac or packet.ttl == ttl_before - 1):
                self._senders.columns.translates[packet.slot] = True
                return True
        self._outbound[at], self._outbound[at + 1] = hashed, packet.sender
        self._outbound[at + 2] = packet.source << 8 | packet.ttl
        return False

    @cython.cfunc
    @cython.inline
    def note_forwarded(self, packet: Packet, position: i64, is_used: bint, from_afar: bint, now: i64) -> None:
        senders, slot = self._senders.columns, packet.slot
        if not senders.routes[slot]:
            senders.count_towards_routing(packet, is_used, from_afar)
            if senders.routes[slot]:
                senders.has_router = True
                self._next_notice[slot] = 0
        if not senders.routes[slot]:
            limit: i64 = MOST_UNANSWERED if from_afar else MOST_FROM_NEXT_DOOR
            if senders.unanswered_openings[slot] > MOST_OPENINGS:
                limit = min(limit, MOST_OPENINGS)
            if senders.unanswered[slot] > limit and not (is_used or senders.seems_to_route(slot)):
                self.notices.append(Notice(News.FORGES, position, slot, senders.unanswered[slot], limit))
        elif now >= self._next_notice[slot]:
            self._next_notice[slot] = now + NOTICE_EVERY
            # A router's far side may have a gateway too, but it forwards under its own address.
            is_host: bint = senders.is_behind_gateway[slot] != 0 and not senders.translates[slot]
            news: i64 = News.ROUTES_AS_A_HOST if is_host else News.ROUTES
            self.notices.append(Notice(news, position, slot, senders.forwarded[slot]))

    @cython.cfunc
    def note_gateway(self, position: i64) -> None:
        """The machine that captures has forwarded a packet. It is no sender."""
        if not self._senders.columns.has_router:
            self._senders.columns.has_router = True
            self.notices.append(Notice(News.ROUTES, position, NO_SLOT))

    @cython.cfunc
    def note_next_hop(self, packet: Packet) -> None:
        """A device has opened a connection to the internet through this packet's receiver."""
        next_hop: Sender | None = self._senders.by_key.get(packet.receiver)
        if next_hop is not None and next_hop.slot != packet.slot:
            self._senders.columns.may_route[next_hop.slot] = True


@cython.cfunc
@cython.inline
def is_answered(packet: Packet, records: ConnectionRecords) -> bint:
    return records.sent_by(records.side) <= MOST_PER_ANSWER * records.answers_to(packet)


@cython.cfunc
def look_for_routing(packet: Packet, senders: SenderColumns) -> None:
    """Without MACs, nothing shows who forwarded a packet. A router is then known by what it serves."""
    answers: bint = packet.source_port == DNS_PORT and packet.destination_port != DNS_PORT
    if answers or packet.source_port == DHCP_SERVER_PORT or packet.icmp_type_code == ROUTER_ADVERTISEMENT:
        senders.may_route[packet.slot] = True
