"""Yaw, pitch and roll on every frame: the mesh's at an anchor, and parallax in between.

When a head turns, its near parts move further across the picture than its far parts. The tracker
measures each region's motion and the mesh gives each region's depth, so least squares gives the
turn. This is Liao and Cohen's cylinder with the face's own relief in place of the cylinder's.
Whatever a flat picture of a face could do is left out of the fit, so that swaying, walking and a
bumped camera turn nothing.
"""

from __future__ import annotations

import math
from functools import cache

import numpy as np

from mien.face import geometry
from mien.face.observation import Pose
from mien.face.rotation import to_pose

# For each kind of region: its depth in patch pixels, and how far it moves by itself in x and y.
RELIEF = {
    "brow": (-6.0, 1.0, 3.0),
    "eye": (-1.0, 1.5, 4.0),
    "nose": (-16.0, 0.5, 0.7),
    "cheek": (0.0, 1.5, 1.5),
    "mouth": (-9.0, 1.5, 5.0),
    "chin": (-3.0, 2.0, 8.0),
}
EASE_TIME = 0.12  # seconds over which an anchor's correction is blended in
ANCHOR_TURN = 15.0  # degrees turned since the last anchor that call for another


class PoseEstimator:
    def __init__(self, mesh_points: np.ndarray) -> None:
        self.pose = to_pose(geometry.fit_head(mesh_points).rotation)
        self._anchored = self.pose
        self._owed = (0.0, 0.0, 0.0)

    @property
    def wants_anchor(self) -> bool:
        return math.dist(self.pose, self._anchored) > ANCHOR_TURN + math.hypot(*self._owed)

    def anchor(self, mesh_points: np.ndarray) -> None:
        """Take the mesh's pose as the truth, and ease towards it over the next frames."""
        yaw, pitch, roll = self._anchored = to_pose(geometry.fit_head(mesh_points).rotation)
        self._owed = (yaw - self.pose.yaw, pitch - self.pose.pitch, roll - self.pose.roll)

    def advance(self, step: np.ndarray, hidden: tuple[bool, ...], dt: float) -> None:
        """Turn by the tracker's `step`, (10, 9) in patch pixels, which took `dt` seconds."""
        leftward, upward, clockwise = (_solver(tuple(hidden)) @ step.ravel()).tolist()
        yaw, pitch, roll = self.pose
        cos, sin = math.cos(math.radians(roll)), math.sin(math.radians(roll))
        share = 1 - math.exp(-dt / EASE_TIME)
        owed = self._owed
        self.pose = Pose(
            yaw + leftward * cos + upward * sin + share * owed[0],
            pitch + upward * cos - leftward * sin + share * owed[1],
            roll + clockwise + share * owed[2],
        )
        self._owed = (owed[0] * (1 - share), owed[1] * (1 - share), owed[2] * (1 - share))


@cache
def _solver(hidden: tuple[bool, ...]) -> np.ndarray:
    """(3, 90): from a step to degrees of turn leftward, upward and clockwise."""
    solver = np.zeros((3, 10, 9))
    boxes = np.array(list(geometry.REGION_BOXES.values()))
    x, y = ((boxes[:, :2] + boxes[:, 2:] - 1) / 2 - geometry.CENTRE).T
    depth, *spreads = np.array([RELIEF[name.split("_")[-1]] for name in geometry.REGIONS]).T
    for axis, (column, sign) in enumerate(((0, -1), (3, 1))):
        weights = np.where(hidden, 0.0, 1 / spreads[axis])
        design = np.column_stack([sign * depth, np.ones(9), x, y]) * weights[:, None]
        gains = np.linalg.solve(design.T @ design + np.diag([1, 1e-6, 1, 1]), design.T)[0] * weights
        solver[axis, 1:, column] = gains
        solver[axis, 0, 6:8] = gains @ ((x, y)[axis] * x), gains @ ((x, y)[axis] * y)
    solver[2, 0, 4], solver[2, 0, 2] = 0.5, -0.5
    return np.degrees(solver.reshape(3, -1))
