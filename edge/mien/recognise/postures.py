"""Tilts, turns, looks and leans: the head held away from the way that its owner usually sits."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from mien.events import Finding
from mien.face import geometry
from mien.face.observation import Observation, Pose
from mien.face.rotation import relative
from mien.recognise.holds import confidence

# For yaw, pitch, roll and nearness: the names of each direction, and how far is far enough.
NAMES = (
    ("turn_left", "turn_right"),
    ("look_up", "look_down"),
    ("tilt_left", "tilt_right"),
    ("lean_in", "lean_out"),
)
THRESHOLDS = np.array([18.0, 13.0, 12.0, 0.13])  # degrees, and the logarithm of the face's width
YAW, ROLL, NEARNESS = 0, 2, 3
NEAR_PROFILE = 40.0  # degrees of yaw past which a turn is read short, and the face as smaller
# The rest are shares of those thresholds.
RELEASE = 0.55  # back within this, the gesture can be made again
BESIDES = 1.5  # for a second gesture while one is held, which disturbs the other measures
STILL_SPEED = 0.8  # a second
PERIOD = 0.06  # seconds between looks
MOVING_WEIGHT = 0.25  # time on the move counts less towards a hold, or a slow nod would be one
SETTLE_TIME = 0.3  # seconds of stillness that give the first rest
TRUST_TIME = 0.4  # seconds more, without which that may have been a pause on the way in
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
        self._held = self._rested = 0.0
        self._most_upright = math.inf  # the roll, until there is a rest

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
            self._settle(now, dt, max(speeds) < STILL_SPEED)
            return None
        offsets = _offsets(now, self._rest)
        self._reported = {(a, up) for a, up in self._reported if _along(offsets, a, up) > RELEASE}
        axis = _foremost(offsets)
        reach, still = abs(offsets[axis]), speeds[axis] < STILL_SPEED
        candidate = (axis, offsets[axis] > 0) if reach >= 1 and not swinging else None
        if candidate != self._candidate:
            self._candidate, self._held = candidate, 0.0
        if candidate is None:
            if still and reach < 1:
                self._rest = self._rest + (now - self._rest) * min(1.0, dt / REST_TIME)
                self._rested += dt
            return None
        self._held += dt if still else dt * MOVING_WEIGHT
        if self._held < self._hold or self._moves_rest(now, self._rest, axis):
            return None
        if candidate in self._reported or (self._reported and reach < BESIDES):
            return None
        self._reported.add(candidate)
        return Finding(NAMES[axis][offsets[axis] < 0], confidence(reach))

    def _settle(self, now: np.ndarray, dt: float, still: bool) -> None:
        """The first rest is the first stillness. But nobody comes in upright to sit tilted."""
        self._most_upright = min(self._most_upright, self._recent[0][1][ROLL], key=abs)
        self._held = self._held + dt if still else 0.0
        if self._held >= SETTLE_TIME:
            self._rest, self._held = now.copy(), 0.0
            if abs(now[ROLL] - self._most_upright) > BESIDES * THRESHOLDS[ROLL]:
                self._rest[ROLL], self._rested = self._most_upright, TRUST_TIME

    def _moves_rest(self, now: np.ndarray, rest: np.ndarray, axis: int) -> bool:
        """Take a held posture for the way that the person sits, if that is likelier."""
        former = self._former_rest
        arriving = axis == NEARNESS or abs(now[axis]) < abs(rest[axis])
        if former is not None and max(map(abs, _offsets(now, former))) < RELEASE:
            self._rest, self._former_rest = now, None  # back from a very long hold
        elif self._held >= self._hold + NEW_REST_TIME:
            self._rest, self._former_rest = now, rest
        elif arriving and self._rested < TRUST_TIME:
            self._rest = now
        return self._rest is now


def _offsets(now: np.ndarray, rest: np.ndarray) -> list[float]:
    """How far each quantity is from rest, in thresholds."""
    turned = relative(Pose(*now[:3].tolist()), Pose(*rest[:3].tolist()))
    narrowed = abs(now[YAW]) > max(NEAR_PROFILE, abs(rest[YAW]) + RELEASE * THRESHOLDS[YAW])
    nearer = 0.0 if narrowed else now[NEARNESS] - rest[NEARNESS]
    return list(((*turned, nearer) / THRESHOLDS).tolist())


def _foremost(offsets: list[float]) -> int:
    """The quantity furthest from rest. The width of a face turned far is too unsure to count."""
    sizes = [abs(offset) for offset in offsets]
    widest_angle = max(sizes[:NEARNESS])
    return sizes.index(widest_angle if widest_angle > BESIDES else max(sizes))


def _along(offsets: list[float], axis: int, positive: bool) -> float:
    return offsets[axis] if positive else -offsets[axis]
