"""Who a sender is. It keeps the windows, asks `signals` what they say, and moves as `states` allows.

Only a packet whose row is new to an open window, or that ends a wait, can change anything. That makes the
cost independent of repeats.
"""

import cython

from edge_runtime.capture.frames import NANOSECONDS
from edge_runtime.compiling.types import NEVER, NONE, SELF_TAUGHT, Floats, bint, i64
from edge_runtime.connections.marks import OFFLINE
from edge_runtime.model.profile import FITS, Profile
from edge_runtime.parsing.clock import HOUR
from edge_runtime.verdicts.catalogue import Candidates, Catalogue
from edge_runtime.verdicts.events import EventType
from edge_runtime.verdicts.sightings import Sighting
from edge_runtime.verdicts.signals import (
    ENOUGH,
    OVERDUE,
    TOO_LITTLE,
    among_classes,
    is_a_sibling,
    is_hopeless,
    may_be_a_product,
    may_be_untrained,
    of_inquiry,
    product_of,
    rejects,
)
from edge_runtime.verdicts.states import Signal, State, transition
from edge_runtime.verdicts.unit_profile import UnitProfile
from edge_runtime.verdicts.window import Window

LONGEST_WINDOW = 24 * HOUR
PAUSE = NANOSECONDS // 5


@cython.cclass
class Identity:
    """The window gathers evidence until a verdict is sure, and is then forgotten within the hour.

    Once it is likely, a packet that misfits opens an inquiry: a window of its own, free of what the device
    said before, which ends in a new identity or is dropped. A sender without a class is judged afresh in
    windows that double from an hour to a day.
    """

    state: i64
    label: i64
    """A class, `SELF_TAUGHT`, or before `ON_TRIAL` `NONE`."""
    previous: i64
    """The label before its latest event."""
    profile: Profile
    """The label's."""
    is_changed: bint
    """Another device has taken the place of the one that `candidates.own` describes."""
    is_computer: bint
    is_disowned: bint
    was_here_first: bint
    """It has a connection from before the capture began."""
    product: UnitProfile | None
    """The unit that it was found to be another of, until its next event."""
    candidates: Candidates
    _catalogue: Catalogue
    _sure_at: i64
    _review_at: i64
    _window_length: i64
    _window: Window | None
    _next_window_at: i64
    _inquiry: Window | None
    _dropped: Window | None
    """The last inquiry that came to nothing. Some devices have one every few packets, so it is used again."""
    _closed: tuple[int | None, float, float]
    # Of the packet at hand.
    _clock: i64
    _heard: i64
    _after_pause: bint

    def __init__(self, catalogue: Catalogue, blank: Profile) -> None:
        self._catalogue, self.candidates, self.profile = catalogue, Candidates(catalogue, blank), blank
        self.state, self.label, self.is_changed, self.is_computer = State.UNDECIDED, NONE, False, False
        self._sure_at, self._review_at, self._window_length, self._next_window_at = 0, NEVER, HOUR, 0
        self.was_here_first = self.is_disowned = False
        self._window = self._inquiry = self._dropped = self.product = None
        self._closed, self._clock, self._heard = (None, 0.0, 0.0), 0, TOO_LITTLE

    def assume(self, state: int, label: int, confidence: float) -> None:
        """Start from a verdict that was reached earlier."""
        self.state, self.label, self.profile = state, label, self.candidates.profile(label)
        self._closed = (label, confidence, 0.0) if label >= 0 else (None, 0.0, 0.0)

    @cython.ccall
    def adopt(self, label: i64, own: Profile) -> None:
        self.candidates.own_label, self.candidates.own = label, own
        self.profile = self.candidates.profile(self.label)

    def summary(self) -> tuple[int | None, float, float]:
        """Return the best guess, the confidence in it, and the novelty against it."""
        if self._window is None or not self._window.rows:
            return self._closed
        return self._window.summary(self.label)

    def weigh(self, evidence: Floats) -> None:
        """Count a sample that no packet completed. It takes effect with the next packet."""
        if self._window is not None:
            self._window.weigh(evidence, 0)

    @cython.cfunc
    @cython.inline
    def is_moved_by(self, seen: Sighting, heard: i64) -> bint:
        """Take in a packet's time. Return whether it could change anything, and so is for `judge`."""
        has_grown: bint = heard > self._heard
        self._after_pause = seen.clock - self._clock >= PAUSE
        self._clock, self._heard = seen.clock, heard
        self._expire()
        has_room: bint = self._window is not None and not self._window.is_full
        if self.state in (State.STRANGER, State.LEARNING) and not has_room:
            return False
        if self.state >= State.LIKELY and self._inquiry is None:
            if seen.compared_with(self.profile) != FITS and not (seen.marks & OFFLINE or seen.only_answers()):
                if not has_room or has_grown or (self._window is not None and self._window.would_take(seen)):
                    self._open_inquiry()
            elif not has_room:
                return False

        ends_wait: bint = self._after_pause if self.state in (State.ON_TRIAL, State.LIKELY) else has_grown
        if seen.clock >= self._review_at:
            ends_wait, self._review_at = ends_wait or self._inquiry is not None, NEVER
        if self._inquiry is not None:
            return ends_wait or self._inquiry.would_take(seen)
        return ends_wait or (self._window is not None and self._window.would_take(seen))

    @cython.cfunc
    def judge(self, seen: Sighting, in_incident: bint) -> EventType | None:
        window, inquiry = self._window, self._inquiry
        if window is not None:
            window.add(seen, self.label, False)
        if inquiry is not None:
            inquiry.add(seen, self.label, True)
            event = self._judge_inquiry(inquiry, in_incident)
            if event is not None:
                return event
        if window is None:
            return None
        if self.label >= 0 and is_a_sibling(window, self._catalogue, self.label):
            return self.move(Signal.SIBLING, window.leader, window)
        if self.state in (State.ON_TRIAL, State.LIKELY):
            return self._judge_unsure(window, in_incident)
        return None if self.label >= 0 else self._seek_label(window)

    @cython.cfunc
    def move(self, signal: i64, label: i64, window: Window | None) -> EventType | None:
        """The one place where the state changes."""
        state, event = transition(self.state, signal)
        if state == State.LIKELY and self.state != State.LIKELY:
            self._sure_at = self._clock + self._catalogue.policy.sure_after
        self.state = state
        if event is None:
            return None
        self.previous, self.product = self.label, None
        self.label, self.profile, self._inquiry = label, self.candidates.profile(label), None
        if window is not None:
            self._closed = window.summary(label)
            window.expires = window.expires if label == NONE else self._clock + HOUR
        own = self.candidates.own
        if self.is_changed and label != NONE and (self.profile is own or self.profile.is_twin(own)):
            self.is_changed = False
            return EventType.RECOVERED
        self.is_changed = self.is_changed or event is EventType.IDENTITY_CHANGED
        return event

    @cython.cfunc
    def _open_inquiry(self) -> None:
        if self._dropped is None:
            self._inquiry = Window(self.candidates, self._clock + HOUR)
        else:
            self._dropped.reopen(self._clock + HOUR)
            self._inquiry, self._dropped = self._dropped, None
        self._review_at = self._clock + self._catalogue.policy.lasting

    @cython.cfunc
    @cython.inline
    def _expire(self) -> None:
        if self.state == State.LIKELY and self._clock >= self._sure_at:
            self.move(Signal.CONFIRMED, self.label, None)
        if self._inquiry is not None and self._clock >= self._inquiry.expires:
            self._inquiry = None
        if self._window is not None and self._clock >= self._window.expires:
            if self.state in (State.UNDECIDED, State.ON_TRIAL) and not self._window.is_full:
                self._window.expires = self._clock + HOUR  # A quiet device needs all that it has said.
                return
            self._close_window()
        if self._window is None and self._clock >= self._next_window_at and self._needs_window():
            self._window = Window(self.candidates, self._clock + self._window_length)

    @cython.cfunc
    @cython.inline
    def _needs_window(self) -> bint:
        if self.state in (State.LEARNING, State.SURE):
            return self.label < 0 and len(self._catalogue.classes) != 0
        return self.state != State.LIKELY

    @cython.cfunc
    def _close_window(self) -> None:
        self._closed, self._window = self.summary(), None
        self._window_length = min(2 * self._window_length, LONGEST_WINDOW)
        self.move(Signal.CONFIRMED, self.label, None)

    @cython.cfunc
    def _seek_label(self, window: Window) -> EventType | None:
        """Only an undecided sender gets one without fitting it surely."""
        catalogue, is_undecided = self._catalogue, self.state == State.UNDECIDED
        if self._is_back(window):
            return self.move(Signal.FITS, SELF_TAUGHT, window)
        if window.leader == NONE:
            may_be_unit: bint = self.label == NONE and not (
                self.is_computer or self.is_disowned or self.is_changed
            )
            if may_be_unit and self._heard >= ENOUGH:
                product = product_of(window, catalogue, not is_undecided)
                if product is not None:
                    event, self.product = self.move(Signal.FITS, SELF_TAUGHT, window), product
                    return event
            if is_undecided:
                may_be_unit = may_be_unit and self._heard != OVERDUE and may_be_a_product(window, catalogue)
                return None if may_be_unit else self._reject(window)
        elif is_undecided:
            signal = among_classes(window, catalogue, self._heard)
            if signal == Signal.FITS_NOTHING:
                return self._reject(window)
            return None if signal == Signal.NOTHING else self.move(signal, window.leader, window)
        elif catalogue.policy.fits_surely(window.fit(window.leader)) and window.has_evidence:
            return self.move(Signal.FITS, window.leader, window)
        if not self._awaits_itself() and is_hopeless(window, catalogue):
            self._next_window_at = window.expires
            self._close_window()
        return None

    @cython.cfunc
    def _reject(self, window: Window) -> EventType | None:
        if self._heard == TOO_LITTLE or (self.was_here_first and may_be_untrained(window, self._catalogue)):
            return None
        return self.move(Signal.FITS_NOTHING, NONE, window)

    @cython.cfunc
    def _awaits_itself(self) -> bint:
        """For a self-taught device whose place has been taken. The evidence finds one with a class."""
        return self.is_changed and self.candidates.own_label == SELF_TAUGHT

    @cython.cfunc
    def _is_back(self, window: Window) -> bint:
        return self._awaits_itself() and self._catalogue.policy.fits_surely(window.fit(SELF_TAUGHT))

    @cython.cfunc
    def _judge_unsure(self, window: Window, in_incident: bint) -> EventType | None:
        if self.product is not None:  # It is another unit, if it goes on like one.
            is_like: bint = not self.is_computer and may_be_a_product(window, self._catalogue)
            return None if is_like or in_incident or not self._after_pause else self._reject(window)
        policy, own = self._catalogue.policy, window.fit(self.label)
        if policy.fits_surely(own):
            return self.move(Signal.CONFIRMED, self.label, None)
        if self.state == State.ON_TRIAL and policy.fits(own):
            return self.move(Signal.FITS, self.label, None)
        # A flood looks strange too, so the label holds until a pause, by when a flood has raised an anomaly.
        if not self._after_pause:
            return None
        for label in (self.label, window.leader if self.label >= 0 else self.label):
            fit = window.fit(label)
            if not (
                rejects(policy, fit, self._heard) if self.state == State.ON_TRIAL else policy.is_strange(fit)
            ):
                return None
        if in_incident:
            self._window = None
            return self.move(Signal.CONFIRMED, self.label, None)
        odd = self._inquiry
        if odd is not None and odd.leader not in (NONE, self.label) and odd.fit(odd.leader).excess() <= 1:
            return None  # The odd packets may all be another class's.
        return self._reject(window)

    @cython.cfunc
    def _judge_inquiry(self, inquiry: Window, in_incident: bint) -> EventType | None:
        policy, own = self._catalogue.policy, inquiry.fit(self.label)
        if own.excess() <= 1:
            if policy.fits(own):
                self._inquiry, self._dropped = None, inquiry
            return None
        has_lasted: bint = self._clock >= inquiry.expires - HOUR + policy.lasting and not in_incident
        signal, label = of_inquiry(inquiry, self.candidates, self.label, has_lasted), inquiry.leader
        if self._is_back(inquiry):
            signal, label = Signal.OTHER_CLASS, SELF_TAUGHT
        if signal == Signal.NOTHING or (signal == Signal.MISTAKEN and self._window is not None):
            return None
        if self.state == State.LIKELY and signal != Signal.OTHER_CLASS:
            return None  # The label may just be wrong, which the window will show.
        self._window, self._window_length = inquiry, HOUR
        return self.move(signal, NONE if signal == Signal.OTHER_STACK else label, inquiry)
