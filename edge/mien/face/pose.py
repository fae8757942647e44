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
from typing import NamedTuple

import numpy as np

from mien.face import geometry
from mien.face.observation import Pose
from mien.face.rotation import to_pose


class Relief(NamedTuple):
    """A region of the average mesh as a tilted plane, and how much it moves of its own accord."""

    height: float  # patch pixels in front of the cheeks
    outward: float  # the height's slope away from the face's middle
    downward: float
    sideways_spread: float  # patch pixels in a quarter of a second of talk or expression
    upward_spread: float


RELIEF = {
    "brow": Relief(5, -0.6, -0.13, 0.2, 0.5),
    "eye": Relief(1, -0.45, -0.15, 0.2, 0.5),
    "nose": Relief(15, 0, 0.1, 0.1, 0.25),
    "cheek": Relief(0, -0.7, 0.07, 0.35, 0.6),
    "mouth": Relief(7, 0, -0.45, 0.25, 0.8),
    "chin": Relief(1, 0, -0.6, 0.5, 2.0),
}
# The spread of a region's gradients, for each pixel of spread in its translation. Faces move
# alike on both sides, which stretches them vertically but hardly shears them.
GRADIENT_SPREADS = ((0.2, 0.2), (0.05, 0.12))
LEAST_EVIDENCE = 1.0  # with hardly anything in sight, the fit falls back on no turn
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
    measures, causes = zip(*map(_equations, range(len(hidden))), strict=True)
    shown = np.repeat(np.logical_not(hidden), 6)[:, None]
    measure, cause = np.vstack(measures) * shown, np.vstack(causes) * shown
    prior = np.diag([1e-6, 1, 1, 1e-6, 1, 1, 1, 1]) * LEAST_EVIDENCE
    fit = np.linalg.solve(cause.T @ cause + prior, cause.T @ measure)
    return np.degrees([fit[6], fit[7], (fit[4] - fit[2]) / 2])


@cache
def _equations(region: int) -> tuple[np.ndarray, np.ndarray]:
    """A region's whole affine motion, a0 to a5, each in units of its spread, in two ways.

    First (6, 90), as measured by a step. Then (6, 8), as caused by an affine motion of a flat
    face and by turns leftward and upward, in radians.
    """
    name = geometry.REGIONS[region]
    left, top, right, bottom = geometry.REGION_BOXES[name]
    x, y = np.array([left + right - 1, top + bottom - 1]) / 2 - geometry.CENTRE
    planar = np.array(
        [
            [1, x, y, 0, 0, 0, x * x, x * y],
            [0, 1, 0, 0, 0, 0, 2 * x, y],
            [0, 0, 1, 0, 0, 0, 0, x],
            [0, 0, 0, 1, x, y, x * y, y * y],
            [0, 0, 0, 0, 1, 0, y, 0],
            [0, 0, 0, 0, 0, 1, x, 2 * y],
        ]
    )
    measure = np.zeros((6, 10, 9))
    measure[:, 0, :8] = planar
    measure[:, 1 + region, :6] = np.eye(6)
    relief = RELIEF[name.split("_")[-1]]
    plane = np.array([relief.height, relief.outward * np.sign(x), relief.downward])
    cause = np.column_stack([planar[:, :6], [*plane, 0, 0, 0], [0, 0, 0, *-plane]])
    spreads = np.repeat(relief[3:], 3) * (1, *GRADIENT_SPREADS[0], 1, *GRADIENT_SPREADS[1])
    return measure.reshape(6, -1) / spreads[:, None], cause / spreads[:, None]
