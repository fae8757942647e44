"""States that last: asleep, facing the camera, and the rate of blinks.

They are measured against the camera and the person's own open eyes, and never fade into rest.
"""

from __future__ import annotations

import math

from mien.face.geometry import LEFT_EYE, RIGHT_EYE
from mien.face.levels import SHUT
from mien.face.observation import Observation, Pose
from mien.face.reading import Reading
from mien.recognise.rest.baseline import MEMORY
from mien.recognise.switches.actions import LID_FALL
from mien.recognise.switches.switch import BLIND_TIME, RELEASE

FACING, LEEWAY = 25.0, 3.0  # degrees from the camera, and how far past that a change takes
# Seconds.
FACING_TIME = 0.3  # for which a head must have turned to or from the camera
WAKING_TIME = 2.5  # of open eyes that end a sleep; a fifth of it ends a doze that is none yet


class Facing:
    def __init__(self, first: Observation) -> None:
        self.is_facing = _angle(first.pose) < FACING
        self._since = -math.inf
        self._turned_at: float | None = None

    def was_facing(self, t: float) -> bool:
        """A moment ago."""
        has_turned = self._turned_at is not None and t > self._turned_at
        return self.is_facing ^ (t < self._since or has_turned)

    def update(self, observation: Observation) -> None:
        edge = FACING + (LEEWAY if self.is_facing else -LEEWAY)
        is_facing = _angle(observation.pose) < edge and not all(observation.hidden)
        if is_facing == self.is_facing:
            self._turned_at = None
        elif self._turned_at is None:
            self._turned_at = observation.t
        elif observation.t - self._turned_at >= FACING_TIME:
            self.is_facing, self._since, self._turned_at = is_facing, self._turned_at, None


def _angle(pose: Pose) -> float:
    return math.hypot(pose.yaw, pose.pitch)


class Eyes:
    """`after` is the seconds of shut eyes that make a sleep. Hidden eyes change nothing."""

    def __init__(self, after: float) -> None:
        self.after, self.is_asleep, self._are_shut = after, False, False
        self.blink_rate: int | None = None
        self.stare = 0.0  # seconds of open eyes since they last blinked or were shut
        self._open = 0.3  # closure, until this person's own has been seen
        self._shut_for = self._open_for = self._watched_for = 0.0
        self._blinks, self._t, self._looked_at = 0, math.inf, -math.inf

    @property
    def is_fast_asleep(self) -> bool:
        """Whoever has just opened their eyes may give a command, though their sleep goes on."""
        return self.is_asleep and self._t - self._looked_at > 2 * WAKING_TIME

    def update(self, observation: Observation, reading: Reading, has_blinked: bool) -> None:
        dt, self._t = min(max(observation.t - self._t, 0), BLIND_TIME), observation.t
        hidden = observation.hidden[LEFT_EYE], observation.hidden[RIGHT_EYE]
        seen = [
            lid for lid, is_hidden in zip(reading.levels, hidden, strict=False) if not is_hidden
        ]
        if not seen:
            return
        self._count(dt, has_blinked)
        closure = (min(seen) + sum(seen)) / (1 + len(seen))  # the more open eye counts twice
        reach = (closure - self._open) / (1 - self._open) / LID_FALL  # as for a long blink
        has_shut = reach > 1 and closure > SHUT
        were_shut = self.is_asleep or (self._are_shut and not has_blinked)
        self._are_shut = has_shut or (were_shut and reach > RELEASE)
        self.stare = 0.0 if self._are_shut or has_blinked else self.stare + dt
        if self._are_shut:
            self._shut_for, self._open_for = self._shut_for + dt, max(self._open_for - dt, 0)
        else:
            self._open_for += dt
            if not self.is_asleep:
                self._open += (closure - self._open) * dt / MEMORY
        if self._open_for >= WAKING_TIME / 5:
            self._looked_at = self._t
        # Someone who reads has lowered lids too, but blinks.
        needed = WAKING_TIME if self.is_asleep else 0 if has_blinked else WAKING_TIME / 5
        if self._open_for >= needed:
            self._shut_for = self._open_for = 0.0
        self.is_asleep = self._shut_for >= self.after

    def _count(self, dt: float, has_blinked: bool) -> None:
        self._watched_for += dt
        self._blinks += has_blinked
        if self._watched_for >= 60:
            self.blink_rate, self._blinks, self._watched_for = self._blinks, 0, 0.0
