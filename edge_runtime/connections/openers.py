"""Which end opened a connection, from the first of its packets that is seen."""

import cython

from edge_runtime.compiling.types import NONE, bint, i64, u64
from edge_runtime.containers.fair_table import BoundedSet
from edge_runtime.containers.hashing import scatter
from edge_runtime.parsing.packet import Packet, is_to_group
from edge_runtime.parsing.transport import (
    ACK,
    DHCP_CLIENT_PORT,
    DHCP_SERVER_PORT,
    ICMP,
    ICMPV6,
    SYN,
    TCP,
    UDP,
    is_well_known,
)

EITHER_END, THE_SENDER, THE_RECEIVER = range(3)
MAX_LISTENERS = 1 << 14
ECHO_REPLY, ECHO_REQUEST, ECHO_REQUEST_V6, ECHO_REPLY_V6 = 0, 8, 128, 129
UNREACHABLE, TIME_EXCEEDED, PARAMETER_PROBLEM, FIRST_INFORMATIONAL_V6 = 3, 11, 12, 128


@cython.cfunc
@cython.inline
def is_echo(packet: Packet, *, reply: bint) -> bint:
    kind = packet.icmp_type_code >> 8
    if packet.protocol == ICMP:
        return kind == (ECHO_REPLY if reply else ECHO_REQUEST)
    return kind == (ECHO_REPLY_V6 if reply else ECHO_REQUEST_V6)


@cython.cfunc
@cython.inline
def is_icmp_error(packet: Packet) -> bint:
    kind = packet.icmp_type_code >> 8
    if packet.protocol == ICMPV6:
        return kind < FIRST_INFORMATIONAL_V6
    return packet.protocol == ICMP and kind in (UNREACHABLE, TIME_EXCEEDED, PARAMETER_PROBLEM)


@cython.cclass
class Openers:
    """Devices hold connections for days, so most began before the capture did.

    Then the server is the end that is known to listen on its port, or else the only one with a well-known
    port. If that leaves it open, nothing is guessed.
    """

    _listeners: BoundedSet

    def __init__(self) -> None:
        self._listeners = BoundedSet(MAX_LISTENERS)

    @cython.cfunc
    def note_listener(self, end: u64, sender: u64) -> None:
        self._listeners.add(scatter(end), sender)

    @cython.cfunc
    @cython.inline
    def opener_of(self, packet: Packet, source: u64, destination: u64, may_be_older: bint) -> i64:
        """`source` and `destination` are the ends' hashes. `may_be_older`: than the capture, if it is UDP."""
        if packet.tcp_flags & SYN:
            return THE_RECEIVER if packet.tcp_flags & ACK else THE_SENDER
        if packet.protocol not in (TCP, UDP):
            return THE_RECEIVER if is_echo(packet, reply=True) else THE_SENDER
        if packet.source_port == DHCP_SERVER_PORT and packet.destination_port == DHCP_CLIENT_PORT:
            return THE_RECEIVER
        if is_to_group(packet):
            return THE_SENDER
        if packet.protocol == TCP:
            from_listener: bint = self._listeners.find(scatter(source)) != NONE
            if from_listener != (self._listeners.find(scatter(destination)) != NONE):
                return THE_RECEIVER if from_listener else THE_SENDER
        from_service, to_service = is_well_known(packet.source_port), is_well_known(packet.destination_port)
        if from_service and to_service and (packet.source_port < 1024) != (packet.destination_port < 1024):
            # Small stacks number their client ports from 1024, and so pass through the registered ones.
            return THE_RECEIVER if packet.source_port < 1024 else THE_SENDER
        if from_service != to_service:
            return THE_RECEIVER if from_service else THE_SENDER
        return THE_SENDER if packet.protocol == UDP and not may_be_older else EITHER_END
