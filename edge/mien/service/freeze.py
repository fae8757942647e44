"""Telling a picture that has stopped from a room in which nothing moves."""

from __future__ import annotations

import math

import cv2
import numpy as np

FROZEN_AFTER = 15.0  # seconds; longer than a still room goes without an I-frame
STARE = 30.0  # seconds; longer than open eyes go without a blink
LOOK_INTERVAL = 0.5  # seconds
STEP = 4  # pixels between those that are looked at
BLOCK = 4  # so many of those across are averaged, which evens out a codec's rounding
RECODING = 16  # grey levels by which a starved encoder changes a block of one picture
NOISY = 0.25  # share of pixels that a sensor's noise changes from each frame to the next, at least
FLAT = 8  # grey levels; a picture within them is darkness or a lens cover


class FreezeWatch:
    """A picture is frozen when it stays the same to the last bit.

    A restreamer that encodes its last picture anew changes it a little, just as a compressed
    view of an empty room or a sleeper changes. That counts as frozen only with open eyes in it,
    which would blink.
    """

    def __init__(self) -> None:
        self._frozen = self._is_staring = False
        self._next_look = self._same_since = self._alike_since = -math.inf
        self._last: np.ndarray = np.empty((0, 0), np.uint8)
        self._blocks = self._last  # of the picture at `_alike_since`
        self._is_second_look = False  # at the very next frame, for noise
        self._was_noisy = False  # at the last such look; one alone may have met an I-frame

    def is_frozen(self, image: np.ndarray, t: float, stare: float) -> bool:
        """Cheap enough for every frame. `stare` is as `Sensor.stare`."""
        if t >= self._next_look or self._frozen:
            self._look(np.ascontiguousarray(image[::STEP, ::STEP]), t)
            if not self._frozen:  # once it is, the face is lost
                self._is_staring = stare >= STARE
            since = self._alike_since if self._is_staring else self._same_since
            self._frozen = t - since >= FROZEN_AFTER
        return self._frozen

    def _look(self, sample: np.ndarray, t: float) -> None:
        last, self._last = self._last, sample
        size = [max(side // BLOCK, 1) for side in sample.shape[1::-1]]
        blocks = cv2.resize(sample, size, interpolation=cv2.INTER_AREA)
        is_comparable = last.shape == sample.shape and int(np.ptp(blocks)) > FLAT
        is_alike = is_comparable and cv2.norm(blocks, self._blocks, cv2.NORM_INF) <= RECODING
        changed = float(np.mean(sample != last)) if is_alike else 1.0
        if changed:
            self._same_since = t
        if not is_alike or (self._is_second_look and changed > NOISY and self._was_noisy):
            self._alike_since, self._blocks = t, blocks
        if self._is_second_look:
            self._was_noisy = changed > NOISY
        self._is_second_look = is_alike and not self._is_second_look
        self._next_look = t if self._is_second_look else t + LOOK_INTERVAL
