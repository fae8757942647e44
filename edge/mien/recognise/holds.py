"""What actions share: a person's resting level, and firing once when a level is held."""

from __future__ import annotations

import bisect
import math
from collections import deque

from mien.events import Finding

RELEASE = 0.5  # of the threshold; back under this, the action can be made again
SLACK = 0.88  # of the threshold; a hold that has begun survives a dip to this
SAMPLE_PERIOD = 0.2  # seconds


class RestLevel:
    """The middle of a level's recent values, which no action shorter than half of them moves."""

    def __init__(self, highest: float = math.inf, seconds: float = 30.0) -> None:
        self.level = math.nan
        self._highest = highest
        self._length = round(seconds / SAMPLE_PERIOD)
        self._recent: deque[float] = deque()
        self._sorted: list[float] = []
        self._due = 0.0

    def excess(self, value: float, dt: float) -> float:
        """Learn from `value`, and return how far it is above rest."""
        self._due -= dt
        if self._due <= 0:
            self._due = SAMPLE_PERIOD
            self._recent.append(value)
            bisect.insort(self._sorted, value)
            if len(self._recent) > self._length:
                self._sorted.remove(self._recent.popleft())
            self.level = min(self._sorted[(len(self._sorted) - 1) // 2], self._highest)
        return value - self.level


class Hold:
    """Fires once when a reach stays at 1 or more for `seconds`."""

    def __init__(self, name: str, seconds: float) -> None:
        self._name = name
        self._seconds = seconds
        self._held: float | None = None
        self.fired = False

    def update(self, reach: float | None, dt: float) -> Finding | None:
        """`reach` is None while the feature is hidden, which neither counts nor releases."""
        if reach is None or reach < (1 if self._held is None else SLACK):
            self._held = None
            self.fired = self.fired and (reach is None or reach >= RELEASE)
            return None
        # The level was crossed at some time between the last frame and this one.
        self._held = dt / 2 if self._held is None else self._held + dt
        if self.fired or self._held < self._seconds:
            return None
        self.fired = True
        return Finding(self._name, confidence(reach))


def confidence(reach: float) -> float:
    """0.6 at the threshold, and towards 1 beyond it."""
    return 1 - 0.4 / max(reach, 1.0) ** 2
