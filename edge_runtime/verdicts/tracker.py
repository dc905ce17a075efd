"""Putting each packet to its sender's identity, detectors and learner."""

import cython

from edge_runtime.capture.frames import NANOSECONDS
from edge_runtime.compiling.types import NONE, SELF_TAUGHT, bint, i64
from edge_runtime.connections.marks import (
    ACTS_AS_ROUTER,
    ANSWERS,
    ECHOES,
    FROM_COMPUTER,
    IS_FIRST,
    MID_STREAM,
    SEEMS_TO_ROUTE,
    TO_GROUP,
    TWO_WAY,
)
from edge_runtime.model.profile import FITS, Profile
from edge_runtime.parsing.clock import LONG_AGO
from edge_runtime.parsing.transport import DNS_PORT
from edge_runtime.verdicts.anomalies import AnomalyDetector
from edge_runtime.verdicts.events import EventType
from edge_runtime.verdicts.findings import Change, Figures, Finding, Onset, Recovery
from edge_runtime.verdicts.identity import PAUSE, Identity
from edge_runtime.verdicts.incident import IncidentState
from edge_runtime.verdicts.learner import Learner
from edge_runtime.verdicts.measures import FORGED, UNFAMILIAR, Measure
from edge_runtime.verdicts.meters import Meter
from edge_runtime.verdicts.policy import Policy
from edge_runtime.verdicts.recent import RecentPackets
from edge_runtime.verdicts.sightings import Sighting
from edge_runtime.verdicts.signals import A_LITTLE, ENOUGH, OVERDUE, PLENTY, TOO_LITTLE
from edge_runtime.verdicts.states import Signal, State

WATCHED_AFTER = 16
"""No limit is lower, and made-up senders should cost no memory."""
A_ROUTERS_JOB = ACTS_AS_ROUTER | ANSWERS | TO_GROUP
ROUTER_PATIENCE, ROUTER_PACKETS = 120 * NANOSECONDS, 100
"""A router answers DHCP and DNS before it forwards anything, so whoever does gets this long to start, or so
many packets of other kinds."""


