"""RTSP and HTTP MJPEG cameras, through PyAV."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import av
import cv2
import numpy as np

from mien.errors import MienError
from mien.source.camera_settings import CameraSettings
from mien.source.live import Camera
from mien.source.names import parse_address
from mien.source.network_clock import StreamClock
from mien.source.network_link import Arrival, Link, Video
from mien.source.network_refusals import CHECK_NETWORK, UNDECODABLE

START_TIMEOUT = 20.0  # seconds to connect and to reach a key frame
# Only a new connection throws away the video that waits in a slow link. It is made when the
# pictures are so many seconds late, or over a second late for so long.
MAX_LAG, MAX_LATE_TIME = 5.0, 30.0


class NetworkCamera(Camera):
    """Decodes only when a frame is asked for, and converts only the one that is shown."""

    stall_cure = CHECK_NETWORK

    def __init__(self, source: str, settings: CameraSettings, state: Path | None) -> None:
        try:
            address = parse_address(source)
        except ValueError as error:
            raise MienError(f"a network camera's address {error}") from None
        if source == settings.source and address.username and not address.password:
            address = replace(address, password=settings.password or "")
        super().__init__(str(address), settings)
        self._clock, self._timely_at = StreamClock(), 0.0
        self._started = False
        self._passed_over = 0
        self._due = -np.inf  # when the next frame is wanted, on the stream's clock
        self._start_by = time.monotonic() + START_TIMEOUT
        self._link = Link(address, state)

    def ready(self, timeout: float) -> bool:
        return self._started or self._link.wait(timeout) or time.monotonic() >= self._start_by

    def _capture(self, timeout: float) -> tuple[np.ndarray, float]:
        if not self._started and not self._link.wait(self._start_by - time.monotonic()):
            raise MienError(
                f"camera {self.source}: no key frame came in {START_TIMEOUT:g} s; "
                "set the camera's I-frame interval to 1 or 2 s, and turn its smart codec off"
            )
        deadline = time.monotonic() + timeout
        while not (shown := self._next(self._link.take(timeout))):
            if time.monotonic() > deadline:
                raise MienError(f"camera {self.source}: {UNDECODABLE}")
        return shown

    def _next(self, arrivals: list[Arrival]) -> tuple[np.ndarray, float] | None:
        """The last picture in these packets and its time, unless it comes too soon for `fps`."""
        video, last = self._link.video, arrivals[-1]
        assert video
        self._passed_over += len(arrivals) - 1
        self.dropped = self._passed_over + self._link.skipped
        if video.intra_only:
            stamp = self._time(last.packet.pts, last)
            if not (self._is_due(stamp) and (frame := _decode(video, [last]))):
                return None
        else:
            frame = _decode(video, arrivals)
            if not (frame and self._is_due(stamp := self._time(frame.pts, last))):
                return None
        if not self._started:
            self._started = True
            self.description += f", {video.decoder.name} at {frame.width}x{frame.height}"
        self.age = self._clock.lag + time.monotonic() - last.at
        return video.converter.grey(frame), stamp

    def _time(self, pts: int | None, arrival: Arrival) -> float:
        unit, clock = arrival.packet.time_base, self._clock
        stamp = clock.time(float(pts * unit) if pts is not None and unit else np.nan, arrival.at)
        if clock.lag < 1:
            self._timely_at = stamp
        elif clock.lag > MAX_LAG or stamp - self._timely_at > MAX_LATE_TIME:
            raise MienError(
                f"camera {self.source}: its pictures arrive ever later, so mien connects anew; "
                "lower its bit rate, or give it a faster link"
            )
        return stamp

    def _is_due(self, stamp: float) -> bool:
        """Thins a stream to `fps` on average, and leaves a slower one whole despite its jitter."""
        period = 1 / self._settings.fps
        if stamp < self._due - 0.75 * period:
            return False
        self._due = max(self._due + period, stamp)
        return not self._spares(stamp)

    def _develop(self, part: np.ndarray) -> np.ndarray:
        """Halved while `width` allows. Any other factor takes over ten times as long."""
        while part.shape[1] >= 2 * self._settings.width and part.shape[0] >= 2:
            height, width = (side // 2 for side in part.shape)
            even = part[: 2 * height, : 2 * width]
            part = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
        return super()._develop(part)

    def _release(self) -> None:
        self._link.close()


def _decode(video: Video, arrivals: list[Arrival]) -> av.VideoFrame | None:
    """The last whole picture. Cheap cameras send a broken one now and then."""
    newest = None
    for arrival in arrivals:
        with suppress(av.FFmpegError):
            for frame in video.decoder.decode(arrival.packet):
                newest = newest if frame.is_corrupt else frame
    return newest
