"""Face Mesh: 468 points in depth on a face whose place is roughly known."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.face import geometry
from mien.face.network import Network, probability, similarity
from mien.face.observation import Pose
from mien.face.rotation import to_pose

SIDE = 192
# The network expects an upright face in the middle, with a quarter of its height to spare.
CROP_CENTRE = np.array([47.5, 43.0])  # in the patch
CROP_SIDE = 139.0  # patch pixels
# A 16:9 camera's 640x480 stream squeezes faces to three quarters, which the mesh half believes.
NARROW = 0.93  # a mesh's width over its height, under which that may be so
SQUEEZE = np.array([[0.87], [1.15]])  # of the placement's width and height, if it is


class MeshFit(NamedTuple):
    points: np.ndarray  # (468, 3) in frame pixels; depth has no fixed origin
    score: float  # 0 to 1 that this is a face; it stays high when the face is partly covered
    placement: np.ndarray
    pose: Pose
    squeezed: np.ndarray | None  # the placement if the picture is squeezed, where it may be


class Mesh:
    def __init__(self, folder: Path | None = None) -> None:
        self._network = Network("face_landmark.tflite", folder, SIDE, 0, ("conv2d_21", "conv2d_31"))

    def measure(self, grey: np.ndarray, placement: np.ndarray) -> MeshFit:
        """Fit the mesh round `placement`, which may be off by a fifth of the face's width."""
        step = geometry.face_width(placement) / geometry.FACE_WIDTH * CROP_SIDE / SIDE
        roll = np.exp(1j * geometry.roll(placement))
        middle = (SIDE - 1) / 2
        centre = complex(*geometry.transform(placement, CROP_CENTRE))
        to_frame = similarity(step * roll, complex(middle, middle), centre)
        coordinates, logit = self._network.run(grey, to_frame)
        points = coordinates.reshape(-1, 3).astype(float)
        # The network counts from the corner of a pixel, and we from its centre.
        points[:, :2] = geometry.transform(to_frame, points[:, :2] - 0.5)
        points[:, 2] *= step
        head, score = geometry.fit_head(points), probability(float(logit[0]))
        fitted, squeezed = head.placement(), None
        if geometry.narrowness(points, head) < NARROW:
            linear = fitted[:, :2] * SQUEEZE
            squeezed = np.column_stack([linear, head.centre - linear @ geometry.CENTRE])
        return MeshFit(points, score, fitted, to_pose(head.rotation), squeezed)
