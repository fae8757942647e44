"""An average face's depth, which turns a flat patch as a head would turn.

Seen from above, a mouth curves like a smile and brows sink like a frown. Training must show that.
"""

from __future__ import annotations

import cv2
import numpy as np

from mien.face.geometry import CENTRE
from tools.training.occluders import X, Y

# (pixels from the middle, y, depth behind the patch's plane), from the portraits' mean mesh.
# fmt: off
_POINTS = np.array([
    (0, -2, -3), (18, 0, 1), (32, 9, 14),  # forehead
    (0, 16, -7), (8, 15, -7), (22, 14, -2), (31, 19, 6),  # brows
    (9, 29, 2), (17, 25, 1), (17, 30, 1), (24, 28, 5),  # eyes
    (0, 25, -7), (0, 33, -12), (0, 44, -20), (0, 51, -10), (8, 51, -6), (11, 47, -4),  # nose
    (18, 37, 0), (22, 50, -2), (34, 37, 12), (25, 66, 5), (44, 39, 24),  # cheeks
    (0, 60, -11), (0, 64, -8), (0, 69, -8), (7, 63, -6), (14, 64, -1),  # lips
    (0, 78, -6), (0, 83, -6), (0, 89, 0), (16, 85, 8), (27, 78, 17),  # jaw
])
# fmt: on


def _depth() -> np.ndarray:
    places = _POINTS[:, 0] + 1j * _POINTS[:, 1]
    weights = np.linalg.solve(abs(places[:, None] - places), _POINTS[:, 2])
    depth = abs((abs(X - CENTRE[0]) + 1j * Y)[..., None] - places) @ weights
    return cv2.GaussianBlur(np.minimum(depth, 20).astype(np.float32), (0, 0), 1.2)


DEPTH = _depth()
SLOPE_Y, SLOPE_X = np.clip(np.gradient(DEPTH), -1.5, 1.5)


def parallax(yaw: float, pitch: float) -> tuple[np.ndarray, np.ndarray]:
    """Where each pixel comes from, relative to itself, given the tangents of a turn."""
    seen = DEPTH
    for _ in range(2):  # the depth that counts is that of the place it comes from
        x, y = X + yaw * seen, Y + pitch * seen
        seen = (seen + cv2.remap(DEPTH, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)) / 2
    return yaw * seen, pitch * seen
