"""Tilts, turns, looks and leans: the head held away from the way that its owner usually sits."""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from mien.face import geometry
from mien.face.observation import Observation, Pose
from mien.face.rotation import to_pose, to_rotation
from mien.recognise.baseline import Baseline
from mien.recognise.switches import RELEASE, USUAL, Switchboard

# For yaw, pitch, roll and nearness: the names of each direction, and how far is far enough.
NAMES = (
    ("turn_left", "turn_right"),
    ("look_up", "look_down"),
    ("tilt_left", "tilt_right"),
    ("lean_in", "lean_out"),
)
REACHES = (18.0, 13.0, 12.0, 0.13)  # degrees, and the logarithm of the face's width
YAW, PITCH, ROLL, NEARNESS = range(4)
NEAR_PROFILE = 40.0  # degrees of yaw past which the face's width is unsure
# These are in reaches.
BESIDES = 1.5  # for a second gesture while one is held, which disturbs the other measures
STILL_SPEED = 0.8  # a second
AT_REST = 0.3  # outside talk the rest follows only shifts within this, or a cursor would drift
UNMOVED = 0.02
# These are seconds.
PERIOD = 0.06  # between looks
SETTLE_TIME = 0.3  # of stillness that can give a first rest
TRUST_TIME = 0.7  # at a rest, without which it may have been a pause on the way in
REST_MEMORY = 15.0
LEARN_PERIOD = 0.5
NEW_REST_TIME = 12.0  # after which a held posture is simply how the person sits
MOVING_PACE = 0.4  # time on the move counts less towards a hold, or a slow nod would be one
ARRIVAL = 1.3  # face widths from where it was found; a turn of the neck moves a face less
JOLT = 0.8  # share of a tilt made within two looks, which no neck does but a knocked camera does


class Look(NamedTuple):
    t: float
    posture: tuple[float, ...]  # yaw, pitch, roll and nearness


class Rest:
    """A way of sitting."""

    def __init__(self, posture: tuple[float, ...]) -> None:
        self._baseline = Baseline(np.array(posture), REST_MEMORY, NEW_REST_TIME, first=3.0)
        self.learn(posture, 1.0, 0.0)

    def learn(self, posture: tuple[float, ...], trust: float, dt: float) -> None:
        self._baseline.learn(np.array(posture), trust, dt)
        self.posture: tuple[float, ...] = tuple(self._baseline.value.tolist())
        self._inverse = to_rotation(Pose(*self.posture[:NEARNESS])).T

    def turn(self, pose: Pose) -> Pose:
        """`pose` as a camera would see it that stood straight in front of the face at rest."""
        return to_pose(self._inverse.dot(to_rotation(pose)))

    def offsets(self, posture: tuple[float, ...]) -> list[float]:
        """How far each quantity is from rest, in reaches."""
        yaw, pitch, roll = self.turn(Pose(*posture[:NEARNESS]))
        widest = max(NEAR_PROFILE, abs(self.posture[YAW]) + RELEASE * REACHES[YAW])
        nearer = 0.0 if abs(posture[YAW]) > widest else posture[NEARNESS] - self.posture[NEARNESS]
        return [a / b for a, b in zip((yaw, pitch, roll, nearer), REACHES, strict=True)]


