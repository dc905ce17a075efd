"""Whether the internet can be reached, and which packets only try to get it back."""

import cython

from edge_runtime.capture.frames import NANOSECONDS
from edge_runtime.compiling.types import NEVER, I64s, U8s, bint, i64, zeros
from edge_runtime.connections.marks import OFFLINE, OPENS, RETRIES
from edge_runtime.connections.records import HAS_NAME, SAW_SYN, ConnectionRecords
from edge_runtime.parsing.clock import LONG_AGO
from edge_runtime.parsing.packet import Packet, is_to_group
from edge_runtime.parsing.scopes import FEW_HOPS, hops_taken, is_from_public, is_to_public
from edge_runtime.parsing.transport import DHCP_SERVER_PORT, DNS_PORT, RST, SYN, TCP, UDP

FAILED_ATTEMPTS = FAILING_DEVICES = 3
OUTAGE_AFTER = 30 * NANOSECONDS
AFTERMATH = 300 * NANOSECONDS
"""Devices go on with the addresses that they were given in an outage, and then all catch up at once."""
STRAGGLERS = 2 * NANOSECONDS
"""What was under way when the line failed still arrives."""
STREAK_GAP = 10 * NANOSECONDS


@cython.cclass
class Uplink:
    """It is down when several devices keep trying, and nothing has come from afar since they began.

    Answers from nearby do not count: a router with no line often answers every name with its own address.
    """

    is_down: bint
    failing: i64
    """The devices that have tried in vain since the internet was last heard."""
    _heard_at: i64
    _suspected_at: i64
    _restored_at: i64
    _sees_dns_answers: bint
    _silence: i64
    """Numbers the stretches in which nothing was heard."""
    # By slot.
    _silence_of: I64s
    _attempts: U8s
    _last_syn: I64s
    _streak_began: I64s

    def __init__(self, slots: int) -> None:
        self.is_down = self._sees_dns_answers = False
        self.failing, self._silence, self._suspected_at = 0, 0, NEVER
        self._heard_at = self._restored_at = LONG_AGO
        self._silence_of, self._attempts = zeros("q", slots), zeros("B", slots)
        self._last_syn, self._streak_began = zeros("q", slots), zeros("q", slots)

    @cython.cfunc
    @cython.inline
    def note_received(self, packet: Packet, records: ConnectionRecords, now: i64) -> None:
        """For a packet of a connection that is no device's own."""
        self._sees_dns_answers = self._sees_dns_answers or packet.source_port == DNS_PORT
        from_afar: bint = hops_taken(packet.ttl) > FEW_HOPS and is_from_public(packet)
        if from_afar and packet.protocol in (TCP, UDP) and records.sent_by(1 - records.side):
            self._hear(now)

    @cython.cfunc
    def note_sent(self, packet: Packet, records: ConnectionRecords, marks: i64, now: i64) -> i64:
        """Return a device's marks for one of a connection's first packets, with `RETRIES` only if excused."""
        if marks & OPENS:
            if _is_for_afar(packet, records):
                self._count_attempt(packet.slot, now)
            if now - self._last_syn[packet.slot] > STREAK_GAP:
                self._streak_began[packet.slot] = now
            self._last_syn[packet.slot] = now
            if self._heard_at > self._streak_began[packet.slot] + STRAGGLERS and not self.is_troubled(now):
                marks &= ~RETRIES
        elif packet.destination_port == DNS_PORT:
            if self._sees_dns_answers:
                self._count_attempt(packet.slot, now)
        elif packet.source_port == DNS_PORT:
            self._sees_dns_answers = True
        elif records.sent_by(records.side) == 2 and _completes_handshake(packet, records):
            self._hear(now)  # It is all that a capture of one direction shows.
        return marks

    @cython.cfunc
    @cython.inline
    def is_troubled(self, now: i64) -> bint:
        return self.is_down or now - self._restored_at < AFTERMATH

    @cython.cfunc
    def excuse(self, packet: Packet, records: ConnectionRecords) -> i64:
        """An outage explains all but what a device sends to its neighbours."""
        is_to_neighbour: bint = (
            packet.protocol in (TCP, UDP)
            and packet.destination_port not in (DNS_PORT, DHCP_SERVER_PORT)
            and not (is_to_group(packet) or _is_for_afar(packet, records))
        )
        return 0 if is_to_neighbour else OFFLINE

    @cython.cfunc
    @cython.inline
    def _hear(self, now: i64) -> None:
        self._heard_at, self._suspected_at = now, NEVER
        self._silence += 1
        self.failing = 0
        if self.is_down:
            self.is_down, self._restored_at = False, now

    @cython.cfunc
    def _count_attempt(self, slot: i64, now: i64) -> None:
        if self._silence_of[slot] != self._silence:
            self._silence_of[slot], self._attempts[slot] = self._silence, 0
        if self._attempts[slot] < FAILED_ATTEMPTS:
            self._attempts[slot] += 1
            self.failing += self._attempts[slot] == FAILED_ATTEMPTS
        if self.failing >= FAILING_DEVICES:
            self._suspected_at = min(self._suspected_at, now)
            self.is_down = self.is_down or now - self._suspected_at >= OUTAGE_AFTER


@cython.cfunc
@cython.inline
def _is_for_afar(packet: Packet, records: ConnectionRecords) -> bint:
    return is_to_public(packet) or records.is_marked(HAS_NAME << 1 - records.side)


@cython.cfunc
@cython.inline
def _completes_handshake(packet: Packet, records: ConnectionRecords) -> bint:
    is_opener: bint = records.side == 0 and records.is_marked(SAW_SYN)
    return (
        is_opener and packet.protocol == TCP and not packet.tcp_flags & (SYN | RST) and is_to_public(packet)
    )
