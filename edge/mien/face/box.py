"""Where a face is, and whether the user's zones let it count there."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mien.face import geometry
from mien.face.settings import FaceSettings, Zones

SAME_FACE = 0.5  # face widths between two boxes
SAME_SIZE = 1.6  # the larger width over the smaller
_MIDDLE = float(geometry.CENTRE[0])


class Box(NamedTuple):
    """An upright square round a face, in frame pixels."""

    centre: complex  # x + iy
    width: float

    @classmethod
    def of(cls, placement: np.ndarray) -> Box:
        (a, b, x), (c, d, y) = placement.tolist()
        centre = complex(x + (a + b) * _MIDDLE, y + (c + d) * _MIDDLE)
        return cls(centre, geometry.face_width(placement))

    def distance(self, other: Box) -> float:
        """In widths of the larger face."""
        return abs(self.centre - other.centre) / max(self.width, other.width, 1.0)

    def resembles(self, other: Box, reach: float = SAME_FACE) -> bool:
        """Of much the same size, and within `reach` face widths."""
        smaller, larger = sorted((self.width, other.width))
        return larger < SAME_SIZE * smaller and self.distance(other) < reach


def counts_at(point: complex, shape: tuple[int, ...], settings: FaceSettings) -> bool:
    """Whether a face counts whose centre is at `point` of a frame that the scene is given."""
    if not (settings.ignore_zones or settings.only_zones):
        return True
    # A face that is half out of the frame belongs to the zone at that edge.
    x, y = min(max(point.real / shape[1], 0), 1), min(max(point.imag / shape[0], 0), 1)
    x = 1 - x if settings.mirrored else x  # the sensor has flipped the source's picture

    def within(zones: Zones) -> bool:
        return any(left <= x <= right and top <= y <= bottom for left, top, right, bottom in zones)

    return not within(settings.ignore_zones) and (
        not settings.only_zones or within(settings.only_zones)
    )
