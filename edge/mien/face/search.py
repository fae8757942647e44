"""Decides where and when the detector looks, so that a room without a face costs little.

A look costs as much as ten frames of a followed face. So it looks only where the picture has
changed, and out of an allowance that lasting motion, such as a fan's, cannot raise.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from mien.face import change
from mien.face.box import Box
from mien.face.detector import Window

FINEST_SIDE = 320  # pixels; the detector is sure of a 60 px face in a window of this size
MAX_LEVEL_RATIO = 2.2  # from one size of window to the next
OVERLAP = 0.33  # holds whole any face that is too small for the next size of window
GATE_PERIOD = 0.06  # seconds
PATROL_PERIOD = 10.0  # seconds between looks at a still picture, in case a face was missed
HEAD_START = 0.1  # seconds of waiting credited to every window, which puts large ones first
PACE = 0.15  # seconds between looks at one window, and without change before it has settled
ROLLS = (0, 0, 0, math.pi / 2, 0, -math.pi / 2)  # of a window, look after look
# Looks in store, and a second: for any motion, and kept for where motion has stopped.
MOVING, SETTLED = (10.0, 1.0), (8.0, 0.3)


def tile(height: int, width: int) -> list[Window]:
    """Windows of several sizes that cover a frame: the largest first, then the most central."""
    longest = max(height, width)
    span = max(1.0, longest / FINEST_SIDE)
    steps = math.ceil(math.log(span, MAX_LEVEL_RATIO))
    sides = np.geomspace(longest, longest / span, steps + 1).tolist()
    windows = [
        Window(x, y, side)
        for side in sides
        for x in _centres(width, side)
        for y in _centres(height, side)
    ]
    return sorted(windows, key=lambda w: (-w.side, math.hypot(w.x - width / 2, w.y - height / 2)))


def _centres(length: int, side: float) -> list[float]:
    gaps = math.ceil((length - side) / (side * (1 - OVERLAP)))
    return np.linspace(side / 2, length - side / 2, gaps + 1).tolist() if gaps > 0 else [length / 2]


def _keepers(windows: list[Window], cells: np.ndarray) -> np.ndarray:
    """(rows, columns, sizes): the index of the window of each size that best shows each cell."""
    x, y, sides, _ = np.array(windows).T
    distances = abs(cells[..., None] - (x + 1j * y))
    return np.dstack([np.where(sides == s, distances, np.inf).argmin(axis=2) for s in set(sides)])


class Allowance:
    """A token bucket."""

    def __init__(self, most: float, rate: float) -> None:
        self._left, self._most, self._rate = most, most, rate

    def refill(self, seconds: float) -> None:
        self._left = min(self._most, self._left + seconds * self._rate)

    @property
    def is_spent(self) -> bool:
        return self._left < 1

    def borrow(self) -> None:
        self._left = max(self._left - 1, -1)

    def spend(self) -> bool:
        enough = not self.is_spent
        self._left -= enough
        return enough


class Search:
    """For frames of one size. `counts_at` says whether a face at x + iy would count."""

    def __init__(self, grey: np.ndarray, t: float, counts_at: Callable[[complex], bool]) -> None:
        self._cells = change.cell_centres(grey.shape)
        self._watched = np.vectorize(counts_at, [bool])(self._cells)
        self._windows = tile(*grey.shape)
        self._keepers = _keepers(self._windows, self._cells)
        self._needed = np.unique(self._keepers[self._watched]).tolist() or [0]
        self._reference = change.thumbnail(grey)
        self._cell_changed_at = np.full(self._cells.shape, -np.inf)
        self._changed_at = [-math.inf] * len(self._windows)
        self._looked_at = self._changed_at.copy()
        self._rolls = [0] * len(self._windows)
        self._moving, self._settled = Allowance(*MOVING), Allowance(*SETTLED)
        self._gated_at = self._last_look = t
        self._lost_look = -math.inf
        self._turn = 0
        self.look_everywhere()

    def look_everywhere(self) -> None:
        """Once at each window, whatever is left of the allowance."""
        self._waiting_since: dict[int, float] = {}
        self._sweep = self._needed.copy()
        self._lost_look = -math.inf

    def next_window(
        self, grey: np.ndarray, t: float, lost: Sequence[Window] = (), at_leisure: bool = False
    ) -> Window | None:
        """Where to look in this frame, if anywhere. `lost` is where faces were last seen."""
        pace = 1 + at_leisure
        if t - self._gated_at >= GATE_PERIOD * (1 + (at_leisure or self._moving.is_spent)):
            self._moving.refill((t - self._gated_at) / pace)
            self._settled.refill((t - self._gated_at) / pace)
            self._gate(grey, t)
        if lost and t - self._lost_look > PACE * pace:
            self._lost_look, self._turn = t, self._turn + 1
            return lost[self._turn % len(lost)]
        index = self._sweep.pop(0) if self._sweep else self._most_overdue(t)
        if index is None and t - self._last_look >= PATROL_PERIOD * pace:
            self._turn += 1
            index = self._needed[self._turn % len(self._needed)]
        if index is None:
            return None
        self._waiting_since.pop(index, None)
        is_again, self._looked_at[index] = t - self._looked_at[index] < PATROL_PERIOD, t
        self._last_look, window = t, self._windows[index]
        # Someone may be lying down. So a window in which no face shows is tried on its sides too.
        self._rolls[index] = self._rolls[index] + 1 if is_again else 0
        return window._replace(roll=ROLLS[self._rolls[index] % len(ROLLS)])

    def note_false_alarm(self) -> None:
        """The mesh that turned a detection down cost as much as a look."""
        self._moving.borrow()

    def is_stirring(self, box: Box, t: float) -> bool:
        """Whether the middle of the face at `box` has changed in the last second."""
        middle = abs(self._cells - box.centre) < box.width / 3
        return bool((self._cell_changed_at[middle] > t - 1).any())

    def _gate(self, grey: np.ndarray, t: float) -> None:
        self._gated_at = t
        thumbnail = change.thumbnail(grey)
        changed = change.changed(self._reference, thumbnail) & self._watched
        if np.count_nonzero(changed) < change.FEWEST_CELLS:
            return  # the reference stays, so that slow change adds up
        self._reference = thumbnail
        self._cell_changed_at[changed] = t
        for index, count in enumerate(np.bincount(self._keepers[changed].ravel()).tolist()):
            if count >= change.FEWEST_CELLS:
                self._changed_at[index] = t
                self._waiting_since.setdefault(index, t)

    def _most_overdue(self, t: float) -> int | None:
        since = self._waiting_since
        if not since:
            return None
        due = [index for index in since if t - self._looked_at[index] > PACE]
        if not (due and self._moving.spend()):
            due = [index for index in due if t - self._changed_at[index] > PACE]
            if not (due and self._settled.spend()):
                return None
        return max(due, key=lambda k: (t - since[k] + HEAD_START) * self._windows[k].side)