@cython.cclass
class Tracker:
    """All that the compiled loop keeps of one sender."""

    key: i64
    identity: Identity
    learner: Learner
    incident: IncidentState
    is_router: bint
    is_new_router: bint
    """It forwards, and its owner has yet to accept that."""
    flagged_packets: i64
    earlier_peaks: dict[str, int] | None
    """Those of its latest incident that no detector holds any more."""
    _detector: AnomalyDetector | None
    _recent: RecentPackets | None
    _policy: Policy
    _heard: i64
    _heard_before: i64
    _judged: i64
    _served: i64
    _probed_at: i64

    def __init__(self, key: int, identity: Identity, learner: Learner) -> None:
        self.key, self.identity, self.learner, self.incident = key, identity, learner, IncidentState()
        self._policy = identity.candidates.catalogue.policy
        self._detector = self._recent = self.earlier_peaks = None
        self.is_router = self.is_new_router = False
        self.flagged_packets = self._heard = self._heard_before = self._judged = self._served = 0
        self._probed_at = LONG_AGO

    def figures(self) -> Figures | None:
        cause = self.incident.cause
        if cause is None:
            return None
        recent = [] if self._recent is None else self._recent.in_order()
        return Figures(cause.measure, cause.peak, cause.limit, self.incident.packets, recent)

    def peaks(self) -> dict[str, int]:
        """The highest counts over the limits, in its latest incident."""
        peaks = dict(self.earlier_peaks or {})
        meter: Meter
        for meter in [] if self._detector is None else self._detector.meters():
            if meter.peak > peaks.get(meter.measure.name, 0):
                peaks[meter.measure.name] = meter.peak
        return peaks

    @cython.cfunc
    @cython.inline
    def observe(self, seen: Sighting, minute: i64, findings: list[Finding]) -> None:
        self._heard += 1
        routes: bint = self.is_router or seen.marks & SEEMS_TO_ROUTE != 0
        identity = self.identity
        if seen.marks & FROM_COMPUTER and self.learner.note_computer() and not self.incident.is_open:
            self._detector = None
        identity.was_here_first |= seen.marks & (MID_STREAM | TWO_WAY) == MID_STREAM | TWO_WAY
        if self._shows_identity(seen) and identity.is_moved_by(
            seen, TOO_LITTLE if routes else self._count(seen)
        ):
            self._report(
                identity.judge(seen, self.incident.is_open), seen.scan.position[seen.at], minute, findings
            )
        departs: bint = False
        seen.comparison = FITS
        if identity.label != NONE or (
            self._heard > WATCHED_AFTER and not (routes and seen.marks & A_ROUTERS_JOB)
        ):
            if self._detector is None:
                self._detector = self._new_detector()
            departs = self._detector.observe(seen, identity.profile, self.incident)
            if self.incident.is_near_limit or self.incident.offends:
                self._weigh_incident(seen, minute, findings)
        if self.incident.is_open or identity.is_changed:
            self.learner.note(seen)
        elif (
            identity.state >= State.LEARNING
            and not (routes and identity.label == NONE)
            and self.learner.learn(seen)
        ):
            self._settle(seen.scan.position[seen.at], minute, findings)
        if departs:
            seen.departs[seen.at] = True
        self.flagged_packets += departs or seen.is_doubtful()

    @cython.cfunc
    def blame(self, measure: Measure, count: i64, limit: i64, minute: i64) -> bint:
        """Count what is none of its own packets against it. Return whether that is an anomaly to announce."""
        meter: Meter | None = self.incident.cause
        if meter is None or meter.measure is not measure:
            meter = Meter(measure, limit)
        meter.count = count
        self.incident.weigh(meter)
        return self.incident.settle(minute, 1 if measure is FORGED else 0)

    @cython.cfunc
    def announce(self, position: i64, findings: list[Finding]) -> None:
        figures = self.figures()
        assert figures is not None
        if self.incident.has_just_opened and not self.identity.is_changed:
            self.learner.begin_trouble()
        findings.append(
            Finding(self.key, position, self.identity.label, Onset(figures, self.incident.has_just_opened))
        )

    @cython.cfunc
    def recover(self, position: i64, minute: i64, findings: list[Finding]) -> None:
        recovery = Recovery(self.incident.quiet, self.figures())
        findings.append(Finding(self.key, position, self.identity.label, recovery))
        self.incident.close(minute)
        # The incident's counts would leave the rest of the hour over the limits.
        self.earlier_peaks, self._detector, self._recent = self.peaks(), None, None

    @cython.cfunc
    def _new_detector(self) -> AnomalyDetector:
        """A self-taught phone or computer does something new every day, so it is watched like a stranger."""
        label, unit = self.identity.label, self.learner.unit
        if label < 0 and (label == NONE or unit is None or unit.is_computer or not unit.is_settled):
            widest: Profile = self.learner.seed_for(NONE)
            return AnomalyDetector(widest.limits, False, False)
        return AnomalyDetector(self.identity.profile.limits, True, label == SELF_TAUGHT)

    @cython.cfunc
    def _weigh_incident(self, seen: Sighting, minute: i64, findings: list[Finding]) -> None:
        if self._recent is None:
            self._recent = RecentPackets()
        if self.incident.is_telling:
            self._recent.add(seen)
        if self.incident.offends and not self.incident.is_open:
            self.earlier_peaks = None
        if self.incident.settle(minute, seen.scan.weight[seen.at]):
            self.announce(seen.scan.position[seen.at], findings)

    @cython.cfunc
    @cython.inline
    def _shows_identity(self, seen: Sighting) -> bint:
        """A scan says what a sender is doing, and an echo what is done to it. Neither says who it is."""
        if seen.marks & ECHOES:
            return False
        if self.identity.state != State.UNDECIDED:
            return True
        if seen.marks & (TWO_WAY | TO_GROUP):
            self._probed_at = LONG_AGO if seen.marks & TWO_WAY else self._probed_at
            return True
        if not seen.marks & IS_FIRST or seen.scan.port[seen.at] == DNS_PORT:
            self._probed_at = LONG_AGO
            return not self.incident.is_open
        is_another_probe: bint = seen.clock - self._probed_at < PAUSE
        self._probed_at = seen.clock
        return not (is_another_probe or self.incident.is_open)

    @cython.cfunc
    def pass_hour(self, position: i64, minute: i64, findings: list[Finding]) -> None:
        """A device that sleeps would else settle only when it next wakes."""
        if 0 < self._heard == self._heard_before and not self.incident.is_open and self.learner.rest():
            self._settle(position, minute, findings)
        self._heard_before = self._heard

    @cython.cfunc
    def _settle(self, position: i64, minute: i64, findings: list[Finding]) -> None:
        self._detector = None
        self._report(self.identity.move(Signal.SETTLED, SELF_TAUGHT, None), position, minute, findings)

    @cython.cfunc
    def _report(self, event: EventType | None, position: i64, minute: i64, findings: list[Finding]) -> None:
        if event is None:
            return
        identity, label, previous = self.identity, self.identity.label, self.identity.previous
        change = Change(event, previous, None if identity.product is None else identity.product.key)
        findings.append(Finding(self.key, position, label, change))
        self.learner.follow_label()
        if label != previous and self._detector is not None:
            self.earlier_peaks, self._detector = self.peaks(), None
        if event is EventType.IDENTITY_CHANGED and not self.incident.is_open:
            self.earlier_peaks = None
            self.learner.begin_trouble()
        cause = self.incident.cause
        if event is not EventType.IDENTIFIED and cause is not None and cause.measure in UNFAMILIAR:
            self.incident.close(minute)  # Its traffic was unfamiliar because it is another device.

    @cython.cfunc
    @cython.inline
    def _count(self, seen: Sighting) -> i64:
        """Return how much of it has been heard."""
        self._judged += 1
        self._served += seen.marks & ACTS_AS_ROUTER != 0
        sent, policy = self._judged, self._policy
        may_route: bint = self._served != 0 and sent - self._served <= ROUTER_PACKETS
        if sent < policy.least_packets or (may_route and seen.clock < ROUTER_PATIENCE):
            return TOO_LITTLE
        if sent < policy.plenty_packets:
            return A_LITTLE if sent < policy.enough_packets else ENOUGH
        return PLENTY if seen.clock < policy.sure_after else OVERDUE
