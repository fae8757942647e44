"""A head's tilt: the part of its rotation that an upright patch still shows.

It is two numbers in degrees, along the face's own x and y, whose length is the angle between the
nose and the camera's axis. Rolling the picture does not change it.
"""

from __future__ import annotations

import math

import cv2
import numpy as np


def tilt_of(rotation: np.ndarray) -> tuple[float, float]:
    x, y, facing = rotation[2].tolist()
    aside = math.hypot(x, y) + 1e-9
    scale = math.degrees(math.atan2(aside, facing)) / aside
    return x * scale, y * scale


def rotation_of(tilt: tuple[float, float], placement: np.ndarray) -> np.ndarray:
    """From the face's axes to the camera's. The placement gives the roll."""
    (a, b, _), (c, d, _) = placement.tolist()
    roll = math.atan2(c - b, a + d)
    cos, sin = math.cos(roll), math.sin(roll)
    tilted, _ = cv2.Rodrigues(np.array([math.radians(tilt[1]), -math.radians(tilt[0]), 0.0]))
    return np.asarray(np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) @ tilted)
