"""Learning a class's habits from its own benign traffic; no other class and no attack plays a part."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge_runtime.arrays import Array, distinct, mix, pack, select, starts_run
from edge_runtime.model.counts import family_weight
from edge_runtime.model.habits import Habits
from edge_runtime.model.profile import LEAST_THRESHOLD, Fit, novelty_threshold
from edge_runtime.names import is_randomised
from edge_runtime.parsing.clock import HOUR
from edge_runtime.tokens.layout import FAMILIES, FAMILY_SHIFT, KIND_BITS, Field, Kind, family, is_weighed
from edge_runtime.verdicts.measures import MEASURES, MISFITS, NEW_PORTS, TO_NEW_PORTS, limits_for
from toolchain.data.amounts import ENOUGH_HOURS
from toolchain.data.recordings import Recording
from toolchain.data.windows import Windowed, cut_into_windows

# A device with a randomised MAC is a phone or the like, and has whatever name its owner gave it.
OWNERS_CHOICE = [
    family(each, Kind.DHCP) for each in (Field.HOSTNAME, Field.WORD_LIST, Field.WORD, Field.LENGTH)
]
MAX_TOKENS = 8192
MAX_TRIALS = 48


@dataclass(frozen=True)
class _Sightings:
    """Sorted by token: the blocks that each occurs in, and in how many of their windows."""

    token: Array
    block: Array
    windows: Array

    @classmethod
    def find(cls, cut: Windowed, block: Array) -> "_Sightings":
        row, column = np.nonzero(cut.entries.rows)
        token = cut.entries.rows[row, column]
        once = np.unique(pack((token, 32), (cut.window[row], 32)), return_index=True)[1]
        pairs, windows = np.unique(pack((token[once], 32), (block[row[once]], 32)), return_counts=True)
        return cls((pairs >> np.uint64(32)).astype(np.uint32), pairs.astype(np.uint32), windows)


def learn_habits(recordings: Sequence[Recording]) -> Habits:
    """Thresholds and limits come from trials, in which a block of traffic is scored against the others."""
    recordings = sorted(recordings, key=lambda each: each.start)
    cut = cut_into_windows([recording.tokens for recording in recordings])
    block = _blocks(cut)
    sightings = _Sightings.find(cut, block)
    if any(is_randomised(recording.mac) for recording in recordings):
        sightings = select(sightings, ~np.isin(sightings.token >> FAMILY_SHIFT, OWNERS_CHOICE))
    habits = _weigh(sightings)

    novelties, trials = [], []
    for trial in np.unique(np.linspace(0, block.max(), MAX_TRIALS).round()).tolist():
        others = _weigh(select(sightings, sightings.block != trial))
        fit = Fit(others.profile)
        fit.read(sightings.token[sightings.block == trial].tolist())
        novelties.append(fit.novelty())
        trials.append((np.flatnonzero(block == trial), others))

    peaks = {
        measure.name: max(recording.peaks[measure.name] for recording in recordings) for measure in MEASURES
    }
    limits = limits_for(peaks | _misfit_peaks(cut, _hours(cut, recordings), trials))
    threshold = novelty_threshold(float(np.median(novelties)))
    is_brief = int(cut.hour.max()) + 1 < ENOUGH_HOURS
    return replace(
        habits, is_brief=is_brief, threshold=threshold, usual_weight=_usual_weight(cut, habits), limits=limits
    )


def _blocks(cut: Windowed) -> Array:
    """Number the blocks of traffic that count as independent: hours, unless one hour holds most of it.

    What a phone does lasts for a while, so within an hour it looks far steadier than it is.
    """
    hour_of_window = cut.hour[np.unique(cut.window, return_index=True)[1]]
    return cut.hour if np.bincount(hour_of_window).max() <= 0.6 * len(hour_of_window) else cut.window


def _weigh(sightings: _Sightings) -> Habits:
    first = np.flatnonzero(starts_run(sightings.token))
    tokens = sightings.token[first]
    blocks = np.diff(first, append=len(sightings.token))
    windows = np.add.reduceat(sightings.windows, first)
    families = (tokens >> FAMILY_SHIFT).astype(np.intp)
    seen = np.bincount(families, windows, FAMILIES)
    one_offs = np.bincount(families, windows * (blocks == 1), FAMILIES)
    weights = np.zeros(FAMILIES, np.float32)
    for each in np.flatnonzero(seen).tolist():
        weights[each] = family_weight(seen[each], one_offs[each]) * is_weighed(each >> KIND_BITS)
    weighed = np.flatnonzero(weights[families] > 0)
    commonest = weighed[np.argsort(-windows[weighed], kind="stable")[:MAX_TOKENS]]
    return Habits(tokens[np.sort(commonest)], weights, LEAST_THRESHOLD, 0.0, {})


def _usual_weight(cut: Windowed, habits: Habits) -> float:
    present = np.zeros((cut.hour.max() + 1, FAMILIES), bool)
    present[cut.hour[:, None], cut.entries.rows >> FAMILY_SHIFT] = True
    return float(np.median(present @ habits.weights))


def _hours(cut: Windowed, recordings: Sequence[Recording]) -> Array:
    """Number each entry's hour as the gateway counts them: by sender, and on through its restarts."""
    first = {each.mac: each.start for each in reversed(recordings)}
    offset = np.array([each.start - first[each.mac] for each in recordings])[cut.recording]
    mac = np.array([each.mac for each in recordings], np.uint64)[cut.recording]
    return distinct(mix(mac, (offset + cut.entries.clock) // HOUR))[1]


def _misfit_peaks(cut: Windowed, hours: Array, trials: list[tuple[Array, Habits]]) -> dict[str, int]:
    """Count per hour what the trials found unfamiliar. A phone finds much, and so gets wide limits."""
    counts = {measure: np.zeros(hours.max() + 1) for measure in (MISFITS, TO_NEW_PORTS, NEW_PORTS)}
    for member, others in trials:
        rows, weight, hour = cut.entries.rows[member], cut.entries.weight[member], hours[member[0]]
        misfit, new_port = others.misfits(rows)
        counts[MISFITS][hour] += weight[misfit].sum()
        counts[TO_NEW_PORTS][hour] += weight[new_port].sum()
        counts[NEW_PORTS][hour] += len(np.unique(rows[new_port, Field.SERVICE]))
    return {measure.name: int(per_hour.max()) for measure, per_hour in counts.items()}
