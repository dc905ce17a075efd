"""Distinct 32-bit keys, in the order in which they first came."""

import cython

from edge_runtime.compiling.types import NONE, U32s, bint, i64, u64, zeros
from edge_runtime.containers.key_set import slot_for

FIRST_ROOM, MOST_ROOM = 64, 0xFFFF
NUMBER_BITS = 16


@cython.cclass
class KeyList:
    """A chained hash table in one array, since every sender may have one and an array costs 500 bytes.

    Each place has two words: a key, and two numbers of places, counted from 1. The upper begins the chain
    of the keys that hash to this place, and the lower goes on with the chain that this place's key is in.
    """

    count: i64
    _words: U32s

    def __init__(self) -> None:
        self.count, self._words = 0, zeros("I", 2 * FIRST_ROOM)

    @cython.ccall
    @cython.inline
    def key_at(self, place: i64) -> u64:
        return self._words[2 * place]

    @cython.cfunc
    @cython.inline
    def _chain_of(self, key: u64) -> i64:
        """The word whose upper half begins it."""
        return 2 * (slot_for(key, NUMBER_BITS) * (len(self._words) >> 1) >> NUMBER_BITS) + 1

    @cython.cfunc
    @cython.inline
    def has(self, key: u64) -> bint:
        return self.place_of(key) != NONE

    @cython.cfunc
    @cython.inline
    def place_of(self, key: u64) -> i64:
        """`NONE` if it is not there."""
        number: i64 = self._words[self._chain_of(key)] >> NUMBER_BITS
        while number and self._words[2 * number - 2] != key:
            number = self._words[2 * number - 1] & MOST_ROOM
        return number - 1

    @cython.ccall
    @cython.inline
    def add(self, key: u64) -> bint:
        """Return whether it is new. Its owner keeps the count to `MOST_ROOM`."""
        if self.has(key):
            return False
        if 2 * self.count == len(self._words):
            self._grow()
        self._append(key)
        return True

    @cython.ccall
    def clear(self) -> None:
        for place in range(self.count):
            self._words[self._chain_of(self.key_at(place))] = self._words[2 * place + 1] = 0
        self.count = 0

    @cython.cfunc
    @cython.inline
    def _append(self, key: u64) -> None:
        chain, at = self._chain_of(key), 2 * self.count
        self.count += 1
        self._words[at] = key
        self._words[at + 1] |= self._words[chain] >> NUMBER_BITS
        self._words[chain] = self.count << NUMBER_BITS | self._words[chain] & MOST_ROOM

    @cython.cfunc
    def _grow(self) -> None:
        before, count = self._words, self.count
        self.count, self._words = 0, zeros("I", 2 * min(count * 3 // 2, MOST_ROOM))
        for place in range(count):
            self._append(before[2 * place])
