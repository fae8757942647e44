"""What still has to reach the broker. No network, no clock and no lock of its own."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from mien.publish.connection import ANSWER_TIMEOUT

MIN_ANSWER_TIME = 0.5  # seconds that even an event on the point of expiring is given

# Takes topic, payload, whether to retain, and QoS; gives the number that the broker acknowledges.
Publish = Callable[[str, str, bool, int], int]


@dataclass(slots=True)
class Letter:
    """An event, ready to send, and what has become of it."""

    topic: str
    payload: str
    episode: str | None = None
    phase: str | None = None
    wait: float = 0.0  # seconds; only a call for help has a wait of its own
    fate: Literal["waiting", "sent", "dropped"] = "waiting"


class _Waiting(NamedTuple):
    letter: Letter
    expires: float
    kept_until: float  # the same, but for a call


@dataclass
class _Sent:
    topic: str
    deadline: float
    event: _Waiting | None  # None for a retained message
    released: bool = False  # subscribers may have it


class Outbox:
    """Events wait in order until acknowledged, expired or pushed out; none vanishes uncounted.

    An episode whose `begin` is dropped is dropped whole, and any other keeps its `end`.
    A call is never pushed out, and expires only after its own wait.
    Of a retained topic only the newest payload matters, and it is kept for the next connection.
    `window` is how many events may be on their way at once.
    """

    def __init__(self, capacity: int, max_age: float, window: int, qos: int = 2) -> None:
        self.delivered = 0
        self.dropped = 0
        self.qos = qos  # of events
        self._capacity, self._max_age, self._window = capacity, max_age, window
        self._waiting: deque[_Waiting] = deque()
        self._overdue: deque[_Waiting] = deque()  # ends and calls, older than those waiting
        self._dropped_episodes: set[str | None] = set()
        self._sent: dict[int, _Sent] = {}
        self._retained: dict[str, str] = {}
        self._changed: set[str] = set()

    @property
    def pending(self) -> int:
        """Events neither delivered nor dropped."""
        return len(self._overdue) + len(self._waiting) + self._events_on_their_way()

    @property
    def full(self) -> bool:
        return self.pending >= self._capacity

    @property
    def empty(self) -> bool:
        return not (self._waiting or self._overdue or self._sent or self._changed)

    @property
    def deadline(self) -> float:
        """When to give the connection up, before something on it arrives late."""
        return min((sent.deadline for sent in self._sent.values()), default=math.inf)

    def add(self, letter: Letter, now: float, age: float = 0.0) -> None:
        born, longest = now - age, max(self._max_age, letter.wait)
        self._waiting.append(_Waiting(letter, born + self._max_age, born + longest))
        self.prune(now)

    def retain(self, topic: str, payload: str) -> None:
        self._retained[topic] = payload
        self._changed.add(topic)

    def retained(self, topic: str) -> str | None:
        return self._retained.get(topic)

    def repeat_retained(self) -> None:
        self._changed.update(self._retained)

    def prune(self, now: float) -> None:
        waiting = self._waiting
        while waiting and (len(waiting) > self._capacity or waiting[0].expires < now):
            event = waiting.popleft()
            letter = event.letter
            is_kept = letter.phase == "end" and letter.episode not in self._dropped_episodes
            if is_kept or letter.wait:
                self._overdue.append(event)
            else:
                self._drop(letter)
        for call in [each for each in self._overdue if each.letter.wait and each.kept_until < now]:
            self._overdue.remove(call)
            self._drop(call.letter)

    def send(self, publish: Publish, now: float) -> None:
        """Retained topics first, so that a device is online before its events arrive."""
        busy = {sent.topic for sent in self._sent.values()}
        for topic, payload in self._retained.items():
            if topic in self._changed and topic not in busy:
                number = publish(topic, payload, True, 1)
                self._sent[number] = _Sent(topic, now + ANSWER_TIMEOUT, None)
                self._changed.remove(topic)
        self.prune(now)
        while self._events_on_their_way() < self._window and (self._overdue or self._waiting):
            event = (self._overdue or self._waiting).popleft()
            letter = event.letter
            if letter.episode in self._dropped_episodes:
                self._drop(letter)
                continue
            patience = math.inf if letter.phase == "end" else event.kept_until - now
            deadline = now + min(max(patience, MIN_ANSWER_TIME), ANSWER_TIMEOUT)
            number = publish(letter.topic, letter.payload, False, self.qos)
            self._sent[number] = _Sent(letter.topic, deadline, event, released=self.qos < 2)

    def release(self, number: int) -> None:
        """The broker has been told to pass this event on."""
        if sent := self._sent.get(number):
            sent.released = True

    def acknowledge(self, number: int) -> None:
        sent = self._sent.pop(number, None)
        if sent and sent.event:
            self.delivered += 1
            sent.event.letter.fate = "sent"

    def take_back(self) -> None:
        """The connection is gone. What it surely did not deliver goes first on the next.

        An event in doubt is not sent again, lest it act twice, unless it is an `end` or a call.
        """
        again = []
        for sent in self._sent.values():
            if not sent.event:
                continue
            letter = sent.event.letter
            if sent.released and not (letter.phase == "end" or letter.wait):
                self.dropped += 1
                letter.fate = "dropped"
            else:
                again.append(sent.event)
        self._waiting.extendleft(reversed([*again, *self._overdue]))
        self._overdue.clear()
        self._sent.clear()
        self.repeat_retained()

    def _drop(self, letter: Letter) -> None:
        self.dropped += 1
        letter.fate = "dropped"
        if letter.phase == "begin":
            self._dropped_episodes.add(letter.episode)
        elif letter.phase == "end":
            self._dropped_episodes.discard(letter.episode)

    def _events_on_their_way(self) -> int:
        return sum(sent.event is not None for sent in self._sent.values())
