"""What is fuzzed. Each target takes any bytes, and raises only on a fault of ours.

The fuzzer follows the source, uncompiled. The targets that reach compiled code also run the extension
module on each input, and compare.
"""

import os
import struct
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unicodedata import bidirectional, category

import numpy as np

from edge_runtime.arrays import Array
from edge_runtime.capture import pcap
from edge_runtime.capture.frames import NANOSECONDS, PADDING, Frames
from edge_runtime.capture.pcapng import Pcapng
from edge_runtime.capture.reader import read_capture
from edge_runtime.capture.records import FrameColumns
from edge_runtime.compiling import EXTENSION
from edge_runtime.errors import CaptureError, DamagedRecord, DataError
from edge_runtime.intake import Intake
from edge_runtime.names import addresses, dhcp_requests
from edge_runtime.parsing.ids import format_id, is_mac, parse_id
from edge_runtime.parsing.link import GROUP_BIT
from edge_runtime.parsing.links.registry import LINK_TYPES
from edge_runtime.parsing.mirrors import Mirror
from edge_runtime.parsing.parser import Parser
from edge_runtime.parsing.tunnels import find_wrapped
from edge_runtime.scanner import Scanner
from edge_runtime.tokens.layout import TOKEN_FORMAT
from toolchain.labels.labels_file import read_labels
from toolchain.survey.dns_names import announced_names, domain

FRAME_HEADER = struct.Struct("<BBBH")
"""The link type's place in `LINK_TYPES`, the root of the time, the bytes cut off, and the length."""
GAP, CONNECTION_SLOTS = 64, 16

SOURCE = SimpleNamespace(
    FrameColumns=FrameColumns,
    Pcap=pcap.Pcap,
    Pcapng=Pcapng,
    Parser=Parser,
    Scanner=Scanner,
    find_wrapped=find_wrapped,
)
COMPILED = import_module(EXTENSION) if find_spec(EXTENSION) else SOURCE


def _columns(frames: Frames) -> tuple[Array, ...]:
    return frames.start, frames.end, frames.wire_length, frames.time, frames.link_type


@cache
def _nameless_file() -> Path:
    """Some builds of Python lack `os.memfd_create`."""
    with tempfile.TemporaryFile() as file:
        return Path(f"/proc/self/fd/{os.dup(file.fileno())}")


def _as_file(data: bytes) -> Path:
    _nameless_file().write_bytes(data)
    return _nameless_file()


def _is_printable(text: str) -> bool:
    overrides = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}
    return not any(
        category(each) in ("Cc", "Cs", "Zl", "Zp") or bidirectional(each) in overrides for each in text
    )


def _records(path: Path, chunk_bytes: int) -> list[tuple[bytes, int, int, int]] | None:
    records = []
    with suppress(CaptureError):
        for frames in read_capture(path, chunk_bytes):
            assert (frames.start <= frames.end).all() and frames.end.max() <= len(frames.data) - PADDING
            assert frames.time.min() >= 0 and (frames.wire_length >= frames.end - frames.start).all()
            for start, end, length, time, link_type in zip(
                *(each.tolist() for each in _columns(frames)), strict=True
            ):
                records.append((frames.data[start:end].tobytes(), time, length, link_type))
        return records
    return None


