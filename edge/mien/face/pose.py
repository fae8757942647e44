"""Yaw, pitch and roll on every frame: the mesh's at an anchor, and parallax in between.

When a head turns, its near parts move further across the picture than its far parts. The tracker
measures each region's motion and the mesh gives each region's depth, so least squares gives the
turn. This is Liao and Cohen's cylinder with the face's own relief in place of the cylinder's.
Whatever a flat picture of a face could do is left out of the fit, so that swaying, walking and a
bumped camera turn nothing. A region that disagrees with the others, as in a blink or a smile,
loses its say.
"""

from __future__ import annotations

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from mien.face import geometry
from mien.face._relief import ReliefFit
from mien.face.observation import Pose
from mien.face.rotation import to_pose, to_rotation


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
    "nose": Relief(15, 0, 0.1, 0.1, 0.2),
    "cheek": Relief(0, -0.7, 0.07, 0.35, 0.6),
    "mouth": Relief(7, 0, -0.45, 0.25, 0.8),
    "chin": Relief(1, 0, -0.6, 0.5, 2.0),
}
# Upward motion is read from level edges, such as the nostrils, which stand out less.
EDGE_RELIEF = 0.87
# The spread of a region's gradients, for each pixel of spread in its translation. Faces move
# alike on both sides, which stretches them vertically but hardly shears them.
GRADIENT_SPREADS = ((0.2, 0.2), (0.05, 0.12))
MISFIT = 0.25  # a region's squared residuals, in spreads, that halve its say in one frame
# With little in sight, or no agreement, the fit falls back on no turn. The shifts are left free.
PRIOR = (5e-7, 0.5, 0.5, 5e-7, 0.5, 0.5, 0.5, 0.5)
# An anchor's correction is blended in over so many seconds, or so many degrees of turning.
EASE_TIME, EASE_TURN = 0.3, 15.0
ANCHOR_TURN = 15.0  # degrees turned since the last anchor that call for another
SURPRISE = 10.0  # a correction that calls for a second look, since a misplaced mesh errs too
COVERED_ERROR = 5.0  # degrees by which an occluder may bend the mesh's pose


class PoseEstimator:
    def __init__(self, mesh_pose: Pose) -> None:
        self.pose = self._anchored = mesh_pose
        self._owed = [0.0, 0.0, 0.0]
        self._surprised = False

    @property
    def wants_anchor(self) -> bool:
        turned = math.dist(self.pose, self._anchored) - math.hypot(*self._owed)
        return self._surprised or turned > ANCHOR_TURN

    def anchor(self, mesh_pose: Pose, covered: bool = False) -> None:
        """Ease towards the mesh's pose over the next frames; if it is `covered`, only near it."""
        errors = np.subtract(mesh_pose, self.pose)
        owed = errors - covered * errors.clip(-COVERED_ERROR, COVERED_ERROR)
        self._anchored, self._owed = Pose(*(self.pose + owed).tolist()), owed.tolist()
        self._surprised = math.hypot(*self._owed) > SURPRISE

    def advance(self, step: np.ndarray, hidden: tuple[bool, ...], dt: float) -> None:
        """Turn by the tracker's `step`, (10, 9) in patch pixels, which took `dt` seconds."""
        rotation = to_rotation(self.pose)
        turn = _own_turn(*_parallax(step, hidden), rotation)
        yaw, pitch, roll = to_pose(rotation.dot(to_rotation(turn)))
        share, owed = 1 - math.exp(-dt / EASE_TIME - math.hypot(*turn) / EASE_TURN), self._owed
        self.pose = Pose(yaw + share * owed[0], pitch + share * owed[1], roll + share * owed[2])
        self._owed = [angle * (1 - share) for angle in owed]


def _own_turn(parallax: complex, curl: float, rotation: np.ndarray) -> Pose:
    """The turn about the head's own axes that shows as `parallax` (x + iy) and `curl`.

    Seen from aside, the patch is stretched, which magnifies parallax along the slant, and a nod
    looks partly like a roll.
    """
    x, y, facing = rotation[2].tolist()
    slant = -complex(x, y) / max(facing, geometry.MIN_FORESHORTENING)
    steepness = abs(slant) ** 2
    roll = (curl + (parallax * slant.conjugate()).imag / 2) / (1 + steepness / 2)
    turn = parallax - 1j * roll * slant
    turn -= slant * (turn * slant.conjugate()).real / (1 + steepness)
    return Pose(math.degrees(turn.real), -math.degrees(turn.imag), math.degrees(roll))


def _parallax(step: np.ndarray, hidden: tuple[bool, ...]) -> tuple[complex, float]:
    """How far a point moves for each pixel that it stands out, and the patch's spin in radians."""
    _, _, a2, _, a4, _, leftward, upward = _relief_fit().fit(step, hidden)
    return complex(leftward, -upward), (a4 - a2) / 2


@cache
def _relief_fit() -> ReliefFit:
    planar, causes, spreads = zip(*map(_equations, geometry.REGIONS), strict=True)
    return ReliefFit(planar, causes, spreads, PRIOR, MISFIT)


def _equations(name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Three things of a region's affine motion, a0 to a5.

    (6, 8): its part of the head's planar motion. (6, 8): how it is caused by an affine motion of a
    flat face and by turns leftward and upward, in radians. (6,): its spreads.
    """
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
    relief = RELIEF[name.split("_")[-1]]
    plane = np.array([relief.height, relief.outward * np.sign(x), relief.downward])
    cause = np.column_stack([planar[:, :6], [*plane, 0, 0, 0], [0, 0, 0, *-plane * EDGE_RELIEF]])
    spreads = np.repeat(relief[3:], 3) * (1, *GRADIENT_SPREADS[0], 1, *GRADIENT_SPREADS[1])
    return planar, cause, spreads
