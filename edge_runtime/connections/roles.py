"""A packet's part in its connection, so that no device is blamed for answering."""

import cython

from edge_runtime.compiling.types import bint, i64
from edge_runtime.connections.marks import ANSWERS, ECHOES, IS_FIRST, MID_STREAM, PROMPTED, TWO_WAY
from edge_runtime.connections.openers import is_echo, is_icmp_error
from edge_runtime.connections.records import HAS_OPENED, SAW_OPENING, ConnectionRecords
from edge_runtime.parsing.packet import Packet
from edge_runtime.parsing.transport import ACK, ICMP, ICMPV6, RST, SYN, TCP, UDP

MOST_PER_ANSWER = 64
BYTES_PER_ACK = 1024
"""A network card merges the segments that it receives, so one frame may earn many acknowledgements."""


@cython.cfunc
@cython.inline
def role_in(records: ConnectionRecords, packet: Packet) -> i64:
    """Return marks, for a packet that the chosen record has just counted."""
    side = records.side
    ours, theirs = records.sent_by(side), records.sent_by(1 - side)
    marks: i64 = TWO_WAY if ours <= MOST_PER_ANSWER * theirs else IS_FIRST if ours == 1 else 0
    is_bare: bint = (
        packet.protocol == TCP and not packet.payload_length and packet.tcp_flags & (SYN | ACK) != SYN
    )
    is_ping_or_error: bint = packet.protocol in (ICMP, ICMPV6)
    echoes: bint = packet.tcp_flags & RST != 0 or (
        is_ping_or_error and (is_icmp_error(packet) or is_echo(packet, reply=True))
    )
    if (is_bare or echoes) and ours <= theirs + records.bytes_from(1 - side) // BYTES_PER_ACK:
        marks |= PROMPTED
    if packet.protocol in (TCP, UDP) and not records.is_marked(SAW_OPENING):
        marks |= MID_STREAM
    if echoes and (is_ping_or_error or not records.is_marked(HAS_OPENED << side)):
        return marks | ANSWERS | ECHOES
    if records.is_marked(HAS_OPENED << side) or not (is_bare or marks & MID_STREAM):
        return marks
    # A lone packet with no sign of another end may be a probe, whatever its flags say.
    goes_on: bint = packet.protocol == TCP and ours > 1
    return marks | ANSWERS if theirs or goes_on or records.is_marked(HAS_OPENED << 1 - side) else marks
