"""RTSP and HTTP MJPEG cameras, through PyAV."""

from __future__ import annotations

import time
from dataclasses import replace

import av
import cv2
import numpy as np

from mien.errors import MienError
from mien.source.camera_settings import CameraSettings
from mien.source.frame import MAX_SIDE
from mien.source.live import LIMITED_TO_FULL, Camera, unturned_crop
from mien.source.names import parse_address
from mien.source.network_link import CHECK_NETWORK, Arrival, Codec, Link

START_TIMEOUT = 20.0  # seconds to connect and to reach a key frame
MAX_JUMP = 1.0  # seconds by which the stream's clock may outrun ours between two frames
JPEG_SCALES = (1, 2, 4, 8)  # at which FFmpeg decodes a JPEG, by its option `lowres`
_FULL_RANGE = 2  # FFmpeg's AVCOL_RANGE_JPEG


class NetworkCamera(Camera):
    """Decodes only when a frame is asked for, and converts only the part that is used."""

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
        self._decoder: av.VideoCodecContext | None = None
        self._scale = 1  # the decoder's
        self._size: tuple[int, int] | None = None  # the stream's, once a picture has shown it
        self._limited = False
        self._passed_over = 0
        self._due = -np.inf  # when the next frame is wanted, on the stream's clock
        self._start_by = time.monotonic() + START_TIMEOUT
        self._link = Link(address)

    def ready(self, timeout: float) -> bool:
        return bool(self._size) or self._link.wait(timeout) or time.monotonic() >= self._start_by

    def _capture(self, timeout: float) -> tuple[np.ndarray, float]:
        if self._size is None and not self._link.wait(self._start_by - time.monotonic()):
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
        frame, stamp = shown
        self._limited = frame.color_range != _FULL_RANGE
        return _luma(frame), stamp

    def _next(self, arrivals: list[Arrival]) -> tuple[av.VideoFrame, float] | None:
        """The last picture in these packets and its time, unless it comes too soon for `fps`."""
        codec, last = self._link.codec, arrivals[-1]
        assert codec
        self._passed_over += len(arrivals) - 1
        self.dropped = self._passed_over + self._link.skipped
        if codec.intra_only:
            stamp = self._clock.time(last.packet.pts, last)
            frame = self._decode(codec, [last]) if self._is_due(stamp) else None
            return (frame, stamp) if frame else None
        if not (frame := self._decode(codec, arrivals)):
            return None
        stamp = self._clock.time(frame.pts, last)
        return (frame, stamp) if self._is_due(stamp) else None

    def _is_due(self, stamp: float) -> bool:
        """Thins a stream to `fps` on average, and leaves a slower one whole despite its jitter."""
        period = 1 / self._settings.fps
        if stamp < self._due - 0.75 * period:
            return False
        self._due = max(self._due + period, stamp)
        return True

    def _decode(self, codec: Codec, arrivals: list[Arrival]) -> av.VideoFrame | None:
        decoder, newest = self._fitting_decoder(codec), None
        for arrival in arrivals:
            try:
                frames = decoder.decode(arrival.packet)
            except av.FFmpegError:  # cheap cameras send a broken picture now and then
                frames = []
            newest = next((frame for frame in frames[::-1] if not frame.is_corrupt), newest)
        if newest:
            width, height = self._size = newest.width * self._scale, newest.height * self._scale
            self.description = f"{self.source}, {codec.name} at {width}x{height}"
        return newest

    def _fitting_decoder(self, codec: Codec) -> av.VideoCodecContext:
        """A large JPEG is decoded small, which skips much of the work."""
        scale = 1
        if codec.name == "mjpeg" and self._size:
            left, _, right, _ = unturned_crop(self._settings)
            factor = self._shrinkage(round(self._size[0] * (right - left)))
            scale = max(each for each in JPEG_SCALES if each <= factor)
        if self._decoder is None or scale != self._scale:
            decoder = av.CodecContext.create(codec.name, "r")
            assert isinstance(decoder, av.VideoCodecContext)
            decoder.extradata = codec.extradata
            decoder.thread_count = 1  # each further thread would hold a frame back
            lowres = JPEG_SCALES.index(scale)
            decoder.options = {"lowres": str(lowres), "max_pixels": str(MAX_SIDE * MAX_SIDE)}
            self._decoder, self._scale = decoder, scale
        return self._decoder

    def _shrinkage(self, width: int) -> int:
        """A whole factor, since averaging over whole pixels is several times quicker."""
        return max(width // self._settings.width, 1)

    def _develop(self, part: np.ndarray) -> np.ndarray:
        factor = min(self._shrinkage(part.shape[1]), part.shape[0])
        if factor > 1:
            height, width = (side // factor for side in part.shape)
            whole_blocks = part[: height * factor, : width * factor]
            part = cv2.resize(whole_blocks, (width, height), interpolation=cv2.INTER_AREA)
        return cv2.LUT(part, LIMITED_TO_FULL) if self._limited else part.copy()

    def _release(self) -> None:
        self._link.close()
        self._decoder = None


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


def _luma(frame: av.VideoFrame) -> np.ndarray:
    """A view of the decoder's own memory, where the format allows."""
    if not (frame.format.name.startswith("yuv") and frame.format.components[0].bits == 8):
        frame = frame.reformat(format="yuv420p")
    plane = frame.planes[0]
    return np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[
        : frame.height, : frame.width
    ]
