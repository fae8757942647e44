"""Holds one face from frame to frame.

The tracker moves the patch on every frame. The encoder reads the patch when it has changed, and
says what is covered and how far the patch has slipped. The mesh anchors it now and then, but
an occluder bends the whole mesh, so a covered face is held by the tracker and the encoder alone.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mien.face import geometry
from mien.face.encoder import Encoder
from mien.face.jumps import Jumps
from mien.face.mesh import Mesh, MeshFit
from mien.face.network import cut
from mien.face.observation import Observation
from mien.face.pose import PoseEstimator
from mien.face.settings import FaceSettings
from mien.face.tracker import Tracker
from mien.face.visibility import Visibility

# Seconds between runs of the mesh: at least, in doubt, and at most.
ANCHOR_GAP = 0.24
URGENT_GAP = 0.11
ANCHOR_AGE = 1.0
MIN_MESH_SCORE = 0.5
# Seconds for which the encoder's word stands against the mesh's.
CLEAR_GRACE = 0.5
COVERED_GRACE = 6.0
MIN_VISIBLE = 2  # regions that the tracker needs
# The encoder reads at least this often, and at once when a region has changed this much.
READ_AGE = 0.09
EYE_CHANGE = 0.035
REGION_CHANGE = 0.08
# Patch pixels of misplacement that are corrected, and that call for an anchor.
SLIP = 0.8
DRIFT = 3.0
CORRECTION = 0.5  # share of the error undone at each reading
CLEARER = 0.5  # share of the cover that is left where the mesh is right after all
SETTLING_READS = 4  # to pull a mesh that an occluder has bent onto the visible regions
JUMP_FITS = 3  # after a jump it may be another face, which the mesh reaches only by steps
_EYES = slice(1 + geometry.REGIONS.index("left_eye"), 2 + geometry.REGIONS.index("right_eye"))


@dataclass(frozen=True)
class FollowerTools:
    """What all followers share."""

    settings: FaceSettings
    mesh: Mesh
    encoder: Encoder

    @classmethod
    def load(cls, settings: FaceSettings, model: Path | None = None) -> FollowerTools:
        encoder = Encoder(model)  # first, so that a wrong model is refused before any download
        return cls(settings, Mesh(settings.asset_folder), encoder)


class Follower:
    def __init__(
        self, tools: FollowerTools, face: int, grey: np.ndarray, t: float, fit: MeshFit
    ) -> None:
        self.economy = False
        self._tools, self._face = tools, face
        self._tracker = Tracker(tools.settings.pyramid_levels, tools.settings.simd)
        self._take, self._jumps = 0, Jumps()
        self._confirmed = t
        self.observation = self.resume(grey, t, fit)

    def resume(self, grey: np.ndarray, t: float, fit: MeshFit) -> Observation:
        """Start again from a mesh."""
        if self._jumps.latest >= self._confirmed:
            self._take += 1
            self._jumps.forget()
        self._t = self._anchored = self._confirmed = t
        self._pose, self._visibility = PoseEstimator(fit.pose), Visibility()
        self._adopt(grey, fit, restart=True)
        return self._observe()

    def update(self, grey: np.ndarray, t: float) -> Observation | None:
        """None when the face is lost."""
        dt, self._t = t - self._t, t
        self._tracker.track(grey, dt, self._visibility.bits)
        self._pose.advance(self._tracker.step, self._visibility.hidden, dt)
        if self._has_changed():
            was_clear = self._visibility.clear
            self._read()
            if was_clear:
                self._jumps.note_new_cover(self._reading.coverage, t)
            if self._reading.misplacement > SLIP and self._is_held():
                self._correct(grey, CORRECTION)
        self._jumps.note_change(self._tracker.change.tolist()[1:], t)
        if self._jumps.is_recent(t) and self._visibility.clear:  # a cut
            fit = self._tools.mesh.measure(grey, self._tracker.placement)
            self._confirmed = self._jumps.latest
            return self.resume(grey, t, fit) if fit.score >= MIN_MESH_SCORE else None
        if self._needs_anchor() and not self._anchor(grey):
            return None
        return self._observe()

    @property
    def may_be_misplaced(self) -> bool:
        """After a cut, a piece of another face can pass for a covered one, also with the mesh."""
        return self._jumps.is_recent(self._t) and not self._visibility.clear

    def reconsider(self, grey: np.ndarray, fit: MeshFit) -> Observation:
        """Move to a face that the detector found nearby, if it shows the cover to be none."""
        if not self._is_clearer_at(grey, fit):
            return self.observation
        self._confirmed = self._jumps.latest
        return self.resume(grey, self._t, fit)

    def outlines(self) -> dict[str, np.ndarray]:
        return self._tracker.outlines()

    def _has_changed(self) -> bool:
        change, patience = self._tracker.change.tolist(), 1 + self.economy
        return bool(
            self._t - self._read_at > READ_AGE * patience
            or max(change[_EYES]) > EYE_CHANGE * patience
            or max(change) > REGION_CHANGE * patience
        )

    def _read(self) -> None:
        tracker = self._tracker
        self._reading, self._read_at = self._tools.encoder.read(tracker.patch), self._t
        self._visibility.update(
            self._reading.coverage,
            tracker.outliers.tolist()[1:],
            tracker.inside.tolist(),
            self._pose.pose,
        )

    def _correct(self, grey: np.ndarray, share: float) -> None:
        placement = geometry.compose(self._tracker.placement, self._reading.correction(share))
        self._tracker.place(grey, placement)

    def _is_held(self) -> bool:
        return self._visibility.hidden.count(False) >= MIN_VISIBLE

    def _needs_anchor(self) -> bool:
        age = (self._t - self._anchored) / (1 + self.economy)
        if self._jumps.latest == self._t:
            return True
        if not self._is_held() or self._jumps.is_recent(self._t):
            return age > URGENT_GAP
        doubt = self._reading.misplacement > DRIFT or self._confirmed < self._anchored
        soon = self._pose.wants_anchor or (doubt and self._visibility.clear)
        return age > (ANCHOR_GAP if soon else ANCHOR_AGE)

    def _anchor(self, grey: np.ndarray) -> bool:
        """Run the mesh, and say whether there is still a face."""
        fit = self._tools.mesh.measure(grey, self._tracker.placement)
        self._anchored = self._t
        for _ in range(JUMP_FITS * (self._jumps.latest == self._t)):
            if fit.score >= MIN_MESH_SCORE and self._disagrees(fit):
                fit = self._tools.mesh.measure(grey, fit.placement)
        if fit.score < MIN_MESH_SCORE:
            if self._jumps.is_recent(self._t):
                return False
            grace = CLEAR_GRACE if self._visibility.clear else COVERED_GRACE
            return self._is_held() and self._t - self._confirmed < grace + ANCHOR_AGE
        self._confirmed = self._t
        if not self._is_held():
            is_trusted = is_better = True
        elif self._visibility.clear:
            is_trusted, is_better = True, self._reading.misplacement > DRIFT or self._disagrees(fit)
        else:
            is_trusted = is_better = self._disagrees(fit) and self._is_clearer_at(grey, fit)
        self._pose.anchor(fit.pose, covered=not is_trusted)
        if is_better:
            self._adopt(grey, fit, restart=False)
        return True

    def _is_clearer_at(self, grey: np.ndarray, fit: MeshFit) -> bool:
        """A patch that has slipped off the face looks covered too. The mesh's place tells which."""
        patch = cut(grey, fit.placement, geometry.PATCH)
        there = self._tools.encoder.read(patch)
        return sum(there.coverage) < CLEARER * sum(self._reading.coverage)

    def _disagrees(self, fit: MeshFit) -> bool:
        """Small differences are the mesh's own jitter, which the patch is better without."""
        difference = fit.placement - self._tracker.placement
        offsets = geometry.transform(
            difference, geometry.CENTRE + 30 * np.array([[1, 1], [-1, 1], [0, -1]])
        )
        scale = geometry.face_width(self._tracker.placement) / geometry.FACE_WIDTH
        return bool(np.sqrt(2 * np.mean(offsets**2)) > DRIFT * scale)

    def _adopt(self, grey: np.ndarray, fit: MeshFit, restart: bool) -> None:
        self._tracker.place(grey, fit.placement, restart)
        self._read()
        for _ in range(SETTLING_READS if restart else 1):
            if self._reading.misplacement < SLIP or not self._is_held():
                return
            self._correct(grey, 0.9)
            self._read()

    def _observe(self) -> Observation:
        tracker = self._tracker
        self.observation = Observation(
            t=self._t,
            face=self._face,
            placement=tracker.placement.copy(),
            pose=self._pose.pose,
            hidden=self._visibility.hidden,
            motion=tracker.motion.copy(),
            travel=tracker.travel.copy(),
            levels=self._reading.levels,
            features=self._reading.features,
            coverage=self._reading.coverage,
            take=self._take,
        )
        return self.observation
