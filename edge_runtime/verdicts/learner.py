"""Where one sender's packets go: into its profile, or while it is in trouble into notes for `accept`."""

from collections.abc import Callable
from typing import Any

import cython

from edge_runtime.compiling.types import NONE, SELF_TAUGHT, bint, i64, u64
from edge_runtime.connections.marks import ECHOES, OFFLINE
from edge_runtime.model.counts import THIS_HOUR, TokenCounts
from edge_runtime.model.profile import FITS, Profile, new_number
from edge_runtime.tokens.layout import ROW_WIDTH, Field, Kind, family
from edge_runtime.verdicts.identity import Identity
from edge_runtime.verdicts.sightings import Sighting
from edge_runtime.verdicts.states import State
from edge_runtime.verdicts.unit_profile import UnitProfile

MOST_NOTED = 33
"""Of one family. That is enough for `accept` to allow any value."""


@cython.cclass
class Learner:
    unit: UnitProfile | None
    """A device with a class needs none until it misfits."""
    seed_for: Callable[[int], Profile]
    """The profile that it starts from under a label, with what its owner has accepted."""
    _key: i64
    _identity: Identity
    _notes: TokenCounts | None
    _stamp: u64

    def __init__(self, key: int, identity: Identity, seed_for: Callable[[int], Profile]) -> None:
        self._key, self._identity, self.seed_for = key, identity, seed_for
        self.unit = self._notes = None
        self._stamp = new_number()

    @cython.ccall
    def begin(self, label: i64) -> None:
        """Start its own profile afresh, under a label."""
        self._identity.candidates.catalogue.withdraw(self.unit)
        self.unit = None
        self._identity.adopt(label, self.seed_for(SELF_TAUGHT if label == NONE else label))

    def restore(self, label: int, stored: dict[str, Any]) -> None:
        unit: UnitProfile = self._create(label)
        unit.restore(stored)
        self._has_settled(unit)

    @cython.cfunc
    def follow_label(self) -> None:
        """Call it when the identity has moved."""
        identity = self._identity
        if identity.is_changed or identity.label == identity.candidates.own_label:
            return
        if identity.product is not None:
            self._create(SELF_TAUGHT).take_stack_of(identity.product)
        elif self.unit is not None and self.unit.label == SELF_TAUGHT and identity.label >= 0:
            self.unit.reseed(identity.label, self.seed_for(identity.label))
            identity.adopt(identity.label, self.unit.profile)
        else:
            self.begin(identity.label)

    @cython.cfunc
    @cython.inline
    def is_learning(self) -> bint:
        """Another unit of a product is known at once, and still has its own values to learn."""
        return self._identity.label < 0 and (self.unit is None or not self.unit.is_settled)

    @cython.cfunc
    @cython.inline
    def learn(self, seen: Sighting) -> bint:
        """For a sender that belongs here, and is in no trouble. Return whether it has just settled."""
        is_learning = self.is_learning()
        if seen.marks & (ECHOES if is_learning else ECHOES | OFFLINE):  # A lab may never be online.
            return False
        seen.is_usual[seen.at] = True
        if self.unit is None and not (is_learning or seen.comparison != FITS):
            return False
        return (is_learning or self._identity.state == State.SURE) and self._learn(seen, is_learning)

    @cython.cfunc
    def _learn(self, seen: Sighting, is_learning: bint) -> bint:
        identity = self._identity
        unit: UnitProfile = (
            self._create(SELF_TAUGHT if is_learning else identity.label) if self.unit is None else self.unit
        )
        if seen.clock >= unit.hour_ends:
            unit.pass_hour(seen)
        unit.learn(seen)
        return is_learning and self._has_settled(unit)

    @cython.cfunc
    def _create(self, label: i64) -> UnitProfile:
        self.unit = UnitProfile(self._key, label, self.seed_for(label))
        self.unit.is_computer = self._identity.is_computer
        self._identity.adopt(label, self.unit.profile)
        return self.unit

    @cython.cfunc
    def note_computer(self) -> bint:
        """Return whether that is news of its unit. One with another DHCP client cannot plead it later."""
        self._identity.is_computer = True
        unit: UnitProfile | None = self.unit
        if (
            unit is None
            or unit.is_computer
            or (unit.is_settled and unit.counts.sizes[family(Field.DETAIL_1, Kind.DHCP)])
        ):
            return False
        unit.is_computer = True
        self._identity.candidates.catalogue.withdraw(unit)
        return True

    @cython.cfunc
    def rest(self) -> bint:
        """Like `learn`, for an hour of silence."""
        if self.unit is None or not self.is_learning():
            return False
        self.unit.rest()
        return self._has_settled(self.unit)

    @cython.cfunc
    def _has_settled(self, unit: UnitProfile) -> bint:
        if unit.is_settled:
            self._identity.candidates.catalogue.offer(unit)
        return unit.is_settled

    @cython.ccall
    def begin_trouble(self) -> None:
        """What it had yet to learn is part of the trouble."""
        self._notes, self._stamp = None, new_number()
        if self.unit is not None:
            self.note_surprises(self.unit.drop_recent())

    @cython.ccall
    def note_surprises(self, tokens: list[int]) -> None:
        for token in tokens:
            self._note(token)

    @cython.cfunc
    def note(self, seen: Sighting) -> None:
        if self._identity.candidates.own_label != NONE and seen.is_news_to(self._stamp):
            for field in range(ROW_WIDTH):
                token: u64 = seen.scan.rows.tokens[seen.row * ROW_WIDTH + field]
                if self._identity.profile.surprise(token):
                    self._note(token)

    def surprises(self) -> list[int]:
        """Those of its latest trouble, against the profile that `accept` would widen."""
        noted = [] if self._notes is None else self._notes.items()
        return sorted([token for token, _ in noted if self._identity.profile.surprise(token)])

    @cython.cfunc
    def _note(self, token: u64) -> None:
        if self._notes is None:
            self._notes = TokenCounts(MOST_NOTED)
        self._notes.put(token, THIS_HOUR)
