"""The named levels that the encoder reads from a face."""

from __future__ import annotations

from typing import NamedTuple

from mien.face.geometry import REGIONS


class Levels(NamedTuple):
    """How far each feature has moved. Distrust a level while its region is hidden."""

    left_eye_closure: float  # 0 wide open to 1 shut; people differ at rest
    right_eye_closure: float
    left_brow_height: float  # face widths above the eye corners
    right_brow_height: float
    mouth_gap: float  # face widths between the lips
    # These run from 0 to 1, and people differ at rest.
    left_smile: float = 0.0
    right_smile: float = 0.0
    left_brow_down: float = 0.0
    right_brow_down: float = 0.0
    gaze_down: float = 0.0  # eyes that look down lower their lids, and are not shut
    jaw_open: float = 0.0
    pucker: float = 0.0


SHUT = 0.72  # closure beyond which an eye is shut, on any face


def _region_of(level: str) -> int:
    side, part, *_ = f"{level}_".split("_")
    name = {"gaze": "left_eye"}.get(side, f"{side}_{part}")
    return REGIONS.index(name if name in REGIONS else "mouth")


LEVEL_REGIONS = [_region_of(level) for level in Levels._fields]  # from which each is read
