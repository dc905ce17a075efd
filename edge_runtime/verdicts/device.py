"""Everything that is believed about one sender, in the owner's terms."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from edge_runtime.compiling.types import NONE, SELF_TAUGHT
from edge_runtime.parsing.clock import HOUR
from edge_runtime.parsing.ids import format_id
from edge_runtime.parsing.senders import Sender
from edge_runtime.verdicts.classes import Classes
from edge_runtime.verdicts.events import Belief, Cause, Event, EventType, Incident, Status, Trouble, Verdict
from edge_runtime.verdicts.findings import Change, Figures, Finding, Onset, Recovery
from edge_runtime.verdicts.identity import Identity
from edge_runtime.verdicts.learner import Learner
from edge_runtime.verdicts.learnt import Learnt
from edge_runtime.verdicts.measures import LIMIT_HEADROOM
from edge_runtime.verdicts.reasons import describe_incident, describe_recovery
from edge_runtime.verdicts.states import STATUSES, State
from edge_runtime.verdicts.tracker import Tracker

TROUBLE_KEPT = 24 * HOUR
"""An incident can be accepted for this long after its end."""
UNJUDGED = Belief(Status.UNDECIDED)


class Device:
    """It starts from a belief without announcing that, and may do so before its sender has been heard."""

    __slots__ = (
        *("_acceptance", "_addresses", "_announced", "_classes", "_troubled_at"),
        *("change", "id", "identity", "sender", "tracker"),
    )

    def __init__(
        self, key: int, id: str, classes: Classes, belief: Belief = UNJUDGED, learnt: Learnt | None = None
    ) -> None:
        self.id, self._classes = id, classes
        self.sender: Sender | None = None
        self._acceptance, self._announced = belief.acceptance, belief.incident
        self._troubled_at = belief.trouble.time
        self._addresses: dict[int, str] = {}
        self.change = belief.change
        """Its changed identity, until the earlier device is back."""
        self.identity = Identity(classes.catalogue, classes.seed(SELF_TAUGHT))
        seed_for = partial(classes.seed, acceptance=belief.acceptance) if belief.acceptance else classes.seed
        self.tracker = Tracker(key, self.identity, Learner(key, self.identity, seed_for))
        if belief is not UNJUDGED:
            self._assume(belief, learnt)

    def _assume(self, belief: Belief, learnt: Learnt | None) -> None:
        """A device whose class the model lacks goes back to any profile that it learnt alone.

        Otherwise it is judged afresh, or without a model learnt afresh.
        """
        classes, identity, tracker = self._classes, self.identity, self.tracker
        label = classes.label_of(belief.label)
        seed = NONE if learnt is None else classes.label_of(learnt.label)
        if learnt is not None and seed == NONE and (learnt.label is None or learnt.has_settled_alone):
            seed = SELF_TAUGHT
        if belief.status is Status.UNKNOWN or (belief.change and label == NONE):
            state = State.STRANGER
        elif label != NONE:
            state = State.ON_TRIAL if belief.on_trial else State.SURE
        elif learnt and seed == SELF_TAUGHT and (belief.status is Status.KNOWN or learnt.has_settled_alone):
            state, label = State.SURE, SELF_TAUGHT
        elif belief.status is Status.UNDECIDED or (belief.label and classes):
            state = State.UNDECIDED
        else:
            state = State.LEARNING

        own = classes.label_of(belief.change.was if belief.change else belief.known_as or belief.label)
        if (
            state is State.LEARNING
            or label == SELF_TAUGHT
            or (belief.change and own == NONE and seed == SELF_TAUGHT)
        ):
            own = SELF_TAUGHT
        if learnt and own == seed != NONE:
            tracker.learner.restore(own, learnt.unit)
        else:
            tracker.learner.begin(own)
        identity.is_computer, identity.is_disowned = belief.is_computer, belief.is_disowned
        identity.assume(state, label, belief.confidence)
        identity.is_changed = belief.change is not None or (state is State.STRANGER and own != NONE)
        tracker.learner.note_surprises(list(belief.trouble.surprises))
        tracker.earlier_peaks = dict(belief.trouble.peaks)
        tracker.is_router, tracker.is_new_router = belief.routes, belief.is_new_router

    def retire(self) -> None:
        """Let no newcomer be taken for another unit of it."""
        self._classes.catalogue.withdraw(self.tracker.learner.unit)

    @property
    def belief(self) -> Belief:
        identity = self.identity
        return Belief(
            status=STATUSES[identity.state],
            label=self._name(identity.label),
            anomalous=self.in_incident,
            acceptance=self._acceptance,
            confidence=identity.summary()[1],
            on_trial=identity.state == State.ON_TRIAL,
            routes=self.tracker.is_router,
            is_new_router=self.tracker.is_new_router,
            incident=self.incident,
            change=self.change,
            is_computer=identity.is_computer,
            is_disowned=identity.is_disowned,
            known_as=self._name(identity.label) or self._name(identity.candidates.own_label),
            trouble=self._trouble(),
        )

    @property
    def learnt(self) -> Learnt | None:
        unit = self.tracker.learner.unit
        return None if unit is None else Learnt(self._name(unit.label), unit.stored())

    @property
    def usual_peaks(self) -> dict[str, int]:
        """What would give a new class its present limits, or higher ones if it has been seen to need them."""
        unit = self.tracker.learner.unit
        seen, limits = unit.peaks if unit else {}, self.identity.profile.limits
        return {name: max(limit // LIMIT_HEADROOM, seen.get(name, 0)) for name, limit in limits.items()}

    def _trouble(self) -> Trouble:
        time = self._troubled_at
        if self.in_incident or self.identity.is_changed:
            time = self.last_time or time
        elif not time or self.last_time - time > TROUBLE_KEPT:
            return Trouble()
        return Trouble(self.tracker.learner.surprises(), self.tracker.peaks(), time)

    @property
    def in_incident(self) -> bool:
        return self.tracker.incident.is_open

    @property
    def incident(self) -> Incident | None:
        """With its figures as they are now."""
        return self._describe(self.tracker.figures()) if self.in_incident else None

    @property
    def last_time(self) -> int:
        return self.sender.last_time if self.sender else 0

    def verdict(self, belief: Belief | None = None) -> Verdict:
        """Its present `belief` saves describing an incident again."""
        sender, status = self.sender, STATUSES[self.identity.state]
        if status is not Status.KNOWN and self._passes_for_router(status):
            status = Status.ROUTER
        guess, confidence, novelty = (None, 0.0, 0.0) if status is Status.ROUTER else self.identity.summary()
        return Verdict(
            id=self.id,
            status=status,
            label=self._name(self.identity.label),
            best_guess=self._name(guess),
            confidence=round(confidence, 3),
            novelty=round(novelty, 3),
            anomalous=self.in_incident or self.change is not None,
            packets=sender.packets if sender else 0,
            flagged_packets=self.tracker.flagged_packets,
            forwarded_packets=sender.forwarded if sender else 0,
            incident=(belief or self).incident or self.change,
        )

    def _passes_for_router(self, status: Status) -> bool:
        if self.tracker.is_router or self.sender is None:
            return self.tracker.is_router
        columns = self.sender.columns
        is_only_candidate = self.sender.forwarded and status is not Status.UNKNOWN and not columns.has_router
        return not self.in_incident and bool(is_only_candidate or columns.seems_to_route(self.sender.slot))

    def take(self, finding: Finding, number: int, time: int, peer: Callable[[], str | None]) -> Event:
        """Keep what its verdict needs of a finding, and return the event. `peer` spells the packet's."""
        label, what = self._name(finding.label), finding.what
        event = Event(number, time, EventType.ANOMALY, self.id, label)
        if isinstance(what, Onset):
            if what.figures.recent and (address := peer()):
                self._addresses = {what.figures.recent[-1].peer: address}
            since = self._announced.since if self._announced and not what.opens else time
            self._announced = incident = describe_incident(what.figures, since, self._addresses)
            return replace(event, reason=incident.reason, incident=incident)
        if isinstance(what, Recovery):
            self._troubled_at = self._troubled_at if what.figures is None else time
            ended, self._announced = self._describe(what.figures), None
            reason = describe_recovery(what.quiet_minutes, ended)
            return replace(event, type=EventType.RECOVERED, reason=reason, incident=ended)
        assert isinstance(what, Change)
        return self._take_change(replace(event, type=what.type), what, finding.label)

    def _take_change(self, event: Event, change: Change, label: int) -> Event:
        previous = self._name(change.previous)
        if event.type is EventType.RECOVERED:
            ended, self.change = self.change, None
            self._troubled_at = 0  # What was noted is the other device's.
            if ended is None:  # An earlier release kept no incident for it.
                return replace(event, type=EventType.IDENTIFIED)
            return replace(event, reason=f"behaves like {event.label or 'itself'} again", incident=ended)
        if event.type is EventType.IDENTITY_CHANGED:
            was, since = (self.change.was, self.change.since) if self.change else (previous, event.time)
            now = f"now behaves like {event.label or 'no known device'}"
            reason = (
                f"was {was}, and {now}" if was else "now sends from another network stack than the one learnt"
            )
            self.change = Incident(Cause.IDENTITY_CHANGED, since, reason, was=was)
            return replace(event, reason=reason, incident=self.change)
        if change.product is not None:
            return replace(event, reason=f"the same product as {format_id(change.product)}")
        if label == SELF_TAUGHT:
            return replace(event, reason="its traffic has settled")
        return replace(event, reason=previous and f"first taken for {previous}")

    def _describe(self, figures: Figures | None) -> Incident | None:
        if figures is None:
            return self._announced
        if (earlier := self._announced) is None:
            return describe_incident(figures, self.last_time, self._addresses)
        incident = describe_incident(figures, earlier.since, self._addresses)
        # Its highest count may be from before a restart.
        return (
            replace(incident, count=max(figures.peak, earlier.count or 0))
            if incident.unit == earlier.unit
            else incident
        )

    def _name(self, label: int | None) -> str | None:
        return self._classes.name_of(label)
