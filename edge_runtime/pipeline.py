"""The gateway's whole path: frames in, scored packets, events and verdicts out."""

from collections.abc import Callable, Container
from functools import cached_property, partial
from typing import Any

import numpy as np

from edge_runtime.arrays import Array, select
from edge_runtime.capture.frames import Frames
from edge_runtime.frozen import frozen
from edge_runtime.intake import Intake, Traffic
from edge_runtime.model.file import Model
from edge_runtime.model.scores import UNSCORED, Scorer, Scores
from edge_runtime.parsing.ids import format_address, format_id
from edge_runtime.parsing.packets import parse
from edge_runtime.parsing.senders import Sender
from edge_runtime.samples.base import NO_PACKET, Samples
from edge_runtime.samples.vocabulary import TokenEncoder
from edge_runtime.tokens.layout import TOKEN_FORMAT
from edge_runtime.verdicts.classes import Classes
from edge_runtime.verdicts.device import UNJUDGED, Device
from edge_runtime.verdicts.enrolment import ENROLMENT, Enrolment
from edge_runtime.verdicts.events import HOME, INTERNET, Belief, Event, EventType, Status, Verdict
from edge_runtime.verdicts.findings import Finding, Outage
from edge_runtime.verdicts.learnt import Learnt
from edge_runtime.verdicts.measures import GRAVITY
from edge_runtime.verdicts.reasons import describe_outage
from edge_runtime.verdicts.sightings import Sighting
from edge_runtime.verdicts.site import Site

ENROLLED = Belief(Status.LEARNING)
OnScored = Callable[[Samples, Array, Traffic | None], None]
"""Is shown each batch of samples, the probabilities of their rows, and the traffic that completed them."""


@frozen
class Result:
    """One batch. The columns run along `traffic`."""

    traffic: Traffic
    scores: Scores
    scored: Array
    sample: Array
    """A packet's place in `scores` is `scored[sample]`."""
    departs: Array
    """The packet misfits its sender's class, or is part of a flood."""
    is_usual: Array
    """Its sender belongs here, and it is part of no trouble."""
    events: list[Event]

    @cached_property
    def guess(self) -> Array:
        """The index of each packet's likeliest label, or `NO_GUESS` if it completed no sample."""
        return self.scores.guess[self.scored][self.sample]

    @cached_property
    def confidence(self) -> Array:
        return self.scores.confidence[self.scored][self.sample]

    @cached_property
    def doubtful(self) -> Array:
        """The confidence is under the threshold of the guessed class."""
        return self.scores.doubtful[self.scored][self.sample]

    @property
    def flagged(self) -> Array:
        return self.doubtful | self.departs


def _keep_freed_memory() -> None:
    """Stop glibc from returning each batch's arrays to the kernel, only to fault them in again.

    It keeps up to twice the largest block that it has freed (mallopt(3), M_MMAP_THRESHOLD). This block
    is never touched, so it takes no memory itself.
    """
    np.empty(5 << 20, np.uint8)


def _peer_of(frames: Frames, position: int) -> str | None:
    network = parse(select(frames, slice(position, position + 1))).network
    version, prefix, address = (
        int(each[0]) for each in (network.version, network.destination_prefix, network.destination)
    )
    return format_address(version, prefix, address) if version else None


