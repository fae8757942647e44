"""What lies round a face at one moment, to tell later whether the camera moved or anyone passed."""

from __future__ import annotations

import cv2
import numpy as np

from mien.face import change, geometry
from mien.face.box import Box
from mien.face.network import cut, similarity

COLUMNS, ROWS, TILE = 12, 9, 24  # a grid of tiles over the frame, at the face's scale
HEAD, NEARBY = 1.0, 1.8  # face widths from its centre
CELLS = 24  # across what is nearby
CLEARLY = 1.3  # one sum of squared differences over another

_TICKS = np.linspace(-NEARBY, NEARBY, CELLS)
_BESIDE = np.hypot(_TICKS, _TICKS[:, None]) > HEAD


class Background:
    def __init__(self, grey: np.ndarray, face: Box) -> None:
        height, width = grey.shape
        x, y = np.meshgrid(
            (np.arange(COLUMNS) + 0.5) * width // COLUMNS, (np.arange(ROWS) + 0.5) * height // ROWS
        )
        offset = (x + 1j * y - face.centre) / face.width
        is_body = (offset.imag > 0) & (abs(offset.real) < NEARBY)
        away = (abs(offset) > 1.3 * HEAD) & ~is_body
        # Whole pixels, so that opposite shifts blur alike.
        ticks = (np.arange(TILE) - TILE // 2) * max(1, int(face.width / geometry.FACE_WIDTH))
        columns, rows = x[away, None, None] + ticks, y[away, None, None] + ticks[:, None]
        self._x, self._y = (
            plane.astype(np.float32, order="C").reshape(-1, TILE)
            for plane in np.broadcast_arrays(columns, rows)
        )
        self._tiles = self._sample(grey, 0, 0) if away.any() else None
        middle = (CELLS - 1) / 2 * (1 + 1j)
        self._nearby = similarity(face.width * (_TICKS[1] - _TICKS[0]), middle, face.centre)
        self._cells = cut(grey, self._nearby, CELLS).astype(np.float32)

    def is_calm(self, grey: np.ndarray, head_motion: np.ndarray, is_shaken: bool) -> bool:
        """Whether all that is just beside the face has stayed, or gone along by the affine map.

        A camera in the hand shifts near and far things apart, so then they may be a cell astray.
        """
        stayed, along = (
            cut(grey, to_frame, CELLS).astype(np.float32)
            for to_frame in (self._nearby, geometry.compose(head_motion, self._nearby))
        )
        expected = self._cells
        if is_shaken:
            square = np.ones((3, 3), np.uint8)
            expected = along.clip(cv2.erode(expected, square), cv2.dilate(expected, square))
        changed = change.changed(self._cells, stayed) & change.changed(expected, along)
        return bool(np.count_nonzero(_BESIDE & changed) < change.FEWEST_CELLS)

    def has_moved(self, grey: np.ndarray, shift: np.ndarray) -> bool:
        """Whether more of it has gone along by `shift` than has stayed. Bare wall does neither."""
        if self._tiles is None:
            return False
        along, still, against = (
            np.square(self._sample(grey, *(sign * shift).tolist()) - self._tiles).sum(axis=1) + 1e-3
            for sign in (1, 0, -1)
        )
        moved = np.count_nonzero(CLEARLY * along < against)
        stayed = np.count_nonzero(CLEARLY * still < np.minimum(along, against))
        return bool(moved > stayed + 2)

    def _sample(self, grey: np.ndarray, right: float, down: float) -> np.ndarray:
        """A row for each tile, the same in any light."""
        x, y = self._x + np.float32(right), self._y + np.float32(down)
        tiles = cv2.remap(grey, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        smooth = cv2.boxFilter(tiles, cv2.CV_32F, (3, 3)).reshape(-1, TILE * TILE) + 1
        return np.asarray(smooth / smooth.mean(axis=1, keepdims=True))
