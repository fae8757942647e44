"""Films a puppet as a cheap camera would: with motion blur, noise and a wandering exposure."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from mien.face.observation import Pose
from tools.render.moves import RATE
from tools.render.puppet import Posture, Puppet

FPS = 30
EXPOSURE = 2  # samples of a path: a sixtieth of a second
# Face Mesh points round a surgical mask: over the nose, to each ear and under the chin.
MASK_OUTLINE = (6, 346, 454, 361, 397, 379, 152, 150, 172, 132, 234, 117)


def film(
    puppet: Puppet,
    pictures: Sequence[np.ndarray],
    path: np.ndarray,
    view: Pose,
    rng: np.random.Generator,
) -> Iterator[tuple[np.ndarray, Pose]]:
    """Frames at FPS with the true pose. The head wears `pictures` in turn, forward and back."""
    order = itertools.cycle([*pictures, *pictures[-2:0:-1]])
    puppet.dress(pictures[0])
    height, width = puppet.texture.shape
    noise = rng.normal(0, rng.uniform(1.5, 4), (height + 64, width + 64)).astype(np.float32)
    for index in range(0, len(path) - EXPOSURE, RATE // FPS):
        if len(pictures) > 1:
            puppet.dress(next(order))
        posture, later = Posture(*path[index]), Posture(*path[index + EXPOSURE])
        smear = puppet.face_centre(later, view) - puppet.face_centre(posture, view)
        frame = _blurred(puppet.draw(posture, view), smear)
        top, left = rng.integers(64, size=2)
        grain = noise[top : top + height, left : left + width]
        gain = 0.9 + 0.06 * np.sin(index / RATE)
        yield (
            cv2.addWeighted(frame, gain, grain, 1, 0, dtype=cv2.CV_8U),
            puppet.true_pose(posture, view),
        )


def _blurred(frame: np.ndarray, smear: np.ndarray) -> np.ndarray:
    x, y = np.rint(abs(smear) / 2).astype(int) * 2 + 1
    return cv2.blur(frame, (x, y))


def masked(picture: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The picture with a pleated mask over the nose, mouth and chin."""
    outline = points[list(MASK_OUTLINE), :2]
    pleat = np.ptp(outline[:, 1]) / rng.uniform(3, 6)
    rows = np.arange(len(picture))[:, None]
    cloth = rng.uniform(40, 210) * (1 + 0.12 * np.sin(2 * np.pi * rows / pleat) ** 3)
    cover = np.zeros_like(picture)
    cv2.fillPoly(cover, [np.rint(outline).astype(np.int32)], 1)
    return np.where(cover, cloth.astype(np.uint8), picture)
