"""The region encoder: a small network that reads each region of the upright patch."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien import runtime
from mien.face.geometry import CENTRE, PATCH, REGIONS
from mien.face.levels import Levels

_COVERAGE_END = len(REGIONS)
_ERROR_END = _COVERAGE_END + 6


class Reading(NamedTuple):
    features: np.ndarray  # (9, n): each region's shape and appearance
    coverage: list[float]  # the share of each region that is not this face
    # How far off the placement is, in patch pixels: x and then y, each as
    # (more at the right edge, more at the bottom edge, at the centre).
    error: list[float]
    levels: Levels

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
    def __init__(self, model: Path | None = None) -> None:
        self._graph = runtime.open_graph(runtime.model_file(model, runtime.ENCODER))

    def read(self, patch: np.ndarray) -> Reading:
        features, readings = self._graph.run(["features", "readings"], {"patch": patch})
        values = readings.tolist()
        return Reading(
            features,
            values[:_COVERAGE_END],
            values[_COVERAGE_END:_ERROR_END],
            Levels(*values[_ERROR_END:]),
        )
