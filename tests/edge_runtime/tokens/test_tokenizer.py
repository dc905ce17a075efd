import struct
import zlib
from dataclasses import replace

import numpy as np
import pytest
from scapy.layers.dhcp import BOOTP, DHCP
from scapy.layers.dns import DNS, DNSQR
from scapy.layers.inet import ICMP, IP, TCP, UDP
from scapy.layers.l2 import ARP, Ether

from edge_runtime.connections.marks import IS_SERVING
from edge_runtime.intake import Intake
from edge_runtime.model.file import FORMAT_VERSION
from edge_runtime.parsing.packets import parse
from edge_runtime.parsing.transport import SYN
from edge_runtime.tokens.layout import Field, Kind
from tests.support.packets import batch
from tests.support.traffic import token_rows

ETHERNET = Ether(src="02:11:22:33:44:55", dst="02:00:00:00:00:01")
OUT = ETHERNET / IP(src="192.168.1.5", dst="203.0.113.5")


def tcp(payload=b"", **fields):
    return OUT / TCP(**{"sport": 50000, "dport": 443, "flags": "A"} | fields) / payload


def udp(port, payload):
    return OUT / UDP(sport=50000, dport=port) / payload


def vector(size, content):
    return len(content).to_bytes(size) + content


def hello(name=b"cloud.example", ciphers=b"\x13\x01\x13\x02", random=bytes(32), others=(10, 11)):
    server_name = struct.pack(">H", 0) + vector(2, vector(2, b"\0" + vector(2, name)))
    extensions = b"".join(struct.pack(">H", kind) + vector(2, b"ab") for kind in others) + server_name
    body = (
        b"\x03\x03"
        + random
        + vector(1, random)
        + vector(2, ciphers)
        + vector(1, b"\0")
        + vector(2, extensions)
    )
    return tcp(b"\x16\x03\x01" + vector(2, b"\x01" + vector(3, body)))


def dhcp(*options):
    return udp(67, BOOTP(chaddr=bytes(6)) / DHCP(options=[("message-type", 1), *options, "end"]))


def syn(*options):
    return tcp(flags="S", options=list(options))


KINDS = {
    Kind.OTHER: Ether(src=ETHERNET.src, dst=ETHERNET.dst, type=0x88CC) / b"\x02\x07\x04 lldp",
    Kind.ARP: ETHERNET / ARP(hwsrc=ETHERNET.src, psrc="192.168.1.5", pdst="192.168.1.1"),
    Kind.EAPOL: Ether(src=ETHERNET.src, dst=ETHERNET.dst, type=0x888E) / b"\x01\x03\x00\x75\x02\x01\x0a\0\0",
    Kind.CONTROL: OUT / ICMP(),
    Kind.SYN: syn(("MSS", 1460), ("WScale", 2)),
    Kind.TCP_EMPTY: tcp(),
    Kind.TCP_BINARY: tcp(b"\x10\x0c\x00\x04MQTT\x04\x02"),
    Kind.TCP_TEXT: tcp(b"GET /status HTTP/1.1\r\n"),
    Kind.TLS: tcp(b"\x17\x03\x03\x00\x04abcd"),
    Kind.CLIENT_HELLO: hello(),
    Kind.UDP_BINARY: udp(9999, b"\x00\x01\x02"),
    Kind.UDP_TEXT: udp(1900, b"M-SEARCH * HTTP/1.1\r\n"),
    Kind.DNS: udp(53, DNS(qd=DNSQR(qname="cloud.example"))),
    Kind.MDNS: udp(5353, DNS(qd=DNSQR(qname="_lamp._tcp.local"))),
    Kind.DHCP: dhcp(("hostname", "lamp"), ("param_req_list", [1, 3, 6]), ("vendor_class_id", "udhcp 1.2")),
    Kind.NTP: udp(123, b"\x23" + bytes(47)),
}


def test_each_kind_of_packet_is_recognised():
    assert Intake().take(batch(KINDS.values())).tokens.kind.tolist() == list(Kind)


@pytest.mark.parametrize(("token_format", "crc"), [(1, 460090060), (FORMAT_VERSION, 2024466703)])
def test_tokens_keep_the_meaning_that_stored_models_rely_on(token_format, crc):
    """If this fails, existing model files and run folders no longer match the tokenizer."""
    assert zlib.crc32(token_rows(KINDS.values(), token_format).astype("<u4").tobytes()) == crc


