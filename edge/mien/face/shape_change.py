"""A sign of life that needs no comparison of pixels, and so shows in dim and noisy pictures too."""

from __future__ import annotations

from collections import deque

import cv2
import numpy as np

from mien.face.levels import LEVEL_REGIONS
from mien.face.reading import Reading

# The least change of each lid, each brow, the lips' gap and each side of the smile.
CHANGES = np.array([0.4, 0.4, 0.022, 0.022, 0.06, 0.3, 0.3])
MEMORY = 24  # readings, of which the last two must each differ from each of the first two
CLEAR = 0.3  # the most of any region that may be covered
SAME_LIGHT = 0.12  # change of the patch's brightness, contrast and detail


class ShapeChange:
    def __init__(self) -> None:
        self._shapes: deque[np.ndarray] = deque(maxlen=MEMORY)
        self._conditions, self._coverage = np.ones(3), np.zeros(1)

    def is_shown(self, reading: Reading) -> bool:
        """Whether a lid, a brow or the mouth has clearly changed, in one light and one cover."""
        face = reading.image[8:88, 16:80]
        detail = cv2.norm(cv2.Laplacian(face, cv2.CV_16S), cv2.NORM_L1) / face.size
        conditions = np.append(np.ravel(cv2.meanStdDev(face)), detail) + 1
        coverage = np.array(reading.coverage)
        is_same = abs(np.log(conditions / self._conditions)).max() < SAME_LIGHT
        if not (is_same and abs(coverage - self._coverage).max() < CLEAR):
            self._shapes.clear()
            self._conditions, self._coverage = conditions, coverage
        is_clear = coverage[LEVEL_REGIONS[: len(CHANGES)]] < CLEAR
        self._shapes.append(reading.levels[: len(CHANGES)] / CHANGES * is_clear)
        shapes = np.array(self._shapes)
        changes = abs(shapes[-2:, None] - shapes[:2]).min(axis=(0, 1))
        return bool(changes[is_clear].max(initial=0) > 1)
