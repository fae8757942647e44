"""How hard the board is working, and when mien should do less."""

from __future__ import annotations

import time
from collections import deque
from pathlib import Path
from typing import Literal, NamedTuple

THERMOMETER = Path("/sys/class/thermal/thermal_zone0/temp")  # a Pi's processor, in millidegrees

# Shares of the time that the frame loop spends working rather than waiting for a frame.
OVERLOADED, RELAXED = 0.85, 0.5
OVERLOAD_TIME = 3.0  # seconds; shorter bursts pass by themselves
RECOVERY_TIME = 60.0
COOLING = 8.0  # degrees below the `hot` setting at which full work resumes

Reason = Literal["off", "slow", "hot"]


def read_temperature() -> float | None:
    try:
        return round(int(THERMOMETER.read_text()) / 1000, 1)
    except (OSError, ValueError):
        return None


class Load(NamedTuple):
    fps: float = 0.0
    cpu_percent: float = 0.0  # of one core, for the whole process
    busy: float = 0.0  # the frame loop's working share since the last measurement


class _Totals(NamedTuple):
    now: float
    cpu: float
    frames: int
    work: float


class Meter:
    """Rates over the last few measurements."""

    def __init__(self) -> None:
        self._frames, self._work = 0, 0.0
        self._history = deque([self._totals()], maxlen=6)

    def count_frame(self, seconds_of_work: float, spared: int = 0) -> None:
        """Frames that were `spared` before it count too, since the camera did make them."""
        self._frames += 1 + spared
        self._work += seconds_of_work

    def measure(self) -> Load:
        first, previous, last = self._history[0], self._history[-1], self._totals()
        self._history.append(last)
        span = last.now - first.now
        return Load(
            fps=round((last.frames - first.frames) / span, 1),
            cpu_percent=round(100 * (last.cpu - first.cpu) / span, 1),
            busy=(last.work - previous.work) / (last.now - previous.now),
        )

    def _totals(self) -> _Totals:
        return _Totals(time.monotonic(), time.process_time(), self._frames, self._work)


class Lasting:
    """A condition that counts once it has held for `start` seconds, and ends after `stop`."""

    def __init__(self, start: float, stop: float) -> None:
        self.holds = False
        self._start, self._stop = start, stop
        self._contrary_since: float | None = None

    def update(self, now: float, is_so: bool) -> None:
        if is_so == self.holds:
            self._contrary_since = None
        elif self._contrary_since is None:
            self._contrary_since = now
        elif now - self._contrary_since >= (self._start if is_so else self._stop):
            self.holds, self._contrary_since = is_so, None


class Economy:
    """Decides why, if at all, the sensor should save work. Quick to start and slow to stop."""

    def __init__(self, hot: float) -> None:
        self._limit, self._hot = hot, False
        self._slow = Lasting(OVERLOAD_TIME, RECOVERY_TIME)

    def update(self, now: float, busy: float, temperature: float | None) -> Reason:
        limit = self._limit - COOLING if self._hot else self._limit
        self._hot = temperature is not None and temperature >= limit
        self._slow.update(now, busy >= RELAXED if self._slow.holds else busy > OVERLOADED)
        return "hot" if self._hot else "slow" if self._slow.holds else "off"
