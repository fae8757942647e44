"""Tells a live face from a picture: it moves against its background, or it changes shape.

The face is compared with a fixed earlier view, and not with the last frame, so noise cannot add
up and a passer-by cannot drag it along. Light is divided out of both views.
"""

from __future__ import annotations

import math
from enum import Enum, auto

import cv2
import numpy as np

from mien.face import geometry
from mien.face.background import Background
from mien.face.box import Box
from mien.face.encoder import Encoder
from mien.face.follower import FACE
from mien.face.network import cut
from mien.face.reading import Reading
from mien.face.shape_change import ShapeChange
from mien.face.states import Signal
from mien.face.tracker import Tracker

# Patch pixels that the head, or a block of the face, must move. Noise raises the first.
SHIFT = 0.17
EXPLAINED = 0.43  # share of a block's change that must be motion; of noise, a fifth is
# A starved stream redraws a few blocks at a time, and leaves this share of a face's pixels just as
# they were. A smaller share will do if most of the change is new detail, which motion only moves.
UNTOUCHED, UNTOUCHED_WITH_DETAIL = 0.8, 0.5
REDRAWN_CAUTION = 2.5, 6.0  # the head and a block must then move so many times as far
STAYED = 0.1  # share of the blocks; if more stayed behind, it was not the head that moved
ANOTHER_VIEW = 0.3  # share of the tracker's outliers; a quarter of it is a part of another view
STEADY = 0.12  # the change of brightness or sharpness across which nothing is judged
SAME_COVER = 0.2  # of a region. A mask goes with its face, and a passer-by's coat does not
# Signs of life add up to proof. One on a covered face counts for less, since the cover may have
# made it, and each check without a sign takes some away.
PROOF, COVERED_SIGN, NO_SIGN = 1.4, 0.45, 0.2
VIEW_AGE = 1.0  # seconds for which a view is kept; a sunbeam's edge creeps too slowly to count

MARGIN = 16  # patch pixels round the view
BLOCK = 16  # patch pixels a side
_SIDE = geometry.PATCH + 2 * MARGIN
_HOME = np.array([[1.0, 0, MARGIN], [0, 1, MARGIN]])
_INNER = np.s_[8:88, 16:80]  # of the patch


class Verdict(Enum):
    SAME = auto()
    SIGN = auto()  # of life
    SPOILT = auto()  # the earlier view is of no more use


