"""RTSP and HTTP MJPEG cameras, through PyAV."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import replace

import av
import cv2
import numpy as np

from mien.errors import MienError
from mien.source.camera_settings import CameraSettings
from mien.source.frame import MAX_SIDE
from mien.source.live import Camera
from mien.source.names import parse_address
from mien.source.network_link import CHECK_NETWORK, Arrival, Link, Video

START_TIMEOUT = 20.0  # seconds to connect and to reach a key frame
MAX_JUMP = 1.0  # seconds by which the stream's clock may outrun ours between two frames


class NetworkCamera(Camera):
    """Decodes only when a frame is asked for, and converts only the one that is shown."""

    stall_cure = CHECK_NETWORK

    def __init__(self, source: str, settings: CameraSettings) -> None:
        try:
            address = parse_address(source)
        except ValueError as error:
            raise MienError(f"a network camera's address {error}") from None
        if source == settings.source and address.username and not address.password:
            address = replace(address, password=settings.password or "")
        super().__init__(str(address), settings)
        # MJPEG over HTTP has no times, and FFmpeg makes some up.
        self._clock = StreamClock(trusted=address.is_rtsp)
        self._started = False
        self._passed_over = 0
        self._due = -np.inf  # when the next frame is wanted, on the stream's clock
        self._start_by = time.monotonic() + START_TIMEOUT
        self._link = Link(address)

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
                raise MienError(
                    f"camera {self.source}: its video cannot be decoded; set the camera to "
                    f"unencrypted H.264, H.265 or MJPEG, at most {MAX_SIDE} pixels across"
                )
        return shown

    def _next(self, arrivals: list[Arrival]) -> tuple[np.ndarray, float] | None:
        """The last picture in these packets and its time, unless it comes too soon for `fps`."""
        video, last = self._link.video, arrivals[-1]
        assert video
        self._passed_over += len(arrivals) - 1
        self.dropped = self._passed_over + self._link.skipped
        if video.intra_only:
            stamp = self._clock.time(last.packet.pts, last)
            if not (self._is_due(stamp) and (frame := _decode(video, [last]))):
                return None
        else:
            frame = _decode(video, arrivals)
            if not (frame and self._is_due(stamp := self._clock.time(frame.pts, last))):
                return None
        if not self._started:
            self._started = True
            self.description += f", {video.decoder.name} at {frame.width}x{frame.height}"
        return video.converter.grey(frame), stamp

    def _is_due(self, stamp: float) -> bool:
        """Thins a stream to `fps` on average, and leaves a slower one whole despite its jitter."""
        period = 1 / self._settings.fps
        if stamp < self._due - 0.75 * period:
            return False
        self._due = max(self._due + period, stamp)
        return True

    def _develop(self, part: np.ndarray) -> np.ndarray:
        """Halved while `width` allows. Any other factor takes over ten times as long."""
        while part.shape[1] >= 2 * self._settings.width and part.shape[0] >= 2:
            height, width = (side // 2 for side in part.shape)
            even = part[: 2 * height, : 2 * width]
            part = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
        return super()._develop(part)

    def _release(self) -> None:
        self._link.close()


class StreamClock:
    """The stream's own times, which the network's jitter does not touch.

    Where they are missing, go back or leap ahead, the time between arrivals stands in.
    """

    def __init__(self, *, trusted: bool) -> None:
        self._trusted = trusted
        self._now = 0.0
        self._last: tuple[float, float] | None = None

    def time(self, pts: int | None, arrival: Arrival) -> float:
        unit = arrival.packet.time_base
        own = float(pts * unit) if self._trusted and pts is not None and unit else np.nan
        if self._last:
            step, waited = own - self._last[0], arrival.at - self._last[1]
            self._now += step if 0 < step < waited + MAX_JUMP else waited
        self._last = own, arrival.at
        return self._now


def _decode(video: Video, arrivals: list[Arrival]) -> av.VideoFrame | None:
    """The last whole picture. Cheap cameras send a broken one now and then."""
    newest = None
    for arrival in arrivals:
        with suppress(av.FFmpegError):
            for frame in video.decoder.decode(arrival.packet):
                newest = newest if frame.is_corrupt else frame
    return newest
