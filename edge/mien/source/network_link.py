"""One connection to a network camera, read as fast as it sends so that nothing waits in TCP."""

from __future__ import annotations

import errno
import threading
import time
from collections import deque
from typing import NamedTuple

import av
from av.container import InputContainer

from mien.errors import MienError
from mien.source.frame import MAX_SIDE
from mien.source.names import StreamAddress
from mien.source.pyav import ANY_TAGS
from mien.source.video_picture import Converter

OPEN_TIMEOUT = 10.0  # seconds; a restreamer may have to wake its own camera first
READ_TIMEOUT = 5.0  # seconds
BURST = 3  # frames that may come together over Wi-Fi and still be shown one by one
MAX_BACKLOG = 0.5  # seconds of unread video, past which a key frame replaces it
MAX_BYTES = 32 * 2**20  # of unread video, which a stream with no key frames could otherwise grow
CHECK_NETWORK = "check the camera and the network"

# Probing would hold back seconds of video to learn what the decoder finds by itself.
_NO_PROBING = {"probesize": "32", "analyzeduration": "1", "fpsprobesize": "0"}
_RTSP = {
    "rtsp_transport": "tcp",  # over UDP, a lost packet smears the face until the next key frame
    "allowed_media_types": "video",  # a camera's microphone is never asked for
}
_HTTP = {"http_proxy": ""}  # or the environment's proxy would see the login and the pictures
_TLS = {"tls_verify": "0"}  # cameras sign their own certificates
_OPTIONS = {"rtsp": _RTSP, "rtsps": _RTSP | _TLS, "http": _HTTP, "https": _HTTP | _TLS}
_LOGIN = "the login was refused; check the user and the password"
_NO_ANSWER = f"no answer; {CHECK_NETWORK}"
_CLOSED = f"the stream has ended or the connection was closed; {CHECK_NETWORK}"
_CAUSES: dict[type[Exception], str] = {
    av.error.HTTPUnauthorizedError: _LOGIN,
    av.error.HTTPForbiddenError: _LOGIN,
    av.error.HTTPNotFoundError: "there is no stream at this path; check it, or start the stream",
    av.error.HTTPServerError: "it gives no video; check the path, and close its other viewers",
    av.error.ExitError: _NO_ANSWER,  # PyAV's timeout
    TimeoutError: _NO_ANSWER,
    ConnectionRefusedError: "the connection was refused; check the port, and that streaming is on",
    ConnectionError: _CLOSED,
    EOFError: _CLOSED,
}


class Arrival(NamedTuple):
    packet: av.Packet
    at: float  # on the monotonic clock


class Video(NamedTuple):
    decoder: av.VideoCodecContext
    converter: Converter
    intra_only: bool  # each picture decodes alone


class Link:
    """Connects in the background. What `take` gives always decodes, in order, from the start."""

    def __init__(self, address: StreamAddress) -> None:
        self.video: Video | None = None  # known before the first packet
        self.skipped = 0  # packets that a key frame replaced
        self._address = address
        self._changed = threading.Condition()
        self._waiting: deque[Arrival] = deque()
        self._bytes = 0
        self._needs_key = True
        self._problem: str | None = None
        self._running = True
        self._thread = threading.Thread(target=self._run, name="camera", daemon=True)
        self._thread.start()

    def wait(self, timeout: float) -> bool:
        """Until there is a packet or a failure."""
        with self._changed:
            return bool(self._changed.wait_for(lambda: self._waiting or self._problem, timeout))

    def take(self, timeout: float) -> list[Arrival]:
        """The packets up to the next picture to show.

        Raises TimeoutError, or MienError once the connection is lost.
        """
        with self._changed:
            if not self.wait(timeout):
                raise TimeoutError
            if not self._waiting:
                raise MienError(f"camera {self._address}: {self._problem}")
            in_turn = len(self._waiting) <= BURST and self.video and not self.video.intra_only
            arrivals = [
                self._waiting.popleft() for _ in range(1 if in_turn else len(self._waiting))
            ]
            self._bytes -= sum(arrival.packet.size for arrival in arrivals)
        return arrivals

    def close(self) -> None:
        """FFmpeg cannot be woken, so a silent connection lasts until its timeout or next packet."""
        with self._changed:
            self._running = False
            self._clear()
        self._thread.join(0.5)

    def _run(self) -> None:
        problem, started = _CLOSED, time.monotonic()
        try:
            with self._open() as container:
                self._receive(container)
        except MienError as error:
            problem = str(error)
        except av.FFmpegError as error:
            # FFmpeg calls an RTSP server's silence invalid data.
            is_silent = self.video is None and time.monotonic() - started >= OPEN_TIMEOUT
            problem = _NO_ANSWER if is_silent else self._explain(error)
        finally:
            with self._changed:
                self._problem = problem
                self._changed.notify()

    def _open(self) -> InputContainer:
        return av.open(
            self._address.url(),
            format="rtsp" if self._address.is_rtsp else "mpjpeg",
            container_options=_NO_PROBING | _OPTIONS[self._address.scheme],
            timeout=(OPEN_TIMEOUT, READ_TIMEOUT),
            **ANY_TAGS,
        )

    def _receive(self, container: InputContainer) -> None:
        stream = next(iter(container.streams.video), None)
        if not (stream and (context := stream.codec_context)):
            raise MienError("its video codec is unknown; set the camera to H.264, H.265 or MJPEG")
        context.thread_count = 1  # each further thread would hold a frame back
        context.options = {"max_pixels": str(MAX_SIDE * MAX_SIDE)}
        self.video = Video(context, Converter(stream), context.codec.intra_only)
        for packet in container.demux(stream):
            with self._changed:
                if not self._running:
                    return
                if packet.size:
                    self._keep(Arrival(packet, time.monotonic()), self.video.intra_only)

    def _keep(self, arrival: Arrival, intra_only: bool) -> None:
        is_key = intra_only or arrival.packet.is_keyframe
        stale = self._waiting and arrival.at - self._waiting[0].at > MAX_BACKLOG
        if (stale and is_key) or self._bytes > MAX_BYTES:
            self.skipped += len(self._waiting)
            self._clear()
            self._needs_key = True
        if is_key or not self._needs_key:
            self._needs_key = False
            self._waiting.append(arrival)
            self._bytes += arrival.packet.size
            self._changed.notify()

    def _clear(self) -> None:
        self._waiting.clear()
        self._bytes = 0

    def _explain(self, error: av.FFmpegError) -> str:
        """Never the error's own text, which quotes the address with its password."""
        for kind, cause in _CAUSES.items():
            if isinstance(error, kind):
                return cause
        if isinstance(error, av.error.InvalidDataError):
            wanted = "RTSP video" if self._address.is_rtsp else "an MJPEG stream"
            return f"what it sends is not {wanted}; check the port and the path"
        if error.errno == errno.EIO and self.video is None:
            return "cannot connect; check the host's name, and whether the camera uses TLS"
        return f"cannot be read ({error.strerror}); {CHECK_NETWORK}"