DIFFERENCES = {
    "mss": (syn(("MSS", 1460)), syn(("MSS", 536)), {Field.DETAIL_1}),
    "option order": (
        syn(("SAckOK", b""), ("MSS", 1460)),
        syn(("MSS", 1460), ("SAckOK", b"")),
        {Field.SIGNATURE},
    ),
    "window": (tcp(window=1000), tcp(window=2000), {Field.WINDOW}),
    "client port": (tcp(sport=50000), tcp(sport=50001), set()),
    "server name": (hello(b"cloud.example"), hello(b"storm.example"), {Field.WORD_LIST, Field.WORD}),
    "ciphers": (hello(), hello(ciphers=b"\x13\x02\x13\x01"), {Field.SIGNATURE}),
    "hello's random": (hello(), hello(random=bytes(range(32))), set()),
    "grease and extension order": (hello(others=(0x1A1A, 10, 11)), hello(others=(11, 0x8A8A, 10)), set()),
    "encrypted content": (tcp(b"\x17\x03\x03\x00\x04abcd"), tcp(b"\x17\x03\x03\x00\x04wxyz"), set()),
    "dhcp parameters": (dhcp(("param_req_list", [1, 3])), dhcp(("param_req_list", [3, 1])), {Field.DETAIL_1}),
    "dhcp version": (
        dhcp(("vendor_class_id", "udhcp 1.19.4")),
        dhcp(("vendor_class_id", "udhcp 1.22.1")),
        {Field.DETAIL_2},
    ),
    "dns type": (udp(53, DNS(qd=DNSQR(qtype="A"))), udp(53, DNS(qd=DNSQR(qtype="AAAA"))), {Field.DETAIL_2}),
    "date": (
        tcp(b"HTTP/1.1 200\r\nDate: Thu, 09 Jun 2016"),
        tcp(b"HTTP/1.1 200\r\nDate: Fri, 22 Apr 2021"),
        set(),
    ),
    "ntp time": (udp(123, b"\x23" + bytes(47)), udp(123, b"\x23" + bytes(39) + b"12345678"), set()),
    "a client's dynamic udp port": (udp(40000, b"\0\1"), udp(41000, b"\0\1"), set()),
}


@pytest.mark.parametrize(("one", "other", "fields"), DIFFERENCES.values(), ids=DIFFERENCES)
def test_a_difference_shows_in_its_own_fields_alone(one, other, fields):
    differs = np.flatnonzero(token_rows([one])[0] != token_rows([other])[0])
    assert {Field(min(column, Field.WORD)) for column in differs} == fields


def test_the_handshake_decides_which_port_is_the_service():
    serving = [tcp(sport=49153, dport=40000, flags=flags) for flags in ("SA", "A")]
    asking = [tcp(sport=3825, dport=50443, flags=flags) for flags in ("S", "A")]
    traffic = Intake().take(batch(serving + asking))
    assert list(traffic.scan.port) == [49153, 49153, 50443, 50443]
    assert (traffic.marks & IS_SERVING != 0).tolist() == [True, True, False, False]


def test_a_bare_acknowledgement_carries_its_own_senders_last_message_across_batches():
    stranger = tcp(b"POST /elsewhere HTTP/1.1")
    stranger.src = "02:99:99:99:99:99"
    intake = Intake()
    intake.take(batch([tcp(b"GET /status HTTP/1.1"), stranger]))
    later = intake.take(batch([tcp()])).tokens.rows[0]
    assert np.array_equal(later, token_rows([tcp(b"GET /status HTTP/1.1"), tcp()])[1])
    assert not np.array_equal(later, token_rows([tcp(b"GET /reboot HTTP/1.1"), tcp()])[1])


def test_many_different_texts_are_each_read_as_they_would_be_alone():
    packets = [tcp(f"GET /page{index}x HTTP/1.1 {'padding ' * (index % 180)}") for index in range(1500)]
    together = token_rows(packets)
    for index in (0, 179, 700, 1499):
        assert np.array_equal(together[index], token_rows([packets[index]])[0])


@pytest.mark.parametrize("kind", [kind for kind in Kind if kind != Kind.ARP], ids=lambda kind: kind.name)
def test_a_snap_length_takes_tokens_away_and_makes_none_up(kind):
    frame = bytes.fromhex("02aabbccddee") + bytes(KINDS[kind])[6:]
    frames = batch([frame] * len(frame))
    # The first ten bytes of a payload decide its kind. TCP's options may be cut too.
    transport = parse(frames).transport
    least = (
        54 if transport.tcp_flags[0] & SYN else min(transport.payload[0] - frames.start[0] + 10, len(frame))
    )
    lengths = np.linspace(len(frame), least, len(frame)).astype(np.intp)
    tokens = Intake().take(replace(frames, end=frames.start + lengths)).tokens
    whole = tokens.rows[tokens.row[0]]
    assert set(tokens.rows.ravel().tolist()) - {0} == set(whole.tolist()) - {0}


def test_texts_that_were_cut_short_are_still_told_apart_by_their_words():
    frames = batch(tcp(b"POST /" + word + b" HTTP/1.1 and more") for word in (b"lamp", b"plug"))
    tokens = Intake().take(replace(frames, end=frames.end - 3)).tokens
    assert not tokens.rows[:, Field.WORD_LIST].any()
    assert len(set(tokens.keys.tolist())) == 2
