"""Decoders for `Clip`. Each yields an image, which it may reuse, and its own time or NaN."""

from __future__ import annotations

import math
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from mien.errors import MienError
from mien.source import clip_container
from mien.source.frame import MAX_SIDE

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
CODEC_NAMES = {"av01": "AV1", "vvc1": "H.266", "vvi1": "H.266"}
TEXT_CODEC = "ansi"  # FFmpeg plays a text file as a scrolling terminal
CONVERT = "convert it with `ffmpeg -i CLIP -c:v libx264 clip.mp4`"
MAX_BAD_RUN = 300  # frames that fail in a row before the file counts as ended


class ClipError(MienError):
    """Something is wrong with one recording. Others may still be read."""


@contextmanager
def blaming(path: str | Path) -> Iterator[None]:
    """Tell a failure of the file system as a ClipError about `path`."""
    try:
        yield
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
        raise ClipError(f"{path}: {cause}; check the path and its permissions") from error


def silence_opencv() -> None:
    """Keep the libraries' own complaints off the terminal; ours say the same in one line."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # OpenCV 4.11 has it at the top


class VideoFile:
    def __init__(self, path: str | Path) -> None:
        self._path = path
        _check_is_content(path)
        self._cut = clip_container.is_cut(path)
        self._capture = self._open()
        self._check_stream()
        timed = not clip_container.is_bare_stream(path)
        fps, count = map(self._capture.get, (cv2.CAP_PROP_FPS, cv2.CAP_PROP_FRAME_COUNT))
        self.fps = fps if timed and fps > 0 else None
        self.frame_count = int(count) if timed and 0 < count < 2**31 else None
        self.notes: list[str] = []
        self._damaged = False
        if not self._grab():
            raise self._no_frames()

    def __iter__(self) -> Iterator[tuple[np.ndarray, float]]:
        image, frames, reached = None, 0, 0.0
        while frames == 0 or self._grab():
            decoded, image = self._capture.retrieve(image)
            if not decoded:
                raise ClipError(f"{self._path}: frame {frames} cannot be decoded; {CONVERT}")
            frames += 1
            t = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 if self.fps else math.nan
            reached = max(reached, t)
            yield image, t
        self._check_ending(frames, reached)

    def close(self) -> None:
        self._capture.release()

    def _open(self) -> cv2.VideoCapture:
        silence_opencv()
        name = os.path.abspath(self._path)  # so that FFmpeg takes no part of it for a protocol
        with open(name, "rb") as file:
            if re.search("[\udc80-\udcff]", name):  # a name that is not UTF-8 crashes OpenCV
                name = f"/dev/fd/{file.fileno()}"
            # Every further decoder thread would hold frames of its own.
            capture = cv2.VideoCapture(name, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # OpenCV 4.11 leaves phone clips sideways
        return capture

    def _check_stream(self) -> None:
        if not self._capture.isOpened() or self._codec() == TEXT_CODEC:
            raise self._no_frames()
        width, height = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT
        _check_size(self._path, int(self._capture.get(width)), int(self._capture.get(height)))

    def _codec(self) -> str:
        code = max(int(self._capture.get(cv2.CAP_PROP_FOURCC)), 0)
        return code.to_bytes(4, "little").decode("ascii", "replace").strip("\0 ")

    def _grab(self) -> bool:
        """Step over damaged frames, which OpenCV reports just as it does the end."""
        for failures in range(MAX_BAD_RUN):
            if self._capture.grab():
                self._damaged |= failures > 0
                return True
        return False

    def _no_frames(self) -> ClipError:
        codec = self._codec() or clip_container.codec(self._path)
        if self._cut:
            cause = "the file is cut short and no frame can be read; copy or record it again"
        elif codec and codec != TEXT_CODEC:
            name = CODEC_NAMES.get(codec.lower(), codec)
            cause = f"OpenCV {cv2.__version__} cannot decode its {name} video; {CONVERT}"
        else:
            cause = "there is no video in it; give a video file or a folder of numbered images"
        return ClipError(f"{self._path}: {cause}")

    def _check_ending(self, frames: int, reached: float) -> None:
        expected = self.frame_count or 0
        if self._cut:
            share = f"{frames} of about {expected}" if expected > frames else frames
            raise ClipError(
                f"{self._path}: the file ends early, after {share} frames; copy or record it again"
            )
        if self._damaged:
            self.notes.append("some frames are damaged and were skipped")
        announced = expected / self.fps if self.fps else 0.0
        if frames < 0.9 * expected and reached < min(0.9 * announced, announced - 0.5):
            self.notes.append(f"its picture ends early, at {reached:.1f} s of {announced:.1f} s")


class ImageFolder:
    fps = None

    def __init__(self, path: str | Path) -> None:
        silence_opencv()
        self._files = numbered_images(path)
        if not self._files:
            raise ClipError(
                f"{path}: the folder has no numbered images; "
                "name them like 001.png, or give video files one by one"
            )
        self.frame_count = len(self._files)
        self.notes: list[str] = []

    def __iter__(self) -> Iterator[tuple[np.ndarray, float]]:
        size = None
        for file in self._files:
            image = _read_image(file)
            size = size or image.shape[:2]
            if image.shape[:2] != size:
                raise ClipError(
                    f"{file}: its size differs from that of {self._files[0].name}; "
                    "keep only one recording in the folder"
                )
            yield image, math.nan

    def close(self) -> None:
        self._files = []


def numbered_images(folder: str | Path) -> list[Path]:
    """In counting order, so that 9 comes before 10."""
    files = [file for file in Path(folder).iterdir() if is_numbered_image(file)]
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), file.name))


def is_numbered_image(file: Path) -> bool:
    hidden = file.name.startswith(".")  # such as the ._ files that macOS leaves on cards
    return (
        file.suffix.lower() in IMAGE_SUFFIXES and not hidden and bool(re.search(r"\d", file.stem))
    )


def _read_image(file: Path) -> np.ndarray:
    with blaming(file):
        _check_is_content(file)
        data = np.fromfile(file, np.uint8)
    try:
        image = cv2.imdecode(data, cv2.IMREAD_ANYCOLOR)
    except cv2.error:
        image = None
    if image is None:
        raise ClipError(f"{file}: the image is damaged or too large; replace or remove it")
    _check_size(file, image.shape[1], image.shape[0])
    return image


def _check_is_content(path: str | Path) -> None:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise ClipError(f"{path}: it is not an ordinary file; save the video to a file first")
    if status.st_size == 0:
        raise ClipError(f"{path}: the file is empty; copy or record it again")


def _check_size(path: str | Path, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE:
        raise ClipError(
            f"{path}: frames of {width}x{height} are past the limit of {MAX_SIDE} pixels a side; "
            "scale them down"
        )
