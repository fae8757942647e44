"""The region encoder: a small network that reads each region of the upright patch."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.face.geometry import CENTRE, PATCH, REGIONS, roll
from mien.face.levels import Levels
from mien.face.tilt import rotation_of
from mien.package import runtime

# The layout of the graph's `readings`.
_FACE = len(REGIONS)
_ERROR, _TILT, _LEVELS = _FACE + 1, _FACE + 7, _FACE + 9


class Reading(NamedTuple):
    features: np.ndarray  # (9, n): each region's shape and appearance
    coverage: list[float]  # the share of each region that is not this face
    # How far off the placement is, in patch pixels: x and then y, each as
    # (more at the right edge, more at the bottom edge, at the centre).
    error: list[float]
    levels: Levels
    face: float  # 0 to 1 that this is a face, with two regions or more in sight
    tilt: tuple[float, float]  # see mien.face.tilt

    def rotation(self, placement: np.ndarray) -> np.ndarray:
        """From the face's axes to the camera's, for the patch that was read at `placement`."""
        _, xy, _, yx, _, _ = self.error
        return rotation_of(self.tilt, roll(placement) - (yx - xy) / PATCH)

    @property
    def misplacement(self) -> float:
        """The error's root mean square over the face, in patch pixels."""
        xx, xy, x, yx, yy, y = self.error
        return float((x * x + y * y + 0.2 * (xx * xx + xy * xy + yx * yx + yy * yy)) ** 0.5)

    def correction(self, share: float) -> np.ndarray:
        """The map, from patch to patch, that undoes a share of the error."""
        undo = np.array(self.error).reshape(2, 3) * -share
        undo[:, :2] /= PATCH / 2
        undo[:, 2] -= undo[:, :2] @ CENTRE
        return undo + np.eye(2, 3)


class Encoder:
    """A classifier understands only the features that it was trained on. So an earlier release's
    encoder still supplies those for its folder, while the shipped one reads everything else."""

    def __init__(self, model: Path | None = None) -> None:
        shipped, own = (runtime.model_file(folder, runtime.ENCODER) for folder in (None, model))
        graph = runtime.open_graph(own)
        is_current = graph.get_modelmeta().description == runtime.ENCODER_LAYOUT
        self._graph = graph if is_current else runtime.open_graph(shipped)
        self._features = None if is_current else graph

    def read(self, patch: np.ndarray) -> Reading:
        features, readings = self._graph.run(["features", "readings"], {"patch": patch})
        if self._features:
            (features,) = self._features.run(["features"], {"patch": patch})
        values = readings.tolist()
        return Reading(
            features,
            values[:_FACE],
            values[_ERROR:_TILT],
            Levels(*values[_LEVELS:]),
            values[_FACE],
            (values[_TILT], values[_TILT + 1]),
        )
