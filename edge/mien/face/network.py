"""Google's two pretrained face networks, run by OpenCV on square cuts of a grey frame."""

from __future__ import annotations

import math
import threading
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from mien import assets

MAX_GAIN = 6.0  # a dim cut is brightened no further: beyond this it is mostly noise


class Network:
    """Takes a square of `side` pixels, with values from `black` to 1."""

    def __init__(
        self, name: str, folder: Path | None, side: int, black: float, outputs: tuple[str, ...]
    ) -> None:
        self._net, self._lock = _load(assets.fetch(name, folder))
        self._side = side
        self._black = black
        self._outputs = outputs

    def run(self, grey: np.ndarray, to_frame: np.ndarray) -> list[np.ndarray]:
        """The outputs, flattened, for the square that the affine map `to_frame` lays on `grey`."""
        square = cut(grey, to_frame, self._side)
        gain = min(MAX_GAIN, 255 / max(int(square.max()), 1))
        plane = square * np.float32(gain * (1 - self._black) / 255) + np.float32(self._black)
        with self._lock:
            self._net.setInput(np.tile(plane, (1, 3, 1, 1)))
            return [output.ravel() for output in self._net.forward(self._outputs)]


@cache
def _load(file: Path) -> tuple[cv2.dnn.Net, threading.Lock]:
    """All of a process's sensors share one copy, and take turns with it."""
    cv2.setNumThreads(1)  # for pictures this small, a pool costs more CPU than it saves time
    # From bytes, since OpenCV cannot open every path that Python can.
    return cv2.dnn.readNetFromTFLite(np.fromfile(file, np.uint8)), threading.Lock()


def cut(grey: np.ndarray, to_frame: np.ndarray, side: int) -> np.ndarray:
    """Resample a square, black beyond the frame, at a cost that the frame's size cannot raise."""
    step = math.hypot(to_frame[0, 0], to_frame[1, 0])
    # Shrinking by more than half would alias, so several samples are averaged for each pixel.
    samples = 1 if step < 1.5 else 2 if step < 6 else 4
    fine = to_frame / (samples, samples, 1)
    fine[:, 2] -= fine[:, :2].sum(axis=1) * (samples - 1) / 2
    size = side * samples
    square = cv2.warpAffine(grey, fine, (size, size), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    while len(square) > side:
        square = cv2.resize(square, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return square


def similarity(turn: complex, origin: complex, target: complex) -> np.ndarray:
    """The affine map that scales and rotates by `turn` and takes `origin` to `target`."""
    shift = target - turn * origin
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def probability(logit: float) -> float:
    return 0.5 + 0.5 * math.tanh(logit / 2)
