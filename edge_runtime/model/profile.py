"""A class's habits in the form that the per-packet code reads, and how far other tokens depart from them."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping

import cython

from edge_runtime.compiling.types import NONE, Floats, U8s, U16s, U32s, bint, i64, u64, zeros
from edge_runtime.containers.key_set import KeySet
from edge_runtime.model.counts import TokenCounts
from edge_runtime.parsing.link import ETHERTYPE_IPV4, ETHERTYPE_IPV6
from edge_runtime.parsing.transport import TCP, UDP
from edge_runtime.tokens.layout import (
    FAMILIES,
    FAMILY_SHIFT,
    KIND_BITS,
    ROW_WIDTH,
    USED_FAMILIES,
    Field,
    Kind,
    is_tcp_kind,
    kind_token,
)

PRIOR_WEIGHT = 5.0
"""Keeps the first odd token of a window from being all of it."""
MISFIT_WEIGHT = 2.5
"""A packet misfits when its unseen tokens weigh this much: one from a very stable family, or several."""
FITS, MISFITS_CLASS, USES_NEW_PORT = range(3)
"""A packet that uses a new port misfits too."""
LEAST_THRESHOLD, MOST_THRESHOLD, THRESHOLD_HEADROOM = 0.06, 0.25, 2
LACKING_POINTS = 1.0
MOST_COUNTED = 0xFFFF
OF_IP_VERSION = 1 << Field.KIND | 1 << Field.IP_HEADER | 1 << Field.WINDOW
"""Fields that change with it. So does a SYN's segment size, which is its `DETAIL_1`."""
_numbers = itertools.count(1)


@cython.ccall
def new_number() -> u64:
    return next(_numbers)


@cython.ccall
def novelty_threshold(median_novelty: float) -> float:
    """The median ignores the odd hour with a restart in it, which would let every stranger pass."""
    return min(max(THRESHOLD_HEADROOM * median_novelty, LEAST_THRESHOLD), MOST_THRESHOLD)


@cython.cclass
class Profile:
    """`Habits` says what the attributes mean."""

    weights: Floats
    threshold: float
    usual_weight: float
    limits: dict[str, int]
    is_brief: bint
    product: i64
    """The same for twins: a hash of the tokens, or zero if there are none."""
    number: u64
    """No other has it, and it changes whenever the profile does."""
    sizes: U16s
    """By family, how many tokens it was made with."""
    _tokens: KeySet
    _learnt: TokenCounts | None
    _over_other_ip: KeySet
    """The `KIND` tokens of what it has sent, had that gone over the other version of IP."""

    def __init__(
        self,
        tokens: list[int],
        weights: Floats,
        threshold: float,
        usual_weight: float,
        limits: Mapping[str, int],
    ) -> None:
        self.weights = weights
        self.threshold = threshold
        self.usual_weight = usual_weight
        self.limits = dict(limits)
        self.product, self._tokens = hash(tuple(tokens)) | 1 if tokens else 0, KeySet(tokens)
        self.sizes, self._learnt, self.is_brief = zeros("H", FAMILIES), None, False
        token: u64
        for token in tokens:
            self.sizes[token >> FAMILY_SHIFT] += 1
        self.renew()

    @cython.cfunc
    def extended(self, learnt: TokenCounts) -> Profile:
        """A copy for one unit, to which whatever that learns is familiar too."""
        copy: Profile = Profile(
            [], zeros("f", len(self.weights)), self.threshold, self.usual_weight, self.limits
        )
        copy.product, copy.sizes, copy._tokens, copy._learnt = self.product, self.sizes, self._tokens, learnt
        return copy

    @cython.cfunc
    def renew(self) -> None:
        """Call it after any change."""
        self.number, self._over_other_ip = new_number(), KeySet()
        for kind in range(Kind.SYN, Kind.NTP + 1):
            protocol: i64 = TCP if is_tcp_kind(kind) else UDP
            over_4, over_6 = (
                kind_token(ETHERTYPE_IPV4, protocol, kind),
                kind_token(ETHERTYPE_IPV6, protocol, kind),
            )
            if self._has(over_4) != self._has(over_6):
                self._over_other_ip.add(over_6 if self._has(over_4) else over_4)

    @cython.ccall
    def is_twin(self, other: Profile) -> bint:
        """Training gives classes that are one product the same habits."""
        return self.product != 0 and self.product == other.product

    @cython.cfunc
    @cython.inline
    def _has(self, token: u64) -> bint:
        return self._tokens.has(token) or (self._learnt is not None and self._learnt.has_learnt(token))

    @cython.cfunc
    @cython.inline
    def points_against(self, token: u64) -> float:
        """About minus the log of the chance of a token that it never showed."""
        return 0 if self._tokens.has(token) else self.weights[token >> FAMILY_SHIFT] + LACKING_POINTS

    @cython.cfunc
    @cython.inline
    def surprise(self, token: u64) -> float:
        """The weight of its family if the class never showed it, and else zero."""
        weight: float = self.weights[token >> FAMILY_SHIFT] if token else 0
        return weight if weight > 0 and not self._has(token) else 0

    @cython.cfunc
    @cython.inline
    def excused(self, rows: U32s, row: i64) -> i64:
        """Return a bit for each field whose new value only follows from a familiar thing done another way."""
        kind: u64 = rows[row * ROW_WIDTH + Field.KIND]
        if not self.surprise(kind):
            return 0
        of_header: i64 = rows[row * ROW_WIDTH + Field.IP_HEADER] >> FAMILY_SHIFT & (1 << KIND_BITS) - 1
        if self._over_other_ip.has(kind):
            return OF_IP_VERSION | (of_header == Kind.SYN) << Field.DETAIL_1
        # A short training may have seen a service's handshake and none of its talk, or the reverse.
        service: u64 = rows[row * ROW_WIDTH + Field.SERVICE]
        return 1 << Field.KIND if is_tcp_kind(of_header) and service and self._has(service) else 0

    @cython.cfunc
    def compare(self, rows: U32s, row: i64) -> i64:
        if self.surprise(rows[row * ROW_WIDTH + Field.SERVICE]):
            return USES_NEW_PORT
        weight: float = 0
        excused = self.excused(rows, row)
        for field in range(Field.WORD):  # `WORD_LIST` stands for the words.
            if not excused >> field & 1:
                weight += self.surprise(rows[row * ROW_WIDTH + field])
        return MISFITS_CLASS if weight >= MISFIT_WEIGHT else FITS

    def compare_each(self, rows: U32s, outcomes: U8s) -> None:
        for row in range(len(outcomes)):
            outcomes[row] = self.compare(rows, row)


