"""A clip that stands in for a camera."""

from __future__ import annotations

import os
import time
from pathlib import Path

import numpy as np

from mien.errors import MienError
from mien.source.camera_settings import CameraSettings
from mien.source.clip import Clip
from mien.source.frame import Frame
from mien.source.live import Camera
from mien.source.names import CAMERAS

MAX_LAG = 0.1  # seconds; frames later than this are skipped, as a camera would have
MAX_SKIPPED = 4  # in a row; a machine that cannot decode in time still sees something
MAX_WAIT = 1.0  # seconds; a picture that the clip holds for longer is shown again


def find_clip(source: str, settings_file: Path | None) -> str:
    """The path of a source that is no camera. One from a settings file starts in its folder."""
    path = os.path.join(settings_file.parent if settings_file else "", os.path.expanduser(source))
    if not source or not os.path.exists(path):
        named = f'{settings_file}: camera.source "{source}"' if settings_file else source
        raise MienError(f"{named}: no such clip or camera; give a file, or {CAMERAS}")
    return path


class ClipPlayer(Camera):
    """Plays at the clip's own speed. After the last frame, `read` raises EOFError."""

    def __init__(self, path: str) -> None:
        super().__init__(path, CameraSettings())
        self._clip = Clip(path)
        self._pictures = self._clip.pictures()
        self._started = 0.0
        self._shown: Frame | None = None
        self._coming: Frame | None = None

    def _capture(self, timeout: float) -> tuple[np.ndarray, float]:
        coming = self._coming or self._next()
        if self._shown is None:
            self._started, self._shown = time.monotonic() - coming.t, coming
        for _ in range(MAX_SKIPPED):
            if self._position() - coming.t <= MAX_LAG:
                break
            coming = self._next()
            self.dropped += 1
        if coming.t - self._position() > MAX_WAIT:
            self._shown, self._coming = (
                Frame(self._shown.image, self._position() + MAX_WAIT),
                coming,
            )
        else:
            self._shown, self._coming = coming, None
        time.sleep(max(self._shown.t - self._position(), 0))
        return self._shown

    def _release(self) -> None:
        self._clip.close()

    def _next(self) -> Frame:
        for picture, t in self._pictures:
            if not self._spares(t):
                return Frame(picture.grey(), t)
        raise EOFError

    def _position(self) -> float:
        return time.monotonic() - self._started
