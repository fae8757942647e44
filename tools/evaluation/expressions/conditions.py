"""Harder copies of a clip. Training never sees these occluders, nor these hands."""

from __future__ import annotations

import itertools
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from mien.source.frame import Frame
from tools.replays import read

BLACK = 12  # the posed faces are cut out on black
SMALL_FACE = 80  # pixels
# A card's left, top, right and bottom, as shares of the cut-out face, and the way that it comes in.
CARDS = {
    "mouth": ((-0.15, 0.6, 1.15, 1.25), (0, 1)),
    "eyes": ((-0.15, -0.25, 1.15, 0.36), (0, -1)),
    "side": ((-0.3, -0.15, 0.45, 1.15), (-1, 0)),
}
CARD_ARRIVES = 0.3  # seconds into the clip
SLIDE = 0.2  # seconds for which an occluder is on its way
APEX_HOLD, HAND_STAYS, AFTERWARDS = 0.6, 1.0, 1.5  # seconds


@dataclass
class Take:
    """A clip, and what its copies share."""

    frames: list[Frame]
    hands: list[np.ndarray]
    seed: int

    @cached_property
    def square(self) -> list[Frame]:
        """The middle of each frame, since the rest is black."""
        height, width = self.frames[0].image.shape
        sides = slice(max(width - height, 0) // 2, (width + height) // 2)
        return [Frame(np.ascontiguousarray(image[:, sides]), t) for image, t in self.frames]

    @cached_property
    def box(self) -> np.ndarray:
        """The face's top left corner and its size, in the square."""
        boxes = [
            cv2.boundingRect(np.uint8(1) * (image > 2 * BLACK)) for image, _ in self.square[::6]
        ]
        return np.reshape(np.median(boxes, axis=0), (2, 2))

    @cached_property
    def skin(self) -> float:
        image = self.square[len(self.square) // 2].image
        return float(cv2.mean(image, np.uint8(1) * (image > BLACK))[0])

    @cached_property
    def to_apex(self) -> list[np.ndarray]:
        """Up to the frame that is least like the first, which is then held."""
        images = [image for image, _ in self.square]
        apex = int(np.argmax([cv2.norm(image, images[0], cv2.NORM_L1) for image in images]))
        return images[: apex + 1] + _held(images[: apex + 1], round(APEX_HOLD / self.step))

    @property
    def step(self) -> float:
        return self.frames[-1].t / max(len(self.frames) - 1, 1) or 1 / 30

    def timed(self, images: list[np.ndarray]) -> list[Frame]:
        return [Frame(image, index * self.step) for index, image in enumerate(images)]

    def rng(self) -> Generator:
        return np.random.default_rng(self.seed)


def _held(images: list[np.ndarray], count: int) -> list[np.ndarray]:
    """The last few, back and forth."""
    return list(itertools.islice(itertools.cycle(images[:-4:-1] + images[-3:]), count))


def lay(image: np.ndarray, layer: np.ndarray, mask: np.ndarray, at: np.ndarray) -> np.ndarray:
    move, size = np.column_stack([np.eye(2), at]), image.shape[::-1]
    inside = cv2.warpAffine(mask, move, size, flags=cv2.INTER_NEAREST)
    return cv2.copyTo(cv2.warpAffine(layer, move, size), inside, image.copy())


def _approach(t: float, arrival: float, way: np.ndarray) -> np.ndarray:
    """How far an occluder is from its place. Once there, it trembles."""
    return np.asarray(min(max((arrival - t) / SLIDE, 0), 1) * way + 2 * np.sin([6 * t, 8 * t + 1]))


def card_corners(take: Take, name: str) -> np.ndarray:
    return np.asarray(take.box[0] + np.reshape(CARDS[name][0], (2, 2)) * take.box[1])


def _carded(take: Take, name: str) -> Iterator[Frame]:
    """Half of the cards are as bright as the skin."""
    rng, (start, end) = take.rng(), card_corners(take, name)
    width, height = np.maximum(end - start, 1).astype(int)
    grains = [cv2.GaussianBlur(rng.normal(size=(height, width)), (0, 0), s) for s in (1.5, 4, 10)]
    mottle = sum(
        grain / (grain.std() + 1e-9) * size for grain, size in zip(grains, (2, 3, 5), strict=True)
    )
    ground = take.skin if rng.random() < 0.5 else rng.uniform(40, 210)
    card = np.clip(ground + rng.uniform(1, 4) * mottle, 0, 255).astype(np.uint8)
    way = 0.6 * take.box[1] * CARDS[name][1]
    for image, t in take.square:
        yield Frame(
            lay(image, card, np.ones_like(card), start + _approach(t, CARD_ARRIVES, way)), t
        )


def hand(take: Take) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A real hand's picture and mask, and the corner at which they cover the mouth."""
    rng, (corner, size) = take.rng(), take.box
    cut = take.hands[rng.integers(len(take.hands))]
    cut = cv2.resize(cut, (round(max(2.1 * size[0], 9)),) * 2)
    turn = cv2.getRotationMatrix2D((len(cut) / 2,) * 2, rng.uniform(-70, 70), 1)
    shade, inside = cv2.split(cv2.warpAffine(cut, turn, cut.shape[:2]))
    mask = np.uint8(1) * (inside > 0.5)
    middle = np.argwhere(mask).mean(axis=0)[::-1]
    return cv2.convertScaleAbs(shade, alpha=take.skin), mask, corner + size * (0.5, 0.85) - middle


def hand_arrives(take: Take) -> float:
    return len(take.to_apex) * take.step + SLIDE


def _with_late_hand(take: Take) -> Iterator[Frame]:
    picture, mask, corner = hand(take)
    images = take.to_apex + _held(take.to_apex, round((SLIDE + HAND_STAYS) / take.step))
    arrival, way = hand_arrives(take), take.box[1] * (0, 0.9)
    for image, t in take.timed(images):
        is_near = t > arrival - SLIDE
        at = corner + _approach(t, arrival, way)
        yield Frame(lay(image, picture, mask, at) if is_near else image, t)


def _relaxing(take: Take) -> list[Frame]:
    """To the apex, and back the same way."""
    there = take.to_apex
    return take.timed(there + there[::-1] + there[:1] * round(AFTERWARDS / take.step))


def _swaying(take: Take) -> Iterator[Frame]:
    """Drifting, rolling and looming in front of a wall."""
    rng, (corner, size), shape = take.rng(), take.box, take.square[0].image.shape[::-1]
    wall = cv2.resize(rng.integers(50, 200, (24, 24), np.uint8), shape, None, 0, 0, cv2.INTER_CUBIC)
    speeds, phases = rng.uniform(1, 2.8, 4), rng.uniform(0, 7, 4)
    for image, t in take.square:
        waves = np.sin(speeds * t + phases)
        pivot = (corner + size * (0.5, 1)).tolist()
        move: np.ndarray = cv2.getRotationMatrix2D(pivot, 12 * waves[0], 1 + 0.15 * waves[1])
        move[:, 2] += waves[2:] * size * (0.4, 0.15)
        moved = cv2.warpAffine(image, move, shape)
        face = cv2.morphologyEx(np.uint8(1) * (moved > BLACK), cv2.MORPH_CLOSE, np.ones((25, 25)))
        yield Frame(cv2.copyTo(moved, face, wall.copy()), t)


def _dim(take: Take) -> Iterator[Frame]:
    rng, (height, width) = take.rng(), take.square[0].image.shape
    noise = 2.5 * rng.standard_normal((height + 64, width), np.float32)
    for image, t in take.square:
        grain = noise[rng.integers(64) :][:height]
        yield Frame(cv2.addWeighted(image, 0.3, grain, 1, 0, dtype=cv2.CV_8U), t)


def _small(take: Take) -> Iterator[Frame]:
    scale = min(SMALL_FACE / max(take.box[1, 0], 1), 1)
    for image, t in take.square:
        yield Frame(cv2.resize(image, None, None, scale, scale, cv2.INTER_AREA), t)


def _reencoded(take: Take) -> Iterator[Frame]:
    for image, t in take.square:
        _, stored = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 30])
        yield Frame(np.asarray(cv2.imdecode(stored, cv2.IMREAD_GRAYSCALE)), t)


