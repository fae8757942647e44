"""Frames from a source that may fail, end or be switched off, on one rising clock."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from typing import Literal

from mien.errors import MienError
from mien.service.freeze import FreezeWatch
from mien.source.camera_settings import CameraSettings
from mien.source.frame import Frame
from mien.source.live import Camera, CameraLoginError, CameraStuckError

log = logging.getLogger(__name__)

STALL_TIMEOUT = 2.0  # seconds without a frame
START_WAIT = 0.25  # seconds at a time, so that OFF is heard while a stream starts
FIRST_RETRY, LAST_RETRY = 0.5, 5.0  # seconds; doubles from one to the other
# Seconds after each refused login. Some cameras lock a host out at the fifth in half an hour.
LOGIN_RETRIES = (5.0, 10.0, 600.0, 1800.0)
REOPEN_FROZEN = 60.0  # seconds

CameraState = Literal["starting", "streaming", "frozen", "failed", "off"]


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
        self.age = 0.0  # seconds since the last frame was taken, where the camera tells
        self.spared = 0  # frames that were left out before the last one
        self.stare = 0.0  # set by the reader, from the sensor
        self._freeze, self._frozen_at = FreezeWatch(), 0.0
        self._refusals = 0  # of the login, in a row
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

    def read(self, pause: float = 0.0) -> Frame | None:
        """The newest frame, or None where the stream breaks off, is frozen or yet to start.

        Frames within `pause` seconds of the last one are not needed.
        """
        try:
            camera = self._camera or self._open()
            if not (self._started or camera.ready(START_WAIT)):
                return None
            spared = camera.spared
            frame = camera.read(STALL_TIMEOUT, pause)
            self.spared = camera.spared - spared
        except EOFError:
            self.ended, self._freeze = not self._repeat, FreezeWatch()
        except MienError as error:
            if self._is_clip or isinstance(error, CameraStuckError):
                raise
            self._fail(error)
        else:
            if not self._started:
                self._start(frame)
            self._last_t, self.age = frame.t + self._offset, camera.age
            if self._freeze.is_frozen(frame.image, self._last_t, self.stare):
                self._stay_frozen(camera)
                return None
            if self.state != "streaming":
                log.info("reading %s", camera.description)
                self.state, self.problem = "streaming", None
            return Frame(frame.image, self._last_t)
        self.release()
        return None

    def switch(self, on: bool) -> None:
        self.release()
        self._freeze = FreezeWatch()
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

    def _start(self, frame: Frame) -> None:
        self._started, self._refusals, self._retry_delay = True, 0, FIRST_RETRY
        if self._first_frame_at is None:
            self._first_frame_at = time.monotonic()
        else:
            since_first = time.monotonic() - self._first_frame_at
            self._offset = max(since_first, self._last_t + 0.001) - frame.t

    def _stay_frozen(self, camera: Camera) -> None:
        if self.state != "frozen":
            self.state, self._frozen_at = "frozen", self._last_t
            self.problem = (
                f"camera {camera.source}: its picture is frozen; "
                "restart the camera, or the program that passes its stream on"
            )
            log.warning("%s (mien keeps looking)", self.problem)
        elif not self._is_clip and self._last_t - self._frozen_at > REOPEN_FROZEN:
            self._frozen_at = self._last_t
            self.release()

    def _fail(self, error: MienError) -> None:
        problem, delay = str(error), self._retry_delay
        self._retry_delay = min(2 * delay, LAST_RETRY)
        if isinstance(error, CameraLoginError):
            delay = LOGIN_RETRIES[min(self._refusals, len(LOGIN_RETRIES) - 1)]
            self._refusals += 1
            if delay >= 60:
                problem += (
                    f", and restart mien. It waits {delay / 60:.0f} min,"
                    " so that the camera does not lock it out"
                )
        if problem != self.problem:
            log.warning("%s (mien keeps trying)", problem)
        self.state, self.problem, self._retry_at = "failed", problem, time.monotonic() + delay
