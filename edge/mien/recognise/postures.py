"""Tilts, turns, looks and leans: the head held away from the way that its owner usually sits."""

from __future__ import annotations

import math
from collections import deque
from operator import sub, truediv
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
DIRECTIONS = {
    name: (axis, (-1) ** side) for axis, pair in enumerate(NAMES) for side, name in enumerate(pair)
}
REACHES = (18.0, 13.0, 12.0, 0.13)  # degrees, and the logarithm of the face's width
YAW, PITCH, ROLL, NEARNESS = range(4)
NEAR_PROFILE = 40.0  # degrees of yaw past which the face's width is unsure
# These are in reaches.
BESIDES = 1.5  # for a second gesture while one is held, which disturbs the other measures
STILL_SPEED = 0.8  # a second
AT_REST = 0.3  # outside talk the rest follows only shifts within this, or a cursor would drift
# These are seconds.
PERIOD = 0.09  # between looks
SETTLE_TIME = 0.3  # of stillness that can give a first rest
TRUST_TIME = 0.7  # at a rest, without which it may have been a pause on the way in
REST_MEMORY = 15.0
LEARN_PERIOD = 1.0
NEW_REST_TIME = 12.0  # after which a held posture is simply how the person sits
MOVING_PACE = 0.6  # time on the move counts less towards a hold, or a slow nod would be one
ARRIVAL = 1.3  # face widths from where it was found; a turn of the neck moves a face less
JOLT = 0.9  # share of a tilt made within two looks, which no neck does but a knocked camera does


Posture = tuple[float, ...]  # yaw, pitch, roll and nearness


class Look(NamedTuple):
    t: float
    posture: Posture


class Rest:
    """A way of sitting."""

    def __init__(self, posture: Posture) -> None:
        self._baseline = Baseline(np.array(posture), REST_MEMORY, NEW_REST_TIME, first=3.0)
        self.learn(posture, 1.0, 0.0)

    def learn(self, posture: Posture, trust: float, dt: float) -> None:
        self._baseline.learn(np.array(posture), trust, dt)
        self.posture: Posture = tuple(self._baseline.value.tolist())
        self._inverse = to_rotation(Pose(*self.posture[:NEARNESS])).T
        self.widest_yaw = max(NEAR_PROFILE, abs(self.posture[YAW]) + RELEASE * REACHES[YAW])

    def turn(self, pose: Pose) -> Pose:
        """`pose` as a camera would see it that stood straight in front of the face at rest."""
        return to_pose(self._inverse.dot(to_rotation(pose)))

    def offsets(self, posture: Posture) -> list[float]:
        """How far each quantity is from rest, in reaches."""
        yaw, pitch, roll = self.turn(Pose(*posture[:NEARNESS]))
        nearer = posture[NEARNESS] - self.posture[NEARNESS]
        return list(map(truediv, (yaw, pitch, roll, nearer), REACHES))


