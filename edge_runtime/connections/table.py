"""The connection table. `docs/architecture.md` has its rules."""

from collections.abc import Callable

import cython

from edge_runtime.compiling.types import NONE, bint, i64, u64
from edge_runtime.connections.connection import Connection
from edge_runtime.connections.hellos import Hellos
from edge_runtime.connections.looked_up import MAX_HOST_NAME, LookedUp
from edge_runtime.connections.openers import (
    EITHER_END,
    THE_RECEIVER,
    THE_SENDER,
    Openers,
    is_echo,
    is_icmp_error,
)
from edge_runtime.connections.records import (
    AWAITS_HELLO,
    HAS_OPENED,
    IS_RESET,
    SAW_OPENING,
    UDP_IDLE,
    ConnectionRecords,
)
from edge_runtime.connections.refusals import Refusals
from edge_runtime.containers.buffer import copy_bytes, u16
from edge_runtime.containers.fair_table import FairTable
from edge_runtime.containers.hashing import fold, scatter
from edge_runtime.parsing.clock import Clock
from edge_runtime.parsing.link import ETHERTYPE_IPV4, ETHERTYPE_IPV6
from edge_runtime.parsing.network import parse_network
from edge_runtime.parsing.packet import Packet
from edge_runtime.parsing.tls import ClientHello, begins_client_hello
from edge_runtime.parsing.transport import (
    ACK,
    DESTINATION_PORT,
    DNS_PORT,
    ICMP,
    ICMPV6,
    RST,
    SHORT_HEADER_SIZE,
    SYN,
    TCP,
    UDP,
)

MAX_CONNECTIONS = 1 << 15
SWEEP_EVERY, SWEEP_SLOTS = 1024, 256
"""After so many packets, so many slots are searched for connections that have fallen silent."""
ICMP_IDENTIFIER = 4


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _end_hash(prefix: u64, address: u64, port: u64) -> u64:
    return (scatter(prefix) if prefix else 0) ^ address ^ port << 48


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _connection_key(protocol: i64, source: u64, destination: u64) -> u64:
    return fold(fold(protocol, min(source, destination)), max(source, destination)) | 1


