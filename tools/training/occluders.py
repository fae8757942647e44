"""Things that hide part of a face: real hands, and drawn hands, cups, books, masks and sunglasses.

Each is a (PATCH, PATCH, 2) float picture of brightness, where the face's skin is 1, and opacity.
"""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from mien.face.geometry import PATCH

Y, X = np.mgrid[:PATCH, :PATCH].astype(np.float32)
SHAPE = (PATCH, PATCH)


def clouds(rng: Generator, cells: int, side: int = PATCH) -> np.ndarray:
    """Smooth noise of about unit size."""
    grid = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(grid, (side, side), interpolation=cv2.INTER_CUBIC)


def _axes(x: float, y: float, angle: float) -> tuple[np.ndarray, np.ndarray]:
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    return (X - x) * cos + (Y - y) * sin, (Y - y) * cos - (X - x) * sin


def surface(rng: Generator, photos: list[np.ndarray]) -> np.ndarray:
    """Cloth, paper, plastic, or a piece of a photograph without a face."""
    kind = rng.random()
    brightness = rng.uniform(0.8, 1.15) if rng.random() < 0.4 else np.exp(rng.uniform(-2.2, 0.9))
    if kind < 0.25:
        photo = photos[rng.integers(len(photos))]
        side = rng.integers(40, min(photo.shape))
        top, left = (rng.integers(size - side + 1) for size in photo.shape)
        piece = cv2.resize(photo[top : top + side, left : left + side], SHAPE).astype(np.float32)
        return np.rot90(piece, int(rng.integers(4))) * np.float32(brightness / (piece.mean() + 1))
    pattern = rng.uniform(0, 0.2) * clouds(rng, 3)
    for _ in range(rng.integers(4)):
        pattern += np.exp(rng.uniform(-4, -1)) * clouds(rng, int(np.exp(rng.uniform(1.6, 4.1))))
    if kind < 0.45:
        along, _ = _axes(0, 0, rng.uniform(0, np.pi))
        wave = np.sin(along * rng.uniform(0.3, 2) + rng.uniform(0, 2) * clouds(rng, 4))
        pattern += rng.uniform(0.03, 0.5) * np.tanh(wave * rng.uniform(1, 4))
    elif kind < 0.6:
        ink = np.zeros(SHAPE, np.uint8)
        for _ in range(rng.integers(2, 9)):
            word = "".join(map(chr, rng.integers(65, 122, 8)))
            at = tuple(rng.integers(-20, PATCH, 2).tolist())
            cv2.putText(ink, word, at, 0, rng.uniform(0.25, 1.2), 255, 1, cv2.LINE_AA)
        pattern += ink * np.float32(rng.uniform(-1.5, 0.8) / 255)
    return np.asarray(brightness * np.exp(pattern), np.float32)


def page(rng: Generator, faces: np.ndarray) -> np.ndarray:
    """Of a magazine: blocks, headlines and pictures, some of them small faces."""
    paper = np.full(SHAPE, rng.integers(20, 255), np.uint8)
    for _ in range(rng.integers(2, 8)):
        (top, left), side = rng.integers(PATCH - 8, size=2), int(rng.integers(14, 56))
        block = paper[top : top + side, left : left + side]
        picture = cv2.resize(faces[rng.integers(len(faces))], (side, side))
        block[:] = picture[: len(block), : block.shape[1]] if rng.random() < 0.6 else picture[0, 0]
    for _ in range(rng.integers(2, 9)):
        word, size = "".join(map(chr, rng.integers(65, 122, 9))), rng.uniform(0.2, 1.1)
        at, ink = tuple(rng.integers(-20, PATCH, 2).tolist()), int(rng.choice([0, 255]))
        cv2.putText(paper, word, at, 0, size, ink, 1 + int(2 * size), cv2.LINE_AA)
    return np.asarray((paper + 10.0) * rng.uniform(0.004, 0.012), np.float32)


