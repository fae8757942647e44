"""What `Clip` asks of a reader, and the reader of numbered images. Video is in video_file.py."""

from __future__ import annotations

import math
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from mien.errors import MienError
from mien.source.frame import MAX_SIDE

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


class ClipError(MienError):
    """Something is wrong with one recording. Others may still be read."""


class Picture(Protocol):
    """A frame, turned into an image only in the form that is asked for."""

    def grey(self) -> np.ndarray: ...

    def colour(self) -> np.ndarray: ...


class Reader(Protocol):
    fps: float | None  # None if the recording has no times of its own
    frame_count: int | None
    notes: list[str]

    def __iter__(self) -> Iterator[tuple[Picture, float]]:
        """Each picture and its own time in seconds, or NaN."""

    def close(self) -> None: ...


class Image(NamedTuple):
    """A picture that is already an array, grey or BGR."""

    pixels: np.ndarray

    def grey(self) -> np.ndarray:
        grey = self.pixels.ndim == 2
        return self.pixels if grey else cv2.cvtColor(self.pixels, cv2.COLOR_BGR2GRAY)

    def colour(self) -> np.ndarray:
        grey = self.pixels.ndim == 2
        return cv2.cvtColor(self.pixels, cv2.COLOR_GRAY2BGR) if grey else self.pixels


@contextmanager
def blaming(path: str | Path) -> Iterator[None]:
    """Tell a failure of the file system as a ClipError about `path`."""
    try:
        yield
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
        raise ClipError(f"{path}: {cause}; check the path and its permissions") from error


def silence_opencv() -> None:
    """Keep its own complaints off the terminal; ours say the same in one line."""
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # OpenCV 4.11 has it at the top


class ImageFolder:
    def __init__(self, path: str | Path) -> None:
        silence_opencv()
        self._files = numbered_images(path)
        if not self._files:
            raise ClipError(
                f"{path}: the folder has no numbered images, such as 001.png; "
                "give a video, or the folder that holds the videos or images"
            )
        self.fps: float | None = None
        self.frame_count: int | None = len(self._files)
        self.notes: list[str] = []

    def __iter__(self) -> Iterator[tuple[Picture, float]]:
        size = None
        for file in self._files:
            image = _read_image(file)
            size = size or image.shape[:2]
            if image.shape[:2] != size:
                raise ClipError(
                    f"{file}: its size differs from that of {self._files[0].name}; "
                    "keep only one recording in the folder"
                )
            yield Image(image), math.nan

    def close(self) -> None:
        self._files = []


def numbered_images(folder: str | Path) -> list[Path]:
    files = [file for file in Path(folder).iterdir() if is_numbered_image(file)]
    return sorted(files, key=lambda file: counting_order(file.name))


def counting_order(name: str) -> tuple[str, str]:
    """A key that puts 9 before 10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name), name


def is_numbered_image(file: Path) -> bool:
    hidden = file.name.startswith(".")  # such as the ._ files that macOS leaves on cards
    return (
        file.suffix.lower() in IMAGE_SUFFIXES and not hidden and bool(re.search(r"\d", file.stem))
    )


def _read_image(file: Path) -> np.ndarray:
    with blaming(file):
        check_is_content(file)
        data = np.fromfile(file, np.uint8)
    try:
        image = cv2.imdecode(data, cv2.IMREAD_ANYCOLOR)
    except cv2.error:
        image = None
    if image is None:
        raise ClipError(f"{file}: the image is damaged or too large; replace or remove it")
    check_size(file, image.shape[1], image.shape[0])
    return image


def check_is_content(path: str | Path) -> None:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise ClipError(f"{path}: it is not an ordinary file; save the video to a file first")
    if status.st_size == 0:
        raise ClipError(f"{path}: the file is empty; copy or record it again")


def check_size(path: str | Path, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE:
        raise ClipError(
            f"{path}: frames of {width}x{height} are past the limit of {MAX_SIDE} pixels a side; "
            "scale them down"
        )
