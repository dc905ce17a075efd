"""In how many hours one unit has shown each token, and what such counts make a family weigh."""

import math

import cython

from edge_runtime.compiling.types import NONE, U16s, U32s, bint, i64, lengthened, u64, zeros
from edge_runtime.containers.key_list import FIRST_ROOM, KeyList
from edge_runtime.tokens.layout import FAMILY_SHIFT, USED_FAMILIES

MOST_TOKENS = 4096
WEEK_HOURS = 168
"""Counts stop here. A full table gives up the tokens that it has not seen for this long."""
# A token's state: the hours that it was learnt in, those since the last of them, and two that still wait.
HOURS_MASK, AGE_SHIFT, LAST_HOUR, THIS_HOUR = 0xFF, 8, 1 << 16, 1 << 17


@cython.ccall
def family_weight(sightings: float, one_offs: float) -> float:
    """Minus the log of twice the Good-Turing chance that the family's next token is new.

    A family that was never seen has an even chance, and anything as likely as that weighs nothing.
    """
    odds: float = (sightings + 1) / (2 * one_offs + 1)
    return math.log(odds) if odds > 1 else 0


@cython.cclass
class TokenCounts:
    """An hour is counted once the next has ended too, since a slow attack takes an hour to pass its limit."""

    tokens: KeyList
    states: U32s
    sizes: U16s
    """By family, how many tokens."""
    most_per_family: i64

    def __init__(self, most_per_family: int) -> None:
        self.most_per_family = most_per_family
        self._empty()

    @cython.cfunc
    def _empty(self) -> None:
        self.tokens, self.states, self.sizes = KeyList(), zeros("I", FIRST_ROOM), zeros("H", USED_FAMILIES)

    @cython.ccall
    def put(self, token: u64, state: i64) -> None:
        """Add bits to its state. A new token is dropped if there is no room."""
        place = self.tokens.place_of(token)
        if place == NONE:
            if self.tokens.count == MOST_TOKENS or self.sizes[token >> FAMILY_SHIFT] >= self.most_per_family:
                return
            place = self.tokens.count
            self.tokens.add(token)
            self.sizes[token >> FAMILY_SHIFT] += 1
            if place == len(self.states):
                self.states = lengthened(self.states, 2 * place)
        self.states[place] |= state

    @cython.cfunc
    def has_learnt(self, token: u64) -> bint:
        place = self.tokens.place_of(token)
        return place != NONE and self.states[place] & HOURS_MASK != 0

    @cython.ccall
    def items(self) -> list[tuple[int, int]]:
        return [(self.tokens.key_at(place), self.states[place]) for place in range(self.tokens.count)]

    @cython.cfunc
    def end_hour(self) -> None:
        is_crowded: bint = False
        for place in range(self.tokens.count):
            state: i64 = self.states[place]
            hours, age = state & HOURS_MASK, min((state >> AGE_SHIFT & HOURS_MASK) + 1, WEEK_HOURS)
            if state & LAST_HOUR:
                hours = min(hours + 1, WEEK_HOURS)
            if state & (LAST_HOUR | THIS_HOUR):
                age = 0
            self.states[place] = hours | age << AGE_SHIFT | (LAST_HOUR if state & THIS_HOUR else 0)
            is_crowded = is_crowded or self._is_stale(place)
        if is_crowded:
            stale = {place for place in range(self.tokens.count) if self._is_stale(place)}
            self._keep([each for place, each in enumerate(self.items()) if place not in stale])

    @cython.cfunc
    def drop_recent(self) -> list[int]:
        """Leave out the two hours that wait, and return their tokens."""
        items = self.items()
        self._keep([(token, state & LAST_HOUR - 1) for token, state in items if state & HOURS_MASK])
        return [token for token, state in items if state >= LAST_HOUR]

    @cython.cfunc
    @cython.inline
    def _is_stale(self, place: i64) -> bint:
        if self.states[place] >> AGE_SHIFT != WEEK_HOURS:
            return False
        is_full: bint = self.sizes[self.tokens.key_at(place) >> FAMILY_SHIFT] >= self.most_per_family
        return is_full or self.tokens.count == MOST_TOKENS

    @cython.cfunc
    def _keep(self, items: list[tuple[int, int]]) -> None:
        self._empty()
        for token, state in items:
            self.put(token, state)
