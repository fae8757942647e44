"""Between a pose in degrees and the rotation from the face's axes to the camera's."""

from __future__ import annotations

import numpy as np

from mien.face import _step
from mien.face.observation import Pose


def to_rotation(pose: Pose) -> np.ndarray:
    """Yaw about the camera's vertical, then pitch, then roll about the line of the nose."""
    return np.array(_step.rotation_rows(*pose))


def to_pose(rotation: np.ndarray) -> Pose:
    return _step.pose_of(rotation)
