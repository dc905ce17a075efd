"""Choosing which of a sender's packets to keep within a cap.

The first half of the cap takes every packet, because training learns a device's highest rates from whole
bursts. The second half must last for a recording of any length, so it is handed out ever more slowly, and
only to packets that are new to their flow in that minute. So a video stream gives way to DNS and DHCP.
"""

import numpy as np

from edge_runtime.arrays import Array, distinct, mix
from edge_runtime.capture.pcap import PCAP_FILE_HEADER, PCAP_RECORD_HEADER
from edge_runtime.parsing.clock import MINUTE
from edge_runtime.parsing.packets import Packets

HALF_LIFE = 12 * 60 * MINUTE
"""By then, half of the second half is available."""
MAX_REMEMBERED = 4096


class Thinner:
    def __init__(self, cap: int, start: int) -> None:
        self._cap, self._start = cap, start
        self._used = PCAP_FILE_HEADER
        self._kept_sorts: set[int] = set()

    def choose(self, packets: Packets, rows: Array) -> Array:
        """Return those of the sender's rows that are to be kept."""
        sizes = packets.frames.end[rows] - packets.frames.start[rows] + PCAP_RECORD_HEADER
        whole = int(np.cumsum(sizes).searchsorted(self._cap // 2 - self._used, side="right"))
        self._used += int(sizes[:whole].sum())
        return np.concatenate([rows[:whole], self._ration(packets, rows[whole:], sizes[whole:])])

    def _ration(self, packets: Packets, rows: Array, sizes: Array) -> Array:
        if not len(rows):
            return rows
        time, transport = packets.frames.time[rows], packets.transport
        flow = (
            packets.network.destination,
            transport.protocol,
            transport.source_port,
            transport.destination_port,
        )
        size_class = np.frexp(sizes)[1]
        sorts = mix(*(column[rows] for column in (*flow, transport.tcp_flags)), size_class, time // MINUTE)
        room = self._cap * (1 - 0.5 / (1 + np.abs(time - self._start) / HALF_LIFE))
        first = distinct(sorts)[0]
        first = first[self._used + sizes[first] <= room[first]]
        kept = []
        for row, sort, size, most in zip(
            *(each[first].tolist() for each in (rows, sorts, sizes, room)), strict=True
        ):
            if self._used + size <= most and sort not in self._kept_sorts:
                self._used += size
                self._kept_sorts.add(sort)
                kept.append(row)
        if len(self._kept_sorts) > MAX_REMEMBERED:
            self._kept_sorts.clear()
        return np.array(kept, np.intp)
