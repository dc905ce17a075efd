"""Cutting a class's traffic into windows, the unit in which a token counts as having recurred."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge_runtime.arrays import Array
from edge_runtime.parsing.clock import HOUR
from toolchain.data.rows import Entries, concatenate, merge_repeats

MIN_WINDOWS = 12
MIN_ENTRIES_TO_HALVE = 2


@dataclass(frozen=True)
class Windowed:
    """A class's entries, with repeats within a window merged."""

    entries: Entries
    window: Array
    hour: Array
    """Numbers each hour of each recording."""
    recording: Array


def cut_into_windows(recordings: Sequence[Entries]) -> Windowed:
    """A window is an hour of one recording. Where that gives too few, the fullest are halved."""
    entries = concatenate(recordings)
    recording = np.repeat(np.arange(len(recordings)), [len(each) for each in recordings])
    hour = np.unique(entries.clock // HOUR + (recording.astype(np.int64) << 32), return_inverse=True)[1]
    window = hour.copy()
    for new in range(window.max() + 1, MIN_WINDOWS):
        fullest = np.flatnonzero(window == np.bincount(window).argmax())
        if len(fullest) < MIN_ENTRIES_TO_HALVE:
            break
        window[fullest[len(fullest) // 2 :]] = new
    merged, kept = merge_repeats(entries, window)
    return Windowed(merged, window[kept], hour[kept], recording[kept])