@cython.cclass
class ConnectionTable:
    records: ConnectionRecords
    is_followed: bint
    """After `follow`, whether the packet has a record. That is then the chosen one."""
    is_retry: bint
    """After `follow` of a SYN, whether its sender's last attempt at that port had been refused."""
    hello: Packet | None
    """After `follow`, the ClientHello so far, if the packet is part of one."""
    on_end: Callable[[Connection], None] | None
    """Is given each connection that leaves the table."""
    refused: i64
    """Packets that found no room, as their sender held more of the table than those in their way."""
    clock: Clock
    _table: FairTable
    _openers: Openers
    _refusals: Refusals
    _looked_up: LookedUp
    _hellos: Hellos
    _quoted: Packet
    _until_sweep: i64
    _next_swept: i64

    def __init__(self, slots: int = MAX_CONNECTIONS) -> None:
        # The record after the last is for the packets that find no room.
        self._table, self.records, self._quoted = FairTable(slots), ConnectionRecords(slots + 1), Packet()
        self.clock, self._openers, self._looked_up, self._hellos = Clock(), Openers(), LookedUp(), Hellos()
        self._refusals, self.is_followed, self.is_retry = Refusals(), False, False
        self.hello = None
        self.on_end = None
        self.refused = 0
        self._until_sweep = SWEEP_EVERY
        self._next_swept = 0

    def current(self) -> list[Connection]:
        """Those that have not timed out."""
        found = []
        for slot in range(self._table.slots):
            if self._table.is_taken(slot) and self._table.expires[slot] >= self.clock.now:
                found.append(self.records.describe(slot))
        return found

    def pass_time(self, time: i64) -> None:
        """Make one expiry pass without a packet."""
        self.clock.advance(time)
        self._sweep()

    def end_all(self) -> None:
        for slot in range(self._table.slots):
            self._end(slot)

    @cython.cfunc
    @cython.inline
    def follow(self, packet: Packet) -> None:
        if self.hello is not None:
            self.hello = None
        self.is_followed = False
        source_port, destination_port = packet.source_port, packet.destination_port
        if packet.protocol in (ICMP, ICMPV6):
            if is_icmp_error(packet):
                self._count_as_answer(packet)
                return
            if is_echo(packet, reply=False) or is_echo(packet, reply=True):
                source_port = destination_port = u16(packet, packet.transport + ICMP_IDENTIFIER)
        elif packet.protocol not in (TCP, UDP):
            return
        now = self.clock.advance(packet.time)
        self._until_sweep -= 1
        if not self._until_sweep:
            self._sweep()
        source = _end_hash(packet.source_prefix, packet.source, source_port)
        destination = _end_hash(packet.destination_prefix, packet.destination, destination_port)
        key = _connection_key(packet.protocol, source, destination)

        slot = self._table.find(key)
        is_new: bint = slot == NONE or self._table.expires[slot] < now
        if slot == NONE:
            slot = self._table.place(key, packet.sender, now)
        self.records.choose(self._table.slots if slot == NONE else slot, source)
        if is_new or self.records.is_another_attempt(packet):
            if self.on_end is not None and slot != NONE:
                self._report(slot)
            self.records.begin(packet, source, source_port, destination_port)
            self._find_opener(packet, source, destination)
        self._count(packet, source)
        self.is_followed = True
        if packet.tcp_flags & (SYN | ACK) == SYN:
            self.is_retry = self._refusals.note_attempt(packet.sender, key, destination_port)
        elif packet.tcp_flags & RST:
            self._refusals.note_refusal(self.records.sender_at(1 - self.records.side), key, source_port)
        if slot == NONE:
            self.refused += 1
        else:
            self._table.expires[slot] = now + self.records.idle_timeout(packet)

    @cython.cfunc
    @cython.inline
    def _find_opener(self, packet: Packet, source: u64, destination: u64) -> None:
        opener = self._openers.opener_of(packet, source, destination, self.clock.now < UDP_IDLE)
        if opener != EITHER_END:
            self.records.mark(HAS_OPENED << 1 if opener == THE_RECEIVER else HAS_OPENED)
        if packet.tcp_flags & SYN or (packet.protocol != TCP and opener == THE_SENDER):
            self.records.mark(SAW_OPENING)

    @cython.cfunc
    @cython.inline
    def _count(self, packet: Packet, source: u64) -> None:
        side = self.records.side
        if not self.records.sent_by(side):
            self.records.note_sender(packet)
            if not self.records.is_marked(HAS_OPENED << 1 - side):  # It may be the client.
                name = self._looked_up.name_for(packet.sender, packet.destination_prefix, packet.destination)
                if name is not None:
                    self.records.name_receiver(name)
                    self.records.mark(HAS_OPENED << side)  # Only a client looks its peer up.
        self.records.count(packet)
        if packet.protocol == TCP:
            self.records.follow_tcp(packet)
            if packet.tcp_flags & (SYN | ACK) == SYN | ACK:
                self._openers.note_listener(source, packet.sender)
            if packet.payload_length and (
                begins_client_hello(packet) or self.records.is_marked(AWAITS_HELLO)
            ):
                self._hear_hello(packet, source)
        # An answer counts only if its question was seen, or any host could rename any address.
        elif packet.source_port == DNS_PORT and self.records.sent_by(1 - side):
            self._looked_up.read_answer(packet, self.records.sender_at(1 - side))

    @cython.cfunc
    def _hear_hello(self, packet: Packet, source: u64) -> None:
        self.hello = hello = self._hellos.hello_in(packet, self.records, source)
        if hello is None:
            return
        parts = ClientHello()
        parts.locate(hello)
        if 0 < parts.name_end - parts.name <= MAX_HOST_NAME:
            self.records.name_receiver(copy_bytes(hello, parts.name, parts.name_end))
        if not self.records.is_marked(HAS_OPENED | HAS_OPENED << 1):
            self.records.mark(HAS_OPENED << self.records.side)

    @cython.cfunc
    def _count_as_answer(self, packet: Packet) -> None:
        """An ICMP error quotes the packet that it answers (RFC 792), and so opens nothing of its own."""
        quoted = self._quoted
        quoted.memory, quoted.data = packet.memory, packet.data
        quoted.ethertype = ETHERTYPE_IPV4 if packet.protocol == ICMP else ETHERTYPE_IPV6
        quoted.network, quoted.end, quoted.wire_end = packet.payload, packet.payload_end, packet.payload_end
        parse_network(quoted)
        if not quoted.version or quoted.later_fragment or quoted.transport + SHORT_HEADER_SIZE > quoted.end:
            return
        has_ports: bint = quoted.ip_protocol in (TCP, UDP)
        source_port = u16(quoted, quoted.transport + (0 if has_ports else ICMP_IDENTIFIER))
        destination_port = u16(quoted, quoted.transport + DESTINATION_PORT) if has_ports else source_port
        source = _end_hash(quoted.source_prefix, quoted.source, source_port)
        destination = _end_hash(quoted.destination_prefix, quoted.destination, destination_port)
        key = _connection_key(quoted.ip_protocol, source, destination)
        slot = self._table.find(key)
        if slot != NONE and self._table.expires[slot] >= self.clock.advance(packet.time):
            self.records.choose(slot, destination)
            if not self.records.sent_by(self.records.side):
                self.records.note_sender(packet)
                self.records.mark(IS_RESET)
            self.records.count(packet)
            self.is_followed = True
            self._refusals.note_refusal(self.records.sender_at(1 - self.records.side), key, destination_port)

    @cython.cfunc
    def _sweep(self) -> None:
        table = self._table
        self._until_sweep = SWEEP_EVERY
        for _ in range(min(SWEEP_SLOTS, table.slots)):
            if table.is_taken(self._next_swept) and table.expires[self._next_swept] < self.clock.now:
                self._end(self._next_swept)
            self._next_swept = self._next_swept + 1 & table.slots - 1

    @cython.cfunc
    def _end(self, slot: i64) -> None:
        if self._table.is_taken(slot):
            self._report(slot)
            self._table.release(slot)
            self.records.clear(slot)

    @cython.cfunc
    def _report(self, slot: i64) -> None:
        if self.on_end is not None and not self.records.is_clear(slot):
            self.on_end(self.records.describe(slot))
