"""Black and Yacoob's robust regression in floating point, pixel by pixel, as a reference.

It shares no arithmetic with the extension: no fixed point, weight table, cells or priors.
"""

import numpy as np

from mien.face.geometry import transform
from mien.face.tracker import flow
from tools.benchmark.known_motion import carried, points_of

SIGMAS = np.geomspace(30, 6, 12)  # grey levels


def halved(grey):
    """The sample faces have two or three pixels to one of the patch, and are averaged in pairs."""
    height, width = np.array(grey.shape) // 2
    return grey[: 2 * height, : 2 * width].reshape(height, 2, width, 2).mean(axis=(1, 3))


def bilinear(half, placement, points):
    x, y = ((transform(placement, points) - 0.5) / 2).T
    x, y = np.clip(x, 0, half.shape[1] - 1.001), np.clip(y, 0, half.shape[0] - 1.001)
    left, top = x.astype(int), y.astype(int)
    upper = half[top, left] + (x - left) * (half[top, left + 1] - half[top, left])
    lower = half[top + 1, left] + (x - left) * (half[top + 1, left + 1] - half[top + 1, left])
    return upper + (y - top) * (lower - upper)


def fit(face, frame, box, centre, model, head=None):
    """The motion of a box from rest, relative to the head's if that is given."""
    before, after, points = halved(face.grey), halved(frame), points_of(box)

    def template(shift=(0, 0)):
        return bilinear(before, face.placement, points + shift)

    slope = np.column_stack([template(d) - template(-d) for d in np.eye(2)]) / 2
    units = np.eye(9)[model > 0]
    descent = np.column_stack([(slope * flow(u, points - centre)).sum(axis=1) for u in units])
    motion, expected = np.zeros(9), template()
    for sigma in SIGMAS.repeat(2):
        targets = carried(points, motion, centre)
        targets = targets if head is None else carried(targets, head)
        residual = bilinear(after, face.placement, targets) - expected
        weighted = descent.T / (1 + (residual / sigma) ** 2) ** 2
        motion -= np.linalg.solve(weighted @ descent, weighted @ residual) @ units
    return motion
