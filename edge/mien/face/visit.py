"""One person's stay in front of the camera, through the moments when their face is not seen."""

from __future__ import annotations

from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mien.face import change, geometry
from mien.face.follower import Follower
from mien.face.mesh import MeshFit
from mien.face.observation import Observation

PATIENCE = 2.0  # seconds out of sight before a visit ends
TURNED_PATIENCE = 6.0  # the same, for a face that was turning away: its owner is still there
TURNED_AWAY = 35.0  # degrees of yaw or pitch
SNAPSHOT_PERIOD = 0.5  # seconds
# A face that for so many seconds neither shifts nor blinks may be a poster or a photograph.
LIFELESS_AFTER = 20.0
SHIFT_OF_LIFE = 0.05  # face widths
BLINK_OF_LIFE = 0.2  # of eye closure, gained in one frame


class Spot(NamedTuple):
    """Where a face is, in frame pixels."""

    centre: complex
    width: float

    @classmethod
    def of(cls, placement: np.ndarray) -> Spot:
        centre = complex(*geometry.transform(placement, geometry.CENTRE))
        return cls(centre, geometry.face_width(placement))

    def distance(self, other: Spot) -> float:
        """In widths of the larger face."""
        return abs(self.centre - other.centre) / max(self.width, other.width, 1.0)

    def resembles(self, other: Spot, reach: float) -> bool:
        """Of much the same size, and within `reach` face widths."""
        smaller, larger = sorted((self.width, other.width))
        return larger < 1.6 * smaller and self.distance(other) < reach


class Visit:
    def __init__(self, follower: Follower, grey: np.ndarray) -> None:
        self.follower = follower
        self.observation: Observation = follower.observation
        self.in_sight = True
        t = self.observation.t
        self._seen_at = self._snapshot_at = self._alive_at = t
        self._alive_spot = self.spot
        # The older of the two is from before any cut that the follower was slow to notice.
        self._snapshots = deque([change.thumbnail(grey)], maxlen=2)

    @property
    def spot(self) -> Spot:
        """Where the face is, or was last seen."""
        return Spot.of(self.observation.placement)

    def update(self, grey: np.ndarray, t: float) -> None:
        observation = self.follower.update(grey, t) if self.in_sight else None
        if observation is None:
            self.lose_sight(t)
            return
        if observation.levels[0] - self.observation.levels[0] > BLINK_OF_LIFE:
            self._alive_at = t
        self.observation, self._seen_at = observation, t
        if t - self._snapshot_at >= SNAPSHOT_PERIOD:
            self._take_snapshot(grey, t)

    def lose_sight(self, t: float) -> None:
        last = self.observation
        hidden = (True,) * len(last.hidden)
        self.observation = replace(last, t=t, hidden=hidden, motion=np.zeros_like(last.motion))
        self.in_sight = False

    def resume(self, grey: np.ndarray, t: float, fit: MeshFit) -> None:
        self.observation = self.follower.resume(grey, t, fit)
        self.in_sight, self._seen_at = True, t

    def is_over(self, t: float) -> bool:
        if self.in_sight:
            return False
        yaw, pitch, _ = self.observation.pose
        turned = max(abs(yaw), abs(pitch)) > TURNED_AWAY
        return t - self._seen_at > (TURNED_PATIENCE if turned else PATIENCE)

    def is_lifeless(self, t: float) -> bool:
        return t - self._alive_at > LIFELESS_AFTER

    def saw_arrive(self, grey: np.ndarray, spot: Spot) -> bool:
        """Whether the face at `spot` is new there since this one was last seen: no bystander."""
        cells = abs(change.cell_centres(grey.shape) - spot.centre) < spot.width / 2
        changed = change.changed(self._snapshots[0], change.thumbnail(grey))[cells]
        return 2 * int(changed.sum()) >= changed.size

    def _take_snapshot(self, grey: np.ndarray, t: float) -> None:
        self._snapshots.append(change.thumbnail(grey))
        self._snapshot_at = t
        spot = self.spot
        if spot.distance(self._alive_spot) > SHIFT_OF_LIFE:
            self._alive_at, self._alive_spot = t, spot
