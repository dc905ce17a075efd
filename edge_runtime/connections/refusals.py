"""Telling a device that tries again from one that floods: it waits for each attempt to be refused."""

import cython

from edge_runtime.compiling.types import U64s, bint, i64, u64, zeros
from edge_runtime.containers.hashing import scatter

CLIENT_BITS = 12
"""Clients are kept by a hash. Two that share it only lose each other's credit."""


@cython.cclass
class Refusals:
    _latest: U64s
    """The key of each client's latest attempt, or once that was refused, twice its port. Keys are odd."""

    def __init__(self) -> None:
        self._latest = zeros("Q", 1 << CLIENT_BITS)

    @cython.cfunc
    @cython.inline
    def note_attempt(self, client: u64, key: u64, port: u64) -> bint:
        """Return whether the client's last one, to this port too, had been refused."""
        at: i64 = scatter(client) >> 64 - CLIENT_BITS
        is_retry: bint = self._latest[at] == 2 * port
        self._latest[at] = key
        return is_retry

    @cython.cfunc
    @cython.inline
    def note_refusal(self, client: u64, key: u64, port: u64) -> None:
        at: i64 = scatter(client) >> 64 - CLIENT_BITS
        if self._latest[at] == key:
            self._latest[at] = 2 * port