def beast(rng: Generator) -> np.ndarray:
    """A cat or a dog, which the detector and the mesh both take for a face."""
    x, y = abs(X - rng.normal(47.5, 1.5)), Y + 1.5 * clouds(rng, 4)
    eye_x, eye_y, nose_y = rng.normal((18, 28, 53), (2, 2, 5))
    # Hairs and stripes run outwards from the nose.
    way, far = np.arctan2(y - 45, X - 47.5), np.hypot(x, y - 45)
    rays = ((way + np.pi) * 15 + clouds(rng, 9)).astype("f4"), (far * rng.uniform(0.05, 0.3))
    hairs = cv2.remap(clouds(rng, PATCH), rays[0], rays[1].astype("f4"), cv2.INTER_LINEAR)
    patches = np.tanh(clouds(rng, int(rng.integers(3, 8))) * rng.uniform(0.5, 5))
    patches += patches[:, ::-1] * rng.random()
    fur = 0.25 * rng.random() ** 2 * hairs + rng.uniform(0, 0.5) ** 1.5 * 2 * patches
    fur += 0.25 * rng.random() ** 3 * np.sin(way * rng.uniform(8, 20) + clouds(rng, 6)) * (far > 15)
    fur += rng.normal(0.2, 0.3) * np.exp(-((x / 16) ** 2) - ((y - nose_y - 8) / 12) ** 2)
    radius = rng.uniform(4, 8.5)
    slant = y - eye_y + (x - eye_x) * rng.uniform(-0.1, 0.4)
    eye = np.hypot(x - eye_x, slant * rng.uniform(1, 1.8)) / radius
    pupil = np.hypot((x - eye_x) * rng.uniform(1, 3.5), y - eye_y) < radius * rng.uniform(0.45, 0.8)
    fur -= rng.uniform(0, 0.8) * np.exp(-((eye / 1.6) ** 2))
    fur = np.where(eye < 1.15, rng.uniform(-2, -0.4), fur)
    fur = np.where(eye < 0.9, np.where(pupil, -2.2, rng.uniform(-1.8, 0.1)), fur)
    width = rng.uniform(4, 12)
    nose = (abs(y - nose_y) < 0.6 * width) & (x < 0.6 * width - 0.7 * (y - nose_y))
    lips = abs(y - nose_y - 0.6 * width - rng.uniform(3, 9) - 3 * np.sin(x / 5)) < 1
    fur += nose * rng.uniform(-2, -0.1) - lips * (x < rng.uniform(6, 20)) * rng.uniform(0, 1)
    return np.asarray(cv2.GaussianBlur(np.exp(fur).astype("f4"), (0, 0), rng.uniform(0.5, 1.5)))


def veil(rng: Generator) -> np.ndarray:
    """Light that is added to a face and hides none of it: a reflection, or a caption."""
    ink = np.zeros(SHAPE, np.uint8)
    word, size = "".join(map(chr, rng.integers(65, 122, 8))), rng.uniform(0.4, 1.1)
    at = int(rng.integers(-20, 20)), int(rng.integers(25, PATCH))
    cv2.putText(ink, word, at, 0, size, 255, 1 + int(2 * size), cv2.LINE_AA)
    shape = (
        cv2.blur(ink, (2, 2)) / 255 if rng.random() < 0.6 else np.maximum(clouds(rng, 16) - 1, 0)
    )
    return np.asarray(shape * rng.uniform(0.15, 0.8), np.float32)


def smeared(rng: Generator, occluder: np.ndarray) -> np.ndarray:
    """As it moves during the exposure."""
    length = int(rng.integers(3, 14))
    return cv2.blur(occluder, (length, 1) if rng.random() < 0.5 else (1, length))


def _limb(start: np.ndarray, end: np.ndarray, radius: float) -> np.ndarray:
    """The height of a rounded rod above the picture, 0 outside it."""
    dx, dy = (end - start).tolist()
    x, y = X - float(start[0]), Y - float(start[1])
    along = np.clip((x * dx + y * dy) / (dx * dx + dy * dy + 1e-3), 0, 1)
    return np.sqrt(np.maximum(radius**2 - (x - along * dx) ** 2 - (y - along * dy) ** 2, 0))


def _heading(angle: float) -> np.ndarray:
    return np.array([np.sin(angle), -np.cos(angle)])


