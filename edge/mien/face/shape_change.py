"""A sign of life for dim, noisy pictures, in which no comparison of pixels shows a slow smile."""

from __future__ import annotations

from collections import deque

import numpy as np

from mien.face.reading import Reading

SMILE, GAP = 0.3, 0.06  # the least change: of the smile, and of the lips' gap in face widths
# Of so many readings, the last few must each differ from each of the first few.
MEMORY, LAST, FIRST = 24, 3, 2
CLEAR = 0.3  # the most of any region that may be covered
SAME_LIGHT, SAME_FOCUS = 0.1, 0.15  # changes of brightness, and of the contrast round the eyes


class ShapeChange:
    def __init__(self, brightness: float, contrast: float) -> None:
        self._shapes: deque[tuple[float, float]] = deque(maxlen=MEMORY)
        self._last: Reading | None = None
        self._conditions = brightness, contrast

    def is_shown(self, reading: Reading, brightness: float, contrast: float) -> bool:
        """Whether the mouth has clearly changed, on a bare face in one light and focus."""
        is_new, self._last = reading is not self._last, reading
        light, focus = abs(np.log(np.divide((brightness, contrast), self._conditions)))
        if light > SAME_LIGHT or focus > SAME_FOCUS or max(reading.coverage) > CLEAR:
            self._shapes.clear()
            self._conditions = brightness, contrast
            return False
        if not is_new:
            return False
        levels = reading.levels
        smile = (levels.left_smile + levels.right_smile) / 2
        self._shapes.append((smile / SMILE, levels.mouth_gap / GAP))
        shapes = np.array(self._shapes)
        return bool(abs(shapes[-LAST:, None] - shapes[:FIRST]).min(axis=(0, 1)).max() > 1)