def _walked(modules: Any, data: bytes) -> tuple[list[list[int]], int] | str:
    is_pcap = data[:4] in pcap.PCAP_MAGICS
    content = data[pcap.PCAP_FILE_HEADER :] if is_pcap else data
    buffer = np.frombuffer(content + bytes(PADDING), np.uint8)
    frames = Frames.blank(buffer, len(content) // pcap.PCAP_RECORD_HEADER + 1)
    columns = modules.FrameColumns(frames)
    try:
        used = (modules.Pcap(data) if is_pcap else modules.Pcapng()).walk(columns, 0, len(content))
    except DamagedRecord as damage:
        return str(damage)
    return [column[: columns.count].tolist() for column in _columns(frames)], used


def capture(data: bytes) -> None:
    """A file is read or refused, and alike wherever its chunks end."""
    path = _as_file(data)
    assert _records(path, 1 << 16) == _records(path, len(data) // 3 + 50)
    assert _walked(SOURCE, data) == _walked(COMPILED, data)


def _frames(data: bytes, filler: int) -> Frames:
    """Each frame follows a `FRAME_HEADER`. The filler lies wherever no frame does."""
    buffer, rows, at = bytearray(), [], 0
    while at + FRAME_HEADER.size <= len(data):
        link, seconds, missing, length = FRAME_HEADER.unpack_from(data, at)
        frame = data[at + FRAME_HEADER.size :][:length]
        at += FRAME_HEADER.size + length
        start, link_type = len(buffer), LINK_TYPES[link % len(LINK_TYPES)]
        rows.append((start, start + len(frame), len(frame) + missing, seconds**2 * NANOSECONDS, link_type))
        buffer += frame + bytes([filler]) * GAP
    frames = Frames.blank(np.frombuffer(buffer + bytes(PADDING), np.uint8), len(rows))
    for column, values in zip(_columns(frames), zip(*rows, strict=True), strict=False):
        column[:] = values
    return frames


def _scanned(modules: Any, frames: Frames, token_format: int) -> list[object]:
    scanner, ended = modules.Scanner(token_format, None, CONNECTION_SLOTS), []
    scanner.connections.on_end = ended.append
    scan = scanner.scan(frames, np.zeros(0, np.intp).data)
    scanner.connections.end_all()
    senders = [(each.key, each.packets, each.forwarded, each.is_router) for each in scan.newcomers]
    assert sum(each[1] + each[2] for each in senders) + sum(scanner.skipped) == len(frames)
    assert not any(is_mac(each.key) and each.key & GROUP_BIT for each in scan.newcomers)
    assert sum(each.client.packets + each.server.packets for each in ended) <= len(frames)
    inner = Frames.blank(frames.data, len(frames))
    modules.find_wrapped(modules.Parser(frames), modules.FrameColumns(inner))
    assert ((frames.start <= inner.start) & (inner.start <= inner.end) & (inner.end <= frames.end)).all()
    columns = (
        scan.rows.tokens,
        scan.rows.keys,
        scan.row,
        scan.skip,
        scan.origin,
        scan.weight,
        scan.marks,
        scan.clock,
    )
    notices = [(each.news, each.position, each.slot, each.amount) for each in scan.notices]
    return [senders, ended, notices, *(bytes(column) for column in (*columns, *_columns(inner)))]


def packets(data: bytes) -> None:
    """Every frame is accounted for, and nothing comes from beyond it. The first byte picks the tokens."""
    token_format, frames = int.from_bytes(data[:1]) % TOKEN_FORMAT + 1, _frames(data[1:], 0)
    assert _scanned(SOURCE, frames, token_format) == _scanned(COMPILED, _frames(data[1:], 0xA5), token_format)


def names(data: bytes) -> None:
    """The same input, through the unwrapping of mirrors and the reading of names."""
    frames, intake = _frames(data[1:], 0), Intake()
    traffic = intake.take(Mirror("fuzz").unwrap(frames))
    assert all(_is_printable(each.hostname or "") for each in dhcp_requests(traffic).values())
    assert addresses(traffic).keys() <= intake.senders.keys()
    assert all(parse_id(each.id) == each.key for each in intake.senders.values())


def labels(data: bytes) -> None:
    with suppress(DataError):
        for key, label in read_labels(_as_file(data)).items():
            assert parse_id(format_id(key)) == key and label and _is_printable(label)


def dns_names(data: bytes) -> None:
    assert all(_is_printable(name) for name, _ in announced_names(data))
    assert _is_printable(domain(data) or "")


TARGETS: dict[str, Callable[[bytes], None]] = {
    "pcap": capture,
    "pcapng": capture,
    "gzip": capture,
    "packets": packets,
    "names": names,
    "labels": labels,
    "dns-names": dns_names,
}
