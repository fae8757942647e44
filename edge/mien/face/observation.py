"""What the face stage tells the recognisers about one face in one frame."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mien.face.geometry import REGIONS
from mien.face.reading import Reading

# Black and Yacoob's parameters, in the order of their equation 10.
MOTION_PARAMETERS = ("a0", "a1", "a2", "a3", "a4", "a5", "p0", "p1", "c")
# Seconds after a region is covered or uncovered in which an edge may be crossing it.
SETTLING = 0.25


class Pose(NamedTuple):
    """Degrees from facing the camera."""

    yaw: float  # positive when turned to the person's left
    pitch: float  # positive when looking up
    roll: float  # positive when tilted towards the person's left shoulder


@dataclass(slots=True)
class Observation:
    """The face's motion, and now and then a reading."""

    t: float
    face: int
    placement: np.ndarray  # see mien.face.geometry
    pose: Pose
    # One flag for each of geometry.REGIONS. All are set while a face is briefly out of sight.
    hidden: tuple[bool, ...]
    # (10, 9): the head, then each region relative to it, by MOTION_PARAMETERS.
    # Filtered rates, a second, with lengths in face widths from the region's centre.
    motion: np.ndarray
    # Face widths that it has gone to its left and up since the last observation.
    shift: tuple[float, float] = (0.0, 0.0)
    # None unless the encoder read this frame, as it does a visit's first.
    reading: Reading | None = None
    # (9, 9): each region's motion since it was lately at rest, in face widths.
    travel: np.ndarray = field(default_factory=lambda: np.zeros((9, 9)))
    # So far in this visit. What was learned of the face before one may not hold after it.
    cuts: int = 0
    # False in profile, where `pose` says only which way the head is turned, and at least how far.
    knows_pose: bool = True
    # With a visit's first observation: those made before the face proved live, oldest first.
    earlier: Sequence[Observation] = ()

    @property
    def occluded(self) -> tuple[str, ...]:
        return tuple(itertools.compress(REGIONS, self.hidden))
