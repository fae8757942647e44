"""What an encoder sees in one patch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mien.face.geometry import CENTRE, PATCH, REGIONS, roll
from mien.face.levels import Levels
from mien.face.tilt import rotation_of


class Reading(NamedTuple):
    levels: Levels
    features: np.ndarray  # (9, n): each region's shape and appearance
    # The share of each region that is not this face, also where that is too little to hide it.
    coverage: Sequence[float] = (0.0,) * len(REGIONS)
    # How far off the placement is, in patch pixels: x and then y, each as
    # (more at the right edge, more at the bottom edge, at the centre).
    error: Sequence[float] = (0.0,) * 6
    face: float = 1.0  # 0 to 1 that this is a face, with two regions or more in sight
    tilt: tuple[float, float] = (0.0, 0.0)  # see mien.face.tilt
    patch: bytes = b""  # what was read, so that another encoder can read it again

    @property
    def image(self) -> np.ndarray:
        """`patch` as a picture."""
        return np.frombuffer(self.patch, np.uint8).reshape(PATCH, PATCH)

    def rotation(self, placement: np.ndarray) -> np.ndarray:
        """From the face's axes to the camera's, for the patch that was read at `placement`."""
        _, xy, _, yx, _, _ = self.error
        return rotation_of(self.tilt, roll(placement) - (yx - xy) / PATCH)

    @property
    def misplacement(self) -> float:
        """The error's root mean square over the face, in patch pixels."""
        xx, xy, x, yx, yy, y = self.error
        return float((x * x + y * y + 0.2 * (xx * xx + xy * xy + yx * yx + yy * yy)) ** 0.5)

    @property
    def stretch(self) -> float:
        """The error of the patch's width less that of its height."""
        return self.error[0] - self.error[4]

    def correction(self, share: float) -> np.ndarray:
        """The map, from patch to patch, that undoes a share of the error."""
        undo = np.array(self.error).reshape(2, 3) * -share
        undo[:, :2] /= PATCH / 2
        undo[:, 2] -= undo[:, :2] @ CENTRE
        return undo + np.eye(2, 3)