class Postures:
    _rested: float
    _still: float
    _jolt: float
    _learned_at: float

    def __init__(self, switches: Switchboard, first: Observation) -> None:
        self._switches = switches
        self._recent: deque[Look] = deque(maxlen=3)
        self._former_rest: Rest | None = None
        self._active: list[str] = []
        self.is_posed = False
        self._begin(first)

    @property
    def turn(self) -> tuple[float, float]:
        """Degrees of yaw and pitch from rest, at the latest look."""
        return self._offsets[YAW] * REACHES[YAW], self._offsets[PITCH] * REACHES[PITCH]

    def restart(self, observation: Observation) -> None:
        """After a cut the view may be another. But a quick turn can pass for a cut."""
        self._recent.clear()
        if max(map(abs, self._offsets)) < RELEASE:
            self._former_rest = self.rest if self._rested >= TRUST_TIME else self._former_rest
            self._begin(observation)

    def interrupt(self) -> None:
        self._recent.clear()
        for name in self._active:
            self._switches.set(name, None)

    def show_levels(self) -> None:
        """Set the levels that decide nothing too, for meters."""
        for name in DIRECTIONS:
            if name not in self._active:
                self._switches.set(name, self._level(name), 0.0)

    def update(self, observation: Observation, swinging: bool, talking: float) -> None:
        t, recent = observation.t, self._recent
        if recent and t - recent[-1].t < PERIOD:
            return
        now = _posture(observation)
        recent.append(Look(t, now))
        if len(recent) < 2:
            return
        dt, self._offsets = t - recent[-2].t, self.rest.offsets(now)
        sizes = list(map(abs, self._offsets))
        # The width of a face that is turned is too unsure to count.
        self._is_turned = max(sizes[:ROLL]) > 1 or abs(now[YAW]) > self.rest.widest_yaw
        reach = max(sizes[:NEARNESS] if self._is_turned else sizes)
        axis = sizes.index(reach)
        steps = list(map(truediv, map(abs, map(sub, now, recent[0].posture)), REACHES))
        speed = max(*steps[:NEARNESS], steps[axis]) / (t - recent[0].t)
        is_still = speed < STILL_SPEED * max(1.0, reach / 2)
        self._still = self._still + dt if is_still else 0.0
        pace = 1.0 if is_still else MOVING_PACE
        if reach < RELEASE:
            self._rested += dt * pace
        self._jolt = max(self._jolt, steps[ROLL])
        if self._still > SETTLE_TIME:
            self._jolt, self._still_roll = 0.0, self._offsets[ROLL]
        is_arriving = self._rested < TRUST_TIME and self._is_arriving(observation, now, axis, reach)
        if is_still and reach > AT_REST and self._moves_rest(now, axis, reach, is_arriving):
            self._offsets = [0.0] * len(NAMES)
        self._set_levels(axis, 0.0 if swinging or is_arriving else pace)
        if t - self._learned_at >= LEARN_PERIOD and not self.is_posed:
            self._learned_at, near = t, BESIDES if talking > 0.5 else AT_REST
            self.rest.learn(now, float(reach < near), LEARN_PERIOD)

    def _begin(self, observation: Observation) -> None:
        self.rest = Rest(_posture(observation))
        self._offsets, self._is_turned = [0.0] * len(NAMES), False
        self._learned_at, self._found_at = observation.t, observation.placement
        self._rested = self._still = self._jolt = self._still_roll = 0.0

    def _level(self, name: str) -> float | None:
        axis, sign = DIRECTIONS[name]
        return None if axis == NEARNESS and self._is_turned else sign * USUAL * self._offsets[axis]

    def _set_levels(self, foremost: int, pace: float) -> None:
        """Only the foremost posture counts towards a hold."""
        switches, offset = self._switches, self._offsets[foremost]
        leader = NAMES[foremost][offset < 0]
        if not self._active and USUAL * abs(offset) < switches[leader].threshold:
            return
        names = {leader, *self._active}
        self.is_posed = switches.any_closed(names)
        if self.is_posed and abs(offset) < BESIDES:
            pace = 0.0
        for name in names:
            switches.set(name, self._level(name), pace if name == leader else 0.0)
        self._active = [name for name in names if switches.is_active(name)]

    def _moves_rest(self, now: Posture, axis: int, reach: float, is_arriving: bool) -> bool:
        """Take a still posture for the way that the person sits, if that is the likelier."""
        former = self._former_rest
        if former and reach > RELEASE and max(map(abs, former.offsets(now))) < RELEASE:
            self.rest, self._former_rest, self._rested = former, None, TRUST_TIME
            return True
        hold = self._switches[NAMES[axis][self._offsets[axis] < 0]].hold
        tilt = abs(self._offsets[ROLL] - self._still_roll)
        is_knock = axis == ROLL and self._jolt > JOLT * max(reach, tilt, 1.0)
        if is_knock or self._still > NEW_REST_TIME + hold:
            self._former_rest = self.rest
        elif not (is_arriving and self._still >= SETTLE_TIME):
            return False
        self.rest, self._still, self._jolt = Rest(now), 0.0, 0.0
        return True

    def _is_arriving(self, observation: Observation, now: Posture, axis: int, reach: float) -> bool:
        """A face that has only just been found is settling, unless it turns away on the spot."""
        if axis == NEARNESS or abs(now[axis]) < abs(self.rest.posture[axis]):
            return True
        moved = geometry.transform(observation.placement - self._found_at, geometry.CENTRE)
        is_elsewhere = math.hypot(*moved) > ARRIVAL * geometry.face_width(self._found_at)
        return is_elsewhere or reach < RELEASE


def _posture(observation: Observation) -> Posture:
    return (*observation.pose, math.log(geometry.face_width(observation.placement)))
