"""The state of a face in one frame, for `--frames`, the overlay and the preview."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mien.face.observation import Levels, Pose


@dataclass(frozen=True, slots=True)
class FaceReport:
    face: int
    box: tuple[float, float, float, float]  # x, y, width and height in source pixels
    outlines: dict[str, np.ndarray]  # each region's tracked outline, (n, 2) in source pixels
    pose: Pose
    levels: Levels
    occluded: tuple[str, ...]
    probabilities: dict[str, float]  # the six expressions and neutral
    expression: str | None  # of the open episode
    motion: dict[str, dict[str, float]]  # head and each region: a0 to a5, p0, p1, c, div, curl, def
    predicates: dict[str, list[str]]  # head and each region