def hand(rng: Generator, photos: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    target = rng.normal((48, 66), (14, 9)) if rng.random() < 0.6 else rng.uniform(15, 80, 2)
    return _drawn_hand(rng, target, rng.normal(0, 0.8))


def _drawn_hand(rng: Generator, target: np.ndarray, angle: float) -> tuple[np.ndarray, np.ndarray]:
    """Fingers, knuckles and the back of a hand, lit as a height field."""
    size = rng.uniform(0.85, 1.35)
    up, across = _heading(angle), _heading(angle + np.pi / 2)
    knuckles = target - up * size * rng.uniform(0, 28)
    spread, curl = abs(rng.normal(0, 0.09)), rng.choice([1, 1, 1, 0.45])
    height = 0.4 * _limb(knuckles - up * 16 * size, knuckles - up * 70 * size, 19 * size)
    skin = 0.05 * clouds(rng, 6) + rng.uniform(0, 0.04) * clouds(rng, 40)
    for finger, length in enumerate((33, 42, 45, 41, 34)):
        root = knuckles + across * size * (finger - 1.5) * 10.2 - up * size * 22 * (finger == 4)
        lean = angle + spread * (finger - 1.5) + rng.normal(0, 0.04) + 0.4 * (finger == 4)
        joint = root + _heading(lean) * size * length * 0.5
        tip = joint + _heading(lean + rng.normal(0, 0.12)) * size * length * 0.5 * curl**3
        for start, end, radius in ((root - up * 14, joint, 5.8), (joint, tip, 5.1)):
            height = np.maximum(height, _limb(start, end, radius * size))
        skin -= rng.uniform(0, 0.04) * _limb(joint - across * 2, joint + across * 2, 2)
        skin += rng.uniform(-0.05, 0.06) * _limb(tip, tip - up * 3, 3)
    smooth = cv2.GaussianBlur(height, (0, 0), 0.8)
    slope_y, slope_x = np.gradient(smooth)
    light_x, light_y = rng.normal(0, 0.35, 2).tolist()
    lit = (1 + light_x * slope_x + light_y * slope_y) / np.sqrt(1 + slope_x**2 + slope_y**2)
    creases = np.clip(smooth / (4.5 * size), 0, 1) ** rng.uniform(0, 1)
    ambient = rng.uniform(0.2, 0.7)
    shade = ambient + (1 - ambient) * np.clip(lit, 0, 1.3) * creases
    return shade * np.exp(skin) * rng.uniform(0.75, 1.35), height > 0


def slab(rng: Generator, photos: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """A book, a phone, a scarf or a hat's brim: a wide edge that comes in from one side."""
    angle = rng.integers(4) * np.pi / 2 + rng.normal(0, 0.2)
    along, across = _axes(47.5, 47.5, angle)
    ragged = rng.choice([0, 0, 3]) * clouds(rng, 5)
    width = rng.uniform(20, 110)
    inside = (along + ragged > rng.uniform(-14, 34)) & (abs(across + rng.normal(0, 10)) < width)
    return surface(rng, photos), inside


def cup(rng: Generator, photos: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    across, down = _axes(rng.normal(48, 8), rng.uniform(46, 66), rng.normal(0, 0.25))
    radius = rng.uniform(18, 30)
    roundness = np.sqrt(np.maximum(1 - (across / radius) ** 2, 0))
    rim = rng.uniform(2, 12) * roundness
    shade = (0.55 + 0.45 * roundness) * np.where(down < rim - 1, rng.uniform(0.3, 1.1), 1)
    return surface(rng, photos) * shade, (roundness > 0) & (down > -rim)


def mask(rng: Generator, photos: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    across, down = _axes(rng.normal(47.5, 1.5), rng.uniform(31, 44), rng.normal(0, 0.04))
    sag = rng.uniform(5, 14) * np.tanh(abs(across) / rng.uniform(15, 35))
    inside = (down > sag) & ((across / 41) ** 2 + (np.maximum(down, 10) / 62) ** 4 < 1)
    pleats = np.sin((down - sag * rng.uniform(-1, 1)) * rng.uniform(0.5, 1) + clouds(rng, 4))
    shade = (1 + rng.uniform(0, 0.15) * pleats**3) * (1 - rng.uniform(0, 0.4) * (across / 40) ** 2)
    return surface(rng, photos) * shade, inside


def lenses(rng: Generator) -> np.ndarray:
    """Below 1 inside a pair of lenses, 1 on their rims."""
    across, down = _axes(rng.normal(47.5, 0.7), rng.uniform(28, 32), rng.normal(0, 0.03))
    power, width, height = rng.uniform(2, 4.5), rng.uniform(13.5, 16.5), rng.uniform(8, 13)
    distance = (abs(abs(across) - 18) / width) ** power + abs(down / height) ** power
    bridge = (abs(down + 3) < 1) & (abs(across) < 41)
    return np.where(bridge & (distance > 1), 1, distance ** (1 / power))


def sunglasses(rng: Generator, photos: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    distance, glare = lenses(rng), surface(rng, photos)
    glass = glare / glare.mean() * np.exp(rng.uniform(-3, -0.8))
    return np.where(distance < 0.95, glass, np.exp(rng.uniform(-3, 0.3))), distance < 1.1


def blob(rng: Generator, photos: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    x, y = rng.uniform(10, 86, 2).tolist()
    along, across = _axes(x, y, rng.uniform(0, np.pi))
    power, length, width = rng.uniform(1.5, 6), rng.uniform(12, 60), rng.uniform(5, 32)
    distance = (abs(along / length) ** power + abs(across / width) ** power) ** (1 / power)
    return surface(rng, photos), distance + rng.uniform(0, 0.2) * clouds(rng, 6) < 1


def cut_hand(picture: np.ndarray) -> np.ndarray:
    """A colour photograph of a hand on a plain ground, as brightness and opacity."""
    grey, redness, _ = cv2.split(cv2.cvtColor(picture, cv2.COLOR_BGR2YCrCb))
    _, inside = cv2.threshold(redness, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
    inside = cv2.erode(inside, np.ones((2, 2), np.uint8))  # or the ground leaves a halo
    return np.dstack([grey / cv2.mean(grey, inside)[0], inside]).astype(np.float32)


def _place_hand(
    rng: Generator, hands: list[np.ndarray], target: np.ndarray, degrees: float, scale: float
) -> tuple[np.ndarray, np.ndarray]:
    """One of `cut_hand`'s, with its palm or fingers over the target."""
    cut = hands[rng.integers(len(hands))][:, :: rng.choice([-1, 1])]
    rows, columns = np.nonzero(cut[..., 1])
    grip = np.array([columns.mean(), rows.mean() - rng.uniform(-5, 18)])
    move: np.ndarray = cv2.getRotationMatrix2D(grip.tolist(), degrees, scale)
    move[:, 2] += target - grip
    shade, inside = cv2.split(cv2.warpAffine(cut, move, SHAPE, borderMode=cv2.BORDER_REPLICATE))
    return shade, inside > 0.6


def real_hand(rng: Generator, hands: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    target = rng.normal((48, 68), (12, 8)) if rng.random() < 0.55 else rng.uniform(15, 80, 2)
    shade, inside = _place_hand(rng, hands, target, rng.normal(0, 55), rng.uniform(1.3, 2.2))
    return shade ** rng.uniform(0.7, 1.6) * rng.uniform(0.7, 1.4), inside


def hand_at_mouth(rng: Generator, hands: list[np.ndarray]) -> np.ndarray:
    """The hardest kind: as bright as the face, with fingers that lie along the lips."""
    degrees = rng.choice([-1, 1]) * rng.normal(70, 25)
    target = rng.normal((46, 76), (9, 6))
    if rng.random() < 0.35:
        shade, inside = _drawn_hand(rng, target, np.radians(degrees))
    else:
        shade, inside = _place_hand(rng, hands, target, degrees, rng.uniform(1, 1.7))
    shade = (shade / np.median(shade[inside])) ** rng.uniform(0.5, 1.6)
    # A fist's fingers are bent, and the gaps between them are as dark as an open mouth.
    gaps = cv2.morphologyEx(np.uint8(1) * inside, cv2.MORPH_CLOSE, np.ones((9, 9))) > inside
    shade = np.where(gaps, rng.uniform(0.1, 0.8), shade) * rng.uniform(0.9, 1.25)
    bend = rng.normal(0.006, 0.008) * (X - float(target[0])) ** 2
    straight = soften(rng, cv2.blur(shade, (2, 2)), inside | gaps)
    return cv2.remap(straight, X, Y - bend, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def soften(rng: Generator, brightness: np.ndarray, inside: np.ndarray) -> np.ndarray:
    opacity = cv2.GaussianBlur(inside.astype(np.float32), (0, 0), rng.uniform(0.4, 1.0))
    return np.dstack([brightness, opacity]).astype(np.float32)


def draw(
    rng: Generator, photos: list[np.ndarray], hands: list[np.ndarray], faces: np.ndarray
) -> np.ndarray:
    roll = rng.random()
    if roll < 0.25:
        return soften(rng, *real_hand(rng, hands))
    if roll < 0.36:
        return soften(rng, page(rng, faces), slab(rng, photos)[1])
    kinds = (hand, slab, cup, mask, sunglasses, blob)
    kind = kinds[rng.choice(len(kinds), p=(0.17, 0.38, 0.07, 0.14, 0.1, 0.14))]
    return soften(rng, *kind(rng, photos))
