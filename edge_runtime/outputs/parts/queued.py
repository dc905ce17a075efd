"""What the outputs that send events share: an outbox, and the thread that empties it and tries again."""

import threading
import time
from abc import ABC, abstractmethod
from enum import Enum, auto

from edge_runtime.inventory.records import DeviceRecord
from edge_runtime.inventory.undelivered import Message
from edge_runtime.outputs.parts.messages import event_fields
from edge_runtime.outputs.parts.outbox import Outbox
from edge_runtime.verdicts.events import Event

FIRST_RETRY = 1.0
LONGEST_RETRY = 30.0
CLOSING_TIME = 2.0
PATIENCE = LONGEST_RETRY
"""A replay waits this long for a receiver that takes nothing."""


class Answer(Enum):
    TAKEN = auto()
    REFUSED = auto()
    """For good."""
    FAILED = auto()
    """Perhaps because of this event."""


class TryLater(Exception):
    """The receiver is away or busy. The message is for the owner."""

    def __init__(self, problem: str, pause: float = 0.0) -> None:
        super().__init__(problem)
        self.pause = pause
        """The seconds for which the receiver asks to be left alone."""


class QueuedOutput(ABC):
    """The capture loop only leaves events here. A subclass calls `__init__` last, as it starts the thread."""

    name: str

    def __init__(self) -> None:
        self.outbox = Outbox(self.name)
        self._failure: str | None = None
        self._delay, self._asked_pause = FIRST_RETRY, 0.0
        self._last_progress = time.monotonic()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name=self.name, daemon=True)
        self._thread.start()

    def publish(self, event: Event, device: DeviceRecord | None) -> None:
        self.outbox.add(event, event_fields(event, device))

    def problem(self) -> str | None:
        full = "The queue is full, so events are being lost." * (self.outbox.fullness >= 1)
        return " ".join(filter(None, [self._failure, full])) or None

    def is_behind(self) -> bool:
        """Whether it has something left to send."""
        return len(self.outbox) > 0

    def is_worth_waiting_for(self, since: float = 0.0) -> bool:
        """Whether the receiver has taken anything lately, or the wait, by the monotonic clock, is young."""
        return time.monotonic() - max(self._last_progress, since) < PATIENCE + self._asked_pause

    def close(self) -> None:
        if not self._closing.is_set():
            self._closing.set()
            self._thread.join(CLOSING_TIME)

    @abstractmethod
    def _keep_sending(self) -> None:
        """Return once `_closing` is set and nothing is due, or raise `TryLater`."""

    def _settle(self, message: Message, answer: Answer, why: str) -> None:
        self._failure = None if answer is Answer.TAKEN else why
        if answer is Answer.FAILED:
            self.outbox.failed(message, why)
            if self._closing.is_set():
                raise TryLater(why)
            self._pause()
            return
        self._note_progress()
        if answer is Answer.TAKEN:
            self.outbox.delivered(message)
        else:
            self.outbox.refused(message, why)

    def _note_progress(self) -> None:
        self._last_progress, self._delay, self._asked_pause = time.monotonic(), FIRST_RETRY, 0.0

    def _pause(self) -> None:
        self._closing.wait(max(self._delay, self._asked_pause))
        self._delay = min(self._delay * 2, LONGEST_RETRY)

    def _run(self) -> None:
        while True:
            last_try, began = self._closing.is_set(), time.monotonic()
            try:
                self._keep_sending()
                return
            except TryLater as error:
                self._failure, self._asked_pause = str(error), error.pause
            if last_try:
                return
            if time.monotonic() - began > LONGEST_RETRY:
                self._delay = FIRST_RETRY
            self._pause()
