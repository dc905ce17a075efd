"""The shape of a token row.

A token is 32 bits: the field that it came from (5), the kind of packet (4), and a hash of the
value (23). The first two together are its family. Zero means that the packet lacks the field.
"""

from enum import IntEnum

import cython

from edge_runtime.compiling.types import bint, i64, u64
from edge_runtime.containers.hashing import scatter

TOKEN_FORMAT = 2
"""A model or a run is read with the format that it was made with. `docs/formats.md` has the differences."""


class Kind(IntEnum):
    OTHER = 0
    ARP = 1
    EAPOL = 2
    CONTROL = 3  # ICMP, ICMPv6 and IGMP
    SYN = 4
    TCP_EMPTY = 5
    TCP_BINARY = 6
    TCP_TEXT = 7
    TLS = 8
    CLIENT_HELLO = 9
    UDP_BINARY = 10
    UDP_TEXT = 11
    DNS = 12
    MDNS = 13
    DHCP = 14
    NTP = 15


class Field(IntEnum):
    """Also the column in a row. Words take all the columns from `WORD` on."""

    LAST_LENGTH = 0  # For a packet without a payload: the sender's last message.
    LAST_WORDS = 1
    CLIENT_PORT_RANGE = 2
    KIND = 3
    IP_HEADER = 4
    SERVICE = 5
    CONTROL = 6  # TCP flags and header length, ICMP type, ARP operation
    WINDOW = 7
    LENGTH = 8
    LENGTH_CLASS = 9
    OPENING = 10  # the message type, or the first two bytes
    SIGNATURE = 11  # the order of options, the cipher suites, or the first four bytes
    DETAIL_1 = 12
    DETAIL_2 = 13
    DETAIL_3 = 14
    HOSTNAME = 15
    WORD_LIST = 16
    WORD = 17


ROW_WIDTH = 64
MAX_WORDS = ROW_WIDTH - Field.WORD
KIND_BITS = 4
FAMILY_SHIFT = 23
FAMILIES = 1 << 32 - FAMILY_SHIFT
USED_FAMILIES = Field.WORD + 1 << KIND_BITS
MAX_TEXT = 1528
"""A whole packet. In a shorter window, the length of an address would decide which words fit."""


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def shorten(value: u64) -> u64:
    """Hash a value to the 23 bits of a token. Zero, and nothing else, gives zero."""
    return max(scatter(value) >> 64 - FAMILY_SHIFT, min(value, 1))


@cython.ccall
@cython.inline
def family(field: i64, kind: i64 = 0) -> i64:
    """A field that means the same in every kind of packet is one family."""
    if field <= Field.KIND or field == Field.SERVICE:
        return field << KIND_BITS
    return field << KIND_BITS | kind


@cython.ccall
@cython.inline
def is_weighed(field: i64) -> bint:
    """Whether profiles read it. The others describe earlier packets, or shift with the open connection."""
    return Field.KIND <= field <= Field.WORD and field != Field.LENGTH_CLASS


@cython.cfunc
@cython.inline
def is_tcp_kind(kind: i64) -> bint:
    return Kind.SYN <= kind < Kind.UDP_BINARY


@cython.cfunc
@cython.inline
def kind_value(ethertype: i64, ip_protocol: i64, kind: i64) -> u64:
    return ethertype << 16 | ip_protocol << 8 | kind


@cython.cfunc
def kind_token(ethertype: i64, ip_protocol: i64, kind: i64) -> u64:
    return family(Field.KIND, kind) << FAMILY_SHIFT | shorten(kind_value(ethertype, ip_protocol, kind))
