"""Turning a packet into a row of values."""

import cython

from edge_runtime.compiling.types import bint, i64
from edge_runtime.connections.table import ConnectionTable
from edge_runtime.parsing.link import ETHERTYPE_ARP
from edge_runtime.parsing.packet import Packet, is_to_group
from edge_runtime.parsing.sender_columns import SenderColumns
from edge_runtime.parsing.tls import tls_record_size
from edge_runtime.parsing.transport import FIN, PSH, SYN, TCP, UDP
from edge_runtime.tokens.kinds import has_message, kind_of
from edge_runtime.tokens.layout import MAX_TEXT, Field, Kind, kind_value
from edge_runtime.tokens.offload import is_oversized, segment_size_of
from edge_runtime.tokens.readers.quic import is_quic, read_quic
from edge_runtime.tokens.readers.registry import read_payload
from edge_runtime.tokens.row import Row
from edge_runtime.tokens.services import Service

TEXT_BITS = 12


@cython.cclass
class Tokenizer:
    token_format: i64
    row: Row
    service: Service
    segments: i64
    """How many packets the frame was on the wire. These three are of the latest one."""
    _last_segment: Row
    _senders: SenderColumns

    def __init__(self, token_format: int, senders: SenderColumns) -> None:
        self.token_format, self.row, self.service = token_format, Row(TEXT_BITS), Service()
        self._last_segment, self._senders = Row(1), senders

    @cython.cfunc
    @cython.inline
    def tokenize(self, packet: Packet, connections: ConnectionTable, row: Row) -> None:
        """`connections` has just followed the packet. An offloaded one is cut down to its first segment."""
        self.service.find(packet)
        self.segments = 1
        has_data: bint = (
            packet.payload_length != 0 and packet.protocol in (TCP, UDP) and not packet.tcp_flags & SYN
        )
        if self.token_format == 1 or not has_data:
            self._read(packet, row)
        elif connections.hello is not None:
            hello = connections.hello
            packet.tcp_flags |= PSH  # As on a hello's last segment.
            row.begin(Kind.CLIENT_HELLO, hello.payload_end - hello.payload < tls_record_size(hello))
            self._note_message(packet, row, read_payload(hello, row))
        elif packet.protocol == TCP:
            self._read_segments(packet, segment_size_of(packet, connections.records))
        else:
            row.begin(kind_of(packet, self.service.port), _is_cut(packet))
            if row.kind in (Kind.UDP_BINARY, Kind.UDP_TEXT) and is_quic(packet, connections.records):
                row.kind = Kind.UDP_BINARY
                length = read_quic(packet, row)
            else:
                length = read_payload(packet, row)
            # Merged datagrams do not say how long each was.
            self._note_message(packet, row, 0 if is_oversized(packet) else length)
        # Half of all packets are bare acknowledgements, the same in every sibling product. What their
        # sender last said is all that tells them apart.
        is_bare: bint = not has_message(row.kind)
        row.put_context(
            self._senders.last_length[packet.slot] if is_bare else 0,
            self._senders.last_words[packet.slot] if is_bare else 0,
            self.service.client_port_range(packet),
            kind_value(packet.ethertype, packet.ip_protocol, row.kind),
            _ip_header_value(packet),
            self.service.value(),
            _control_value(packet),
            packet.tcp_window << 1 | 1 if packet.protocol == TCP else 0,
        )

    @cython.cfunc
    @cython.inline
    def _read(self, packet: Packet, row: Row) -> None:
        row.begin(kind_of(packet, self.service.port), _is_cut(packet))
        self._note_message(packet, row, read_payload(packet, row))

    @cython.cfunc
    def _read_segments(self, packet: Packet, size: i64) -> None:
        start, length, end = packet.payload, packet.payload_length, packet.payload_end
        if size < length:
            self.segments = (length + size - 1) // size
            packet.tcp_flags &= ~(PSH | FIN)  # Only the last segment has them.
            packet.payload_length, packet.payload_end = size, min(end, start + size)
        self._read(packet, self.row)
        if size < length:  # The last segment is the sender's last message.
            before_last = (self.segments - 1) * size
            packet.payload, packet.payload_end = min(start + before_last, end), end
            packet.payload_length = length - before_last
            self._read(packet, self._last_segment)
            packet.payload = start

    @cython.cfunc
    @cython.inline
    def _note_message(self, packet: Packet, row: Row, length: i64) -> None:
        if length:
            row.put(Field.LENGTH, length)
            if has_message(row.kind):
                self._senders.last_length[packet.slot] = length << 8 | row.kind
        if row.value_of(Field.WORD_LIST):
            self._senders.last_words[packet.slot] = row.value_of(Field.WORD_LIST)


@cython.cfunc
@cython.inline
def _is_cut(packet: Packet) -> bint:
    is_short: bint = packet.payload_end - packet.payload < min(packet.payload_length, MAX_TEXT)
    return is_short and packet.end < packet.wire_end


@cython.cfunc
@cython.inline
def _ip_header_value(packet: Packet) -> i64:
    if not packet.version:
        return 0
    length = packet.transport - packet.network & 0xFF
    return packet.ttl << 20 | packet.tos << 12 | packet.ip_flags << 9 | length << 1 | is_to_group(packet)


@cython.cfunc
@cython.inline
def _control_value(packet: Packet) -> i64:
    if packet.protocol == TCP:
        return packet.tcp_flags << 11 | packet.payload - packet.transport << 3
    if packet.ethertype == ETHERTYPE_ARP:
        role: i64 = (2 if packet.source == 0 else 0) | (1 if packet.source == packet.destination else 0)
        return packet.arp_operation << 19 | role << 1 | is_to_group(packet)
    return packet.icmp_type_code << 19
