"""How one face's lids, brows and lips rest."""

from __future__ import annotations

import math

import numpy as np

from mien.face.levels import LEVEL_REGIONS, SHUT, Levels
from mien.recognise.rest.baseline import PERIOD, Baseline

ARRIVAL = 1.5  # seconds after it is found, in which a face may still be in a smile or a yawn
# Changes within which a level is trusted to be at rest, at the usual threshold.
CALM = np.array(Levels(0.2, 0.2, 0.012, 0.012, 0.03, 0.2, 0.2, 0.2, 0.2, 0.3, 0.1, 0.2))
# A level that falls below its rest is learned so many times as fast: slowly, or the end of a frown
# would be a raised brow. But eyes that open, and lips that relax on arrival, are believed at once.
FALLING = np.array(Levels(8, 8, 0.1, 0.1, 0.1, 1, 1, 1, 1, 1, 1, 1))


class RestingLevels:
    """`fineness` is each level's threshold as a share of the usual one, so that a small move that
    a low threshold is meant to catch is not learned as rest."""

    def __init__(self, t: float, first: Levels) -> None:
        if is_shut := min(first[:2]) > SHUT:  # found asleep, or in a blink
            first = first._replace(left_eye_closure=SHUT / 2, right_eye_closure=SHUT / 2)
        self.levels, self.fineness = first, np.ones(len(first))
        self._baseline = Baseline(np.array(first), first=1.0)
        self._baseline.change(self._baseline.value, np.arange(len(first)) < 2 * is_shut)  # keep it
        self._found_at, self._learned_at = t, -math.inf
        self._hidden: tuple[bool, ...] = ()

    def update(self, t: float, levels: Levels, hidden: tuple[bool, ...]) -> None:
        if hidden != self._hidden:
            self._hidden, self._visible = hidden, ~np.array(hidden)[LEVEL_REGIONS]
        elif t - self._learned_at < 2 * PERIOD:
            return
        dt, self._learned_at = min(t - self._learned_at, 4 * PERIOD), t
        baseline, sample = self._baseline, np.array(levels)
        change = baseline.change(sample, self._visible)
        is_calm = abs(change) < CALM * self.fineness
        if is_calm.all():
            baseline.learn(sample, 1.0, dt, self._visible)
        else:
            falling = FALLING.copy()
            if t < self._found_at + ARRIVAL:
                falling[4:7] = FALLING[0]  # the lips' gap and the smile
            speed = np.where(is_calm | (change > 0), 1.0, falling)
            trust = np.where(is_calm | (speed > 1), 1.0, 0.0)
            # Eyes that stay shut are asleep, and not built that way.
            eyes = zip(levels[:2], self._visible, strict=False)
            speed[:2] *= not all(closure > SHUT for closure, is_visible in eyes if is_visible)
            baseline.learn(sample, trust, dt, self._visible * speed)
        self.levels = Levels(*baseline.value.tolist())
