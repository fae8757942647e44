"""A head's tilt: the part of its rotation that an upright patch still shows.

It is two numbers in degrees, along the face's own x and y, whose length is the angle between the
nose and the camera's axis. Rolling the picture does not change it.
"""

from __future__ import annotations

import math

import numpy as np


def tilt_of(rotation: np.ndarray) -> tuple[float, float]:
    x, y, facing = rotation[2].tolist()
    aside = math.hypot(x, y) + 1e-9
    scale = math.degrees(math.atan2(aside, facing)) / aside
    return x * scale, y * scale


def rotation_of(tilt: tuple[float, float], roll: float) -> np.ndarray:
    """From the face's axes to the camera's, given the patch's roll in the picture in radians."""
    size = math.hypot(*tilt) + 1e-9
    x, y, cos, sin = tilt[0] / size, tilt[1] / size, math.cos(roll), math.sin(roll)
    facing, aside = math.cos(math.radians(size)), math.sin(math.radians(size))
    bend = facing - 1
    right = 1 + bend * x * x, bend * x * y, -aside * x
    down = bend * x * y, 1 + bend * y * y, -aside * y
    return np.array(
        [
            [cos * a - sin * b for a, b in zip(right, down, strict=True)],
            [sin * a + cos * b for a, b in zip(right, down, strict=True)],
            [aside * x, aside * y, facing],
        ]
    )