def _squeezed(take: Take) -> Iterator[Frame]:
    """As a 16:9 camera's 640x480 substream has it."""
    for image, t in take.square:
        yield Frame(cv2.resize(image, None, None, 0.75, 1, cv2.INTER_AREA), t)


def at_96k(path: Path) -> list[Frame]:
    """As H.264 at 96 kbit/s and 15 frames a second, 360 pixels high."""
    options = "-vf fps=15,scale=-2:360 -preset veryfast -tune zerolatency -g 30 -threads 1"
    rate = "-b:v 96k -maxrate 96k -bufsize 96k"
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "copy.mp4")
        command = ["ffmpeg", "-v", "error", "-i", path, *options.split(), *rate.split(), copy]
        subprocess.run(list(map(str, command)), check=True)
        return list(read(copy))


def banded(frames: list[Frame]) -> Iterator[Frame]:
    """The rolling bands of a flickering lamp."""
    for image, t in frames:
        phase = 3 * np.linspace(0, 1, len(image), dtype=np.float32)[:, None] + 1.4 * t
        yield Frame(cv2.convertScaleAbs(image * (0.9 + 0.1 * np.sin(2 * np.pi * phase))), t)


# These should give the same episode as their original.
COPIES: dict[str, Callable[[Take], Iterator[Frame] | list[Frame]]] = {
    "mirrored": lambda take: [Frame(cv2.flip(image, 1), t) for image, t in take.square],
    "dim and noisy": _dim,
    "80 px": _small,
    "re-encoded": _reencoded,
    "squeezed": _squeezed,
    "lamp bands": lambda take: banded(take.square),
    "15 fps": lambda take: take.square[::2],
    "swaying": _swaying,
}
CONDITIONS = {
    **COPIES,
    "mouth": lambda take: _carded(take, "mouth"),
    "eyes": lambda take: _carded(take, "eyes"),
    "side": lambda take: _carded(take, "side"),
    "late hand": _with_late_hand,
    "relaxing": _relaxing,
}
