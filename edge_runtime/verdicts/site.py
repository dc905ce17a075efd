"""The second compiled loop, and what is known of the network as a whole: its time, routers and outages."""

import cython

from edge_runtime.compiling.types import NEVER, NONE, bint, i64
from edge_runtime.connections.notices import News, Notice
from edge_runtime.parsing.clock import LONG_AGO
from edge_runtime.parsing.senders import SENDER_SLOTS
from edge_runtime.verdicts.events import EventType
from edge_runtime.verdicts.findings import Finding, Outage
from edge_runtime.verdicts.measures import FORGED, RELAYED
from edge_runtime.verdicts.sightings import Sighting
from edge_runtime.verdicts.tracker import Tracker

SETTLING_MINUTES = 10
"""A network may have several routers. One that appears this long after the first is new."""
MOST_EXACT_INCIDENTS = 64


@cython.cclass
class Site:
    minute: i64
    trackers: list[Tracker | None]
    """By slot."""
    in_incident: dict[int, Tracker]
    """By key. It may have some whose incident has been closed since."""
    is_resumed: bint
    """The network was watched before. If the gateway itself routes, it is then no news."""
    _heard: dict[int, Tracker]
    _routed_since: i64

    def __init__(self) -> None:
        self.minute, self.trackers, self.in_incident = 0, [None] * SENDER_SLOTS, {}
        self._routed_since, self.is_resumed, self._heard = NEVER, False, {}

    def enter(self, tracker: Tracker, slot: int) -> None:
        self.trackers[slot] = self._heard[slot] = tracker

    def resume(self, tracker: Tracker, incident: tuple[int, int] | None) -> None:
        """Take in a sender from earlier, with the packets and the gravity of any incident that is open."""
        self.is_resumed = True
        self.in_incident.pop(tracker.key, None)
        if incident is not None:
            tracker.incident.resume(self.minute, *incident)
            self.in_incident[tracker.key] = tracker
        if tracker.is_router:
            self._routed_since = LONG_AGO

    def forget(self, tracker: Tracker, slot: int | None) -> None:
        """One that has not been heard has no slot."""
        self.in_incident.pop(tracker.key, None)
        if slot is not None:
            self.trackers[slot] = None
            del self._heard[slot]
            if tracker.is_router and not [each for each in self._heard.values() if each.is_router]:
                self._routed_since = NEVER

    def track(self, seen: Sighting) -> list[Finding]:
        """Go through a batch's packets and notices, in the order of their frames."""
        findings: list[Finding] = []
        done: i64 = 0
        notice: Notice
        for notice in seen.scan.notices:
            done = self._track_before(seen, done, notice.position, findings)
            self._hear(notice, findings)
        self._track_before(seen, done, NEVER, findings)
        return findings

    @cython.ccall
    def pass_minute(self, position: i64, findings: list[Finding]) -> None:
        self.minute += 1
        tracker: Tracker
        if self.minute % 60 == 0:
            for tracker in self._heard.values():
                tracker.pass_hour(position, self.minute, findings)
        if not self.in_incident:
            return
        for tracker in list(self.in_incident.values()):
            if tracker.incident.is_open and tracker.incident.is_over(self.minute):
                tracker.recover(position, self.minute, findings)
            if not tracker.incident.is_open:
                del self.in_incident[tracker.key]

    @cython.cfunc
    def _track_before(self, seen: Sighting, at: i64, position: i64, findings: list[Finding]) -> i64:
        seen.is_crowded = len(self.in_incident) > MOST_EXACT_INCIDENTS
        while at < seen.scan.count and seen.scan.position[at] < position:
            seen.move_to(at)
            slot: i64 = seen.scan.slot[at]
            tracker: Tracker | None = self.trackers[slot]
            assert tracker is not None
            was_open: bint = tracker.incident.is_open
            tracker.observe(seen, self.minute, findings)
            if tracker.incident.is_open and not was_open:
                self.in_incident[tracker.key] = tracker
                seen.is_crowded = len(self.in_incident) > MOST_EXACT_INCIDENTS
            at += 1
        return at

    @cython.cfunc
    def _hear(self, notice: Notice, findings: list[Finding]) -> None:
        tracker: Tracker | None = self.trackers[notice.slot]
        if notice.news == News.MINUTE_PASSED:
            self.pass_minute(notice.position, findings)
        elif notice.news in (News.OUTAGE_BEGAN, News.OUTAGE_ENDED):
            kind = EventType.OUTAGE if notice.news == News.OUTAGE_BEGAN else EventType.OUTAGE_ENDED
            findings.append(Finding(0, notice.position, NONE, Outage(kind, notice.amount)))
        elif tracker is None:
            self._routed_since = min(self._routed_since, LONG_AGO if self.is_resumed else self.minute)
        elif tracker.is_router:
            self._routed_since = min(self._routed_since, self.minute)
        elif notice.news == News.FORGES or self._is_newcomer(tracker, notice):
            tracker.is_new_router = tracker.is_new_router or notice.news != News.FORGES
            measure = FORGED if notice.news == News.FORGES else RELAYED
            if tracker.blame(measure, notice.amount, notice.limit, self.minute):
                self.in_incident[tracker.key] = tracker
                tracker.announce(notice.position, findings)
        else:
            tracker.is_router, self._routed_since = True, min(self._routed_since, self.minute)

    @cython.cfunc
    def _is_newcomer(self, tracker: Tracker, notice: Notice) -> bint:
        if self._routed_since == NEVER:
            return tracker.is_new_router
        is_late: bint = self.minute - self._routed_since > SETTLING_MINUTES
        return is_late or tracker.is_new_router or notice.news == News.ROUTES_AS_A_HOST
