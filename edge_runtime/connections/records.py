"""What is kept of each connection. It is a row of one array, so that a packet touches little memory."""

import cython

from edge_runtime.capture.frames import NANOSECONDS
from edge_runtime.compiling.types import NONE, U64s, bint, i64, u64, zeros
from edge_runtime.connections.connection import Connection, End
from edge_runtime.containers.buffer import u8, u16, u32
from edge_runtime.parsing.link import UNTOLD
from edge_runtime.parsing.packet import Packet, is_to_group
from edge_runtime.parsing.transport import (
    ACK,
    DNS_PORT,
    FIN,
    RST,
    SYN,
    TCP,
    TCP_MSS,
    TCP_SEQUENCE,
    TCP_SIZE,
    UDP,
    after_tcp_option,
)

TCP_IDLE = 6 * 3600 * NANOSECONDS
"""RFC 5382 lets a router forget after two hours, so a live connection speaks more often than that."""
UDP_IDLE = 300 * NANOSECONDS
SHORT_IDLE = 30 * NANOSECONDS
"""For DNS and ICMP, and for TCP that has ended or has only tried to begin."""
MSS_OPTION_SIZE = 4

# A side is 0 for the end that was heard first, and 1 for the other. Each of these has a word for both sides.
SENT_PACKETS, SENT_BYTES, END_SENDER, END_PREFIX, END_ADDRESS = 2, 4, 8, 10, 12
# These have one word. `HANDSHAKE` is the first SYN's sequence number, and then each side's segment size.
FIRST_END, STATE, LAST_TIME, HANDSHAKE, FIRST_TIME, PORTS = 0, 1, 6, 7, 14, 15
RECORD_WORDS = 16

# The bits of `STATE` above the protocol. The first three have one for each side.
HAS_OPENED, HAS_FINISHED, HAS_NAME = 1 << 8, 1 << 10, 1 << 12
IS_IPV6, SAW_OPENING, SAW_SYN, IS_PAST_HANDSHAKE, IS_RESET = 1 << 14, 1 << 15, 1 << 16, 1 << 17, 1 << 18
IS_QUIC, AWAITS_HELLO = 1 << 19, 1 << 20


