"""TCP (RFC 9293), UDP (RFC 768), ICMP (RFC 792 and 4443) and IGMP (RFC 3376)."""

import cython

from edge_runtime.compiling.types import NONE, bint, i64
from edge_runtime.containers.buffer import u8, u16
from edge_runtime.parsing.packet import Packet

ICMP, IGMP, TCP, UDP, ICMPV6 = 1, 2, 6, 17, 58
DNS_PORT, DHCP_SERVER_PORT, DHCP_CLIENT_PORT, NTP_PORT, MDNS_PORT, LLMNR_PORT = 53, 67, 68, 123, 5353, 5355
HTTP_PORT, HTTPS_PORT = 80, 443
FIN, SYN, RST, PSH, ACK = 0x01, 0x02, 0x04, 0x08, 0x10
ROUTER_ADVERTISEMENT = 134 << 8

DESTINATION_PORT, TCP_SEQUENCE, TCP_DATA_OFFSET, TCP_FLAGS, TCP_WINDOW, TCP_SIZE = 2, 4, 12, 13, 14, 20
SHORT_HEADER_SIZE = 8
"""Of UDP, ICMP and IGMP."""
TCP_END_OF_OPTIONS, TCP_NOP, TCP_MSS, TCP_WINDOW_SCALE = range(4)


@cython.cfunc
@cython.inline
def parse_transport(packet: Packet) -> None:
    at, protocol = packet.transport, packet.ip_protocol
    available = min(packet.end - at, packet.transport_length)
    header_length: i64 = 0
    packet.source_port = packet.destination_port = packet.tcp_flags = packet.tcp_window = 0
    packet.icmp_type_code = 0
    if packet.later_fragment or available < SHORT_HEADER_SIZE:
        pass
    elif protocol == TCP and available >= TCP_SIZE:
        header_length = max((u8(packet, at + TCP_DATA_OFFSET) >> 4) * 4, TCP_SIZE)
        packet.source_port, packet.destination_port = u16(packet, at), u16(packet, at + DESTINATION_PORT)
        packet.tcp_flags, packet.tcp_window = u8(packet, at + TCP_FLAGS), u16(packet, at + TCP_WINDOW)
    elif protocol == UDP:
        header_length = SHORT_HEADER_SIZE
        packet.source_port, packet.destination_port = u16(packet, at), u16(packet, at + DESTINATION_PORT)
    elif protocol in (ICMP, ICMPV6, IGMP):
        header_length = SHORT_HEADER_SIZE
        packet.icmp_type_code = u16(packet, at)
    packet.protocol = protocol if header_length else 0
    packet.payload = at + header_length
    packet.payload_length = max(packet.transport_length - header_length, 0)
    packet.payload_end = max(at + available, packet.payload)


@cython.cfunc
@cython.inline
def after_tcp_option(packet: Packet, at: i64) -> i64:
    """Return where the option at `at` ends, or `NONE` if the list does, or the option is not whole."""
    end = min(packet.payload, packet.end)
    if at >= end or u8(packet, at) == TCP_END_OF_OPTIONS:
        return NONE
    if u8(packet, at) == TCP_NOP:
        return at + 1
    size = u8(packet, at + 1) if at + 1 < end else 0
    return at + size if 0 < size <= end - at else NONE


@cython.cfunc
@cython.inline
def is_well_known(port: i64) -> bint:
    """Above 1023: MQTT, SSDP, STUN, WS-Discovery, IPsec, SIP, XMPP, mDNS, LLMNR, CoAP, HTTP and RTSP."""
    if port > 8883:
        return False
    return port < 1024 or port in (
        1883, 8883, 1900, 3478, 3702, 4500, 5060, 5222, 5353, 5355, 5683, 5684, 8080, 8443, 8554
    )  # fmt: skip
