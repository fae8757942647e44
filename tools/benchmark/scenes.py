"""The real clips that the benchmark plays, brought to one size and one clock."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from mien import assets
from mien.service import speed
from mien.source.clip import Clip
from mien.source.frame import Frame
from tools import corpus

VGA, FULL_HD = (640, 480), (1920, 1080)
SENTENCES = 8
# Sideways, up and down, and roll: how far (frame heights, or degrees), and how often (Hz).
SWAY, SWAY_RATES = np.array([0.07, 0.03, 6]), np.array([0.4, 0.55, 0.3])
ROOM_SECONDS, ROOM_NOISE = 20, 3  # grey levels


def talking(data: Path, size: tuple[int, int] = VGA) -> Iterator[Frame]:
    """One speaker's sentences, end to end. Speakers in GRID sit still, so the picture sways."""
    paths = [clip.path for clip in corpus.speech(data) if clip.person == "s01"][:SENTENCES]
    for index, (image, _) in enumerate(itertools.chain.from_iterable(map(_read, paths))):
        t = index / 25
        yield Frame(_fitted(image, size, SWAY * np.sin(2 * np.pi * SWAY_RATES * t)), t)


def four_talking(data: Path) -> Iterator[Frame]:
    for image, t in talking(data, (VGA[0] // 2, VGA[1] // 2)):
        yield Frame(np.tile(np.hstack([image, image[:, ::-1]]), (2, 1, 1)), t)


def moving(data: Path) -> Iterator[Frame]:
    """Turns, sways and leans at a webcam."""
    frames = itertools.takewhile(lambda f: f.t < 39, _read(data / "everyday/webcam_long.mp4"))
    return (Frame(_fitted(image, VGA), t) for image, t in frames if t >= 19)


def covered(_: Path) -> Iterator[Frame]:
    """A hand over the mouth, and laughter."""
    return (Frame(_fitted(image, VGA), t) for image, t in _read(assets.fetch(speed.SAMPLE)))


def empty_room(data: Path) -> Iterator[Frame]:
    return _noisy(_room(data))


def poster(data: Path) -> Iterator[Frame]:
    face = cv2.resize(next(talking(data)).image, (240, 180), interpolation=cv2.INTER_AREA)
    return _noisy(_inset(_room(data), face, 60, 80))


def crossed_room(data: Path) -> Iterator[Frame]:
    """The clip has 10 frames a second, and each is shown three times."""
    frames = itertools.takewhile(lambda f: f.t < 40, _read(data / "everyday/room.mp4"))
    for image, t in frames:
        fitted = _fitted(image, VGA)
        yield from (Frame(fitted, t + k / 30) for k in range(3))


def restless_room(data: Path) -> Iterator[Frame]:
    """A patterned cloth swings across a third of the picture."""
    room, blotches = _room(data), np.random.default_rng(0).integers(256, size=(12, 8, 3))
    cloth = cv2.resize(blotches.astype(np.uint8), (160, 240), interpolation=cv2.INTER_CUBIC)
    for k in range(30 * ROOM_SECONDS):
        yield Frame(_inset(room, cloth, round(240 + 150 * np.sin(k / 15)), 150), k / 30)


def _room(data: Path) -> np.ndarray:
    return _fitted(next(_read(data / "everyday/room.mp4")).image, VGA)


def _inset(picture: np.ndarray, inset: np.ndarray, left: int, top: int) -> np.ndarray:
    picture = picture.copy()
    picture[top : top + len(inset), left : left + inset.shape[1]] = inset
    return picture


def _noisy(room: np.ndarray) -> Iterator[Frame]:
    """One picture at 30 fps, with a sensor's noise."""
    grain = np.random.default_rng(0).normal(0, ROOM_NOISE, (7, *room.shape))
    pictures = np.clip(room + grain, 0, 255).astype(np.uint8)
    return (Frame(pictures[k % len(pictures)], k / 30) for k in range(30 * ROOM_SECONDS))


def grey(frames: Iterable[Frame]) -> Iterator[Frame]:
    return (Frame(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), t) for image, t in frames)


def _read(path: Path) -> Iterator[Frame]:
    with Clip(path, colour=True) as clip:
        yield from clip


def _fitted(
    image: np.ndarray, size: tuple[int, int], sway: Iterable[float] = (0, 0, 0)
) -> np.ndarray:
    """Scaled to the height, about the middle."""
    (height, width), (x, y, roll) = image.shape[:2], sway
    affine: np.ndarray = cv2.getRotationMatrix2D((width / 2, height / 2), roll, size[1] / height)
    affine[:, 2] += np.subtract(size, (width, height)) / 2 + np.multiply((x, y), size[1])
    return cv2.warpAffine(image, affine, size, borderMode=cv2.BORDER_REPLICATE)
