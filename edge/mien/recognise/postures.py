"""Tilts, turns, looks and leans: the head held away from the way that its owner usually sits."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from mien.events import Finding
from mien.face import geometry
from mien.face.observation import Observation, Pose
from mien.face.rotation import relative

# For yaw, pitch, roll and nearness: the names of each direction, and how far is far enough.
NAMES = (
    ("turn_left", "turn_right"),
    ("look_up", "look_down"),
    ("tilt_left", "tilt_right"),
    ("lean_in", "lean_out"),
)
THRESHOLDS = np.array([18.0, 13.0, 12.0, 0.13])  # degrees, and the logarithm of the face's width
# The rest are shares of those thresholds.
RELEASE = 0.55  # back within this, the gesture can be made again
STILL_SPEED = 0.8  # a second
PERIOD = 0.06  # seconds between looks
MOVING_WEIGHT = 0.25  # time on the move counts less towards a hold, or a slow nod would be one
SETTLE_TIME = 0.3  # seconds of stillness that give the first rest
REST_TIME = 8.0  # seconds over which the rest follows small shifts
NEW_REST_TIME = 12.0  # seconds after which a held posture is simply how the person sits


class Postures:
    def __init__(self, hold: float) -> None:
        self._hold = hold
        self._recent: deque[tuple[float, np.ndarray]] = deque(maxlen=4)
        self._rest: np.ndarray | None = None
        self._former_rest: np.ndarray | None = None
        self._reported: set[tuple[int, bool]] = set()
        self._candidate: tuple[int, bool] | None = None
        self._held = 0.0

    def interrupt(self) -> None:
        self._recent.clear()

    def update(self, observation: Observation, swinging: bool) -> Finding | None:
        t, recent = observation.t, self._recent
        if recent and t - recent[-1][0] < PERIOD:
            return None
        now = np.array([*observation.pose, math.log(geometry.face_width(observation.placement))])
        recent.append((t, now))
        if len(recent) < 2:
            return None
        dt = t - recent[-2][0]
        speeds = (abs(now - recent[0][1]) / THRESHOLDS / (t - recent[0][0])).tolist()
        if self._rest is None:
            self._held = self._held + dt if max(speeds) < STILL_SPEED else 0.0
            if self._held >= SETTLE_TIME:
                self._rest, self._held = now, 0.0
            return None
        offsets = _offsets(now, self._rest)
        self._reported = {(a, up) for a, up in self._reported if _along(offsets, a, up) > RELEASE}
        axis = max(range(len(offsets)), key=lambda a: abs(offsets[a]))
        reach = abs(offsets[axis])
        candidate = (axis, offsets[axis] > 0) if reach >= 1 and not swinging else None
        if candidate != self._candidate:
            self._candidate, self._held = candidate, 0.0
        still = speeds[axis] < STILL_SPEED
        if candidate is None:
            if still:
                self._rest = self._rest + (now - self._rest) * min(1.0, dt / REST_TIME)
            return None
        self._held += dt if still else dt * MOVING_WEIGHT
        return self._judge(now, candidate, reach) if self._held >= self._hold else None

    def _judge(self, now: np.ndarray, candidate: tuple[int, bool], reach: float) -> Finding | None:
        former = self._former_rest
        if former is not None and max(map(abs, _offsets(now, former))) < RELEASE:
            self._rest, self._former_rest = now, None  # back from a very long hold
        elif self._held >= self._hold + NEW_REST_TIME:
            self._rest, self._former_rest = now, self._rest
        elif candidate not in self._reported:
            self._reported.add(candidate)
            axis, positive = candidate
            return Finding(NAMES[axis][not positive], 1 - 0.4 / reach**2)
        return None


def _offsets(now: np.ndarray, rest: np.ndarray) -> list[float]:
    """How far each quantity is from rest, in thresholds."""
    turned = relative(Pose(*now[:3].tolist()), Pose(*rest[:3].tolist()))
    return list(((*turned, now[3] - rest[3]) / THRESHOLDS).tolist())


def _along(offsets: list[float], axis: int, positive: bool) -> float:
    return offsets[axis] if positive else -offsets[axis]
