"""What the pass counts and remembers for each sender, and which of them are routers."""

import cython

from edge_runtime.compiling.types import NONE, I64s, U8s, U64s, bint, i64, zeros
from edge_runtime.containers.hashing import fold, scatter
from edge_runtime.parsing.clock import elapsed_after
from edge_runtime.parsing.link import MAC_LIMIT
from edge_runtime.parsing.packet import Packet
from edge_runtime.parsing.scopes import LINK_LOCAL_PREFIX

ROUTED_PACKETS = ROUTED_HOSTS = 3
"""A plug that lends its set-up network to a phone forwards for one host next door; a router, for more."""
IPV4_SCOPE, IPV6_SCOPE, LINK_LOCAL_SCOPE, SCOPES = range(4)


@cython.cclass
class SenderColumns:
    """A sender has the same slot in each. Methods that take a packet work on `packet.slot`."""

    key: U64s
    first_time: I64s
    last_time: I64s
    packets: I64s
    """Its own packets."""
    forwarded: I64s
    unanswered: I64s
    """Its forwarded packets that nobody answered, less those that somebody did."""
    unanswered_openings: I64s
    """Those of them that were the first of a connection."""
    routes: U8s
    """Other senders have answered enough of those."""
    has_router: bint
    """Some sender routes, or the machine that captures does."""
    translates: U8s
    """It has repeated another sender's packet under its own address."""
    may_route: U8s
    """It has shown a sign that anyone could imitate."""
    is_behind_gateway: U8s
    last_length: U64s
    last_words: U64s
    """Of its last message, for the tokens of the packets that have none."""
    _clock: I64s
    _elapsed: I64s
    _clock_time: I64s
    _from_afar: U8s
    """How many of its answered packets came from afar."""
    _routed: U64s
    """Hashes of the first `ROUTED_HOSTS` hosts that it forwarded for."""
    _addresses: U64s
    """A hash of its latest in each scope."""

    def __init__(self, slots: int) -> None:
        self.key, self.first_time, self.last_time = zeros("Q", slots), zeros("q", slots), zeros("q", slots)
        self.packets, self.forwarded = zeros("q", slots), zeros("q", slots)
        self.unanswered, self.is_behind_gateway = zeros("q", slots), zeros("B", slots)
        self.routes, self.may_route, self.has_router = zeros("B", slots), zeros("B", slots), False
        self.translates, self.unanswered_openings = zeros("B", slots), zeros("q", slots)
        self.last_length, self.last_words = zeros("Q", slots), zeros("Q", slots)
        self._clock, self._elapsed, self._clock_time = zeros("q", slots), zeros("q", slots), zeros("q", slots)
        self._from_afar, self._routed = zeros("B", slots), zeros("Q", slots * ROUTED_HOSTS)
        self._addresses = zeros("Q", slots * SCOPES)

    @cython.cfunc
    def begin(self, packet: Packet) -> None:
        """Give the slot to the packet's sender, with nothing counted yet."""
        slot = packet.slot
        self.key[slot], self.unanswered[slot] = packet.sender, 0
        self.first_time[slot] = self.last_time[slot] = packet.time
        self.packets[slot] = self.forwarded[slot] = self._clock[slot] = self._elapsed[slot] = 0
        self.last_length[slot] = self.last_words[slot] = self.translates[slot] = 0
        self.is_behind_gateway[slot] = self._from_afar[slot] = self.routes[slot] = self.may_route[slot] = 0
        self._clock_time[slot], self.unanswered_openings[slot] = NONE, 0
        for host in range(ROUTED_HOSTS):
            self._routed[slot * ROUTED_HOSTS + host] = 0
        for scope in range(SCOPES):
            self._addresses[slot * SCOPES + scope] = 0

    @cython.cfunc
    @cython.inline
    def advance_clock(self, packet: Packet) -> i64:
        """Return the nanoseconds since the first packet that it was given, as a `Clock` counts them."""
        slot = packet.slot
        elapsed = elapsed_after(self._elapsed[slot], self._clock_time[slot], packet.time)
        now = max(self._clock[slot], elapsed)
        self._clock[slot], self._elapsed[slot], self._clock_time[slot] = now, elapsed, packet.time
        return now

    @cython.cfunc
    def count_towards_routing(self, packet: Packet, is_answered: bint, from_afar: bint) -> None:
        slot = packet.slot
        self.unanswered[slot] = max(self.unanswered[slot] + (-1 if is_answered else 1), 0)
        if is_answered:
            self.unanswered_openings[slot] = min(self.unanswered_openings[slot], self.unanswered[slot])
            self._from_afar[slot] += from_afar
            hosts = self._hosts_routed(packet)
            self.routes[slot] = self._from_afar[slot] >= ROUTED_PACKETS or hosts >= ROUTED_HOSTS
        elif self.unanswered[slot] >= ROUTED_PACKETS:
            self.may_route[slot] = True

    @cython.ccall
    @cython.inline
    def seems_to_route(self, slot: i64) -> bint:
        if not self.may_route[slot]:
            return False
        return self.key[slot] >= MAC_LIMIT or not (self.has_router or self.is_behind_gateway[slot])

    @cython.cfunc
    def _hosts_routed(self, packet: Packet) -> i64:
        """Note the packet's source. Return how many different ones had come when it first did."""
        host, first = fold(scatter(packet.source_prefix), packet.source) | 1, packet.slot * ROUTED_HOSTS
        place: i64 = 0
        while place < ROUTED_HOSTS - 1 and self._routed[first + place] not in (0, host):
            place += 1
        self._routed[first + place] = host
        return place + 1

    @cython.cfunc
    @cython.inline
    def changes_address(self, packet: Packet) -> bint:
        """Note the packet's source. Return whether it differs from the last of its scope."""
        address = packet.source ^ scatter(packet.source_prefix)
        if not address:
            return False
        at = packet.slot * SCOPES + IPV4_SCOPE
        if packet.version == 6:
            at += LINK_LOCAL_SCOPE if packet.source_prefix == LINK_LOCAL_PREFIX else IPV6_SCOPE
        before = self._addresses[at]
        self._addresses[at] = address
        return before != address
