"""The motion gate: which parts of the picture have changed, judged on a thumbnail."""

from __future__ import annotations

import cv2
import numpy as np

from mien.face.box import Box

CELLS = 64  # along the frame's longer side
FEWEST_CELLS = 2  # fewer changed ones are noise
MAX_GAIN = 1.25  # a larger change of light may reveal a face, so it counts as change
LEAST_CHANGE, SURE_CHANGE = 4.0, 12.0  # grey levels
NOISE_MULTIPLE = 6.0  # of the mean change


def thumbnail(grey: np.ndarray) -> np.ndarray:
    """Reads the same number of pixels whatever the frame's size."""
    height, width = _grid(grey.shape)
    samples = cv2.resize(grey, (2 * width, 2 * height))  # each of up to four pixels
    return cv2.resize(samples, (width, height), interpolation=cv2.INTER_AREA).astype(np.float32)


def cell_centres(shape: tuple[int, ...]) -> np.ndarray:
    """Where the thumbnail's cells lie in a frame of `shape`, as x + iy."""
    y, x = ((np.arange(n) + 0.5) * side / n for n, side in zip(_grid(shape), shape, strict=True))
    return np.asarray(x + 1j * y[:, None])


def _grid(shape: tuple[int, ...]) -> list[int]:
    return [max(1, round(side * CELLS / max(shape))) for side in shape]


def changed(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Flags the cells that differ by more than noise, flicker and auto-exposure explain."""
    gain = (cv2.mean(after)[0] + 1) / (cv2.mean(before)[0] + 1)
    difference = cv2.absdiff(after, before * min(max(gain, 1 / MAX_GAIN), MAX_GAIN))
    noise = NOISE_MULTIPLE * cv2.mean(difference)[0]
    return np.asarray(difference > min(max(noise, LEAST_CHANGE), SURE_CHANGE))


def is_new_at(before: np.ndarray, grey: np.ndarray, box: Box) -> bool:
    """Whether most of the face at `box` has changed since the thumbnail `before`."""
    after = thumbnail(grey)
    if after.shape != before.shape:
        return True
    cells = changed(before, after)[abs(cell_centres(grey.shape) - box.centre) < box.width / 2]
    return 2 * int(cells.sum()) >= cells.size
