"""How a person sits: the posture from which tilts, turns, looks and leans are measured."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass
from enum import Enum, auto
from operator import truediv
from typing import NamedTuple

from mien.face import geometry
from mien.face._step import relative
from mien.face.observation import Observation
from mien.recognise.rest.baseline import MEMORY

Posture = tuple[float, ...]  # yaw, pitch and roll, and the logarithm of the face's width
YAW, PITCH, ROLL, NEARNESS = range(4)
REACHES = (18.0, 13.0, 12.0, 0.13)  # how far each is from rest at the usual threshold
# These are in reaches.
STILL_SPEED = 0.8  # a second
NEAR, FAR = 0.3, 0.55  # within the first a head is at a rest, and beyond the second it has left it
# These are seconds.
SETTLE_TIME = 0.7  # at a first rest, without which it may have been a pause on the way in
NEW_REST_TIME = 12.0  # after which a held posture is simply how the person sits
FORMER_TIME = 90.0  # spent at a new rest, until which going back to the one before is no gesture
ARRIVAL = 1.3  # face widths from where it was found; a turn of the neck moves a face less
JOLT = 0.9  # share of a tilt made within two looks, which no neck does but a knocked camera does


class State(Enum):
    ARRIVING = auto()  # just found: rest is wherever the head comes to a stop
    RESTING = auto()  # rest follows slowly
    AWAY = auto()  # rest stays, until the head has been away for long enough to make a new one


class Look(NamedTuple):
    t: float
    posture: Posture


@dataclass
class Rest:
    posture: Posture
    age: float = 0.0  # seconds for which it has followed
    seconds: float = 0.0  # spent there while another rest was in doubt


def posture_of(observation: Observation) -> Posture:
    return (*observation.pose, math.log(geometry.face_width(observation.placement)))


def offsets(posture: Posture, rest: Posture) -> list[float]:
    """How far each quantity is from rest, in reaches, as if the camera stood straight in front."""
    turn = relative(posture, rest)
    return list(map(truediv, (*turn, posture[NEARNESS] - rest[NEARNESS]), REACHES))


class Sitting:
    """With `is_fixed`, a rest that has been found moves only by `set`.

    `fineness` is the lowest threshold of any posture as a share of the usual one, so that a small
    move that a low threshold is meant to catch is not followed. `patience` is the longest hold.
    """

    _stay: Look  # where the head keeps, and since when

    def __init__(self, first: Observation) -> None:
        self.is_fixed, self.fineness, self.patience = False, 1.0, 0.0
        self.is_still = False
        self._recent: deque[Look] = deque(maxlen=3)
        self._jolt, self._still_roll = 0.0, first.pose.roll
        self._arrive(first, None)

    def set(self, posture: Posture, former: Rest | None = None) -> None:
        self.rest, self._former = Rest(posture), former
        self.state, self.offsets = State.RESTING, [0.0] * len(REACHES)

    def interrupt(self) -> None:
        self._recent.clear()

    def restart(self, observation: Observation) -> None:
        """After a cut the face may be another. But a quick turn can pass for a cut."""
        self.interrupt()
        if not self.is_fixed and max(map(abs, self.offsets[:ROLL])) < 1:
            self._arrive(observation, Rest(self.rest.posture))

    def update(self, observation: Observation, talking: float) -> None:
        now, recent = Look(observation.t, posture_of(observation)), self._recent
        recent.append(now)
        self.offsets = offsets(now.posture, self.rest.posture)
        if len(recent) < 2:
            return
        sizes = list(map(abs, self.offsets))
        reach = max(sizes)
        axis = sizes.index(reach)
        steps = list(map(truediv, map(abs, _change(recent[0].posture, now.posture)), REACHES))
        speed = max(*steps[:NEARNESS], steps[axis]) / (now.t - recent[0].t)
        was_still, self.is_still = self.is_still, speed < STILL_SPEED * max(1.0, reach / 2)
        # A pose that is only guessed jumps too.
        self._jolt = max(self._jolt, steps[ROLL]) if observation.knows_pose else 0.0
        if self.state is State.ARRIVING:
            self._settle(observation, now, axis, reach)
        else:
            was_resting = self.state is State.RESTING
            self.state = State.RESTING if reach < NEAR * self.fineness else State.AWAY
            if was_resting or _distance(now.posture, self._stay.posture) > FAR:
                self._stay = now
            if not self.is_fixed:
                self._follow(now, reach, talking)
        if self.is_still and was_still:
            self._jolt, self._still_roll = 0.0, now.posture[ROLL]

    def _arrive(self, observation: Observation, former: Rest | None) -> None:
        self._stay = Look(observation.t, posture_of(observation))
        self.set(self._stay.posture, former)
        self.state, self._found_at = State.ARRIVING, observation.placement

    def _settle(self, observation: Observation, now: Look, axis: int, reach: float) -> None:
        """A face that has only just been found is settling, unless it turns away on the spot."""
        moved = geometry.transform(observation.placement - self._found_at, geometry.CENTRE)
        is_turning_away = (
            axis != NEARNESS
            and abs(now.posture[axis]) > abs(self.rest.posture[axis])
            and math.hypot(*moved) < ARRIVAL * geometry.face_width(self._found_at)
        )
        if reach < NEAR:
            if now.t - self._stay.t > SETTLE_TIME:
                self.state = State.RESTING
        elif is_turning_away and reach > FAR:
            self.state = State.AWAY
        elif self.is_still or not is_turning_away:
            self.rest, self.offsets, self._stay = Rest(now.posture), [0.0] * len(REACHES), now

    def _follow(self, now: Look, reach: float, talking: float) -> None:
        rest, dt = self.rest, now.t - self._recent[-2].t
        # A talker is seldom at rest, and no talker steers a pointer.
        if self.state is State.RESTING or (talking > 0.5 and reach < 1.5 * self.fineness):
            rest.age += dt
            share = dt / min(MEMORY / 4 + rest.age, MEMORY)  # a young rest is a guess
            pairs = zip(rest.posture, _change(rest.posture, now.posture), strict=True)
            rest.posture = tuple(old + share * change for old, change in pairs)
        if self._former:
            rest.seconds += dt
            self._former = self._former if rest.seconds < FORMER_TIME else None
        if self.state is State.AWAY:
            self._move(now, reach)

    def _move(self, now: Look, reach: float) -> None:
        """Take the posture for the way that the person sits, if that is the likelier."""
        rest, former, could_fire = self.rest, self._former, reach > FAR * self.fineness
        tilt = abs(math.remainder(now.posture[ROLL] - self._still_roll, 360)) / REACHES[ROLL]
        is_knock = self.is_still and self._jolt > JOLT * max(reach, tilt, 1.0)
        is_back = former and _distance(now.posture, former.posture) < min(FAR, reach / 2)
        if former and is_back and self.is_still and could_fire:
            # Either may be the true one, so both are kept until one has been sat in for long.
            self.set(former.posture, rest)
            self.rest = former
        elif is_knock or now.t - self._stay.t > NEW_REST_TIME + self.patience:
            self.set(now.posture, Rest(rest.posture) if could_fire else former)


def _change(before: Posture, after: Posture) -> list[float]:
    """The short way round, for a face that is upside down."""
    return [math.remainder(new - old, 360) for old, new in zip(before, after, strict=True)]


def _distance(one: Posture, other: Posture) -> float:
    return max(map(abs, offsets(one, other)))
