"""A recording as frames with timestamps: a video file, or a folder of numbered images."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from mien.errors import MienError
from mien.source.clip_readers import ClipError, ImageFolder, Picture, Reader, blaming
from mien.source.clip_times import steady_times
from mien.source.frame import Frame

DEFAULT_FPS = 30.0  # rpicam-vid's
MIN_FPS, MAX_FPS = 1.0, 1000.0


class Clip:
    """The frames of a recording, upright, full range and with square pixels, each in an array of
    its own. Their size changes where the video's does.

    Times come from `fps` if it is given, else from a timestamp file beside the recording, else
    from the recording itself, else from DEFAULT_FPS. Frames are grey unless `colour` asks for BGR.
    Bad input raises ClipError; a file that ends early raises it after its last frame.
    """

    def __init__(self, path: str | Path, fps: float | None = None, colour: bool = False) -> None:
        check_fps(fps)
        self._colour, self._forced_fps = colour, fps
        with blaming(path):
            self._reader = _open(path)
            stamps = timestamp_file(path, bare=self._reader.fps is None)
            self._stamps = _read_timestamps(stamps) if stamps and fps is None else []
        own_fps = _mean_rate(self._stamps) or self._reader.fps
        self.fps: float = fps or min(max(own_fps or DEFAULT_FPS, MIN_FPS), MAX_FPS)  # on average
        self.frame_count: int | None = self._reader.frame_count  # an estimate, for progress
        self.notes = self._reader.notes  # what the user should know; complete after the last frame
        if fps is None and own_fps is None:
            self.notes.append(f"it has no timestamps, so {DEFAULT_FPS:g} fps is assumed; see --fps")

    def __iter__(self) -> Iterator[Frame]:
        for picture, t in self.pictures():
            yield Frame(picture.colour() if self._colour else picture.grey(), t)

    def pictures(self) -> Iterator[tuple[Picture, float]]:
        """For those who want both grey and colour, or only some of the frames."""
        stamped = (
            (picture, self._stamp(index, own_stamp))
            for index, (picture, own_stamp) in enumerate(self._reader)
        )
        return steady_times(stamped, 1 / self.fps)

    def close(self) -> None:
        self._reader.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _stamp(self, index: int, own_stamp: float) -> float:
        """In seconds from any origin, or NaN where the frame rate has to decide."""
        if self._stamps:
            return self._stamps[index] if index < len(self._stamps) else math.nan
        return math.nan if self._forced_fps else own_stamp


def _open(path: str | Path) -> Reader:
    if os.path.isdir(path):
        return ImageFolder(path)
    from mien.source.video_file import VideoFile  # a service with a camera never loads FFmpeg

    return VideoFile(path)


def check_fps(fps: float | None) -> None:
    if fps is not None and not MIN_FPS <= fps <= MAX_FPS:
        raise MienError(f"--fps {fps:g} is out of range; give {MIN_FPS:g} to {MAX_FPS:g}")


def timestamp_file(path: str | Path, bare: bool = True) -> Path | None:
    """`clip.mkv.pts` times `clip.mkv`. If that has no times of its own, so does `clip.pts`."""
    whole_name = os.path.abspath(path)
    names = [whole_name, os.path.splitext(whole_name)[0]] if bare else [whole_name]
    return next((Path(f"{name}.pts") for name in names if os.path.isfile(f"{name}.pts")), None)


def _read_timestamps(path: Path) -> list[float]:
    """Milliseconds, one a line, with # comments: the format of `rpicam-vid --save-pts`."""
    stamps = []
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    for number, line in enumerate(map(str.strip, lines), start=1):
        if re.fullmatch(r"\d{1,15}(\.\d*)?", line):
            stamps.append(float(line) / 1000)
        elif line and not line.startswith("#"):
            raise ClipError(
                f"{path}: line {number} is not a time in milliseconds; correct it, or give --fps"
            )
    return stamps


def _mean_rate(stamps: list[float]) -> float | None:
    span = stamps[-1] - stamps[0] if stamps else 0.0
    return (len(stamps) - 1) / span if span > 0 else None
