"""Cuts the head's motion about one axis into swings, each from a turning point or rest to the next.

The motion is measured twice: as a turn, which an expression can feign, and as the face's shift
across the picture, which a sway can. Their mean is steadier than either, and gives the timing.
"""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

NECK_RADIUS = 0.6  # face widths from the neck's pivot to the face
MIN_SWING = 1.8  # degrees
# A new swing starts so many degrees back from a turning point, plus a share of the last swing.
REVERSAL, REVERSAL_SHARE = 1.0, 0.12
REST_TIME = 0.3  # seconds without that much progress, after which the head is at rest
ENDS = 0.15  # the share of a swing, at either end, in which the head counts as lingering


class Sample(NamedTuple):
    t: float
    course: float  # degrees: the mean of the two measures
    angle: float  # degrees turned
    across: float  # degrees about the other axis
    unrest: float  # the head's recent speed, in degrees a second

    @classmethod
    def of(cls, t: float, angle: float, across: float, shift: float, unrest: float) -> Sample:
        """`shift` is in face widths, in the direction of `angle`."""
        return cls(t, (angle + math.degrees(shift / NECK_RADIUS)) / 2, angle, across, unrest)


class Swing(NamedTuple):
    course: float  # degrees, with their sign
    angle: float
    across: tuple[float, float]  # the least and the greatest angle about the other axis
    left: float  # when its fast middle began
    arrived: float  # and ended
    unrest: float  # before it
    size: float  # degrees
    transit: float  # seconds through its fast middle

    @property
    def middle(self) -> float:
        return (self.left + self.arrived) / 2


def radius(swings: list[Swing]) -> float:
    """Face widths from the face to the point that it turned about, in swings of some size."""
    along = sum(swing.course * swing.angle for swing in swings)
    return NECK_RADIUS * (2 * along / sum(swing.angle**2 for swing in swings) - 1)


class Swings:
    def __init__(self) -> None:
        self.finished: deque[Swing] = deque(maxlen=10)
        self._run: list[Sample] = []  # the swing in progress, or the latest moments of rest
        self._direction = 0.0  # at rest
        self._farthest = self._milestone = 0  # places in the run
        self.size = 0.0  # degrees of the swing in progress

    def add(self, sample: Sample) -> bool:
        """True when the swing in progress has gone further, so that it is worth a look."""
        self._run.append(sample)
        return self._go_on(sample) if self._direction else self._set_off(sample)

    def current(self) -> Swing:
        """The swing in progress, as far as it has come."""
        run = self._run[: self._farthest + 1]
        course = run[-1].course - run[0].course
        done = [(sample.course - run[0].course) / course for sample in run]
        after = next(i for i, share in enumerate(done) if share >= 1 - ENDS)
        before = max(i for i in range(after) if done[i] <= ENDS)
        # The angles are taken over the fast part only: lingering adds drift to them.
        across = [sample.across for sample in run[before : after + 1]]
        angle = (run[after].angle - run[before].angle) / (done[after] - done[before])
        left, arrived = _time_of(ENDS, run, done, before), _time_of(1 - ENDS, run, done, after - 1)
        size = min(abs(course), 1.3 * abs(angle))  # a shift that the turn belies adds little
        spread = min(across), max(across)
        return Swing(course, angle, spread, left, arrived, run[0].unrest, size, arrived - left)

    def _set_off(self, sample: Sample) -> bool:
        run = self._run
        while sample.t - run[0].t > REST_TIME:
            del run[0]
        distances = [abs(sample.course - earlier.course) for earlier in run]
        if max(distances) <= REVERSAL:
            return False
        self._start_at(distances.index(max(distances)))
        return True

    def _go_on(self, sample: Sample) -> bool:
        run, notable = self._run, REVERSAL + REVERSAL_SHARE * self.size
        progress = (sample.course - run[self._farthest].course) * self._direction
        if progress < -notable:
            self._finish()
            self._start_at(self._farthest)
            return True
        if progress > 0:
            self._farthest, self.size = len(run) - 1, self.size + progress
        milestone = run[self._milestone]
        if (sample.course - milestone.course) * self._direction > notable / 2:
            self._milestone = len(run) - 1
        elif sample.t - milestone.t > REST_TIME:
            self._finish()
            del run[: self._farthest]
            self._direction = 0.0
            return False
        return progress > 0

    def _finish(self) -> None:
        if self.size < MIN_SWING:  # no bout reaches back over it, so it is not worth measuring
            self.finished.clear()
        else:
            self.finished.append(self.current())

    def _start_at(self, index: int) -> None:
        run = self._run
        del run[:index]
        self._direction = math.copysign(1, run[-1].course - run[0].course)
        self._farthest = self._milestone = len(run) - 1
        self.size = abs(run[-1].course - run[0].course)


def _time_of(share: float, run: list[Sample], done: list[float], index: int) -> float:
    """When `share` of the swing was done, between sample `index` and the next."""
    between = (share - done[index]) / (done[index + 1] - done[index])
    return run[index].t + between * (run[index + 1].t - run[index].t)