class LifeWatch:
    """`probe` is any tracker, which keeps nothing between checks. `tracker` follows the face."""

    def __init__(
        self, probe: Tracker, encoder: Encoder, tracker: Tracker, grey: np.ndarray, t: float
    ) -> None:
        self._probe, self._encoder, self._tracker = probe, encoder, tracker
        self._remember(grey, t)
        self._signs, self._shape_change = 0.0, ShapeChange()

    def check(
        self, grey: np.ndarray, t: float, caution: float, reading: Reading | None
    ) -> Signal | None:
        """LIFE once there are enough signs, None if all is as it was, and else CHANGE.

        `caution` multiplies the motion that is needed. `reading` is this frame's, if it has one.
        """
        if reading and self._shape_change.is_shown(reading):
            return Signal.LIFE
        pixels = cut(grey, self._to_frame, _SIDE)
        verdict, self._pixels = self._judge(grey, pixels, caution), pixels
        # A view that a move of a whole pixel has spoilt takes no sign away.
        is_outrun = verdict is Verdict.SPOILT and math.hypot(*self._probe.step[0, [0, 3]]) > 1
        if verdict is Verdict.SIGN:
            if weight := self._weigh_sign(grey):
                self._signs += weight
                return Signal.LIFE if self._signs > PROOF else Signal.CHANGE
            verdict = Verdict.SPOILT
        if not is_outrun:
            self._signs = max(self._signs - NO_SIGN, 0)
        if verdict is Verdict.SPOILT or t - self._t > VIEW_AGE * caution:
            self._remember(grey, t)
        return Signal.CHANGE if verdict is Verdict.SPOILT else None

    def _remember(self, grey: np.ndarray, t: float) -> None:
        self._t, self._placement = t, self._tracker.placement.copy()
        self._to_frame = geometry.compose(self._placement, cv2.invertAffineTransform(_HOME))
        self._patch = cut(grey, self._placement, geometry.PATCH)
        self._reading: Reading | None = None
        self._pixels = cut(grey, self._to_frame, _SIDE)
        self._view, self._brightness = _unlit(self._pixels), cv2.mean(self._pixels)[0] + 1
        self._face = self._last_face = _inner(self._view).astype(np.float32)
        self._detail, self._flicker = _detail(self._face), 0.0
        self._background = Background(grey, Box.of(self._placement))

    def _judge(self, grey: np.ndarray, pixels: np.ndarray, caution: float) -> Verdict:
        probe, view, brightness = self._probe, _unlit(pixels), cv2.mean(pixels)[0] + 1
        probe.place(self._view, _HOME, restart=True)
        probe.track(view, 1)
        face = probe.patch[_INNER].astype(np.float32)  # with the head's motion undone
        # On a face that is partly clipped, a change of light shows less in its brightness than in
        # how much is left.
        unclipped, before = (np.count_nonzero(_inner(own)) + 1 for own in (view, self._view))
        now = _inner(view).astype(np.float32)
        sharpness = math.sqrt((detail := _detail(now)) / self._detail)
        conditions = brightness / self._brightness, (unclipped / before) ** 3, sharpness
        if probe.outliers[0] > ANOTHER_VIEW or max(abs(math.log(c)) for c in conditions) > STEADY:
            return Verdict.SPOILT
        flicker, change = _median(_means((face - self._last_face) ** 2)), (face - self._face) ** 2
        self._last_face, self._flicker = face, max(self._flicker, flicker)
        adds_detail = detail - self._detail > _detail(now - self._face) / 2
        untouched = np.mean(_inner(pixels == self._pixels))
        is_redrawn = untouched > (UNTOUCHED_WITH_DETAIL if adds_detail else UNTOUCHED)
        to_shift, to_bend = (caution * (own if is_redrawn else 1) for own in REDRAWN_CAUTION)
        shift = probe.step[0, [0, 3]]
        has_moved = math.hypot(*shift) > SHIFT * to_shift * (0.2 + 70 * probe.change[0])
        is_shaken = has_moved and self._background.has_moved(grey, self._to_frame[:, :2] @ shift)
        if has_moved and not is_shaken:
            stayed = _means(change) > 2 * _means((now - self._face) ** 2)
            if stayed.mean() < STAYED:
                return Verdict.SIGN
        if not self._bends(face, view, to_bend):
            # A change that was neither motion nor noise, such as a hand's coming, masks the rest.
            is_spoilt = probe.outliers[0] > ANOTHER_VIEW / 4 and change.mean() > 3 * flicker
            return Verdict.SPOILT if is_spoilt else Verdict.SAME
        # Whatever passes in front of a picture, its shadow too, must come from beside it.
        motion = geometry.compose(self._moved(), cv2.invertAffineTransform(self._placement))
        return Verdict.SIGN if self._background.is_calm(grey, motion, is_shaken) else Verdict.SPOILT

    def _moved(self) -> np.ndarray:
        """The placement in the frame that was last judged."""
        return geometry.compose(self._to_frame, self._probe.placement)

    def _weigh_sign(self, grey: np.ndarray) -> float:
        """0 unless the encoder sees the same of a face before and after."""
        before = self._reading = self._reading or self._encoder.read(self._patch)
        after = self._encoder.read(cut(grey, self._moved(), geometry.PATCH))
        if not (
            min(before.face, after.face) >= FACE
            and sorted(after.coverage)[1] < SAME_COVER  # two regions are plainly in sight
            and abs(np.subtract(before.coverage, after.coverage)).max() < SAME_COVER
        ):
            return 0.0
        return COVERED_SIGN if max(after.coverage) > 2 * SAME_COVER else 1.0

    def _bends(self, face: np.ndarray, view: np.ndarray, caution: float) -> bool:
        """Whether some block has moved, and that explains its change (Lucas and Kanade)."""
        unclipped = cv2.erode(cv2.min(view, self._view), np.ones((5, 5), np.uint8)) > 0
        planes = *_slopes((self._face + face) / 2), face - self._face
        x, y, change = (plane * _inner(unclipped) for plane in planes)
        products = x * x, x * y, y * y, x * change, y * change, change * change
        xx, xy, yy, xc, yc, cc = map(_means, products)
        xx, yy = xx + 0.1, yy + 0.1
        explained = (yy * xc * xc - 2 * xy * xc * yc + xx * yc * yc) / (xx * yy - xy * xy)
        pixels = np.sqrt(np.maximum(explained, 0) / (xx + yy + 9))  # smooth skin must move further
        # Noise comes from one frame to the next, where an expression builds up. Heavy noise is
        # blotchy once it is compressed, and blotches can look like motion.
        noise = min(self._flicker, _median(cc - explained))
        is_clear = explained > np.maximum(EXPLAINED * cc, 2 * caution * noise * (1 + noise / 8))
        return bool((is_clear & (pixels > SHIFT * caution)).any())


def _unlit(view: np.ndarray) -> np.ndarray:
    """0 where it is clipped."""
    even = cv2.divide(cv2.GaussianBlur(view, (3, 3), 0), cv2.blur(view, (13, 13)), scale=128)
    return cv2.bitwise_and(even, cv2.inRange(view, np.array(3), np.array(250)))


def _inner(view: np.ndarray) -> np.ndarray:
    return view[MARGIN:, MARGIN:][_INNER]


def _means(plane: np.ndarray) -> np.ndarray:
    """Of overlapping blocks."""
    within = slice(BLOCK // 2, 1 - BLOCK // 2, BLOCK // 4)
    return cv2.blur(plane, (BLOCK, BLOCK))[within, within]


def _slopes(plane: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cv2.Sobel(plane, -1, 1, 0, scale=1 / 8), cv2.Sobel(plane, -1, 0, 1, scale=1 / 8)


def _median(blocks: np.ndarray) -> float:
    return float(np.sort(blocks, None)[blocks.size // 2])


def _detail(face: np.ndarray) -> float:
    return 1 + sum(cv2.norm(slope, cv2.NORM_L2SQR) for slope in _slopes(face))
