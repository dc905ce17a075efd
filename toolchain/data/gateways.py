"""Recordings made of the samples that a gateway keeps, in place of captures."""

import logging
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_runtime.errors import DataError
from edge_runtime.inventory.bodies import samples_in
from edge_runtime.inventory.database import Contents, read_inventory
from edge_runtime.inventory.location import FILE_NAME, find_inventory
from edge_runtime.inventory.records import DeviceRecord
from edge_runtime.inventory.row_sample import RowSample
from edge_runtime.parsing.clock import HOUR, MINUTE
from edge_runtime.parsing.ids import key_of
from edge_runtime.text import fold, printable
from edge_runtime.verdicts.measures import MEASURES
from toolchain.data.recordings import Recording
from toolchain.data.rows import Entries
from toolchain.data.sampling import Sampling
from toolchain.options import names_a_host

log = logging.getLogger(__name__)


class Found(NamedTuple):
    recordings: list[Recording]
    token_format: int


def is_a_gateway(path: Path) -> bool:
    return names_a_host(path) or path.name == FILE_NAME or os.path.exists(path / FILE_NAME)  # noqa: PTH110 (Path's can raise)


def read_gateways(paths: Sequence[Path], labels: Mapping[int, str] | None, sampling: Sampling) -> Found:
    """Without `labels`, a device goes by its name, else its class, and else is a class of its own."""
    if other := next((path for path in paths if not is_a_gateway(path)), None):
        raise DataError(f"{other}: not a gateway, as other DATA is. Add it afterwards, with --from.")
    if not sampling.source.reads_tokens or sampling.as_published:
        raise DataError(
            f"{paths[0]}: a gateway keeps tokens and no packets, so this model or recipe needs captures."
        )
    recordings, formats = [], set()
    spellings: dict[str, str] = {}
    for path in paths:
        contents = _read(path)
        samples = samples_in(contents.learnt)
        for device in contents.devices:
            key = key_of(device.id)
            label = _own_label(device) if labels is None else labels.get(key)
            if (
                label
                and device.is_at_home
                and not device.ignored
                and key in samples
                and len(samples[key].rows)
            ):
                label, entries = spellings.setdefault(fold(label), label), _entries(samples[key])
                peaks = {
                    each.name: int(peak) for each, peak in zip(MEASURES, samples[key].peaks, strict=True)
                }
                start = device.last_seen - int(entries.clock[-1])
                recordings.append(Recording((), key, label, start, entries, entries, peaks))
                formats.add(samples[key].token_format)
                log.info("  %s  %s", device.id, label)
    if not recordings:
        raise DataError(
            f"{paths[0]}: no sample of any {'device' if labels is None else 'labelled device'} yet. "
            "A gateway saves them 15 minutes after it starts, then at least every 6 hours, and when it stops."
        )
    return Found(recordings, max(formats))


def _read(path: Path) -> Contents:
    if not names_a_host(path):
        return read_inventory(find_inventory(path.parent if path.name == FILE_NAME else path), learnt=True)
    from toolchain.deploy.remote import fetch_inventory

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, FILE_NAME).write_bytes(fetch_inventory(str(path)))
        return read_inventory(Path(folder, FILE_NAME), learnt=True)


def _own_label(device: DeviceRecord) -> str:
    return (
        device.name
        or device.label
        or printable(f"{device.hostname or device.vendor or 'Device'} {device.id}")
    )


def _entries(sample: RowSample) -> Entries:
    """One for each row in each slot that has it. Those that are older than all slots go into the first."""
    counts = sample.counts.copy()
    counts[~counts.any(axis=1), 0] = 1
    slot, row = np.nonzero(counts.T)
    clock = slot.astype(np.int64) * min(sample.slot_minutes * MINUTE, HOUR)
    return Entries(sample.rows[row], clock, counts[row, slot].astype(float), sample.keys[row])
