"""What still has to reach the broker. No network, no clock and no lock of its own."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from mien.publish.connection import ANSWER_TIMEOUT

MIN_ANSWER_TIME = 1.0  # seconds that even an event on the point of expiring is given

# Takes topic, payload and whether to retain; gives the number that the broker will acknowledge.
Publish = Callable[[str, str, bool], int]


class _Waiting(NamedTuple):
    topic: str
    payload: str
    expires: float


class _Sent(NamedTuple):
    topic: str
    deadline: float
    event: _Waiting | None  # None for a retained message


class Outbox:
    """Events wait in order until acknowledged, expired or pushed out; none vanishes uncounted.

    Of a retained topic only the newest payload matters, and it is kept for the next connection.
    `window` is how many events may be on their way at once.
    """

    def __init__(self, capacity: int, max_age: float, window: int) -> None:
        self.delivered = 0
        self.dropped = 0
        self._capacity, self._max_age, self._window = capacity, max_age, window
        self._waiting: deque[_Waiting] = deque()
        self._sent: dict[int, _Sent] = {}
        self._retained: dict[str, str] = {}
        self._changed: set[str] = set()

    @property
    def pending(self) -> int:
        """Events neither delivered nor dropped."""
        return len(self._waiting) + self._events_on_their_way()

    @property
    def full(self) -> bool:
        return self.pending >= self._capacity

    @property
    def empty(self) -> bool:
        return not (self._waiting or self._sent or self._changed)

    def add(self, topic: str, payload: str, now: float) -> None:
        self._waiting.append(_Waiting(topic, payload, now + self._max_age))
        self.prune(now)

    def retain(self, topic: str, payload: str) -> None:
        self._retained[topic] = payload
        self._changed.add(topic)

    def repeat_retained(self) -> None:
        self._changed.update(self._retained)

    def prune(self, now: float) -> None:
        waiting = self._waiting
        while waiting and (len(waiting) > self._capacity or waiting[0].expires < now):
            waiting.popleft()
            self.dropped += 1

    def send(self, publish: Publish, now: float) -> None:
        """Retained topics first, so that a device is online before its events arrive."""
        busy = {sent.topic for sent in self._sent.values()}
        for topic, payload in self._retained.items():
            if topic in self._changed and topic not in busy:
                self._sent[publish(topic, payload, True)] = _Sent(topic, now + ANSWER_TIMEOUT, None)
                self._changed.remove(topic)
        self.prune(now)
        for _ in range(min(len(self._waiting), self._window - self._events_on_their_way())):
            event = self._waiting[0]
            deadline = min(max(event.expires, now + MIN_ANSWER_TIME), now + ANSWER_TIMEOUT)
            number = publish(event.topic, event.payload, False)
            self._sent[number] = _Sent(event.topic, deadline, self._waiting.popleft())

    def acknowledge(self, number: int) -> None:
        sent = self._sent.pop(number, None)
        if sent and sent.event:
            self.delivered += 1

    def overdue(self, now: float) -> bool:
        """Whether the connection should be given up, before something on it arrives late."""
        return any(sent.deadline < now for sent in self._sent.values())

    def take_back(self) -> None:
        """The connection is gone. What it left unacknowledged goes first on the next."""
        self._waiting.extendleft(sent.event for sent in reversed(self._sent.values()) if sent.event)
        self._sent.clear()
        self.repeat_retained()

    def _events_on_their_way(self) -> int:
        return sum(sent.event is not None for sent in self._sent.values())
