"""Putting each packet to its sender's identity, and to its detectors."""

import cython

from edge_runtime.capture.frames import NANOSECONDS
from edge_runtime.compiling.types import NONE, bint, i64
from edge_runtime.connections.marks import (
    ACTS_AS_ROUTER,
    ANSWERS,
    ECHOES,
    IS_FIRST,
    SEEMS_TO_ROUTE,
    TO_GROUP,
    TWO_WAY,
)
from edge_runtime.model.profile import Profile
from edge_runtime.parsing.transport import DNS_PORT
from edge_runtime.verdicts.anomalies import AnomalyDetector
from edge_runtime.verdicts.events import EventType
from edge_runtime.verdicts.findings import Change, Figures, Finding, Onset, Recovery
from edge_runtime.verdicts.identity import HEARD_ENOUGH, IF_NOVEL, IF_STRANGE, NOT_YET, PAUSE, Identity
from edge_runtime.verdicts.incident import LONG_AGO, IncidentState
from edge_runtime.verdicts.measures import FORGED, UNFAMILIAR, Measure
from edge_runtime.verdicts.meters import Meter
from edge_runtime.verdicts.recent import RecentPackets
from edge_runtime.verdicts.sightings import Sighting

MIN_PACKETS = 5
"""Nobody is called a stranger on fewer."""
ENOUGH_PACKETS = 12
"""This many identify a sender even if they show few of its habits, so long as none is new."""
PATIENT_PACKETS = 30
"""A sender that still fits nothing after this many has few habits, so little novelty has to do."""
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
    incident: IncidentState
    is_router: bint
    is_new_router: bint
    """It forwards, and its owner has yet to accept that."""
    flagged_packets: i64
    _detector: AnomalyDetector | None
    _recent: RecentPackets | None
    _earlier_peaks: dict[str, int] | None
    """Those of its latest incident that a detector held before it was replaced."""
    _widest: Profile
    _heard: i64
    _judged: i64
    _served: i64
    _probed_at: i64

    def __init__(self, key: int, identity: Identity, widest: Profile) -> None:
        self.key, self.identity, self._widest, self.incident = key, identity, widest, IncidentState()
        self._detector = self._recent = self._earlier_peaks = None
        self.is_router = self.is_new_router = False
        self.flagged_packets = self._heard = self._judged = self._served = 0
        self._probed_at = LONG_AGO

    def figures(self) -> Figures | None:
        cause = self.incident.cause
        if cause is None:
            return None
        recent = [] if self._recent is None else self._recent.in_order()
        return Figures(cause.measure, cause.peak, cause.limit, self.incident.packets, recent)

    def peaks(self) -> dict[str, int]:
        """The highest counts over the limits, in its latest incident."""
        peaks = dict(self._earlier_peaks or {})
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
        if self._shows_identity(seen) and identity.is_moved_by(
            seen, NOT_YET if routes else self._rejection(seen)
        ):
            self._judge(seen, minute, findings)
        departs: bint = False
        if identity.label != NONE or (
            self._heard > WATCHED_AFTER and not (routes and seen.marks & A_ROUTERS_JOB)
        ):
            if self._detector is None:
                self._detector = self._new_detector()
            departs = self._detector.observe(seen, self.incident)
            if self.incident.is_near_limit or self.incident.offends:
                self._settle(seen, minute, findings)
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
        findings.append(
            Finding(self.key, position, self.identity.label, Onset(figures, self.incident.has_just_opened))
        )

    @cython.cfunc
    def recover(self, position: i64, minute: i64, findings: list[Finding]) -> None:
        recovery = Recovery(self.incident.quiet, self.figures())
        findings.append(Finding(self.key, position, self.identity.label, recovery))
        self.incident.close(minute)
        # The incident's counts would leave the rest of the hour over the limits.
        self._earlier_peaks, self._detector, self._recent = self.peaks(), None, None

    @cython.cfunc
    def _new_detector(self) -> AnomalyDetector:
        label = self.identity.label
        return AnomalyDetector(
            self._widest if label == NONE else self.identity.profiles[label], label != NONE
        )

    @cython.cfunc
    def _settle(self, seen: Sighting, minute: i64, findings: list[Finding]) -> None:
        if self._recent is None:
            self._recent = RecentPackets()
        if self.incident.is_telling:
            self._recent.add(seen)
        if self.incident.offends and not self.incident.is_open:
            self._earlier_peaks = None
        if self.incident.settle(minute, seen.scan.weight[seen.at]):
            self.announce(seen.scan.position[seen.at], findings)

    @cython.cfunc
    @cython.inline
    def _shows_identity(self, seen: Sighting) -> bint:
        """A scan says what a sender is doing, and an echo what is done to it. Neither says who it is."""
        if seen.marks & ECHOES:
            return False
        if not self.identity.is_undecided():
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
    def _judge(self, seen: Sighting, minute: i64, findings: list[Finding]) -> None:
        previous = self.identity.label
        event = self.identity.judge(seen, self.incident.is_open)
        if event is None:
            return
        label = self.identity.label
        findings.append(Finding(self.key, seen.scan.position[seen.at], label, Change(event, previous)))
        if label != previous and self._detector is not None:
            self._earlier_peaks, self._detector = self.peaks(), None
        cause = self.incident.cause
        if event is not EventType.IDENTIFIED and cause is not None and cause.measure in UNFAMILIAR:
            self.incident.close(minute)  # Its traffic was unfamiliar because it is another device.

    @cython.cfunc
    @cython.inline
    def _rejection(self, seen: Sighting) -> i64:
        self._judged += 1
        self._served += seen.marks & ACTS_AS_ROUTER != 0
        sent = self._judged
        may_route: bint = self._served != 0 and sent - self._served <= ROUTER_PACKETS
        if sent < MIN_PACKETS or (may_route and seen.clock < ROUTER_PATIENCE):
            return NOT_YET
        return IF_NOVEL if sent >= PATIENT_PACKETS else HEARD_ENOUGH if sent >= ENOUGH_PACKETS else IF_STRANGE
