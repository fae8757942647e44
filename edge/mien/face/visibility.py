"""Which regions cannot be seen: covered, turned away, or beyond the frame's edge."""

from __future__ import annotations

from mien.face.geometry import REGIONS
from mien.face.observation import Pose

# Shares of a region. An opening mouth makes outliers too, so they only add to the encoder's word.
COVERED = 0.62
UNCOVERED = 0.22  # a hand that shifts, and still lies across a region, has not left it
FADING = 0.75  # share of a cover that outlasts one reading without it
OUTLIER_WEIGHT = 0.25
TOUCHED = 0.3  # enough to bend the mesh
MIN_INSIDE = 0.7
# Degrees of yaw at which a region on the far side has turned out of sight.
TURNED_AWAY = {"cheek": 38.0, "eye": 48.0, "brow": 52.0}
TURN_HYSTERESIS = 5.0

_SIDES = [{"left": 1, "right": -1}.get(name.split("_")[0], 0) for name in REGIONS]
_YAW_LIMITS = [TURNED_AWAY.get(name.split("_")[-1], 90.0) for name in REGIONS]


class Visibility:
    def __init__(self) -> None:
        self.hidden = (False,) * len(REGIONS)
        self._covered = [0.0] * len(REGIONS)
        self.bits = 0  # the same, as the tracker takes it
        self.clear = True  # nothing is even partly in front of the face

    def update(
        self, coverage: list[float], outliers: list[float], inside: list[float], pose: Pose
    ) -> None:
        hidden = []
        for region, was_hidden in enumerate(self.hidden):
            covered = coverage[region] * (1 + OUTLIER_WEIGHT * outliers[region])
            covered = self._covered[region] = max(covered, FADING * self._covered[region])
            turned = pose.yaw * _SIDES[region] + TURN_HYSTERESIS * was_hidden
            hidden.append(
                covered > (UNCOVERED if was_hidden else COVERED)
                or inside[region] < MIN_INSIDE
                or turned > _YAW_LIMITS[region]
            )
        self.hidden = tuple(hidden)
        self.bits = sum(flag << region for region, flag in enumerate(hidden))
        self.clear = max(coverage) < TOUCHED