@cython.cclass
class ConnectionRecords:
    """Methods that take no slot work on the record and the side that were last chosen."""

    side: i64
    """Of the packet's sender."""
    _at: i64
    _words: U64s
    _names: list[bytes | None]

    def __init__(self, slots: int) -> None:
        self._words, self._names = zeros("Q", slots * RECORD_WORDS), [None] * slots
        self.side = self._at = 0

    @cython.cfunc
    @cython.inline
    def choose(self, slot: i64, source: u64) -> None:
        self._at = slot * RECORD_WORDS
        self.side = self._words[self._at + FIRST_END] != source

    @cython.cfunc
    @cython.inline
    def state(self) -> u64:
        return self._words[self._at + STATE]

    @cython.cfunc
    @cython.inline
    def is_marked(self, bits: u64) -> bint:
        return self._words[self._at + STATE] & bits != 0

    @cython.cfunc
    @cython.inline
    def mark(self, bits: u64) -> None:
        self._words[self._at + STATE] |= bits

    @cython.cfunc
    def unmark(self, bits: u64) -> None:
        self._words[self._at + STATE] &= ~bits

    @cython.cfunc
    @cython.inline
    def sent_by(self, side: i64) -> i64:
        return self._words[self._at + SENT_PACKETS + side]

    @cython.cfunc
    @cython.inline
    def answers_to(self, packet: Packet) -> i64:
        """The other side's packets, unless this one's sender made them up itself."""
        return 0 if self.sender_at(1 - self.side) == packet.sender else self.sent_by(1 - self.side)

    @cython.cfunc
    @cython.inline
    def bytes_from(self, side: i64) -> i64:
        return self._words[self._at + SENT_BYTES + side]

    @cython.cfunc
    @cython.inline
    def sender_at(self, side: i64) -> u64:
        return self._words[self._at + END_SENDER + side]

    @cython.cfunc
    @cython.inline
    def segment_size(self, side: i64) -> i64:
        """The most that it takes in a TCP segment, if its SYN was seen and said so. Otherwise zero."""
        return self._words[self._at + HANDSHAKE] >> 16 * side & 0xFFFF

    @cython.cfunc
    def name_receiver(self, name: bytes) -> None:
        self._names[self._at // RECORD_WORDS] = name
        self.unmark(HAS_NAME << self.side)
        self.mark(HAS_NAME << 1 - self.side)

    @cython.cfunc
    @cython.inline
    def begin(self, packet: Packet, source: u64, source_port: i64, destination_port: i64) -> None:
        at, self.side = self._at, 0
        self._words[at + FIRST_END] = source
        self._words[at + STATE] = packet.protocol | (IS_IPV6 if packet.version == 6 else 0)
        self._words[at + FIRST_TIME] = packet.time
        self._words[at + PORTS] = destination_port << 16 | source_port
        self._words[at + HANDSHAKE] = 0
        self._words[at + SENT_PACKETS] = self._words[at + SENT_PACKETS + 1] = 0
        self._words[at + SENT_BYTES] = self._words[at + SENT_BYTES + 1] = 0
        self._words[at + END_SENDER + 1] = UNTOLD if is_to_group(packet) else packet.receiver
        self._words[at + END_PREFIX] = packet.source_prefix
        self._words[at + END_PREFIX + 1] = packet.destination_prefix
        self._words[at + END_ADDRESS], self._words[at + END_ADDRESS + 1] = packet.source, packet.destination

    @cython.cfunc
    @cython.inline
    def is_another_attempt(self, packet: Packet) -> bint:
        """Whether it is a SYN that uses the ports again. One that is only repeated has the same number."""
        if packet.tcp_flags & (SYN | ACK) != SYN:
            return False
        sequence: u64 = u32(packet, packet.transport + TCP_SEQUENCE)
        return not self.is_marked(SAW_SYN) or sequence != self._words[self._at + HANDSHAKE] >> 32

    @cython.cfunc
    @cython.inline
    def count(self, packet: Packet) -> None:
        self._words[self._at + SENT_PACKETS + self.side] += 1
        self._words[self._at + SENT_BYTES + self.side] += packet.wire_end - packet.start
        self._words[self._at + LAST_TIME] = packet.time

    @cython.cfunc
    @cython.inline
    def note_sender(self, packet: Packet) -> None:
        self._words[self._at + END_SENDER + self.side] = packet.sender

    @cython.cfunc
    @cython.inline
    def follow_tcp(self, packet: Packet) -> None:
        flags = packet.tcp_flags
        if not flags & SYN:
            self.mark(
                IS_PAST_HANDSHAKE
                | (IS_RESET if flags & RST else 0)
                | (HAS_FINISHED << self.side if flags & FIN else 0)
            )
            return
        if not self.segment_size(self.side):
            self._words[self._at + HANDSHAKE] |= _announced_segment_size(packet) << 16 * self.side
        if not flags & ACK:
            sequence: u64 = u32(packet, packet.transport + TCP_SEQUENCE)
            self._words[self._at + HANDSHAKE] |= sequence << 32
            self.mark(SAW_SYN)

    @cython.cfunc
    @cython.inline
    def idle_timeout(self, packet: Packet) -> i64:
        if packet.protocol == TCP:
            has_ended: bint = self.is_marked(IS_RESET) or (
                self.is_marked(HAS_FINISHED) and self.is_marked(HAS_FINISHED << 1)
            )
            return TCP_IDLE if self.is_marked(IS_PAST_HANDSHAKE) and not has_ended else SHORT_IDLE
        is_dns: bint = packet.source_port == DNS_PORT or packet.destination_port == DNS_PORT
        return UDP_IDLE if packet.protocol == UDP and not is_dns else SHORT_IDLE

    @cython.cfunc
    def clear(self, slot: i64) -> None:
        self._words[slot * RECORD_WORDS + STATE] = 0

    @cython.cfunc
    def is_clear(self, slot: i64) -> bint:
        return not self._words[slot * RECORD_WORDS + STATE]

    @cython.cfunc
    def describe(self, slot: i64) -> Connection:
        at = slot * RECORD_WORDS
        state: i64 = self._words[at + STATE]
        client: i64 = state & HAS_OPENED << 1 != 0
        return Connection(
            state & 0xFF,
            6 if state & IS_IPV6 else 4,
            self._describe_end(slot, client),
            self._describe_end(slot, 1 - client),
            state & (HAS_OPENED | HAS_OPENED << 1) != 0,
            state & SAW_OPENING != 0,
            self._words[at + FIRST_TIME],
            self._words[at + LAST_TIME],
        )

    @cython.cfunc
    def _describe_end(self, slot: i64, side: i64) -> End:
        at = slot * RECORD_WORDS
        return End(
            self._words[at + END_PREFIX + side],
            self._words[at + END_ADDRESS + side],
            self._words[at + PORTS] >> 16 * side & 0xFFFF,
            self._words[at + END_SENDER + side],
            self._names[slot] if self._words[at + STATE] & HAS_NAME << side else None,
            self._words[at + SENT_PACKETS + side],
            self._words[at + SENT_BYTES + side],
        )


@cython.cfunc
@cython.inline
def _announced_segment_size(packet: Packet) -> i64:
    at = packet.transport + TCP_SIZE
    after = after_tcp_option(packet, at)
    while after != NONE:
        if u8(packet, at) == TCP_MSS and after - at == MSS_OPTION_SIZE:
            return u16(packet, at + 2)
        at, after = after, after_tcp_option(packet, after)
    return 0
