"""Cuts the head's motion about one axis into swings, each from a turning point or rest to the next.

The motion is measured twice: as a turn, which an expression can feign, and as the face's shift
across the picture, which a sway can. Their mean is steadier than either, and gives the timing.
"""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

NECK_RADIUS = 0.6  # face widths from the neck's pivot to the face
REVERSAL = 1.0  # degrees back from a turning point, plus ENDS of the last swing, that start another
REST_TIME = 0.35  # seconds without that much progress, after which the head is at rest
ENDS = 0.15  # the share of a swing, at either end, in which the head counts as lingering
# Degrees a second of shift without a turn, as on a wheelchair, at which shifts count half.
SHAKEN, SHAKEN_MEMORY = 12.0, 1.5


class Sample(NamedTuple):
    t: float
    course: float  # degrees: the mean of the two measures
    angle: float  # degrees turned


class Course:
    """Joins the two measures of one axis. Both are summed, and in degrees."""

    def __init__(self) -> None:
        self._t = -math.inf
        self._angle = self._shift = self._course = self._unexplained = 0.0

    def follow(self, t: float, angle: float, shift: float) -> Sample:
        turned, shifted, dt = angle - self._angle, shift - self._shift, t - self._t
        self._t, self._angle, self._shift = t, angle, shift
        trust = 1 / (1 + (self._unexplained / SHAKEN) ** 2)
        self._course += turned + trust * (shifted - turned) / 2
        excess = max(abs(shifted) - 3 * abs(turned), 0.0)
        self._unexplained = (
            self._unexplained * math.exp(-dt / SHAKEN_MEMORY) + excess / SHAKEN_MEMORY
        )
        return Sample(t, self._course, angle)


class Swing(NamedTuple):
    angle: float  # degrees, with their sign
    left: float  # when its fast middle began
    arrived: float  # and ended
    size: float  # degrees
    transit: float  # seconds through its fast middle

    @property
    def middle(self) -> float:
        return (self.left + self.arrived) / 2


class Swings:
    """Swings of under `least` degrees are not kept."""

    def __init__(self, least: float) -> None:
        self.least = least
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
        # The angle is taken over the fast part only: lingering adds drift to it.
        angle = (run[after].angle - run[before].angle) / (done[after] - done[before])
        left, arrived = _time_of(ENDS, run, done, before), _time_of(1 - ENDS, run, done, after - 1)
        size = min(abs(course), 1.3 * abs(angle))  # a shift that the turn belies adds little
        return Swing(angle, left, arrived, size, arrived - left)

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
        run, notable = self._run, REVERSAL + ENDS * self.size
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
        if self.size >= self.least and (swing := self.current()).size >= self.least:
            self.finished.append(swing)
        else:  # no bout reaches back over it
            self.finished.clear()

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
