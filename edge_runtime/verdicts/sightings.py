"""A scored batch, as the verdict rules read it: one packet after another."""

import cython

from edge_runtime.compiling.types import Floats, Offsets, U8s, U32s, U64s, bint, i64, u64, zeros
from edge_runtime.connections.marks import ANSWERS, MID_STREAM
from edge_runtime.model.profile import Profile
from edge_runtime.scanner import Scan
from edge_runtime.tokens.kinds import has_message
from edge_runtime.tokens.layout import Field, is_tcp_kind

ALL_BUT_IP_HEADER = ~(1 << Field.IP_HEADER)


@cython.cclass
class Sighting:
    scan: Scan
    at: i64
    """The packet at hand, as a place in the scan's columns."""
    clock: i64
    row: i64
    marks: i64
    comparison: i64
    """With its sender's class, once the detectors have seen it."""
    is_crowded: bint
    """So many incidents are open that exact figures for all would take too much memory."""
    evidence: Floats
    """Rows of points against each class."""
    departs: U8s
    """For each packet: it misfits its sender's class, or is part of a flood."""
    is_usual: U8s
    """For each packet: its sender belongs here, and it is part of no trouble."""
    _sample_of: U32s
    _sample: i64
    _keys: U64s
    _scored: Offsets
    _doubtful: U8s
    _compared_with: U64s
    _comparisons: U8s
    _told_to: U64s

    def __init__(
        self, scan: Scan, sample_of: U32s, keys: U64s, scored: Offsets, evidence: Floats, doubtful: U8s
    ) -> None:
        """`sample_of` gives each packet a place in `keys` and `scored`, and that a place in the other two."""
        self._sample_of = sample_of
        self.scan = scan
        self._keys = keys
        self._scored = scored
        self.evidence = evidence
        self._doubtful = doubtful
        self.departs, self.is_usual = zeros("B", scan.count), zeros("B", scan.count)
        self._told_to = zeros("Q", scan.rows.count)
        self._compared_with, self._comparisons = zeros("Q", scan.rows.count), zeros("B", scan.rows.count)

    @cython.cfunc
    @cython.inline
    def move_to(self, at: i64) -> None:
        self.at, self.clock, self.row = at, self.scan.clock[at], self.scan.row[at]
        self._sample, self.marks = self._sample_of[at], self.scan.marks[at]

    @cython.cfunc
    def time(self) -> i64:
        """The packet's, but for any step of the clock since its sender's first."""
        return self.scan.senders.columns.first_time[self.scan.slot[self.at]] + self.clock

    @cython.cfunc
    @cython.inline
    def is_news_to(self, reader: u64) -> bint:
        """Spares a reader most repeats of a row. Each has a number that no other has."""
        if self._told_to[self.row] == reader:
            return False
        self._told_to[self.row] = reader
        return True

    @cython.cfunc
    @cython.inline
    def key(self) -> u64:
        """Packets with one key say the same about their sender."""
        return self._keys[self._sample]

    @cython.cfunc
    @cython.inline
    def evidence_row(self) -> i64:
        return self._scored[self._sample]

    @cython.cfunc
    @cython.inline
    def is_doubtful(self) -> bint:
        return self._doubtful[self._scored[self._sample]] != 0

    @cython.cfunc
    @cython.inline
    def compared_with(self, profile: Profile) -> i64:
        """`Profile.compare`."""
        # It is worked out again only when senders of several classes share the row.
        if self._compared_with[self.row] != profile.number:
            self._compared_with[self.row] = profile.number
            self._comparisons[self.row] = profile.compare(self.scan.rows.tokens, self.row)
        return self._comparisons[self.row]

    @cython.cfunc
    @cython.inline
    def only_answers(self) -> bint:
        """Whether it has no message, on a connection that another host was seen to open."""
        return self.marks & (ANSWERS | MID_STREAM) == ANSWERS and not has_message(self.scan.kind[self.at])

    @cython.cfunc
    def excused(self, profile: Profile, is_inquiry: bint) -> i64:
        """Return a bit for each field in which a new value is no evidence against a class."""
        fields = profile.excused(self.scan.rows.tokens, self.row)
        if is_inquiry:  # It may use a connection in mid-stream, as it also needs another stack or class.
            return fields | ALL_BUT_IP_HEADER if self.only_answers() else fields
        if self.marks & MID_STREAM and is_tcp_kind(self.scan.kind[self.at]):
            # A window stays alike while its connection lasts, so a training that saw few makes it look fixed.
            fields |= 1 << Field.WINDOW
            if self.marks & ANSWERS:  # Which port is the service was only guessed.
                fields |= 1 << Field.SERVICE
        return fields