class Postures:
    def __init__(self, switches: Switchboard, first: Observation) -> None:
        self._switches = switches
        self._recent: deque[Look] = deque(maxlen=3)
        self._former_rest: Rest | None = None
        self._begin(first)

    def restart(self, observation: Observation) -> None:
        """After a cut the view may be another, or the same."""
        if self._rested >= TRUST_TIME:
            self._former_rest = self.rest
        self._recent.clear()
        self._begin(observation)

    def interrupt(self) -> None:
        self._recent.clear()
        for names in NAMES:
            for name in names:
                self._switches.set(name, None)

    def update(self, observation: Observation, swinging: bool, talking: float) -> None:
        t, recent = observation.t, self._recent
        if recent and t - recent[-1].t < PERIOD:
            return
        now = _posture(observation)
        recent.append(Look(t, now))
        if len(recent) < 2:
            return
        may_skip = self._is_idle and t - self._learned_at < LEARN_PERIOD
        if may_skip and max(_steps(now, self._judged)) < UNMOVED:
            return
        dt, self._judged_at, self._judged = min(t - self._judged_at, LEARN_PERIOD), t, now
        offsets = self.rest.offsets(now)
        axis = _foremost(offsets)
        reach = abs(offsets[axis])
        steps = _steps(now, recent[0].posture)
        speed = max(*steps[:NEARNESS], steps[axis]) / (t - recent[0].t)
        is_still = speed < STILL_SPEED * max(1.0, reach / 2)
        self._still = self._still + dt if is_still else 0.0
        is_home = reach < RELEASE and self._still > SETTLE_TIME
        self._jolt = 0.0 if is_home else max(self._jolt, steps[ROLL])
        is_arriving = self._rested < TRUST_TIME and self._is_arriving(observation, now, axis, reach)
        if self._moves_rest(now, axis, reach, is_arriving):
            offsets = [0.0] * len(NAMES)
        elif is_still and reach < RELEASE:
            self._rested += dt
        self.turn = Pose(*[offsets[axis] * REACHES[axis] for axis in (YAW, PITCH, ROLL)])
        self._set_levels(
            offsets, axis, 0.0 if swinging or is_arriving else 1.0 if is_still else MOVING_PACE
        )
        self._learn(now, reach < (BESIDES if talking > 0.5 else AT_REST), t)

    def _begin(self, observation: Observation) -> None:
        self._judged = _posture(observation)
        self._judged_at = self._learned_at = observation.t
        self._found_at = observation.placement
        self._rested = self._still = self._jolt = 0.0
        self._is_idle = self.is_posed = False
        self.rest, self.turn = Rest(self._judged), Pose(0.0, 0.0, 0.0)

    def _set_levels(self, offsets: list[float], foremost: int, pace: float) -> None:
        switches = self._switches
        pairs = [(names[0], USUAL * offset) for names, offset in zip(NAMES, offsets, strict=True)]
        pairs += [(names[1], -level) for names, (_, level) in zip(NAMES, pairs, strict=True)]
        self.is_posed = any(switches[name].is_closed for name, _ in pairs)
        leader = NAMES[foremost][offsets[foremost] < 0]
        if self.is_posed and abs(offsets[foremost]) < BESIDES:
            pace = 0.0
        for name, level in pairs:
            switches.set(name, level, pace if name == leader else 0.0)
        self._is_idle = self._still > 0 and not switches.is_active(leader)

    def _moves_rest(
        self, now: tuple[float, ...], axis: int, reach: float, is_arriving: bool
    ) -> bool:
        """Take the posture for the way that the person sits, if that is likelier than a gesture."""
        former = self._former_rest
        if reach < AT_REST or not self._still:
            return False
        if former and reach > RELEASE and max(map(abs, former.offsets(now))) < RELEASE:
            self.rest, self._former_rest, self._rested = former, None, TRUST_TIME
            return True
        is_knock = axis == ROLL and self._jolt > JOLT * max(reach, 1.0)
        if is_knock or self._still > NEW_REST_TIME + self._switches[NAMES[axis][0]].hold:
            self._former_rest = self.rest
        elif not (is_arriving and self._still >= SETTLE_TIME):
            return False
        self.rest, self._still, self._jolt = Rest(now), 0.0, 0.0
        return True

    def _is_arriving(
        self, observation: Observation, now: tuple[float, ...], axis: int, reach: float
    ) -> bool:
        """A face that has only just been found is settling, unless it turns away on the spot."""
        if axis == NEARNESS or abs(now[axis]) < abs(self.rest.posture[axis]):
            return True
        moved = geometry.transform(observation.placement - self._found_at, geometry.CENTRE)
        is_elsewhere = math.hypot(*moved) > ARRIVAL * geometry.face_width(self._found_at)
        return is_elsewhere or reach < RELEASE

    def _learn(self, now: tuple[float, ...], is_trusted: bool, t: float) -> None:
        if t - self._learned_at >= LEARN_PERIOD:
            self._learned_at = t
            if not self.is_posed:
                self.rest.learn(now, float(is_trusted), LEARN_PERIOD)


def _posture(observation: Observation) -> tuple[float, ...]:
    return (*observation.pose, math.log(geometry.face_width(observation.placement)))


def _steps(one: tuple[float, ...], other: tuple[float, ...]) -> list[float]:
    return [abs(a - b) / reach for a, b, reach in zip(one, other, REACHES, strict=True)]


def _foremost(offsets: list[float]) -> int:
    """The quantity furthest from rest. The width of a face turned far is too unsure to count."""
    sizes = [abs(offset) for offset in offsets]
    widest_angle = max(sizes[:NEARNESS])
    return sizes.index(widest_angle if widest_angle > BESIDES else max(sizes))
