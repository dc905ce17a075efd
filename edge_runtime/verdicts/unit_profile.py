"""One unit's profile. It starts from its class's or from nothing, and learns from each hour that is heard.

Its limits are fixed once it has settled, so no ramp can raise them.
"""

from __future__ import annotations

import math
from typing import Any

import cython

from edge_runtime.compiling.types import SELF_TAUGHT, Floats, bint, i64, u64, zeros
from edge_runtime.model.counts import HOURS_MASK, LAST_HOUR, THIS_HOUR, TokenCounts, family_weight
from edge_runtime.model.profile import Fit, Profile, new_number, novelty_threshold
from edge_runtime.parsing.clock import HOUR
from edge_runtime.tokens.layout import FAMILY_SHIFT, ROW_WIDTH, USED_FAMILIES, Field, Kind, family
from edge_runtime.verdicts.anomalies import AnomalyDetector
from edge_runtime.verdicts.incident import IncidentState
from edge_runtime.verdicts.measures import FAMILIARITY, NO_LIMITS, limits_for
from edge_runtime.verdicts.meters import Meter
from edge_runtime.verdicts.policy import STACK
from edge_runtime.verdicts.sightings import Sighting

MOST_PER_FAMILY = 128
"""A family with this many values weighs nothing."""
LEAST_HOURS, LEAST_SPAN, MOST_HOURS = 3, 5 * HOUR, 24
CALM_NOVELTY = 0.1
"""It has settled once its last `LEAST_HOURS` were under that, and it began `LEAST_SPAN` before the last."""
RECENT_HOURS = 9
"""Its threshold and its usual weight are medians of these."""
LEAST_PORT_WEIGHT = 0.1
"""Or a scan that stays under the limits could wear the weight down, and then go on unseen."""
TOKENS_PER_HOUR = 16
"""At most so many of a family's tokens in the class are taken to recur each hour."""
COMPUTERS_NAMES = 64
"""A device that looks up so many different names while it learns is taken for a phone or a computer."""
STORED = (
    *("hours", "began", "hour_began"),
    *("is_settled", "is_computer", "watches_ports"),
    *("peaks", "limits", "recent"),
)


