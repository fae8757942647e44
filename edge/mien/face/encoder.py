"""A region encoder: a network that reads each region of the upright patch."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from mien.face.geometry import REGIONS
from mien.face.levels import Levels
from mien.face.reading import Reading
from mien.package import runtime

# The layout of the graph's `readings`.
_FACE = len(REGIONS)
_ERROR, _TILT, _LEVELS = _FACE + 1, _FACE + 7, _FACE + 9


class Encoder:
    """Without a file, the shipped one that follows faces."""

    def __init__(self, file: Path | None = None) -> None:
        self._graph = runtime.open_graph(file or runtime.model_file(None, runtime.ENCODER))
        self.is_current = self._graph.get_modelmeta().description == runtime.ENCODER_LAYOUT

    def read(self, patch: np.ndarray) -> Reading:
        features, readings = self._graph.run(["features", "readings"], {"patch": patch})
        values = readings.tolist()
        return Reading(
            Levels(*values[_LEVELS:]),
            features,
            values[:_FACE],
            values[_ERROR:_TILT],
            values[_FACE],
            (values[_TILT], values[_TILT + 1]),
            patch.tobytes(),
        )

    def read_again(self, reading: Reading) -> Reading:
        """What this encoder sees in another's patch. One of format 1 gives only its features."""
        patch = reading.image
        if self.is_current:
            return self.read(patch)
        return reading._replace(features=self._graph.run(["features"], {"patch": patch})[0])
