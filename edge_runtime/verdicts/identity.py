"""Who a sender is: `undecided`, `known` or `unknown`, with forgetting and hysteresis.

Only a packet whose row is new to the open window, or that ends a wait, can change anything. That makes the
cost independent of repeats.
"""

import cython

from edge_runtime.capture.frames import NANOSECONDS
from edge_runtime.compiling.types import NEVER, NONE, Floats, bint, i64
from edge_runtime.connections.marks import OFFLINE
from edge_runtime.model.profile import FITS, Fit, Profile
from edge_runtime.verdicts.events import EventType, Status
from edge_runtime.verdicts.rules import (
    fits,
    fits_surely,
    is_a_sibling,
    is_all_familiar,
    is_another_class,
    is_another_stack,
    is_hopeless,
    is_strange,
    is_taken_over,
)
from edge_runtime.verdicts.sightings import Sighting
from edge_runtime.verdicts.window import FitCache, Window

HOUR = 3600 * NANOSECONDS
LONGEST_WINDOW = 24 * HOUR
SURE_AFTER = 300 * NANOSECONDS
"""From then on at the latest, odd traffic is the device misbehaving and not a mistake of ours."""
LASTING = 30 * NANOSECONDS
PAUSE = NANOSECONDS // 5

NOT_YET, IF_STRANGE, HEARD_ENOUGH, IF_NOVEL = range(4)
"""On what grounds a sender may be called unknown. `HEARD_ENOUGH` rejects as `IF_STRANGE` does. From there on,
a sender that says little can get a label."""


