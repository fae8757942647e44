"""Tells a live face from a picture: it moves against its background, or it changes shape.

The face is compared with a fixed earlier view, and not with the last frame, so noise cannot add
up and a passer-by cannot drag it along. Light is divided out of both views.
"""

from __future__ import annotations

import math

import cv2
import numpy as np

from mien.face import geometry
from mien.face.background import Background
from mien.face.follower import Follower
from mien.face.network import cut
from mien.face.spot import Spot
from mien.face.states import Signal
from mien.face.tracker import Tracker

# Patch pixels that the head, or a block of the face, must move. Noise raises the first.
SHIFT = 0.2
EXPLAINED = 0.47  # share of a block's change that must be motion; of noise, a fifth is
STAYED = 0.1  # share of the blocks; if more stayed behind, it was not the head that moved
# Shares of the tracker's outliers.
ANOTHER_VIEW, PART = 0.3, 0.08
TURN = 15.0  # degrees of yaw and pitch, which tell even when the camera moves too
STEADY = 0.12  # the change of brightness or sharpness across which nothing is judged
VIEW_AGE = 1.0  # seconds for which a view is kept; a sunbeam's edge creeps too slowly to count

MARGIN = 16  # patch pixels round the view
BLOCK = 16  # patch pixels a side; what is broader is taken for light
_HOME = np.array([[1.0, 0, MARGIN], [0, 1, MARGIN]])
_INNER = np.s_[8:88, 16:80]  # of the patch
_PARTS = [1 + geometry.REGIONS.index(name) for name in ("left_eye", "right_eye", "nose")]


class LifeWatch:
    """`probe` is any tracker; it keeps nothing between checks."""

    def __init__(self, probe: Tracker, grey: np.ndarray, t: float, follower: Follower) -> None:
        self._probe, self._follower = probe, follower
        self._signs, self._first_pose = 0.0, follower.step.pose.angles
        self._began_clear = follower.is_sure and not follower.step.visibility.covered
        self._remember(grey, t)

    def check(self, grey: np.ndarray, t: float, caution: float) -> Signal | None:
        """LIFE at a second sign soon after the first, None if all is as it was, and else CHANGE.

        `caution` multiplies the motion that is needed.
        """
        is_alive = self._has_turned() or self._judge(grey, caution)
        self._signs = self._signs + 1 if is_alive else max(self._signs - 0.25, 0)
        if is_alive is None or (not is_alive and t - self._t > VIEW_AGE * caution):
            self._remember(grey, t)
        if self._signs > 1.4:
            return Signal.LIFE
        return None if is_alive is False else Signal.CHANGE

    def _has_turned(self) -> bool:
        step = self._follower.step
        turn = math.dist(step.pose.angles[:2], self._first_pose[:2])
        return turn > TURN and self._began_clear and not step.visibility.covered

    def _remember(self, grey: np.ndarray, t: float) -> None:
        self._t = t
        placement = self._placement = self._follower.tracker.placement.copy()
        self._to_frame = geometry.compose(placement, cv2.invertAffineTransform(_HOME))
        self._view, brightness = self._look(grey)
        self._probe.place(self._view, _HOME, restart=True)
        self._face = self._probe.patch[_INNER].astype(np.float32)
        self._brightness, self._sharpness = brightness, _sharpness(self._face)
        self._last_face, self._flicker = self._face, 0.0
        self._was_face = self._follower.is_sure
        self._background = Background(grey, Spot.of(placement))

    def _look(self, grey: np.ndarray) -> tuple[np.ndarray, float]:
        """The view without its light, 0 where it is clipped, and its brightness."""
        view = cut(grey, self._to_frame, geometry.PATCH + 2 * MARGIN)
        even = cv2.divide(cv2.GaussianBlur(view, (3, 3), 0), cv2.blur(view, (13, 13)), scale=128)
        return even & cv2.inRange(view, np.array(3), np.array(250)), cv2.mean(view)[0] + 1

    def _judge(self, grey: np.ndarray, caution: float) -> bool | None:
        """None if the earlier view is of no more use."""
        probe, (view, brightness) = self._probe, self._look(grey)
        probe.place(self._view, _HOME, restart=True)
        probe.track(view, 1)
        face = probe.patch[_INNER].astype(np.float32)  # with the head's motion undone
        conditions = brightness / self._brightness, _median(_sharpness(face) / self._sharpness)
        is_face = self._was_face and self._follower.is_sure and probe.outliers[0] < ANOTHER_VIEW
        if not is_face or max(abs(math.log(ratio)) for ratio in conditions) > STEADY:
            return None
        flicker = _median(_means((face - self._last_face) ** 2))
        self._last_face, self._flicker = face, max(self._flicker, flicker)
        shift = probe.step[0, [0, 3]]
        has_moved = math.hypot(*shift) > SHIFT * caution * (0.2 + 70 * probe.change[0])
        is_shaken = has_moved and self._background.has_moved(grey, self._to_frame[:, :2] @ shift)
        if has_moved and not is_shaken:
            in_place = _inner(view).astype(np.float32)
            stayed = _means((face - self._face) ** 2) > 2 * _means((in_place - self._face) ** 2)
            if stayed.mean() < STAYED:
                return True
        left, right, nose = probe.outliers[_PARTS]
        if min(left, right) > PART * caution + 3 * nose or self._bends(face, view, caution):
            # Whatever passes in front of a picture, its shadow too, must come from beside it.
            moved = geometry.compose(self._to_frame, probe.placement)
            motion = geometry.compose(moved, cv2.invertAffineTransform(self._placement))
            return self._background.is_calm(grey, motion, is_shaken) or None
        # A change that was neither motion nor noise, such as a hand's coming, would mask the rest.
        is_spoilt = probe.outliers[0] > PART and np.mean((face - self._face) ** 2) > 3 * flicker
        return None if is_spoilt else False

    def _bends(self, face: np.ndarray, view: np.ndarray, caution: float) -> bool:
        """Whether some block has moved, and that explains its change (Lucas and Kanade)."""
        unclipped = cv2.erode(cv2.min(view, self._view), np.ones((5, 5), np.uint8)) > 0
        planes = *_slopes((self._face + face) / 2), face - self._face
        x, y, change = (plane * _inner(unclipped) for plane in planes)
        products = x * x, x * y, y * y, x * change, y * change, change * change
        xx, xy, yy, xc, yc, cc = map(_means, products)
        xx, yy = xx + 0.1, yy + 0.1
        explained = (yy * xc * xc - 2 * xy * xc * yc + xx * yc * yc) / (xx * yy - xy * xy)
        is_far = explained > (SHIFT * caution) ** 2 * (xx + yy + 9)  # smooth skin must move further
        # Noise comes from one frame to the next, where an expression builds up. Heavy noise is
        # blotchy once it is compressed, and blotches can look like motion.
        noise = min(self._flicker, _median(cc - explained))
        is_clear = explained > np.maximum(EXPLAINED * cc, 2 * caution * noise * (1 + noise / 8))
        return bool((is_far & is_clear).any())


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


def _sharpness(face: np.ndarray) -> np.ndarray:
    return _means(cv2.magnitude(*_slopes(face))) + 0.1
