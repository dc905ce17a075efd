"""`python -m benchmarks.year`: the service, with no model, over a simulated year of 100 devices.

One simulated day is repeated. Each time the phones also send something new, and a visitor joins.
"""

import os
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from unittest.mock import patch

import click
import numpy as np

from benchmarks.parts.judging import show
from edge_runtime.arrays import select
from edge_runtime.capture.frames import NANOSECONDS, Frames
from edge_runtime.inventory import store as store_module
from edge_runtime.inventory.records import DAY
from edge_runtime.inventory.store import Store
from edge_runtime.live import service as service_module
from edge_runtime.live.saving import SAVE_SECONDS
from edge_runtime.live.service import Service
from edge_runtime.live.signals import Requests
from edge_runtime.pipeline import Pipeline
from toolchain.simulation.home import DEVICES, STRANGER, Device, write_home
from toolchain.simulation.records import Record, read_records
from toolchain.terminal import Cell

UNITS, START = 100, 1_768_003_200
MINUTES_AN_HOUR = 2
"""Of traffic. What is kept goes by hours and by distinct packets, so more would only take longer."""
MEASURED_DAYS = 1, 2, 7, 30, 90, 180, 270, 365


def _unit(number: int) -> Device:
    device = DEVICES[number % len(DEVICES)]
    return replace(device, mac=f"{device.mac[:-2]}{number:02x}", address=f"192.168.1.{number + 20}")


def _simulate(folder: Path, devices: list[Device], hours: range) -> Frames:
    records: list[Record] = []
    for hour in hours:
        start = START + 3600 * hour
        write_home(
            folder / "hour.pcap", start=start, duration=60 * MINUTES_AN_HOUR, seed=hour, devices=devices
        )
        records += read_records(folder / "hour.pcap")
    return Frames.from_bytes([each.frame for each in records], [each.microseconds * 1000 for each in records])


class Year:
    """A source whose time is also the service's monotonic clock. It notes the sizes as days end."""

    name, dropped, backlog = "a simulated year", 0, 0.0
    problem: str | None = None
    is_live, is_file, has_more = False, True, True

    def __init__(self, scratch: Path, days: int) -> None:
        self.ended, self.now = False, 0.0
        self.rows: list[list[Cell]] = []
        self._state, self._batches = scratch / "state", self._live(scratch, days)

    def read(self) -> Frames | None:
        frames = next(self._batches, None)
        self.ended = frames is None
        return frames

    def stop(self) -> None:
        self.ended = True

    def _live(self, scratch: Path, days: int) -> Iterator[Frames]:
        usual = _simulate(scratch, [_unit(number) for number in range(UNITS)], range(24))
        phones = [_unit(number) for number in range(UNITS) if _unit(number).label == "Phone"]
        for day in range(days):
            visitor = replace(STRANGER, mac=f"22:f4:8b:6c:{day >> 8:02x}:{day & 0xFF:02x}")
            fresh = _simulate(
                scratch, [visitor, *phones] if day else phones, range(24 * day + 23, 24 * day + 24)
            )
            fresh = replace(fresh, time=fresh.time + 1800 * NANOSECONDS)
            today, written = replace(usual, time=usual.time + day * DAY), _bytes_written()
            is_measured = day + 1 in MEASURED_DAYS
            yield from self._in_steps(today, day) if is_measured else [today]
            self.now = (day + 1) * DAY / NANOSECONDS
            yield fresh
            if is_measured:
                time.sleep(3 * store_module.POLL_SECONDS)
                size = sum(path.stat().st_size for path in self._state.iterdir())
                self.rows.append(
                    [day + 1, _resident() >> 20, size // 1000, (_bytes_written() - written) / 1e6]
                )

    def _in_steps(self, today: Frames, day: int) -> Iterator[Frames]:
        """Every device is heard between any two saves, and each save is written."""
        for step, places in enumerate(
            np.array_split(np.arange(len(today)), int(DAY / NANOSECONDS / SAVE_SECONDS))
        ):
            self.now = day * DAY / NANOSECONDS + (step + 1) * SAVE_SECONDS
            yield select(today, places)
            time.sleep(0.15)


def _bytes_written() -> int:
    return int(Path("/proc/self/io").read_text().partition("wchar:")[2].split()[0])


def _resident() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


@click.command()
@click.option("--days", default=365)
def main(days: int) -> None:
    """Print the memory, the state folder's size and the day's writes, on some days."""
    with TemporaryDirectory() as scratch, Path(os.devnull).open("w") as nowhere:
        year, pipeline = Year(Path(scratch), days), Pipeline(None)
        clock = SimpleNamespace(**vars(time) | {"monotonic": lambda: year.now})
        with (
            patch.object(service_module, "time", clock),
            patch.object(service_module, "STDOUT", nowhere.fileno()),
            patch.object(store_module, "PAUSE_SECONDS", 0),
        ):
            store = Store(Path(scratch, "state"), recall_events=0, enrolment=pipeline.enrolment.left)
            Service(None, pipeline, year, Requests(), store=store, outputs=[]).run()
            store.close()
    show("a simulated year of 100 devices", ["DAY", "MEMORY MiB", "STATE KB", "MB WRITTEN"], year.rows)


if __name__ == "__main__":
    main()