@cython.cclass
class Identity:
    """The window gathers evidence until a verdict is sure, and is then forgotten within the hour.

    From then on, a packet that misfits opens an inquiry: a window of its own, free of what the device
    said before, which ends in a new identity or is dropped. A stranger is judged afresh in windows that
    double from an hour to a day.

    A sender that says little, all of it familiar, gets a label on trial: until it has shown a fair part of
    the class's habits, it is rejected as readily as an undecided one.
    """

    label: i64
    """`NONE` unless it is known."""
    is_stranger: bint
    profiles: list[Profile]
    _profile: Profile
    """The label's, while it has one."""
    _fits: FitCache
    _asks_every_class: bint
    _sure_at: i64
    _review_at: i64
    _window_length: i64
    _window: Window | None
    _next_window_at: i64
    """A stranger whose window was hopeless has none until that one would have expired."""
    _inquiry: Window | None
    _dropped: Window | None
    """The last inquiry that came to nothing. Some devices have one every few packets, so it is used again."""
    _closed: tuple[int | None, float, float]
    # Of the packet at hand.
    _clock: i64
    _rejection: i64
    _after_pause: bint

    def __init__(self, profiles: list[Profile], fit_cache: FitCache, asks_every_class: bint) -> None:
        """A network that does not read the habits' tokens may guess a class that fits worse than another.

        Then `asks_every_class` keeps its wrong guess from making a stranger of a known device.
        """
        self.profiles = profiles
        self._asks_every_class = asks_every_class
        self.label = NONE
        self.is_stranger = False
        self._fits = fit_cache
        self._sure_at, self._review_at, self._window_length = 0, NEVER, HOUR
        self._next_window_at = 0
        self._window = self._inquiry = self._dropped = None
        self._closed, self._clock, self._rejection = (None, 0.0, 0.0), 0, NOT_YET

    @property
    def status(self) -> Status:
        return (
            Status.UNKNOWN if self.is_stranger else Status.UNDECIDED if self.label == NONE else Status.KNOWN
        )

    @property
    def is_on_trial(self) -> bool:
        return self._is_on_trial()

    def assume(self, label: int | None, confidence: float = 0.0, *, on_trial: bool = False) -> None:
        """Start from a verdict that was reached earlier. No label means a stranger."""
        self._set_label(NONE if label is None else label)
        self._sure_at = NEVER if on_trial else 0
        self._closed = label, confidence, 0.0

    def summary(self) -> tuple[int | None, float, float]:
        """Return the best guess, the confidence in it, and the novelty against it."""
        return (
            self._closed
            if self._window is None or not self._window.rows
            else self._window.summary(self.label)
        )

    def weigh(self, evidence: Floats) -> None:
        """Count a sample that no packet completed. It takes effect with the next packet."""
        if self._window is not None:
            self._window.weigh(evidence, 0)

    @cython.cfunc
    def _set_label(self, label: i64) -> None:
        self.label, self.is_stranger = label, label == NONE
        if label != NONE:
            self._profile = self.profiles[label]

    @cython.cfunc
    @cython.inline
    def is_undecided(self) -> bint:
        return self.label == NONE and not self.is_stranger

    @cython.cfunc
    @cython.inline
    def _is_sure(self) -> bint:
        return self.label != NONE and self._clock >= self._sure_at

    @cython.cfunc
    @cython.inline
    def _is_on_trial(self) -> bint:
        return self.label != NONE and self._sure_at == NEVER

    @cython.cfunc
    @cython.inline
    def is_moved_by(self, seen: Sighting, rejection: i64) -> bint:
        """Take in a packet's time. Return whether it could change anything, and so is for `judge`."""
        lifts_ban: bint = rejection > self._rejection
        self._after_pause = seen.clock - self._clock >= PAUSE
        self._clock, self._rejection = seen.clock, rejection
        self._expire()
        has_room: bint = self._window is not None and not self._window.is_full
        if self.is_stranger and not has_room:
            return False
        is_sure = self._is_sure()
        if is_sure and self._inquiry is None:
            if seen.compared_with(self._profile) != FITS and not (
                seen.marks & OFFLINE or seen.only_answers()
            ):
                if not has_room or lifts_ban or (self._window is not None and self._window.would_take(seen)):
                    self._open_inquiry()
            elif not has_room:
                return False

        ends_wait: bint = self._after_pause if self.label != NONE and not is_sure else lifts_ban
        if seen.clock >= self._review_at:
            ends_wait, self._review_at = ends_wait or self._inquiry is not None, NEVER
        if self._inquiry is not None:
            return ends_wait or self._inquiry.would_take(seen)
        return ends_wait or (self._window is not None and self._window.would_take(seen))

    @cython.cfunc
    def _open_inquiry(self) -> None:
        if self._dropped is None:
            self._inquiry = Window(self.profiles, self._fits, self._clock + HOUR)
        else:
            self._dropped.reopen(self._clock + HOUR)
            self._inquiry, self._dropped = self._dropped, None
        self._review_at = self._clock + LASTING

    @cython.cfunc
    @cython.inline
    def _expire(self) -> None:
        if self._inquiry is not None and self._clock >= self._inquiry.expires:
            self._inquiry = None
        if self._window is not None and self._clock >= self._window.expires:
            if (self.is_undecided() or self._is_on_trial()) and not self._window.is_full:
                self._window.expires = self._clock + HOUR  # A quiet device needs all that it has said.
                return
            self._close_window()
        needs_one: bint = self.label == NONE or self._is_on_trial()
        if self._window is None and needs_one and self._clock >= self._next_window_at:
            self._window = Window(self.profiles, self._fits, self._clock + self._window_length)

    @cython.cfunc
    def _close_window(self) -> None:
        self._closed, self._window, self._sure_at = self.summary(), None, 0
        self._window_length = min(2 * self._window_length, LONGEST_WINDOW)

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
        if self.label == NONE:
            return self._judge_unlabelled(window)
        if is_a_sibling(window, self.label):
            return self._become(window, window.leader, EventType.IDENTIFIED)
        if self._is_sure():
            return None
        own = window.fit(self.label)
        if fits_surely(own):
            self._sure_at = self._clock
        elif self._is_on_trial() and fits(own):
            self._sure_at = self._clock + SURE_AFTER
        # A flood looks strange too, so the label holds until a pause, by when a flood has raised an anomaly.
        elif self._after_pause and self._disowns(own) and self._disowns(window.fit(window.leader)):
            if in_incident:
                self._window, self._sure_at = None, self._clock
            elif self._rejection != NOT_YET:
                return self._become(window, NONE, EventType.UNKNOWN_DEVICE)
        return None

    @cython.cfunc
    def _rejects(self, fit: Fit) -> bint:
        return (self._rejection == IF_NOVEL and fit.excess() > 1) or (
            self._rejection != NOT_YET and is_strange(fit)
        )

    @cython.cfunc
    def _disowns(self, fit: Fit) -> bint:
        return self._rejects(fit) if self._is_on_trial() else is_strange(fit)

    @cython.cfunc
    def _judge_unlabelled(self, window: Window) -> EventType | None:
        fit = window.fit(window.leader)
        if (fits_surely(fit) if self.is_stranger else fits(fit)) and window.has_evidence:
            return self._become(window, window.leader, EventType.IDENTIFIED)
        if self.is_stranger:
            if is_hopeless(window):
                self._next_window_at = window.expires
                self._close_window()
            return None
        if self._rejection >= HEARD_ENOUGH and is_all_familiar(window):
            event = self._become(window, window.leader, EventType.IDENTIFIED)
            self._sure_at = NEVER
            return event
        if not self._rejects(fit):
            return None
        for other in range(len(self.profiles) if self._asks_every_class else 0):
            if not self._rejects(window.fit(other)):
                return None
        return self._become(window, NONE, EventType.UNKNOWN_DEVICE)

    @cython.cfunc
    def _judge_inquiry(self, inquiry: Window, in_incident: bint) -> EventType | None:
        own = inquiry.fit(self.label)
        if own.excess() <= 1:
            if fits(own):
                self._inquiry, self._dropped = None, inquiry
            return None
        label, fit = inquiry.leader, inquiry.fit(inquiry.leader)
        if is_another_class(inquiry, self.label):
            if is_taken_over(own):
                event = EventType.IDENTITY_CHANGED
            elif self._window is None and fits_surely(fit):
                event = EventType.IDENTIFIED
            else:
                return None
        else:
            lasting: bint = self._clock >= inquiry.expires - HOUR + LASTING and not in_incident
            if not (is_taken_over(own) and is_strange(fit) and is_another_stack(own, lasting=lasting)):
                return None
            event, label = EventType.IDENTITY_CHANGED, NONE
        self._window, self._window_length = inquiry, HOUR
        self._sure_at = self._clock + SURE_AFTER
        return self._become(inquiry, label, event)

    @cython.cfunc
    def _become(self, window: Window, label: i64, event: EventType) -> EventType:
        if self.label == NONE:
            self._sure_at = self._clock + SURE_AFTER
        self._set_label(label)
        self._inquiry, self._closed = None, window.summary(label)
        if label != NONE:
            window.expires = self._clock + HOUR
        return event
