"""A packet's part in its connection, so that no device is blamed for answering."""

import cython

from edge_runtime.compiling.types import bint, i64
from edge_runtime.connections.marks import ANSWERS, ECHOES, IS_FIRST, MID_STREAM, PROMPTED, TWO_WAY
from edge_runtime.connections.openers import is_echo, is_icmp_error
from edge_runtime.connections.records import HAS_OPENED, IS_RESET, SAW_OPENING, ConnectionRecords
from edge_runtime.parsing.packet import Packet
from edge_runtime.parsing.transport import ACK, RST, SYN, TCP, UDP

MOST_PER_ANSWER = 64
BYTES_PER_ACK = 1024
"""A network card merges the segments that it receives, so one frame may earn many acknowledgements."""


@cython.cfunc
@cython.inline
def role_in(records: ConnectionRecords, packet: Packet) -> i64:
    """Return marks, for a packet that the chosen record has just counted."""
    side, state = records.side, records.state()
    ours, theirs = records.sent_by(side), records.answers_to(packet)
    has_opened: bint = state & HAS_OPENED << side != 0
    marks: i64 = IS_FIRST if ours == 1 and not theirs else 0
    if ours <= MOST_PER_ANSWER * theirs and not state & IS_RESET:
        marks |= TWO_WAY
    if packet.protocol in (TCP, UDP):
        marks |= 0 if state & SAW_OPENING else MID_STREAM
        if packet.payload_length or packet.protocol == UDP or packet.tcp_flags & (SYN | ACK) == SYN:
            if has_opened or state & SAW_OPENING or not (theirs or (packet.protocol == TCP and ours > 1)):
                return marks
        else:
            marks |= _prompted(records, ours, theirs)
            if has_opened:
                return marks
            if packet.tcp_flags & RST:
                return marks | ANSWERS | ECHOES
    elif is_icmp_error(packet) or is_echo(packet, reply=True):
        return marks | _prompted(records, ours, theirs) | ANSWERS | ECHOES
    else:
        return marks
    # A lone packet with no sign of another end may be a probe, whatever its flags say.
    goes_on: bint = packet.protocol == TCP and ours > 1
    return marks | ANSWERS if theirs or goes_on or state & HAS_OPENED << 1 - side else marks


@cython.cfunc
@cython.inline
def _prompted(records: ConnectionRecords, ours: i64, theirs: i64) -> i64:
    is_due: bint = ours <= theirs or (
        theirs != 0 and ours <= theirs + records.bytes_from(1 - records.side) // BYTES_PER_ACK
    )
    return PROMPTED if is_due else 0