class Pipeline:
    """Feed it batches in order. Where they are cut makes no difference to any result.

    Without a model, it learns the devices that it hears first.
    """

    def __init__(
        self,
        model: Model | None,
        *,
        threads: int = 1,
        on_scored: OnScored | None = None,
        only: Container[int] | None = None,
    ) -> None:
        _keep_freed_memory()
        self.intake = Intake(only, model.format if model else TOKEN_FORMAT)
        self.enrolment = Enrolment(0 if model else ENROLMENT)
        self.devices: dict[int, Device] = {}
        self._site, self._down_since = Site(), 0
        self._classes = Classes(model)
        self._unheard: dict[int, Device] = {}
        self._threads, self._on_scored = threads, on_scored
        self._encoder = model.input.encoder() if model else None
        self._scorer = Scorer(model, threads) if model else None

    def feed(self, frames: Frames) -> Result:
        return self.judge(self.intake.take(frames))

    def judge(self, traffic: Traffic) -> Result:
        """Go on with a batch that `intake` has taken."""
        events = self._announce(traffic)
        sample, keys = traffic.tokens.row, traffic.tokens.keys
        if self._encoder is None or self._scorer is None:
            scores, scored = Scores.blank(1, 1), np.full(len(keys), UNSCORED, np.intp)
        elif isinstance(self._encoder, TokenEncoder) and self._on_scored is None:
            scores, scored = self._scorer.score(traffic.tokens.rows)
        else:
            samples = self._encoder.encode(traffic)
            scores, scored = self._score(self._scorer, samples, traffic)
            sample, keys = np.arange(len(traffic), dtype=np.uint32), samples.packet_keys(traffic)
        columns: list[Any] = [sample, keys, scored, scores.evidence.ravel(), scores.doubtful.view(np.uint8)]
        seen = Sighting(traffic.scan, *(column.data for column in columns))
        for finding in self._site.track(seen):
            number, time = traffic.scan.first_number + finding.position, traffic.frames.time[finding.position]
            peer = partial(_peer_of, traffic.frames, finding.position)
            events.append(self._event(finding, number, int(time), peer))
        events.sort(key=lambda event: event.number)
        departs, is_usual = (np.asarray(column).view(bool) for column in (seen.departs, seen.is_usual))
        return Result(traffic, scores, scored, sample, departs, is_usual, events)

    def flush(self, now: int | None = None) -> None:
        """Tell the encoder that the time is `now`, or that the input has ended."""
        if self._encoder and self._scorer and (samples := self._encoder.flush(now)) is not None:
            self._score(self._scorer, samples, None)

    def pass_time(self, now: int) -> list[Event]:
        """Tell it that no packet has come until `now`. Return the ends of incidents."""
        findings: list[Finding] = []
        if self.intake.scanner.passes_minute(now):
            self._site.pass_minute(0, findings)
        return [self._event(finding, self.intake.packets, now, lambda: None) for finding in findings]

    def verdicts(self) -> list[Verdict]:
        return [device.verdict() for device in self.devices.values()]

    def device(self, key: int) -> Device | None:
        """Heard or not."""
        return self.devices.get(key) or self._unheard.get(key)

    def assume(self, key: int, belief: Belief, learnt: Learnt | None = None) -> None:
        """Take a sender to be this, now or when heard, with no event. By default it keeps its profile."""
        if (before := self.device(key)) is not None:
            learnt = learnt or before.learnt
            before.retire()
        device, earlier = Device(key, format_id(key), self._classes, belief, learnt), belief.incident
        figures = (earlier.packets or 0, GRAVITY.get(earlier.cause, 0)) if earlier else (0, 0)
        self._site.resume(device.tracker, figures if belief.anomalous else None)
        if before is None or before.sender is None:
            self._unheard[key] = device
        else:
            device.tracker.flagged_packets = before.tracker.flagged_packets
            self._enter(before.sender, device)

    def assume_outage(self, since: int) -> None:
        """Go on with one that was announced earlier."""
        self.intake.scanner.uplink.is_down = True
        self._down_since = since

    def forget(self, key: int) -> None:
        self.intake.forget(key)
        if (device := self.devices.pop(key, None) or self._unheard.pop(key, None)) is not None:
            self._site.forget(device.tracker, device.sender.slot if device.sender else None)
            device.retire()

    def change_model(self, model: Model) -> None:
        """Carry on with another model. Each sender keeps its verdict, if the model has its label."""
        scorer = Scorer(model, self._threads)
        self.flush()
        self._encoder, self._scorer = model.input.encoder(), scorer
        self._classes = Classes(model)
        self.intake.scanner.tokenizer.token_format = model.format
        for mac, device in (self.devices | self._unheard).items():
            self.assume(mac, device.belief)

    def _enter(self, sender: Sender, device: Device) -> None:
        device.sender, device.id, self.devices[sender.key] = sender, sender.id, device
        self._site.enter(device.tracker, sender.slot)

    def _announce(self, traffic: Traffic) -> list[Event]:
        events, was_enrolling = [], self.enrolment.left
        enrolled = traffic.scan.first_number + self.enrolment.follow(traffic.frames.time)
        for sender in traffic.scan.newcomers:
            if (device := self._unheard.pop(sender.key, None)) is None:
                belief = ENROLLED if sender.first_number < enrolled else UNJUDGED
                device = Device(sender.key, sender.id, self._classes, belief)
                events.append(Event(sender.first_number, sender.first_time, EventType.NEW_DEVICE, sender.id))
            self._enter(sender, device)
        if was_enrolling and not self.enrolment.left:
            time = int(traffic.frames.time[enrolled - traffic.scan.first_number])
            events.append(Event(enrolled, time, EventType.HOME_LEARNT, HOME))
        return events

    def _event(self, finding: Finding, number: int, time: int, peer: Callable[[], str | None]) -> Event:
        if isinstance(finding.what, Outage):
            reason = describe_outage(finding.what, time - self._down_since)
            self._down_since = time
            return Event(number, time, finding.what.type, INTERNET, reason=reason)
        device = self.devices.get(finding.sender) or self._unheard[finding.sender]
        return device.take(finding, number, time, peer)

    def _score(self, scorer: Scorer, samples: Samples, traffic: Traffic | None) -> tuple[Scores, Array]:
        """Return the scores, and each packet's place in them."""
        scores, place = scorer.score(samples.rows)
        if self._on_scored is not None:
            self._on_scored(samples, scorer.network.predict_each(samples.rows), traffic)
        row, loose = place[samples.row], samples.packet == NO_PACKET
        for mac, evidence in zip(samples.sender[loose].tolist(), scores.evidence[row[loose]], strict=True):
            if mac in self.devices:
                self.devices[mac].identity.weigh(evidence.data)
        scored = np.full(0 if traffic is None else len(traffic), UNSCORED, np.intp)
        scored[samples.packet[~loose]] = row[~loose]
        return scores, scored
