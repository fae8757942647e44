"""BlazeFace: where the faces are in one square window of a frame."""

from __future__ import annotations

import cmath
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.face import geometry
from mien.face.box import Box
from mien.face.network import Network, probability, similarity

SIDE = 128
MIN_LOGIT = -0.5  # lenient, since the mesh has the last word
BOX_WIDTH = 85.0  # patch pixels across the network's box
SURROUNDINGS = 3.5  # face widths; the side of the window in which a face is looked for again
FEATURES_CENTRE = complex(47.5, 46.5)  # in the patch, half way from the eyes to the mouth


class Window(NamedTuple):
    """A square of the frame, which may reach past its edge."""

    x: float  # of the centre
    y: float
    side: float
    roll: float = 0.0  # radians clockwise. Faces are found within about 45 degrees of it


def surroundings(box: Box, roll: float) -> Window:
    return Window(box.centre.real, box.centre.imag, SURROUNDINGS * box.width, roll)


class Detection(NamedTuple):
    placement: np.ndarray  # rough: good enough to start the mesh from
    score: float  # 0 to 1


def _anchor_centres() -> np.ndarray:
    """As x + iy: two anchors to each cell of a 16x16 grid, then six to each of an 8x8 grid."""
    centres = []
    for cells, anchors in ((16, 2), (8, 6)):
        ticks = (np.arange(cells) + 0.5) * SIDE / cells - 0.5
        centres.append(np.repeat(ticks + 1j * ticks[:, None], anchors))
    return np.concatenate(centres)


class Detector:
    """Finds faces from about a fifth of the window's width to all of it."""

    def __init__(self, folder: Path | None = None) -> None:
        name = "face_detection_short_range.tflite"
        self._network = Network(name, folder, SIDE, -1, ("regressors", "classificators"))
        self._anchors = _anchor_centres()

    def detect(self, grey: np.ndarray, window: Window) -> list[Detection]:
        """The faces in `window`, likeliest first."""
        middle = (SIDE - 1) / 2
        to_frame = similarity(
            cmath.rect(window.side / SIDE, window.roll),
            complex(middle, middle),
            complex(window.x, window.y),
        )
        offsets, logits = self._network.run(grey, to_frame)
        hits = np.flatnonzero(logits > MIN_LOGIT)
        # Each row: the box's centre, its size, the two eyes, the nose, the mouth and the two ears.
        rows = offsets.view(np.complex64).reshape(-1, 8)[hits].astype(complex)
        rows += np.outer(self._anchors[hits], np.arange(8) != 1)
        scores = np.array([probability(logit) for logit in logits[hits]])
        return [
            Detection(geometry.compose(to_frame, _placement(row)), score)
            for row, score in _merge_overlapping(rows, scores)
        ]


def _merge_overlapping(rows: np.ndarray, scores: np.ndarray) -> list[tuple[np.ndarray, float]]:
    merged = []
    while len(rows):
        best = scores.argmax()
        same = abs(rows[:, 0] - rows[best, 0]) <= abs(rows[best, 1].real) / 2
        merged.append((np.average(rows[same], axis=0, weights=scores[same]), float(scores[best])))
        rows, scores = rows[~same], scores[~same]
    return merged


def _placement(row: np.ndarray) -> np.ndarray:
    _, size, right_eye, left_eye, _, mouth, _, _ = row
    eyes = (left_eye + right_eye) / 2
    # Towards profile the eyes close up, and the line down to the mouth tells the roll better.
    roll = np.exp(1j * np.angle(left_eye - right_eye - 1j * (mouth - eyes)))
    return similarity(size.real / BOX_WIDTH * roll, FEATURES_CENTRE, (eyes + mouth) / 2)
