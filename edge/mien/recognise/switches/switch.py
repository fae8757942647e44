"""The one switch behind every held gesture, action and taught move.

A recogniser only sets its level, from 0 at this face's rest to 1. It closes when the level has
stayed at the threshold for the hold, and opens when the level is most of the way back.
"""

from __future__ import annotations

import math
from enum import Enum, auto
from typing import NamedTuple

from mien.events import ACTIONS, GESTURES
from mien.tuning import Tuning

USUAL = 0.5  # the default threshold, to which every recogniser scales its levels
# Shares of the threshold.
RELEASE = 0.55  # under this a switch opens, and can fire again
NEAR = 0.7  # a try that comes this far and does not fire is a miss
BLIND_TIME = 0.5  # seconds out of sight, after which nothing is known of what a face did


class State(Enum):
    OPEN = auto()
    NEAR = auto()  # short of the threshold, or not counting
    COUNTING = auto()  # at the threshold: for less than the hold, or not yet judged to be meant
    HELD = auto()  # and reported
    DEFERRED = auto()  # to be reported when it opens
    SPENT = auto()  # closed, with nothing more to report until it has opened


class Meter(NamedTuple):
    level: float | None  # None while its part of the face is hidden
    threshold: float
    held: bool


class Switch:
    def __init__(self, name: str, tuning: Tuning) -> None:
        self.name, self.is_taught = name, name not in GESTURES + ACTIONS
        self.state = State.OPEN
        self.level: float | None = None
        self.pace = 1.0  # the share of the time that counts towards the hold
        self.seconds = 0.0  # towards the hold, as of `set_at`
        self.set_at = self.seen_at = self.began_at = self.closed_at = -math.inf
        self.peak = 0.0  # of the level in this try
        self.fault = ""  # why this try has not fired
        self.retune(tuning)

    def retune(self, tuning: Tuning) -> None:
        settings, actions = tuning.switch(self.name), tuning.actions
        self.enabled, self.threshold = settings.enabled, settings.threshold
        self.hold, self.cooldown = settings.hold or 0.0, settings.cooldown
        is_deferred = self.name == "long_blink" and actions.long_blink_on_reopening
        self.limit = actions.long_blink_limit if is_deferred else None

    @property
    def is_closed(self) -> bool:
        return self.state in (State.HELD, State.DEFERRED, State.SPENT)

    @property
    def deadline(self) -> float:
        """When time alone next changes its state."""
        if self.state is State.COUNTING:
            return self.set_at + (self.hold - self.seconds) / self.pace
        if self.state not in (State.HELD, State.DEFERRED):
            return math.inf
        if self.level is None:
            return self.seen_at + BLIND_TIME
        return self.closed_at + self.limit if self.limit else math.inf

    def set(self, t: float, level: float | None, pace: float) -> None:
        """Take a level, and count it towards the hold unless the switch is closed."""
        last, dt = self.level, t - self.set_at
        if self.state is State.COUNTING:
            self.seconds += dt * self.pace
        self.level, self.pace, self.set_at = level, pace, t
        if level is None:
            return
        self.seen_at = t
        if self.state is State.OPEN:
            if level < NEAR * self.threshold:
                return
            self.state, self.began_at, self.peak, self.fault = State.NEAR, t, level, "too small"
        self.peak = max(self.peak, level)
        if level >= self.threshold and self.fault == "too small":
            self.fault = "too short"
        if self.state is State.COUNTING and (level < self.threshold or not pace):
            self.state = State.NEAR
        elif self.state is State.NEAR and level >= self.threshold and pace:
            self.state, self.seconds = State.COUNTING, 0.0
            if last is not None and last < self.threshold:  # it crossed between the two readings
                self.seconds = pace * min(dt, 0.1) * (level - self.threshold) / (level - last)


def confidence(reach: float) -> float:
    """0.6 at the threshold, where `reach` is 1, and towards 1 beyond it."""
    return 1 - 0.4 / max(reach, 1.0) ** 2


def to_share(level: float | None, steps: int = 1000) -> float | None:
    """From 0 to 1 and rounded, as users are shown it."""
    if level is None:
        return None
    # Several times as quick as round(level, 3), min and max.
    return 0.0 if level <= 0 else 1.0 if level >= 1 else round(level * steps) / steps
