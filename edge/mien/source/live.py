"""What every camera does, whichever library drives it."""

from __future__ import annotations

import logging
import math
import threading
from abc import ABC, abstractmethod
from typing import Self

import cv2
import numpy as np

from mien.errors import MienError
from mien.source.camera_settings import CameraSettings
from mien.source.frame import Frame

log = logging.getLogger(__name__)

FIRST_FRAME_TIMEOUT = 5.0  # seconds; sensors hold frames back while their exposure settles
_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


class CameraStuckError(MienError):
    """The driver will not let go of the camera. Only ending the process frees it."""


class CameraLoginError(MienError):
    """The camera refused our login, and counts how often."""


class Camera(ABC):
    """A running camera that gives its newest frame, upright, cropped and grey."""

    close_timeout = 5.0  # seconds
    stall_cure = "check its cable and the power supply"

    def __init__(self, source: str, settings: CameraSettings) -> None:
        self.source = source
        self.description = source  # the model and mode, for people
        self.dropped = 0  # frames that the camera made and nobody read in time
        self.spared = 0  # frames that the reader had said it would not need
        self.age = 0.0  # seconds for which the last frame was on its way, as far as can be told
        self._settings = settings
        self._origin: float | None = None
        self._last_t = -1.0
        self._spared_at = self._needed_from = -math.inf
        self._closed = False

    def adjust(self, settings: CameraSettings) -> None:
        """Turn and crop as these say, from the next frame on. Any thread may call it."""
        self._settings = settings

    def ready(self, timeout: float) -> bool:
        """Wait for a camera that is slow to start. False means that `read` would wait longer."""
        return True

    def read(self, timeout: float = 2.0, pause: float = 0.0) -> Frame:
        """The newest frame not yet read; `t` counts from this camera's first. Frames within
        `pause` seconds of the last one may be left out.

        Raises MienError when none comes within `timeout` seconds, or FIRST_FRAME_TIMEOUT for
        the first. Close the camera then, and open it again.
        """
        if self._origin is None:
            timeout = max(timeout, FIRST_FRAME_TIMEOUT)
        else:
            self._spared_at = self._origin + self._last_t
            self._needed_from = self._spared_at + pause
        try:
            image, stamp = self._capture(timeout)
        except TimeoutError:
            raise MienError(
                f"camera {self.source}: stalled, with no picture for {timeout:g} s; "
                f"{self.stall_cure}"
            ) from None
        if self._origin is None:
            self._origin = stamp
        # A coarse clock can give two frames one stamp.
        self._last_t = max(stamp - self._origin, self._last_t + 1e-4)
        settings = self._settings
        image = self._develop(_cut(image, settings))
        if settings.rotation:
            image = cv2.rotate(image, _TURNS[settings.rotation])
        return Frame(image, self._last_t)

    def close(self) -> None:
        """Release the camera. Raises CameraStuckError when its driver hangs instead."""
        if self._closed:
            return
        self._closed = True
        closer = threading.Thread(target=self._release_or_log, name="camera-close", daemon=True)
        closer.start()
        closer.join(self.close_timeout)
        if closer.is_alive():
            raise CameraStuckError(
                f"camera {self.source}: its driver hangs while closing; "
                "restart mien, and if that does not help check the cable and reboot"
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _release_or_log(self) -> None:
        try:
            self._release()
        except (RuntimeError, OSError) as error:  # an unplugged camera cannot be stopped
            log.warning("camera %s: did not close cleanly (%s)", self.source, error)

    def _spares(self, stamp: float) -> bool:
        """Whether a picture taken then is left out, before it is copied or converted."""
        # A clock that stands still, or goes back, must not keep every picture from the reader.
        is_spared = self._spared_at < stamp < self._needed_from
        if is_spared:
            self.spared, self._spared_at = self.spared + 1, stamp
        return is_spared

    def _develop(self, part: np.ndarray) -> np.ndarray:
        """The cropped part of a captured picture, as the pipeline takes it."""
        return np.ascontiguousarray(part)

    @abstractmethod
    def _capture(self, timeout: float) -> tuple[np.ndarray, float]:
        """A grey picture that the caller may keep, and its time in seconds; or TimeoutError."""

    @abstractmethod
    def _release(self) -> None:
        """Stop and free the device. May hang."""


def _cut(image: np.ndarray, settings: CameraSettings) -> np.ndarray:
    """A view of the crop. Cutting before turning leaves fewer pixels to move."""
    left, top, right, bottom = settings.crop
    for _ in range(settings.rotation // 90):
        left, top, right, bottom = top, 1 - right, bottom, 1 - left
    height, width = image.shape[:2]
    return image[_span(top, bottom, height), _span(left, right, width)]


def _span(start: float, stop: float, size: int) -> slice:
    first = min(round(start * size), size - 1)
    return slice(first, max(round(stop * size), first + 1))
