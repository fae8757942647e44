"""The average face's relief, from which ext/pose.pxi tells a turn of the head by its parallax.

When a head turns, its near parts move further across the picture than its far parts. The tracker
measures each region's motion and the relief gives each region's depth, so least squares gives the
turn. This is Liao and Cohen's cylinder with the face's own relief in place of the cylinder's.
Whatever a flat picture of a face could do is left out of the fit, so that swaying, walking and a
bumped camera turn nothing.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mien.face import geometry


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
# With little in sight, or no agreement, the fit falls back on no turn. The shifts are left free.
PRIOR = (5e-7, 0.5, 0.5, 5e-7, 0.5, 0.5, 0.5, 0.5)


def tables() -> tuple[np.ndarray, ...]:
    """By region: `_equations`, with causes in spreads, and the normal matrix. Then the prior."""
    planar, causes, spreads = map(np.array, zip(*map(_equations, geometry.REGIONS), strict=True))
    causes = causes / spreads[..., None]
    normals = np.einsum("rai,raj->rij", causes, causes).reshape(len(causes), -1)
    return planar, causes, spreads, normals, np.diag(PRIOR).ravel()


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
