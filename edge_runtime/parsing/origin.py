"""Telling a sender's own packets from those that it forwards for other hosts."""

import cython

from edge_runtime.compiling.types import NONE, bint, i64
from edge_runtime.containers.fair_table import BoundedSet
from edge_runtime.containers.hashing import fold, scatter
from edge_runtime.parsing.link import MAC_LIMIT
from edge_runtime.parsing.packet import Packet, is_to_group
from edge_runtime.parsing.scopes import FEW_HOPS, LINK_LOCAL_PREFIX, hops_taken, is_from_public, is_to_public
from edge_runtime.parsing.sender_columns import SenderColumns

UNREADABLE, OWN, FROM_NEXT_DOOR, FROM_AFAR = range(4)
MAX_CLAIMS = 1 << 15


@cython.cclass
class Origins:
    """Forwarded is `FROM_NEXT_DOOR` for a private address one hop away, and `FROM_AFAR` for the rest.

    A packet looks forwarded if its TTL has been lowered, or if it travels from a public to a private
    address. It is still the sender's own if the sender has claimed the source address, by ARP or in
    a broadcast or multicast, so networks with public addresses and stacks with odd TTLs work too.
    A sender that itself goes through a gateway forwards nothing with a fresh TTL: that is a forged address.
    Nor does one that is known by its IP address.
    """

    _claims: BoundedSet

    def __init__(self) -> None:
        self._claims = BoundedSet(MAX_CLAIMS)

    @cython.cfunc
    @cython.inline
    def origin_of(self, packet: Packet, senders: SenderColumns) -> i64:
        from_public, to_public, to_group = is_from_public(packet), is_to_public(packet), is_to_group(packet)
        outbound: bint = to_public and not from_public and not to_group
        hops = hops_taken(packet.ttl)
        # A few stacks start at 60 or 100, and a LAN is seldom four routers deep.
        has_odd_start: bint = packet.ttl == 100 or (packet.ttl == 60 and not from_public)
        # Over IPv6, a host's own address is public too.
        leaves: bint = outbound or (packet.version == 6 and senders.is_behind_gateway[packet.slot] != 0)
        if has_odd_start or (leaves and hops > FEW_HOPS):
            hops = 0
        if outbound and not hops:
            senders.is_behind_gateway[packet.slot] = True
        inbound: bint = (
            from_public
            and not to_public
            and packet.version == 4
            and not senders.is_behind_gateway[packet.slot]
        )
        claims: bint = (to_group and packet.version != 0) or packet.arp_operation != 0
        if not (claims or hops or inbound):
            return OWN

        claim = fold(fold(scatter(packet.sender), packet.source_prefix), packet.source)
        if claims:
            self._claims.add(claim, packet.sender)
            return OWN
        if packet.source_prefix == LINK_LOCAL_PREFIX or packet.sender >= MAC_LIMIT:
            return OWN
        if self._claims.find(claim) != NONE:
            return OWN
        return FROM_NEXT_DOOR if hops == 1 and not from_public else FROM_AFAR