@cython.cclass
class Fit:
    """A running comparison of a window's distinct tokens with one class."""

    profile: Profile
    profile_number: u64
    window: i64
    tokens_read: i64
    """The number of the window that it follows, and how far. That window keeps these two."""
    weight: float
    """Of the families present."""
    unseen_weight: float
    """Each family's weight times the share of its tokens that the class never showed."""
    has_unseen: bint
    present: U16s
    unseen: U16s
    """By family, how many tokens."""
    _families: U16s
    """Those that are present."""
    _family_count: i64

    def __init__(self, profile: Profile) -> None:
        self.unseen, self.present = zeros("H", USED_FAMILIES), zeros("H", USED_FAMILIES)
        self._families, self._family_count = zeros("H", USED_FAMILIES), 0
        self.restart(profile, NONE)

    @cython.cfunc
    def restart(self, profile: Profile, window: i64) -> None:
        self.profile, self.window, self.tokens_read, self.has_unseen = profile, window, 0, False
        self.profile_number, self.weight, self.unseen_weight = profile.number, 0, 0
        for index in range(self._family_count):
            self.unseen[self._families[index]] = self.present[self._families[index]] = 0
        self._family_count = 0

    def read(self, tokens: Iterable[int]) -> None:
        for token in tokens:
            self.take(token)

    @cython.cfunc
    def take(self, token: u64) -> None:
        """Take in a token that the window has not shown before."""
        of_family: i64 = token >> FAMILY_SHIFT
        weight: float = self.profile.weights[of_family]
        before: i64 = self.present[of_family] if weight else MOST_COUNTED
        if before == MOST_COUNTED:
            return
        if before:
            self.unseen_weight -= weight * self.unseen[of_family] / before
        else:
            self.weight += weight
            self._families[self._family_count] = of_family
            self._family_count += 1
        if self.profile.surprise(token):
            self.unseen[of_family] += 1
            self.has_unseen = True
        self.present[of_family] = before + 1
        self.unseen_weight += weight * self.unseen[of_family] / (before + 1)

    @cython.ccall
    def novelty(self) -> float:
        """From 0, nothing new, towards 1, nothing familiar."""
        return self.unseen_weight / (self.weight + PRIOR_WEIGHT)

    @cython.ccall
    def excess(self) -> float:
        """The novelty as a multiple of the class's threshold."""
        return self.novelty() / self.profile.threshold

    @cython.ccall
    def matched_weight(self) -> float:
        return self.weight - self.unseen_weight
