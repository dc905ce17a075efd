"""Adding up what a stretch of one sender's packets says about it."""

import math

import cython

from edge_runtime.compiling.types import NONE, Floats, U8s, bint, i64, u64, zeros
from edge_runtime.containers.key_list import KeyList
from edge_runtime.model.profile import Fit, Profile
from edge_runtime.tokens.layout import FAMILY_SHIFT, ROW_WIDTH, USED_FAMILIES, Field, Kind, is_weighed
from edge_runtime.verdicts.catalogue import MOST_PRODUCTS, Candidates
from edge_runtime.verdicts.sightings import Sighting

MAX_ROWS = 256
ROW_MARK = 0xF8000000
"""A row's key is kept among the tokens, as one of a field that no row has."""
MOST_OF_FAMILY = 255
OF_HOSTNAME = -1 << Field.HOSTNAME | 1 << Field.LENGTH


@cython.cclass
class Window:
    """The distinct rows that a sender has shown since some moment. Repeats add nothing."""

    expires: i64
    is_full: bint
    rows: i64
    evidence: Floats
    """Points against each class, from the network and from the classes' profiles."""
    has_evidence: bint
    """An input that skips packets may have given the network nothing yet."""
    leader: i64
    """The class with the least against it, or `NONE` without a model."""
    _candidates: Candidates
    _tokens: KeyList
    _of_family: U8s
    _number: i64

    def __init__(self, candidates: Candidates, expires: i64) -> None:
        self._candidates, self.evidence = candidates, zeros("f", len(candidates.catalogue.classes))
        self._tokens, self._of_family = KeyList(), zeros("B", USED_FAMILIES)
        self.reopen(expires)

    @cython.cfunc
    def reopen(self, expires: i64) -> None:
        """Begin again, which is far quicker than making a new one."""
        self.expires, self.has_evidence, self.is_full = expires, False, False
        self.rows, self.leader = 0, 0 if len(self.evidence) else NONE
        for place in range(self._tokens.count):
            if self._tokens.key_at(place) < ROW_MARK:
                self._of_family[self._tokens.key_at(place) >> FAMILY_SHIFT] = 0
        self._tokens.clear()
        for label in range(len(self.evidence)):
            self.evidence[label] = 0
        self._number = self._candidates.catalogue.windows
        self._candidates.catalogue.windows += 1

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
        self.weigh(seen.evidence, seen.evidence_row())
        profile: Profile = self._candidates.profile(self.leader if label == NONE else label)
        excused = seen.excused(profile, is_inquiry)
        if self.leader == NONE and seen.scan.kind[seen.at] == Kind.DHCP and not is_inquiry:
            excused |= OF_HOSTNAME  # Units of one product often have their serial numbers in it.
        for field in range(ROW_WIDTH):
            token: u64 = seen.scan.rows.tokens[seen.row * ROW_WIDTH + field]
            if not token:
                if field >= Field.WORD:
                    break
            elif is_weighed(min(field, Field.WORD)) and not (
                excused >> field & 1 and profile.surprise(token)
            ):
                self.add_token(token)
        self._find_leader()
        self.is_full = self.rows >= MAX_ROWS

    @cython.ccall
    def add_token(self, token: u64) -> None:
        """The tokens of a family tend to come together, so each counts less than the one before."""
        if self._tokens.add(token):
            count: i64 = min(self._of_family[token >> FAMILY_SHIFT] + 1, MOST_OF_FAMILY)
            self._of_family[token >> FAMILY_SHIFT] = count
            catalogue = self._candidates.catalogue
            catalogue.weigh_token(token, catalogue.policy.profile_points / count, self.evidence)

    @cython.ccall
    def weigh(self, evidence: Floats, row: i64) -> None:
        """Add the network's points for one sample."""
        classes, factor = len(self.evidence), self._candidates.catalogue.policy.network_points
        for label in range(classes):
            self.evidence[label] += factor * evidence[row * classes + label]
            self.has_evidence = self.has_evidence or evidence[row * classes + label] != 0
        self._find_leader()

    @cython.cfunc
    def _find_leader(self) -> None:
        self.leader = min(self.leader, 0)
        for label in range(len(self.evidence)):
            if self.evidence[label] > self.evidence[self.leader]:
                self.leader = label

    @cython.ccall
    @cython.inline
    def lead_over(self, label: i64) -> float:
        most: float = self.evidence[self.leader]
        return most - self.evidence[label]

    @cython.cfunc
    def summary(self, label: i64) -> tuple[int | None, float, float]:
        """Return the class or else the leader, the confidence in it, and the novelty against it."""
        if label < NONE or (label == NONE and not self.has_evidence):
            return None, 0.0, 0.0
        guess = self.leader if label == NONE else label
        odds = [math.exp(-self.lead_over(each)) for each in range(len(self.evidence))]
        return guess, odds[guess] / math.fsum(odds), max(self.fit(guess).novelty(), 0.0)

    @cython.cfunc
    def fit(self, label: i64) -> Fit:
        return self.fit_with(self._candidates.profile(label), label if label >= 0 else MOST_PRODUCTS)

    @cython.cfunc
    def fit_with(self, profile: Profile, place: i64) -> Fit:
        """`place` tells apart the fits that are in use at once."""
        fit = self._candidates.catalogue.fit_for(self._number, place, profile)
        for at in range(fit.tokens_read, self._tokens.count):
            if self._tokens.key_at(at) < ROW_MARK:
                fit.take(self._tokens.key_at(at))
        fit.tokens_read = self._tokens.count
        return fit


@cython.cfunc
@cython.inline
def _row_token(seen: Sighting) -> u64:
    return ROW_MARK | seen.key() >> 37
