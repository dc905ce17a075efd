"""DHCP's options: RFC 2131, section 2, and RFC 2132."""

import cython

from edge_runtime.compiling.types import NONE, Offsets, bint, i64
from edge_runtime.containers.buffer import copy_bytes, u8
from edge_runtime.parsing.packet import Packet
from edge_runtime.parsing.parser import Parser
from edge_runtime.parsing.tls import MAX_OPTIONS
from edge_runtime.parsing.transport import DHCP_SERVER_PORT

DHCP_FLAGS, DHCP_OPTIONS = 10, 240
DHCP_PAD, HOSTNAME, MESSAGE_TYPE, PARAMETERS, VENDOR_CLASS, DHCP_END = 0, 12, 53, 55, 60, 255
OPTION_HEADER_SIZE = 2
DOMAIN_SEARCH, PROXY_DISCOVERY = 119, 252
COMPUTERS_CLIENTS = b"android-dhcp", b"MSFT", b"dhcpcd"


@cython.cfunc
def after_dhcp_option(packet: Packet, at: i64) -> i64:
    """Return where the option at `at` ends, or `NONE` if the list does, or the option is not whole."""
    if at >= packet.payload_end or u8(packet, at) == DHCP_END:
        return NONE
    after = at + 1 if u8(packet, at) == DHCP_PAD else at + OPTION_HEADER_SIZE + u8(packet, at + 1)
    return after if after <= packet.payload_end else NONE


@cython.cfunc
def find_dhcp_option(packet: Packet, code: i64) -> i64:
    """Return the offset of the first such option, or else of the payload's end."""
    at = packet.payload + DHCP_OPTIONS
    for _ in range(MAX_OPTIONS):
        after = after_dhcp_option(packet, at)
        if after == NONE:
            break
        if u8(packet, at) == code:
            return at
        at = after
    return packet.payload_end


@cython.cfunc
def _dhcp_option(packet: Packet, code: i64) -> bytes:
    at = find_dhcp_option(packet, code)
    return copy_bytes(packet, at + OPTION_HEADER_SIZE, after_dhcp_option(packet, at))


@cython.cfunc
def is_from_computer(packet: Packet) -> bint:
    """Whether the client is a general-purpose system's, by its name or by asking what a browser needs."""
    asked = _dhcp_option(packet, PARAMETERS)
    is_named = _dhcp_option(packet, VENDOR_CLASS).startswith(COMPUTERS_CLIENTS)
    return is_named or DOMAIN_SEARCH in asked or PROXY_DISCOVERY in asked


def last_dhcp_options(parser: Parser, positions: Offsets, codes: list[int]) -> dict[int, dict[int, bytes]]:
    """For each client among these DHCP packets, the last value that it gave for each of the options."""
    packet = parser.packet
    found: dict[int, dict[int, bytes]] = {}
    for index in range(len(positions)):
        parser.parse(positions[index], packet)
        for code in codes if packet.destination_port == DHCP_SERVER_PORT else []:
            value = _dhcp_option(packet, code)
            if value.strip(b"\0"):
                found.setdefault(packet.sender, {})[code] = value
    return found
