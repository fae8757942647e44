"""One person's crops, made to look like someone else, somewhere else, through another camera."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from mien.face.geometry import CENTRE, PATCH, REGION_BOXES
from tools.training import relief
from tools.training.crops import MARGIN, SIDE
from tools.training.occluders import X, Y, clouds, lenses, veil

BLACK = 6  # PEDFE's faces are cut out on black
GRID = 24  # cells a side of the field that carries one face's shape to another's
_CELLS = np.stack(np.meshgrid(*[(np.arange(GRID) + 0.5) * SIDE / GRID - 0.5] * 2), -1)
_CELLS = _CELLS.reshape(-1, 2).astype(np.float32)
_PIXELS = np.stack(np.meshgrid(*[np.arange(SIDE, dtype=np.float32)] * 2), -1)
_U, _V = (X - 47.5) / 48, (Y - 47.5) / 48
_GRAIN = np.random.default_rng(0).standard_normal((512, 512), np.float32)
_SKIN = (slice(MARGIN + 30, MARGIN + 75), slice(MARGIN + 28, MARGIN + 68))
_BOXES = np.zeros((len(REGION_BOXES), PATCH, PATCH), np.float32)
for _box, (_left, _top, _right, _bottom) in zip(_BOXES, REGION_BOXES.values(), strict=True):
    _box[_top:_bottom, _left:_right] = 1 / ((_bottom - _top) * (_right - _left))


def coverage(opacity: np.ndarray) -> np.ndarray:
    """The share of each region that an occluder hides."""
    return np.asarray(_BOXES.reshape(len(_BOXES), -1) @ opacity.ravel())


def shifts(shape: np.ndarray, new_shape: np.ndarray, reach: float = 2.5) -> np.ndarray:
    """Where each pixel of a crop comes from, relative to itself, for `shape` to land on
    `new_shape`. Points within `reach` pixels of each other move as one."""
    squared = (
        (_CELLS**2).sum(1)[:, None] - 2 * _CELLS @ new_shape.T + (new_shape**2).sum(1) + reach**2
    ).astype(np.float32)
    weights = 1 / (squared * squared)
    shift = weights @ (shape - new_shape) / weights.sum(axis=1, keepdims=True)
    return cv2.resize(shift.reshape(GRID, GRID, 2), (SIDE, SIDE))


def reshape(image: np.ndarray, shape: np.ndarray, new_shape: np.ndarray) -> np.ndarray:
    field = shifts(shape, new_shape) + _PIXELS
    return cv2.remap(image, field, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def relative(image: np.ndarray) -> np.ndarray:
    """Brightness with the skin at 1."""
    return image * np.float32(1 / (cv2.mean(image[_SKIN])[0] + 1))


def cut_out(image: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """1 well inside a face, fading to 0 before its outline or the edge of PEDFE's cut."""
    face, inside = np.zeros((2, *image.shape), np.uint8)
    centre = shape.mean(axis=0)
    cv2.fillConvexPoly(face, cv2.convexHull((centre + 1.06 * (shape - centre)).astype(np.int32)), 1)
    outlines, _ = cv2.findContours(
        face * (image > BLACK), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    if outlines:
        cv2.fillConvexPoly(inside, cv2.convexHull(max(outlines, key=len)), 255)
    return cv2.blur(cv2.erode(inside, np.ones((7, 7), np.uint8)), (5, 5)) * np.float32(1 / 255)


@dataclass
class Disguise:
    """Another person's skin, hair and surroundings, laid over a face as it moves.

    It also fills in PEDFE's black, whose edge follows the brows and must teach nothing.
    """

    layers: np.ndarray  # the donor, and the gain that turns the wearer's skin into theirs
    shape: np.ndarray

    @classmethod
    def fit(
        cls,
        rng: Generator,
        chance: float,
        wearer: tuple[np.ndarray, ...],
        donor: tuple[np.ndarray, ...],
    ) -> Disguise:
        """`wearer` and `donor` are each a resting crop and its shape. `chance` is of new skin."""
        own, other = relative(wearer[0]), reshape(relative(donor[0]), donor[1], wearer[1])
        inside, blur = cut_out(*wearer), rng.uniform(0.5, 2)
        log_gain = cv2.GaussianBlur(np.log((other + 0.15) / (own + 0.15)) * inside, (0, 0), blur)
        share = min(rng.uniform(0.4, 1.4), 1) if rng.random() < chance else 0
        gain = np.exp(share * np.clip(log_gain, -1.1, 1.1))
        return cls(np.dstack([other, gain]).astype(np.float32), wearer[1])

    def apply(self, image: np.ndarray, shape: np.ndarray, fill: bool) -> np.ndarray:
        """With `fill`, all round the face is the donor's."""
        donor, gain = cv2.split(reshape(self.layers, self.shape, shape))
        face = relative(image) * gain
        return donor + (face - donor) * cut_out(image, shape) if fill else face


def _glasses(rng: Generator) -> np.ndarray:
    distance = lenses(rng)
    rim = cv2.blur((abs(distance - 1) < rng.uniform(0.04, 0.13)).astype(np.float32), (2, 2))
    glint = np.maximum(clouds(rng, 14) - 1.2, 0) * (distance < 1) * rng.uniform(0, 0.8)
    return np.asarray(1 + rim * rng.uniform(-0.9, 0.3) + glint, np.float32)


def _surroundings(rng: Generator) -> np.ndarray:
    """1 on the face and 0 beyond an outline that has nothing to do with the expression."""
    half_width = rng.uniform(32, 42) * (1 - np.clip((Y - 45) / rng.uniform(48, 60), 0, 1) ** 2.5)
    sides = half_width - abs(X - rng.normal(47.5, 3))
    top = Y - rng.uniform(-2, 11) - _U * rng.normal(0, 3)
    return np.asarray(np.clip(np.minimum(sides, top), 0, 1), np.float32)


@dataclass
class Setting:
    """Pose and light, which a group of frames usually shares."""

    turn: np.ndarray  # the tangents of the added tilt
    parallax: tuple[np.ndarray, np.ndarray]
    light: np.ndarray

    @classmethod
    def draw(cls, rng: Generator, turning: float) -> Setting:
        """`turning` scales the added tilt."""
        turn = rng.normal(0, 0.28, 2).clip(-0.5, 0.5) * rng.choice([0.25, 1]) * turning
        side, top, relief_x, relief_y = rng.normal(0, (0.35, 0.2, 0.12, 0.12)).tolist()
        light = side * _U + top * _V + relief_x * relief.SLOPE_X + relief_y * relief.SLOPE_Y
        light += rng.uniform(0, 0.15) * clouds(rng, int(rng.integers(3, 9)))
        gain = np.exp(light * rng.choice([0.4, 1.2])).astype(np.float32)
        return cls(turn, relief.parallax(*turn.tolist()), gain)


def added_tilt(tilt: np.ndarray, turn: np.ndarray) -> np.ndarray:
    """Parallax adds as the tangent of the tilt does."""
    angle = min(float(np.hypot(*tilt)), 88.0) + 1e-6
    tangent = tilt / angle * np.tan(np.radians(angle)) + turn
    size = float(np.hypot(*tangent)) + 1e-9
    return np.asarray(tangent / size * np.degrees(np.arctan(size)))


class Look:
    """What stays the same through one group of frames: the face's build, and its surroundings.

    `build` is the `shifts` that give the face its new proportions.
    """

    def __init__(self, rng: Generator, build: np.ndarray, framed: float) -> None:
        """`framed` is the chance of a new backdrop."""
        self.mirrored = bool(rng.random() < 0.5)
        build = build[MARGIN:-MARGIN, MARGIN:-MARGIN]
        build = build[:, ::-1] * np.array([-1, 1], np.float32) if self.mirrored else build
        bend_x, bend_y = (clouds(rng, 5) * rng.uniform(0, 0.4) for _ in "xy")
        # Through a wide lens, what is nearer looks larger.
        bulge = relief.DEPTH * np.float32(max(rng.normal(0, 0.12), 0))
        self._x = X + build[..., 0] + bend_x - bend_x[:, ::-1] + bulge * _U
        self._y = Y + build[..., 1] + bend_y + bend_y[:, ::-1] + bulge * _V
        glasses = _glasses(rng) if rng.random() < 0.13 else np.float32(1)
        self._veil = veil(rng) if rng.random() < 0.06 else np.float32(0)
        outline = _surroundings(rng) if rng.random() < framed else np.float32(1)
        behind = rng.choice([0, 0, rng.uniform(0.2, 2), rng.uniform(2, 8)])  # the last is a window
        self._backdrop = (behind * np.exp(0.25 * clouds(rng, 12)) * (1 - outline)).astype("f4")
        self._shade = glasses * outline

    def pose(self, face: np.ndarray, setting: Setting, error: np.ndarray) -> np.ndarray:
        """The patch of a crop, lit and turned, and misplaced by the 2x3 `error`."""
        (xx, xy, x0), (yx, yy, y0) = error.tolist()
        x = self._x + xx * _U + xy * _V + x0 + setting.parallax[0]
        y = self._y + yx * _U + yy * _V + y0 + setting.parallax[1]
        x = 2 * float(CENTRE[0]) - x if self.mirrored else x
        edge = cv2.BORDER_REPLICATE
        patch = cv2.remap(face, x + MARGIN, y + MARGIN, cv2.INTER_LINEAR, None, edge)
        return np.asarray(patch * self._shade * setting.light + self._backdrop + self._veil)


class Camera:
    """Exposure, focus, noise and compression, which stay much the same through a group."""

    def __init__(self, rng: Generator, good: bool = False) -> None:
        """A `good` one, in good light, keeps the fine detail that tells expressions apart."""
        self._gamma = float(np.exp(rng.normal(0, 0.25)))  # a low one is as flat as infrared
        self._exposure = float(np.exp(rng.uniform(np.log(20), np.log(200))))
        self._glare = float(rng.choice([0, 0, rng.uniform(-0.15, 0.5)]))
        self._blur = float(rng.choice([0, 0, rng.uniform(0.3, 0.8), rng.uniform(0.5, 1.3)]))
        self._noise = float(rng.uniform(0, 1) ** 2 * (2 + self._exposure / 35))
        self._bands = float(rng.choice([0, 0, 0, rng.uniform(0.03, 0.16)]))  # of a flickering lamp
        self._band_rate = float(rng.uniform(0.03, 0.2))
        self._quality = int(rng.choice([0, 0, int(rng.integers(30, 85))]))
        # Samples across and down the patch, as of a small face, a squeezed or a starved stream.
        self._samples = rng.integers(36, 72, 2).tolist() if rng.random() < 0.2 else None
        if self._samples and rng.random() < 0.6:
            self._quality = int(rng.integers(25, 70))
        if good:
            self._samples = None
            self._exposure, self._glare, self._quality = rng.uniform(70, 150), 0.0, 0
            self._blur, self._noise = self._blur / 2, self._noise / 3

    def photograph(self, rng: Generator, scene: np.ndarray) -> np.ndarray:
        if self._blur:
            scene = cv2.GaussianBlur(scene, (5, 5), self._blur * rng.uniform(0.8, 1.25))
        bands = 1 + self._bands * np.sin(Y[:, :1] * self._band_rate + rng.uniform(0, 7))
        gain = bands * (self._exposure * rng.uniform(0.85, 1.15) / (1 + self._glare))
        image = (cv2.pow(np.maximum(scene, 1e-4), self._gamma) + self._glare) * gain
        top, left = rng.integers(len(_GRAIN) - PATCH, size=2)
        image += self._noise * _GRAIN[top : top + PATCH, left : left + PATCH]
        patch = np.clip(image, 0, 255).astype(np.uint8)
        if self._samples:
            patch = cv2.resize(patch, self._samples, interpolation=cv2.INTER_AREA)
        if self._quality:
            _, stored = cv2.imencode(".jpg", patch, [cv2.IMWRITE_JPEG_QUALITY, self._quality])
            patch = np.asarray(cv2.imdecode(stored, cv2.IMREAD_GRAYSCALE))
        return cv2.resize(patch, (PATCH, PATCH))


def occlude(rng: Generator, scene: np.ndarray, occluder: np.ndarray) -> np.ndarray:
    brightness, opacity = cv2.split(occluder)
    if rng.random() < 0.4:  # in the face's own light, a hand has hardly an edge
        brightness = brightness * cv2.blur(scene, (21, 21)).clip(0.5, 1.5)
    drop = np.array([[1, 0, rng.normal(0, 3)], [0, 1, rng.normal(1, 3)]])
    shadow = cv2.warpAffine(cv2.blur(opacity, (7, 7)), drop, (PATCH, PATCH))
    scene = scene * (1 - max(rng.uniform(-0.3, 0.55), 0) * shadow)
    return np.asarray(scene + (brightness - scene) * opacity)


def misplacement(rng: Generator, pixels: float) -> np.ndarray:
    """A placement's error: the shift in pixels at the patch's right edge, bottom and centre."""
    zoom, roll, stretch, shear, x, y = rng.normal(0, pixels, 6) * (1, 1.1, 0.5, 0.4, 1, 1)
    return np.array([[zoom + stretch, shear - roll, x], [shear + roll, zoom - stretch, y]])


def squeeze(rng: Generator) -> np.ndarray:
    """The error of a first placement in a picture whose pixels are not square."""
    across = rng.uniform(-7, 11)
    return np.array([[across, 0, 0], [0, -across * rng.uniform(0.2, 0.9), 0]])


def elsewhere(rng: Generator) -> np.ndarray:
    """An error so large that the patch holds only a piece of the face, or an overturned one."""
    turn, shift = 1 + 0j, 0j
    match rng.integers(4):
        case 0:
            shift = rng.uniform(26, 50) * np.exp(1j * rng.uniform(0, 7))
        case 1:
            turn, shift = complex(rng.uniform(0.25, 0.5)), complex(*rng.normal(0, 18, 2))
        case 2:  # upside down, where a forehead passes for a covered chin
            turn, shift = -rng.uniform(0.7, 1.2) + 0j, complex(*rng.normal((0, -10), (4, 12)))
        case _:
            turn = np.exp(1j * rng.uniform(1.1, 5.2))
    zoom, roll = 48 * (turn.real - 1), 48 * turn.imag
    return np.array([[zoom, -roll, shift.real], [roll, zoom, shift.imag]])
