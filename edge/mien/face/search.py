"""Decides where and when the detector looks, so that an empty room costs next to nothing."""

from __future__ import annotations

import math

import numpy as np

from mien.face import change
from mien.face.detector import Window

FINEST_SIDE = 320  # pixels; the detector is sure of a 60 px face in a window of this size
MAX_LEVEL_RATIO = 2.2  # from one size of window to the next
OVERLAP = 0.33  # holds whole any face that is too small for the next size of window
CHANGED_CELLS = 2  # fewer are noise
GATE_PERIOD = 0.06  # seconds
PATROL_PERIOD = 10.0  # seconds between looks at a still picture, in case a face was missed
HEAD_START = 0.1  # seconds of waiting credited to every window, which puts large ones first
# Looks come one a frame until the burst is spent, and then at a rate, while motion goes on.
BURST = 40.0
LOOKS_A_SECOND = 10.0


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
    x, y, sides = np.array(windows).T
    distances = abs(cells[..., None] - (x + 1j * y))
    return np.dstack([np.where(sides == s, distances, np.inf).argmin(axis=2) for s in set(sides)])


class Search:
    """Keeps, for frames of one size, the windows that have changed since they were looked at."""

    def __init__(self, grey: np.ndarray, t: float) -> None:
        self.shape = grey.shape
        self._windows = tile(*grey.shape)
        self._keepers = _keepers(self._windows, change.cell_centres(grey.shape))
        self._waiting_since = dict.fromkeys(self._windows, t)
        self._reference = change.thumbnail(grey)
        self._gated_at = self._looked_at = t
        self._allowance = BURST
        self._patrols = 0

    def next_window(self, grey: np.ndarray, t: float, haste: float) -> Window | None:
        """Where to look in this frame, if anywhere. `haste` scales the lasting rate of looks."""
        if t - self._gated_at >= GATE_PERIOD:
            self._gate(grey, t)
        idle = t - self._looked_at
        allowance = min(BURST, self._allowance + idle * LOOKS_A_SECOND * haste)
        if self._waiting_since and allowance >= 1:
            window = self._take_most_overdue(t)
        elif idle * haste >= PATROL_PERIOD:
            self._patrols += 1
            window = self._windows[self._patrols % len(self._windows)]
        else:
            return None
        self._allowance, self._looked_at = allowance - 1, t
        return window

    def look_everywhere(self, t: float) -> None:
        self._waiting_since = dict.fromkeys(self._windows, t)

    def _gate(self, grey: np.ndarray, t: float) -> None:
        self._gated_at = t
        thumbnail = change.thumbnail(grey)
        changed = change.changed(self._reference, thumbnail)
        if np.count_nonzero(changed) < CHANGED_CELLS:
            return  # the reference stays, so that slow change adds up
        self._reference = thumbnail
        counts = np.bincount(self._keepers[changed].ravel())
        for index in np.flatnonzero(counts >= CHANGED_CELLS):
            self._waiting_since.setdefault(self._windows[index], t)

    def _take_most_overdue(self, t: float) -> Window:
        since = self._waiting_since
        window = max(since, key=lambda window: (t - since[window] + HEAD_START) * window.side)
        del since[window]
        return window
