"""Between a pose in degrees and the rotation from the face's axes to the camera's."""

from __future__ import annotations

from math import atan2, cos, degrees, hypot, radians, sin

import numpy as np

from mien.face.observation import Pose


def to_rotation(pose: Pose) -> np.ndarray:
    """Yaw about the camera's vertical, then pitch, then roll about the line of the nose."""
    yaw, pitch, roll = map(radians, pose)
    cy, sy, cp, sp, cr, sr = cos(yaw), sin(yaw), cos(pitch), sin(pitch), cos(roll), sin(roll)
    return np.array(
        [
            [cy * cr + sy * sp * sr, sy * sp * cr - cy * sr, -sy * cp],
            [cp * sr, cp * cr, sp],
            [sy * cr - cy * sp * sr, -sy * sr - cy * sp * cr, cy * cp],
        ]
    )


def to_pose(rotation: np.ndarray) -> Pose:
    (_, _, xz), (yx, yy, yz), (_, _, zz) = rotation.tolist()
    return Pose(degrees(atan2(-xz, zz)), degrees(atan2(yz, hypot(yx, yy))), degrees(atan2(yx, yy)))


def relative(pose: Pose, rest: Pose) -> Pose:
    """`pose` as a camera would see it that stood straight in front of the face at `rest`."""
    return to_pose(to_rotation(rest).T @ to_rotation(pose))
