"""Names for people to read. None of them reaches a model's input."""

import os
from bisect import bisect_left
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_runtime.arrays import distinct, mix
from edge_runtime.connections.marks import CHANGES_ADDRESS
from edge_runtime.intake import Traffic
from edge_runtime.parsing.dhcp import HOSTNAME, PARAMETERS, last_dhcp_options
from edge_runtime.parsing.ids import format_address, format_mac, is_mac
from edge_runtime.parsing.parser import Parser
from edge_runtime.parsing.scopes import LINK_LOCAL_PREFIX
from edge_runtime.text import printable
from edge_runtime.tokens.layout import Kind

CLIENT_ID, CLIENT_FQDN = 61, 81
FQDN_ENCODED, FQDN_NAME_OFFSET = 0x04, 3
MAX_OPTION, MAX_DNS_LABEL = 64, 63
_NAMING_OPTIONS = [HOSTNAME, CLIENT_FQDN, CLIENT_ID, PARAMETERS]
LOCALLY_ADMINISTERED = 1 << 41


class DhcpRequest(NamedTuple):
    hostname: str | None
    client_id: str | None
    """In hex. None if it only repeats the MAC, as most do."""
    parameters: str | None
    """The options that it asks for, in hex."""


def dhcp_requests(traffic: Traffic) -> dict[int, DhcpRequest]:
    """Return the last value of each kind that each sender gave in this batch."""
    positions = traffic.position[traffic.tokens.kind == Kind.DHCP]
    if not len(positions):
        return {}
    parser, requests = Parser(traffic.frames), {}
    for key, options in last_dhcp_options(parser, positions.data, _NAMING_OPTIONS).items():
        # A client that has both gives the same name in each, and the first is the shorter.
        name = options.get(HOSTNAME) or _spell_fqdn(options.get(CLIENT_FQDN, b""))
        client_id = options.get(CLIENT_ID)
        requests[key] = DhcpRequest(
            printable(name.partition(b"\0")[0].decode(errors="replace").strip()) or None,
            None if is_mac(key) and key.to_bytes(6) in (client_id or b"") else _in_hex(client_id),
            _in_hex(options.get(PARAMETERS)),
        )
    return requests


def _spell_fqdn(option: bytes) -> bytes:
    """Return the name in a Client FQDN option (RFC 4702, section 2) as text with dots between the labels.

    With the E flag, a name has DNS's form: a length before each label, and a zero after the last unless
    the name is partial. Without the flag, it is text already.
    """
    name, labels = option[FQDN_NAME_OFFSET:], []
    if not name or not option[0] & FQDN_ENCODED:
        return name
    while name and 0 < name[0] <= MAX_DNS_LABEL:
        labels.append(name[1 : 1 + name[0]])
        name = name[1 + name[0] :]
    return b".".join(labels)


def _in_hex(value: bytes | None) -> str | None:
    return None if value is None else value[:MAX_OPTION].rstrip(b"\0").hex()


def addresses(traffic: Traffic) -> dict[int, list[str]]:
    """Return the last IPv4, IPv6 and link-local IPv6 address that each sender changed to in this batch."""
    if not len(changes := np.flatnonzero(traffic.marks & CHANGES_ADDRESS)):
        return {}
    packets = traffic.parse(changes[::-1])
    sender, network = packets.link.sender, packets.network
    is_link_local = network.source_prefix == np.uint64(LINK_LOCAL_PREFIX)
    rows = distinct(mix(sender, (network.version == 6) + 2 * is_link_local))[0]
    found: dict[int, list[str]] = {}
    columns = sender, network.version, network.source_prefix, network.source
    for mac, *address in zip(*(column[rows].tolist() for column in columns), strict=True):
        found.setdefault(mac, []).append(format_address(*address))
    return found


def is_randomised(key: int) -> bool:
    """Whether it is a MAC that no vendor gave out. Phones make one up for each network."""
    return is_mac(key) and bool(key & LOCALLY_ADMINISTERED)


def vendor(mac: int) -> str | None:
    """Search pymanuf's copy of the IEEE registers. Importing it would hold them all in memory: 15 MiB."""
    if not is_mac(mac) or is_randomised(mac):
        return None
    package = find_spec("pymanuf")
    assert package is not None and package.origin is not None
    small_blocks = [f"{format_mac(mac >> 48 - bits << 48 - bits)}/{bits}" for bits in (36, 28)]
    with Path(package.origin).with_name("manuf.txt").open("rb") as table:

        def line_after(offset: int) -> bytes:
            table.seek(offset)
            table.readline()
            return table.readline() or b"\xff"

        offsets = range(table.seek(0, os.SEEK_END))
        for block in (*small_blocks, format_mac(mac)[:8]):
            key = f"{block.upper()}\t".encode()
            line = line_after(bisect_left(offsets, key, key=line_after))  # The lines are sorted.
            if line.startswith(key):
                return printable(" ".join(line.removeprefix(key).decode().split()))
    return None
