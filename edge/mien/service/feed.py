"""Frames from a source that may fail, end or be switched off, on one rising clock."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from typing import Literal

from mien.errors import MienError
from mien.source.camera_settings import CameraSettings
from mien.source.frame import Frame
from mien.source.live import Camera, CameraStuckError

log = logging.getLogger(__name__)

STALL_TIMEOUT = 2.0  # seconds without a frame
START_WAIT = 0.25  # seconds at a time, so that OFF is heard while a stream starts
FIRST_RETRY, LAST_RETRY = 0.5, 5.0  # seconds; doubles from one to the other

CameraState = Literal["starting", "streaming", "failed", "off"]


class Feed:
    """Opens the source when a frame is wanted.

    A camera that fails is tried again for ever. A clip's failure is raised, since it will not
    mend, and so is CameraStuckError.
    """

    def __init__(
        self, open_source: Callable[[], Camera], *, is_clip: bool = False, repeat: bool = False
    ) -> None:
        self.state: CameraState = "starting"
        self.problem: str | None = None
        self.ended = False
        self._open_source, self._is_clip, self._repeat = open_source, is_clip, repeat
        self._camera: Camera | None = None
        self._started = False  # the open camera has given a frame
        self._adjustment: CameraSettings | None = None
        self._dropped_before = 0
        self._retry_at, self._retry_delay = 0.0, FIRST_RETRY
        self._first_frame_at: float | None = None
        self._offset = self._last_t = 0.0

    @property
    def dropped(self) -> int:
        return self._dropped_before + (self._camera.dropped if self._camera else 0)

    @property
    def rest(self) -> float:
        """Seconds until it is worth reading."""
        return 0.0 if self._camera else max(self._retry_at - time.monotonic(), 0.0)

    def read(self) -> Frame | None:
        """The newest frame, or None where the stream breaks off or has yet to start."""
        try:
            camera = self._camera or self._open()
            if not (self._started or camera.ready(START_WAIT)):
                return None
            frame = camera.read(STALL_TIMEOUT)
        except EOFError:
            self.ended = not self._repeat
        except MienError as error:
            if self._is_clip or isinstance(error, CameraStuckError):
                raise
            self._fail(str(error))
        else:
            if not self._started:
                self._start(camera, frame)
            self._last_t = frame.t + self._offset
            return Frame(frame.image, self._last_t)
        self.release()
        return None

    def switch(self, on: bool) -> None:
        self.release()
        self.state, self.problem, self._retry_at = "starting" if on else "off", None, 0.0

    def adjust(self, settings: CameraSettings) -> None:
        """Turn and crop the picture anew, now and whenever the source is opened again."""
        self._adjustment = settings
        if self._camera:
            self._camera.adjust(settings)

    def release(self) -> None:
        camera, self._camera = self._camera, None
        if camera:
            self._dropped_before += camera.dropped
            camera.close()

    def _open(self) -> Camera:
        self._camera, self._started = self._open_source(), False
        if self._adjustment:
            self._camera.adjust(self._adjustment)
        return self._camera

    def _start(self, camera: Camera, frame: Frame) -> None:
        self._started = True
        if self._first_frame_at is None:
            self._first_frame_at = time.monotonic()
        else:
            since_first = time.monotonic() - self._first_frame_at
            self._offset = max(since_first, self._last_t + 0.001) - frame.t
        if self.state != "streaming":
            log.info("reading %s", camera.description)
        self.state, self.problem, self._retry_delay = "streaming", None, FIRST_RETRY

    def _fail(self, problem: str) -> None:
        if problem != self.problem:
            log.warning("%s (mien keeps trying)", problem)
        self.state, self.problem = "failed", problem
        self._retry_at = time.monotonic() + self._retry_delay
        self._retry_delay = min(2 * self._retry_delay, LAST_RETRY)