@cython.cclass
class UnitProfile:
    """With a class, it counts only what the class lacks, and never becomes stricter than that."""

    key: i64
    label: i64
    """Its class, or `SELF_TAUGHT`."""
    profile: Profile
    counts: TokenCounts
    hours: i64
    began: i64
    hour_began: i64
    """The times at which its first hour did, and the open one. That is zero if none is open."""
    hour_ends: i64
    """On its sender's clock, which begins anew with each start of the service."""
    is_settled: bint
    is_computer: bint
    watches_ports: bint
    peaks: dict[str, int]
    limits: dict[str, int]
    recent: list[list[float]]
    """The novelty and the weight of recent hours, the latest first. These three are a self-taught unit's."""
    _seed: Profile
    _stamp: u64
    _gauge: AnomalyDetector | None
    """With limits of zero, so that it notes every peak."""
    _ignored: IncidentState

    def __init__(self, key: int, label: int, seed: Profile) -> None:
        self.key, self.counts, self.hours = key, TokenCounts(MOST_PER_FAMILY), 0
        self.began = self.hour_began = self.hour_ends = 0
        self.is_settled = self.is_computer = self.watches_ports = False
        self.peaks, self.limits, self.recent = {}, {}, []
        self._stamp, self._ignored = new_number(), IncidentState()
        self.reseed(label, seed)

    @cython.ccall
    def reseed(self, label: i64, seed: Profile) -> None:
        self.label, self._seed, self._gauge = label, seed, None
        self.profile = seed.extended(self.counts)
        if label != SELF_TAUGHT:
            self.is_settled, self.watches_ports = True, seed.weights[family(Field.SERVICE)] > 0
        self._weigh()

    @cython.ccall
    def stored(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in STORED} | {"counts": self.counts.items()}

    @cython.ccall
    def restore(self, stored: dict[str, Any]) -> None:
        for name in STORED:
            setattr(self, name, stored[name])
        for token, state in stored["counts"]:
            self.counts.put(token, state)
        self._weigh()

    @cython.cfunc
    def take_stack_of(self, other: UnitProfile) -> None:
        """For another unit of a product, so that a takeover shows before it has settled."""
        shared = set(STACK) - {family(Field.HOSTNAME, Kind.DHCP)}
        for token, state in other.counts.items():
            if token >> FAMILY_SHIFT in shared:
                self.counts.put(token, state & HOURS_MASK)
        self._weigh()

    @cython.cfunc
    @cython.inline
    def learn(self, seen: Sighting) -> None:
        if seen.is_news_to(self._stamp):
            for field in range(Field.KIND, ROW_WIDTH):
                token: u64 = seen.scan.rows.tokens[seen.row * ROW_WIDTH + field]
                if self._seed.surprise(token):
                    self.counts.put(token, THIS_HOUR)
                elif not token and field >= Field.WORD:
                    break
        if self.label == SELF_TAUGHT:
            if self._gauge is None:
                self._gauge = AnomalyDetector(NO_LIMITS, True, False)
            self._gauge.observe(seen, self.profile, self._ignored)

    @cython.cfunc
    def pass_hour(self, seen: Sighting) -> None:
        """Call it once the sender's clock has reached `hour_ends`. After a restart, the hour may go on."""
        now = seen.time()
        if abs(now - self.hour_began) >= 2 * HOUR:
            self.rest()
        elif self.hour_ends or abs(now - self.hour_began) >= HOUR:
            self._end_hour()
        self.hour_began = self.hour_began or now - seen.clock % HOUR
        self.began, self.hour_ends = self.began or self.hour_began, (seen.clock // HOUR + 1) * HOUR

    @cython.cfunc
    def rest(self) -> None:
        """After an hour of silence, nothing is left to wait for."""
        if self.hour_began:
            self._end_hour()
            self.counts.end_hour()
            self._weigh()

    @cython.cfunc
    def drop_recent(self) -> list[int]:
        """Return the tokens that it had yet to learn, and now will not."""
        self._stamp, self._gauge, self.hour_began, self.hour_ends = new_number(), None, 0, 0
        return self.counts.drop_recent()

    @cython.cfunc
    def _end_hour(self) -> None:
        if self.label == SELF_TAUGHT:
            self._measure_hour()
        self.counts.end_hour()
        self.hours, self._stamp = self.hours + 1, new_number()
        if not self.is_settled:
            self.is_computer |= self.counts.sizes[family(Field.WORD_LIST, Kind.DNS)] >= COMPUTERS_NAMES
            is_calm: bint = max([each[0] for each in self.recent[:LEAST_HOURS]]) <= CALM_NOVELTY
            is_long_enough: bint = abs(self.hour_began - self.began) >= LEAST_SPAN
            if self.hours >= (LEAST_HOURS if is_calm and is_long_enough else MOST_HOURS):
                self.is_settled, self.limits = True, limits_for(self.peaks)
                self.watches_ports = self.profile.weights[family(Field.SERVICE)] > 0
        self.hour_began = self.hour_ends = 0
        self._weigh()

    @cython.cfunc
    def _measure_hour(self) -> None:
        """Compare the hour with the profile as it was, which is how it would have been judged."""
        fit: Fit = Fit(self.profile)
        for place in range(self.counts.tokens.count):
            if self.counts.states[place] & THIS_HOUR:
                fit.take(self.counts.tokens.key_at(place))
        self.recent = [[fit.novelty(), fit.weight], *self.recent[: RECENT_HOURS - 1]]
        peaks = dict(self.peaks)  # The store may be writing the last ones.
        meter: Meter
        for meter in [] if self._gauge is None else self._gauge.meters():
            name = meter.measure.name
            if self.hours >= LEAST_HOURS or meter.measure not in FAMILIARITY:
                peaks[name] = max(meter.peak, peaks.get(name, 0))
            meter.peak = 0
        self.peaks = peaks

    @cython.cfunc
    def _weigh(self) -> None:
        sightings: Floats = zeros("f", USED_FAMILIES)
        one_offs: Floats = zeros("f", USED_FAMILIES)
        learnt: Floats = zeros("f", USED_FAMILIES)
        for place in range(self.counts.tokens.count):
            state: i64 = self.counts.states[place]
            each: i64 = self.counts.tokens.key_at(place) >> FAMILY_SHIFT
            sightings[each] += state & HOURS_MASK
            one_offs[each] += state & HOURS_MASK == 1 and state < LAST_HOUR
            learnt[each] += state & HOURS_MASK != 0
        seed, profile = self._seed, self.profile
        before: float = 0
        after: float = 0
        for each in range(USED_FAMILIES):
            weight: float = seed.weights[each]
            before += weight
            if learnt[each] >= MOST_PER_FAMILY or (self.label == SELF_TAUGHT and not learnt[each]):
                weight = 0
            elif self.label == SELF_TAUGHT:
                weight = min(weight, family_weight(sightings[each], one_offs[each]))
            elif one_offs[each]:
                # The class counts as the sightings that would give its weight, and those since.
                earlier: float = math.expm1(weight) + self.hours * min(seed.sizes[each], TOKENS_PER_HOUR)
                weight = min(weight, family_weight(earlier + sightings[each], one_offs[each]))
            profile.weights[each] = weight
            after += weight
        each = family(Field.SERVICE)
        if self.watches_ports:
            profile.weights[each] = max(profile.weights[each], min(seed.weights[each], LEAST_PORT_WEIGHT))
        if self.label != SELF_TAUGHT:
            profile.usual_weight = seed.usual_weight * after / before if before else 0
        elif self.recent:
            # Its first hours had nothing to be compared with.
            weighed = [hour for hour in self.recent if hour[1]] or self.recent
            profile.threshold = novelty_threshold(_median([hour[0] for hour in weighed]))
            profile.usual_weight = _median([hour[1] for hour in weighed])
        profile.limits = {name: max(limit, self.limits.get(name, 0)) for name, limit in seed.limits.items()}
        profile.renew()


def _median(values: list[float]) -> float:
    return sorted(values)[len(values) // 2]
