"""A recording's timestamps as times that start at 0 and always rise."""

from __future__ import annotations

import itertools
import math
from collections import deque
from collections.abc import Iterator
from typing import TypeVar

from mien.source.clip_readers import ClipError

T = TypeVar("T")

MIN_GAP, MAX_GAP = 1e-4, 86400.0  # seconds; any other step between frames is a broken timestamp
LOOK_AHEAD = 8  # frames; a longer run of wrong stamps counts as a jump of the clock


def steady_times(stamped: Iterator[tuple[T, float]], period: float) -> Iterator[tuple[T, float]]:
    """Stamps are seconds from any origin, or NaN. `period` is the usual time between frames.

    A stamp that the next ones contradict is wrong, and moves no other frame. A jump forward that
    they confirm is a real pause, and a jump back is a clock that started again.
    """
    stream = _Lookahead(stamped)
    t, origin = -period, math.nan
    for item, stamp in stream:
        step = stamp - origin - t
        if MIN_GAP < step < period * LOOK_AHEAD / 2:
            t += step
        elif math.isnan(stamp):
            t += period
        elif room := _room(stream, origin + t, stamp):
            t += min(period, room)
        elif MIN_GAP < step < MAX_GAP:
            t += step
        else:
            t += period
            origin = stamp - t
        yield item, round(t, 6)


def _room(stream: _Lookahead, last: float, stamp: float) -> float:
    """If coming frames carry on from `last` and not from `stamp`: the time for each until then."""
    if math.isnan(last):
        return 0.0
    limit = stamp if stamp > last + MIN_GAP else last + MAX_GAP
    for frames, later in enumerate(stream.coming_stamps(), start=2):
        if last + frames * MIN_GAP < later < limit:
            return (later - last) / frames
    return 0.0


class _Lookahead:
    """Reads ahead only when asked to, and keeps an error back until its turn."""

    def __init__(self, stamped: Iterator[tuple[T, float]]) -> None:
        self._source: Iterator[tuple] = stamped
        self._ahead: deque[tuple] = deque()
        self._error: ClipError | None = None

    def __iter__(self) -> Iterator[tuple]:
        for item in self._source:
            yield item
            while self._ahead:
                yield self._ahead.popleft()
        if self._error:
            raise self._error

    def coming_stamps(self) -> list[float]:
        try:
            self._ahead.extend(itertools.islice(self._source, LOOK_AHEAD - len(self._ahead)))
        except ClipError as error:
            self._error = error
        return [stamp for _, stamp in self._ahead]
