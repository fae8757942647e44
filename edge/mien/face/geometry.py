"""The upright face patch, its nine regions, and where it lies in a frame.

Points are (x, y), with x to the picture's right and y down; whole numbers are pixel centres.
Depth z grows away from the camera. The person's left is on the picture's right.
A placement is the 2x3 affine map from patch points to frame points.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

PATCH = 96  # pixels a side
FACE_WIDTH = 76.0  # patch pixels from cheek to cheek
CENTRE = np.array([47.5, 47.5])
# Cheek to cheek and forehead to chin, in the patch.
FACE_OUTLINE = ((9.5, 40), (22, 8), (47.5, 0), (73, 8), (85.5, 40), (47.5, 90))

# Left, top, right and bottom in the patch; right and bottom are excluded.
REGION_BOXES = {
    "left_brow": (50, 8, 82, 22),
    "right_brow": (14, 8, 46, 22),
    "left_eye": (53, 22, 77, 34),
    "right_eye": (19, 22, 43, 34),
    "nose": (36, 34, 60, 54),
    "left_cheek": (62, 36, 78, 56),
    "right_cheek": (18, 36, 34, 56),
    "mouth": (28, 56, 68, 76),
    "chin": (32, 76, 64, 90),
}
REGIONS = tuple(REGION_BOXES)
LEFT_BROW, RIGHT_BROW, LEFT_EYE, RIGHT_EYE, NOSE, _, _, MOUTH, _ = range(len(REGIONS))
MIRRORED_REGIONS = [1, 0, 3, 2, 4, 6, 5, 7, 8]  # each region's place in a mirror image

# Mesh points that expressions hardly move, and where an average face has them in the patch.
RIGID_POINTS = {
    33: (23.7, 27.6, 1.5),  # eye corners
    133: (38.5, 28.4, -1.5),
    362: (56.5, 28.4, -1.5),
    263: (71.3, 27.6, 1.5),
    168: (47.5, 25.0, -10.6),  # the ridge of the nose
    197: (47.5, 32.7, -16.0),
    4: (47.5, 43.9, -23.9),
    2: (47.5, 51.5, -14.4),
    116: (13.2, 37.4, 8.0),  # cheekbones
    345: (81.8, 37.4, 8.0),
    234: (9.5, 39.3, 31.4),  # in front of the ears
    454: (85.5, 39.3, 31.4),
}
_RIGID_INDEX = list(RIGID_POINTS)
_RIGID_MEAN = np.mean(list(RIGID_POINTS.values()), axis=0)
_RIGID_SHAPE = np.array(list(RIGID_POINTS.values())) - _RIGID_MEAN
# The patch is the plane through the eyes and lips, seen from the front.
_PLANE_CENTRE = np.array([*CENTRE, -4.0])
MIN_FORESHORTENING = 0.55  # a face nearer to profile is not stretched any further


class HeadFit(NamedTuple):
    """The average face, turned, scaled and moved onto a mesh."""

    rotation: np.ndarray  # 3x3, from the face's axes to the camera's
    scale: float  # frame pixels per patch pixel
    centre: np.ndarray  # the patch's centre in the frame

    def placement(self) -> np.ndarray:
        left, stretch, right = np.linalg.svd(self.rotation[:2, :2])
        linear = self.scale * (left * np.maximum(stretch, MIN_FORESHORTENING)) @ right
        return np.column_stack([linear, self.centre - linear @ CENTRE])


def fit_head(mesh: np.ndarray) -> HeadFit:
    """Fit the average face to a mesh of 468 or more (x, y, z) points in frame pixels."""
    points = mesh[_RIGID_INDEX].astype(float)
    mean = points.mean(axis=0)
    left, _, right = np.linalg.svd((points - mean).T @ _RIGID_SHAPE)
    left[:, 2] *= np.linalg.det(left @ right)
    rotation = left @ right
    turned = _RIGID_SHAPE @ rotation.T
    scale = float(np.sum(turned * (points - mean)) / np.sum(turned**2))
    return HeadFit(rotation, scale, (mean + scale * rotation @ (_PLANE_CENTRE - _RIGID_MEAN))[:2])


def narrowness(mesh: np.ndarray, head: HeadFit) -> float:
    """A mesh's width over its height in the frame, where that of the average face is 1."""
    points, turned = mesh[_RIGID_INDEX, :2], (_RIGID_SHAPE @ head.rotation.T)[:, :2]
    across, down = np.sum(turned * (points - points.mean(axis=0)), 0) / np.sum(turned**2, 0)
    return float(across / down)


def transform(affine: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.asarray(points @ affine[:, :2].T + affine[:, 2])


def compose(outer: np.ndarray, inner: np.ndarray) -> np.ndarray:
    """The affine map that applies `inner` and then `outer`."""
    result = outer[:, :2] @ inner
    result[:, 2] += outer[:, 2]
    return np.asarray(result)


def face_width(placement: np.ndarray) -> float:
    """In frame pixels, as it would be from the front."""
    (a, b, _), (c, d, _) = placement.tolist()
    larger_stretch = (abs(complex(a + d, c - b)) + abs(complex(a - d, c + b))) / 2
    return FACE_WIDTH * larger_stretch


def roll(placement: np.ndarray) -> float:
    """Radians by which the patch is turned, clockwise in the frame."""
    (a, b, _), (c, d, _) = placement.tolist()
    return math.atan2(c - b, a + d)
