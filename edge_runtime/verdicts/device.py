"""Everything that is believed about one sender, in the owner's terms."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from edge_runtime.compiling.types import NONE
from edge_runtime.model.file import Model
from edge_runtime.model.habits import Habits
from edge_runtime.parsing.senders import Sender
from edge_runtime.verdicts.events import Belief, Cause, Event, EventType, Incident, Status, Verdict
from edge_runtime.verdicts.findings import Change, Figures, Finding, Onset, Recovery
from edge_runtime.verdicts.identity import Identity
from edge_runtime.verdicts.reasons import describe_incident, describe_recovery
from edge_runtime.verdicts.tracker import Tracker
from edge_runtime.verdicts.window import FitCache


class Device:
    """It starts from a belief without announcing that, and may do so before its sender has been heard."""

    __slots__ = (
        *("_acceptance", "_addresses", "_announced", "_habits", "_model"),
        *("change", "id", "identity", "sender", "tracker"),
    )

    def __init__(self, key: int, id: str, model: Model, fits: FitCache, belief: Belief | None = None) -> None:
        """A label that the model lacks is dropped."""
        self.id, self._model, self._habits = id, model, model.habits
        self.sender: Sender | None = None
        self._acceptance = acceptance = belief.acceptance if belief else None
        self._announced = belief.incident if belief else None
        self._addresses: dict[int, str] = {}
        self.change = belief.change if belief else None
        """Its changed identity, until the earlier device is back."""
        profiles, widest = model.profiles, model.classless_habits
        if acceptance is not None and (label := self.class_of(acceptance.label)):
            index = self._model.labels.index(label)
            widened = acceptance.widen(self._habits[index])
            self._habits = (*self._habits[:index], widened, *self._habits[index + 1 :])
            profiles = [habits.profile for habits in self._habits]
        elif acceptance is not None:
            widest = replace(acceptance, marks=[]).widen(widest)
        self.identity = Identity(profiles, fits, not model.input.reads_tokens)
        self.tracker = Tracker(key, self.identity, widest.profile)
        if belief is not None:
            self._assume(belief)

    def _assume(self, belief: Belief) -> None:
        status, label = belief.status, self.class_of(belief.label)
        if status is Status.KNOWN and label:
            self.identity.assume(self._model.labels.index(label), belief.confidence, on_trial=belief.on_trial)
        elif status is Status.UNKNOWN:
            self.identity.assume(None)
        self.tracker.is_router, self.tracker.is_new_router = belief.routes, belief.is_new_router

    @property
    def belief(self) -> Belief:
        return Belief(
            status=self.identity.status,
            label=self._name(self.identity.label),
            anomalous=self.in_incident,
            acceptance=self._acceptance,
            confidence=self.identity.summary()[1],
            on_trial=self.identity.is_on_trial,
            routes=self.tracker.is_router,
            is_new_router=self.tracker.is_new_router,
            incident=self.incident,
            change=self.change,
        )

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

    @property
    def peaks(self) -> Mapping[str, int]:
        return self.tracker.peaks()

    def class_of(self, label: str | None) -> str | None:
        """What the model calls a class of an earlier one, which it may have merged or may lack."""
        merged = self._model.about.get("merges", {}).get(label)
        return next((each for each in (label, merged) if each in self._model.labels), None)

    def habits_of(self, label: str) -> Habits:
        """With what the owner has accepted of this unit."""
        return self._habits[self._model.labels.index(label)]

    def verdict(self) -> Verdict:
        sender, status = self.sender, self.identity.status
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
            incident=self.incident or self.change,
        )

    def _passes_for_router(self, status: Status) -> bool:
        if self.tracker.is_router or self.sender is None:
            return self.tracker.is_router
        columns = self.sender.columns
        is_only_candidate = self.sender.forwarded and status is Status.UNDECIDED and not columns.has_router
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
            ended, self._announced = self._describe(what.figures), None
            reason = describe_recovery(what.quiet_minutes, ended)
            return replace(event, type=EventType.RECOVERED, reason=reason, incident=ended)
        assert isinstance(what, Change)
        return self._take_change(replace(event, type=what.type), self._name(what.previous))

    def _take_change(self, event: Event, previous: str | None) -> Event:
        if self.change is not None and self._is_same_product(event.label, self.class_of(self.change.was)):
            ended, self.change = self.change, None
            reason = f"behaves like {event.label} again"
            return replace(event, type=EventType.RECOVERED, reason=reason, incident=ended)
        if event.type is not EventType.IDENTITY_CHANGED:
            return replace(event, reason=previous and f"first taken for {previous}")
        was, since = (self.change.was, self.change.since) if self.change else (previous, event.time)
        reason = f"was {was}, and now behaves like {event.label or 'no known device'}"
        self.change = Incident(Cause.IDENTITY_CHANGED, since, reason, was=was)
        return replace(event, reason=reason, incident=self.change)

    def _is_same_product(self, one: str | None, other: str | None) -> bool:
        return bool(one and other and (one == other or self.habits_of(one).is_twin(self.habits_of(other))))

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
        return None if label is None or label == NONE else self._model.labels[label]
