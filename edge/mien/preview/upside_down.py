"""Whether a picture in which no face is followed holds one that stands on its head."""

from __future__ import annotations

import math
import time
from pathlib import Path

import cv2
import numpy as np

from mien.face.box import Box
from mien.face.detector import Detector, Window, surroundings
from mien.face.search import tile

INTERVAL = 1.0  # seconds for which an answer stands, since it costs about eight searches
# The detector's scores. It also half sees a face that is the wrong way up, so both ways are tried.
SURE, LEAD = 0.8, 0.1


class UpsideDown:
    def __init__(self, asset_folder: Path | None) -> None:
        self._folder = asset_folder
        self._answer, self._asked_at = False, -math.inf

    def __call__(self, picture: np.ndarray) -> bool:
        if (now := time.monotonic()) - self._asked_at >= INTERVAL:
            self._answer, self._asked_at = is_upside_down(picture, Detector(self._folder)), now
        return self._answer


def is_upside_down(picture: np.ndarray, detector: Detector) -> bool:
    turned, (height, width) = cv2.rotate(picture, cv2.ROTATE_180), picture.shape
    found = [face for window in tile(height, width) for face in detector.detect(turned, window)]
    if not found:
        return False
    x, y, side, _ = surroundings(Box.of(max(found, key=lambda face: face.score).placement), 0)

    def score(image: np.ndarray, window: Window) -> float:
        return max((face.score for face in detector.detect(image, window)), default=0.0)

    upright = score(picture, Window(width - 1 - x, height - 1 - y, side))
    return score(turned, Window(x, y, side)) >= max(SURE, upright + LEAD)
