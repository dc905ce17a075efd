"""Many hours of the simulated home, made quickly by repeating a few minutes."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.traffic import BY_LABEL, records, shifted
from toolchain.simulation.home import write_home

VARIANTS = 12
START = 1_768_000_000
PLUG, CAMERA, PHONE = (BY_LABEL[label] for label in ("Smart plug", "Camera", "Phone"))
RESIDENTS = PLUG, CAMERA, PHONE


@cache
def _minutes(device, minutes, seed):
    with TemporaryDirectory() as folder:
        path = Path(folder, "minutes.pcap")
        write_home(path, start=START, duration=minutes * 60, seed=seed, devices=[device])
        return records(path)


def hours_of(devices, first, count=1, minutes=3):
    """The first minutes of each hour."""
    return sorted(
        each
        for hour in range(first, first + count)
        for device in devices
        for each in shifted(_minutes(device, minutes, hour % VARIANTS), hour * 3600)
    )


def about(events, device):
    return [kind for kind, id in events if id == device.mac]
