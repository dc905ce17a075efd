"""QUIC: RFC 8999, and RFC 9000, section 17. Past a few bits and the version, all is random or encrypted."""

import cython

from edge_runtime.compiling.types import bint, i64
from edge_runtime.connections.records import IS_QUIC, ConnectionRecords
from edge_runtime.parsing.packet import Packet, payload_number
from edge_runtime.parsing.transport import HTTPS_PORT
from edge_runtime.tokens.kinds import TEXT_PROBE, begins_with_text
from edge_runtime.tokens.layout import Field
from edge_runtime.tokens.row import Row

LONG_HEADER, FIXED_BIT, LONG_PACKET_TYPE = 0x80, 0x40, 0x30
QUIC_VERSION = 1
QUIC_1, QUIC_2, QUIC_DRAFTS = 0x00000001, 0x6B3343CF, 0xFF0000
GOOGLE_QUIC, GOOGLE_QUIC_TLS, META_QUIC = 0x5130, 0x5430, 0xFACEB0
LEAST_QUIC_PACKET, LEAST_INITIAL = 21, 1200


@cython.cfunc
def is_quic(packet: Packet, connection: ConnectionRecords) -> bint:
    if (
        not connection.is_marked(IS_QUIC)
        and packet.payload_length >= LEAST_QUIC_PACKET
        and _shows_quic(packet)
    ):
        connection.mark(IS_QUIC)
    return connection.is_marked(IS_QUIC)


@cython.cfunc
def _shows_quic(packet: Packet) -> bint:
    """A long header shows it by its version. Where that was missed, the port and the fixed bit have to do."""
    first, version = payload_number(packet, 0, 1), payload_number(packet, QUIC_VERSION, 4)
    on_its_port: bint = packet.destination_port == HTTPS_PORT or packet.source_port == HTTPS_PORT
    if not first & LONG_HEADER:
        return on_its_port and first & FIXED_BIT != 0 and not begins_with_text(packet, 2 * TEXT_PROBE)
    # Elsewhere those bytes could be any protocol's, so it takes a datagram that may open a connection.
    return (on_its_port or (first & FIXED_BIT != 0 and packet.payload_length >= LEAST_INITIAL)) and (
        version in (QUIC_1, QUIC_2)
        or version >> 8 in (QUIC_DRAFTS, META_QUIC)
        or version >> 16 in (GOOGLE_QUIC, GOOGLE_QUIC_TLS)
    )


@cython.cfunc
def read_quic(packet: Packet, row: Row) -> i64:
    """The fixed bit is left out, as it may be random (RFC 9287). No two bytes give these openings."""
    first = payload_number(packet, 0, 1)
    if first & LONG_HEADER:
        row.put(Field.OPENING, 1 << 16 | first & (LONG_HEADER | LONG_PACKET_TYPE))
        if row.has_first(packet, QUIC_VERSION + 4):
            row.put(Field.SIGNATURE, payload_number(packet, QUIC_VERSION, 4))
    elif row.has_first(packet, 1):
        row.put(Field.OPENING, 1 << 16)
    return packet.payload_length
