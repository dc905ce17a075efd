"""Adding up what a stretch of one sender's packets says about it."""

import math

import cython

from edge_runtime.compiling.types import NONE, Floats, U8s, bint, i64, u64, zeros
from edge_runtime.containers.key_list import KeyList
from edge_runtime.containers.key_set import KeySet
from edge_runtime.model.profile import Fit, Profile
from edge_runtime.tokens.layout import FAMILIES, FAMILY_SHIFT, ROW_WIDTH, Field
from edge_runtime.verdicts.sightings import Sighting

MAX_ROWS = 256
ROW_MARK = 0xF8000000
"""A row's key is kept among the tokens, as one of a field that no row has."""
KEPT_FITS, WINDOW_STRIDE = 512, 37


@cython.cclass
class FitCache:
    """The fits that were used lately, of all senders. They would be most of each one's memory."""

    windows: i64
    """How many have been opened."""
    is_weighed: U8s
    """By family, whether it has a weight in any class. No fit reads the others, so no window keeps them."""
    services: KeySet
    """The `SERVICE` tokens of all classes."""
    _fits: list[Fit | None]

    def __init__(self, profiles: list[Profile]) -> None:
        self.windows, self._fits, self.is_weighed = 0, [None] * KEPT_FITS, zeros("B", FAMILIES)
        self.services = KeySet([token for each in profiles for token in each.services])
        profile: Profile
        for profile in profiles:
            for each in range(len(profile.weights)):
                self.is_weighed[each] |= profile.weights[each] != 0

    @cython.cfunc
    def fit_for(self, window: i64, label: i64, profile: Profile) -> Fit:
        """A window's fits never share a slot, since there are as many as there can be classes."""
        slot = (window * WINDOW_STRIDE + label) % KEPT_FITS
        fit: Fit | None = self._fits[slot]
        if fit is None:
            fit = Fit(profile)
            self._fits[slot] = fit
        if fit.window != window:
            fit.restart(profile, window)
        return fit


@cython.cclass
class Window:
    """The distinct rows that a sender has shown since some moment. Repeats add nothing."""

    expires: i64
    is_full: bint
    rows: i64
    evidence: Floats
    has_evidence: bint
    """An input that skips packets may have given the network nothing yet."""
    leader: i64
    profiles: list[Profile]
    _tokens: KeyList
    _fits: FitCache
    _number: i64

    def __init__(self, profiles: list[Profile], fits: FitCache, expires: i64) -> None:
        self.profiles, self.expires, self.evidence = profiles, expires, zeros("f", len(profiles))
        self.is_full = self.has_evidence = False
        self.rows = self.leader = 0
        self._tokens, self._fits, self._number = KeyList(), fits, fits.windows
        fits.windows += 1

    @cython.cfunc
    def reopen(self, expires: i64) -> None:
        """Begin again, which is far quicker than making a new one."""
        self.expires, self.has_evidence, self.is_full = expires, False, False
        self.rows = self.leader = 0
        self._tokens.clear()
        for label in range(len(self.evidence)):
            self.evidence[label] = 0
        self._number = self._fits.windows
        self._fits.windows += 1

    @cython.cfunc
    @cython.inline
    def would_take(self, seen: Sighting) -> bint:
        return not self.is_full and not self._tokens.has(_row_token(seen))

    @cython.cfunc
    def add(self, seen: Sighting, label: i64, is_inquiry: bint) -> None:
        """`label` is the sender's, or `NONE`."""
        if self.is_full or not self._tokens.add(_row_token(seen)):
            return
        self.rows += 1
        self._weigh_service(seen.scan.rows.tokens[seen.row * ROW_WIDTH + Field.SERVICE])
        self.weigh(seen.evidence, seen.evidence_row())
        profile: Profile = self.profiles[self.leader if label == NONE else label]
        excused = seen.excused(profile, is_inquiry)
        for field in range(ROW_WIDTH):
            token: u64 = seen.scan.rows.tokens[seen.row * ROW_WIDTH + field]
            if not token:
                if field >= Field.WORD:
                    break
            elif not (excused >> field & 1 and profile.surprise(token)):
                self.add_token(token)
        self.is_full = self.rows >= MAX_ROWS

    @cython.cfunc
    def _weigh_service(self, token: u64) -> None:
        """The network goes by all of a packet's looks. A port that only other classes use is plainer."""
        if token and self._fits.services.has(token):
            for label in range(len(self.evidence)):
                profile: Profile = self.profiles[label]
                self.evidence[label] -= profile.surprise(token)

    @cython.ccall
    def add_token(self, token: u64) -> None:
        if self._fits.is_weighed[token >> FAMILY_SHIFT]:
            self._tokens.add(token)

    @cython.ccall
    def weigh(self, evidence: Floats, row: i64) -> None:
        classes = len(self.evidence)
        self.leader = 0
        for label in range(classes):
            self.evidence[label] += evidence[row * classes + label]
            self.has_evidence = self.has_evidence or evidence[row * classes + label] != 0
            if self.evidence[label] > self.evidence[self.leader]:
                self.leader = label

    @cython.cfunc
    @cython.inline
    def lead_over(self, label: i64) -> float:
        most: float = self.evidence[self.leader]
        return most - self.evidence[label]

    @cython.cfunc
    def summary(self, label: i64) -> tuple[int | None, float, float]:
        """Return the label or else the leader, the confidence in it, and the novelty against it."""
        if label == NONE and not self.has_evidence:
            return None, 0.0, 0.0
        guess = self.leader if label == NONE else label
        odds = [math.exp(-self.lead_over(each)) for each in range(len(self.evidence))]
        return guess, odds[guess] / math.fsum(odds), max(self.fit(guess).novelty(), 0.0)

    @cython.cfunc
    def fit(self, label: i64) -> Fit:
        fit = self._fits.fit_for(self._number, label, self.profiles[label])
        for place in range(fit.tokens_read, self._tokens.count):
            if self._tokens.key_at(place) < ROW_MARK:
                fit.take(self._tokens.key_at(place))
        fit.tokens_read = self._tokens.count
        return fit


@cython.cfunc
@cython.inline
def _row_token(seen: Sighting) -> u64:
    return ROW_MARK | seen.key() >> 37
