"""The motion gate: which parts of the picture have changed, judged on a thumbnail."""

from __future__ import annotations

import cv2
import numpy as np

CELLS = 64  # along the frame's longer side
SAMPLES = 4  # a side, averaged into each cell to quieten the sensor's noise
MAX_GAIN = 1.25  # a larger change of light may reveal a face, so it counts as change
LEAST_CHANGE, SURE_CHANGE = 4.0, 12.0  # grey levels
NOISE_MULTIPLE = 6.0  # of the mean change


def thumbnail(grey: np.ndarray) -> np.ndarray:
    """Reads the same number of pixels whatever the frame's size."""
    height, width = _grid(grey.shape)
    samples = cv2.resize(grey, (width * SAMPLES, height * SAMPLES))
    for _ in range(2):  # halving is the fast path of INTER_AREA
        samples = cv2.resize(samples, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return samples.astype(np.float32)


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
