"""Cuts one angle of the head into swings, from one turning point to the next."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

REVERSAL = 1.2  # degrees back from a turning point that start a new swing
MEMORY = 4.0  # seconds of samples; the slowest gesture is shorter
ENDS = 0.15  # the share of a swing, at either end, in which the head counts as lingering


class Sample(NamedTuple):
    t: float
    angle: float  # degrees
    across: float  # degrees about the other axis
    shift: float  # face widths that the face has moved in the direction of `angle`


class Swing(NamedTuple):
    angle: float  # degrees turned, with their sign
    shift: float  # face widths moved
    across: tuple[float, float]  # the least and the greatest angle about the other axis
    left: float  # when its fast middle began
    arrived: float  # and ended

    @property
    def size(self) -> float:
        return abs(self.angle)

    @property
    def transit(self) -> float:
        return self.arrived - self.left


class Swings:
    def __init__(self) -> None:
        self.finished: deque[Swing] = deque(maxlen=8)
        self._run: deque[Sample] = deque()  # since the last turning point
        self._farthest: Sample | None = None
        self._direction = 1.0

    def add(self, sample: Sample) -> bool:
        """True when the swing in progress has gone further, so that it is worth a look."""
        run = self._run
        run.append(sample)
        while sample.t - run[0].t > MEMORY:
            run.popleft()
        farthest = self._farthest
        if farthest is None or farthest.t < run[0].t:
            self._farthest = sample
            return False
        progress = (sample.angle - farthest.angle) * self._direction
        if progress < -REVERSAL:
            self.finished.append(self.current())
            while run[0] is not farthest:
                run.popleft()
            self._direction = -self._direction
        elif progress <= 0:
            return False
        self._farthest = sample
        return True

    @property
    def size(self) -> float:
        """Degrees of the swing in progress."""
        return abs(self._farthest.angle - self._run[0].angle) if self._farthest else 0.0

    def current(self) -> Swing:
        """The swing in progress, as far as it has come."""
        end = self._farthest or self._run[0]
        run = [sample for sample in self._run if sample.t <= end.t]
        angle = end.angle - run[0].angle
        if angle == 0:
            return Swing(0.0, 0.0, (end.across, end.across), end.t, end.t)
        done = [(sample.angle - run[0].angle) / angle for sample in run]
        after = next(i for i, share in enumerate(done) if share >= 1 - ENDS)
        before = max(i for i in range(after) if done[i] <= ENDS)
        # The other quantities are taken over the fast part only: a long rest adds drift to them.
        across = [sample.across for sample in run[before : after + 1]]
        return Swing(
            angle,
            (run[after].shift - run[before].shift) / (done[after] - done[before]),
            (min(across), max(across)),
            _time_of(ENDS, run, done, before),
            _time_of(1 - ENDS, run, done, after - 1),
        )


def _time_of(share: float, run: list[Sample], done: list[float], index: int) -> float:
    """When `share` of the swing was done, between sample `index` and the next."""
    between = (share - done[index]) / (done[index + 1] - done[index])
    return run[index].t + between * (run[index + 1].t - run[index].t)
