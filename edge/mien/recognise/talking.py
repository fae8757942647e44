"""Whether a face is talking: its lips part and close again and again, which nothing held does."""

from __future__ import annotations

import math

from mien.face.geometry import MOUTH
from mien.face.observation import Observation
from mien.face.reading import Reading

SWING = 0.016  # face widths by which the lips' gap must turn back; less is noise
MEMORY = 1.7  # seconds in which a swing fades
# Recent swings at which talk is possible, and sure. Opening and closing the mouth once makes two.
FEW, MANY = 2.0, 3.2
TALK_PACE = 0.25


def pace_in(talking: float) -> float:
    """The share of time that counts towards an expression, or a hold of a part of the face."""
    return 1 - (1 - TALK_PACE) * talking


class Talking:
    """`level` runs from 0 to 1. It fades while the mouth is hidden."""

    def __init__(self) -> None:
        self.level = 0.0
        self._swings = 0.0
        self._t = self._extreme = math.nan
        self._direction = 1.0  # the lips are parting

    def update(self, observation: Observation, reading: Reading) -> None:
        t, gap = observation.t, reading.levels.mouth_gap
        if self._swings:
            self._swings *= math.exp((self._t - t) / MEMORY)
        self._t = t
        progress = (gap - self._extreme) * self._direction
        if observation.hidden[MOUTH]:
            self._extreme = math.nan
        elif progress < -SWING:
            self._swings, self._direction, self._extreme = self._swings + 1, -self._direction, gap
        elif not progress < 0:
            self._extreme = gap
        self.level = min(max((self._swings - FEW) / (MANY - FEW), 0.0), 1.0)
