"""Writing frames to a file that keeps the time of each: Motion JPEG in Matroska.

OpenCV's writer knows only a constant rate and hides write errors. Here every frame reaches the
file whole and at once, so a recording plays even if it was never closed.
"""

from __future__ import annotations

import errno
import shutil
import struct
from pathlib import Path
from typing import Self

import cv2

from mien.errors import MienError
from mien.source.frame import Frame

SUFFIX = ".mkv"
JPEG_QUALITY = 92
TICKS = 10_000  # a second
SPARE_BYTES = 200 << 20  # a Pi whose card is full may not start again

# Element ids, from RFC 8794 and RFC 9559.
EBML, DOC_TYPE, DOC_VERSION, DOC_READ_VERSION = "1a45dfa3", "4282", "4287", "4285"
SEGMENT, INFO, TIME_SCALE, DURATION = "18538067", "1549a966", "2ad7b1", "4489"
MUXING_APP, WRITING_APP = "4d80", "5741"
TRACKS, TRACK, NUMBER, UID, TYPE, CODEC = "1654ae6b", "ae", "d7", "73c5", "83", "86"
FRAME_DURATION, VIDEO, WIDTH, HEIGHT = "23e383", "e0", "b0", "ba"
CLUSTER, TIMESTAMP, BLOCK = "1f43b675", "e7", "a3"
KEY_FRAME_OF_TRACK_1 = b"\x81\x00\x00\x80"
UNKNOWN_SIZE = (1 << 56) - 1


class Recording:
    """A new file; an existing one is never touched. With no frame written, none is left."""

    def __init__(self, path: Path, fps: float) -> None:
        if path.suffix.lower() != SUFFIX:
            raise MienError(
                f"{path}: recordings are Matroska, which keeps each frame's time; "
                f"name it {path.stem or 'clip'}{SUFFIX}"
            )
        try:
            self._file = path.open("xb", buffering=0)
        except FileExistsError:
            raise MienError(f"{path}: already exists; choose another name") from None
        except OSError as error:
            raise MienError(f"{path}: {error.strerror}; choose another folder") from None
        self.path, self.frames, self.seconds = path, 0, 0.0
        self._period = 1 / fps
        self._shape: tuple[int, ...] = ()
        self._whole = 0  # bytes, up to the end of the last whole frame

    def write(self, frame: Frame) -> None:
        _, jpeg = cv2.imencode(".jpg", frame.image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
        block = _element(BLOCK, KEY_FRAME_OF_TRACK_1, jpeg.tobytes())
        data = _element(CLUSTER, _element(TIMESTAMP, round(frame.t * TICKS)), block)
        if not self.frames:
            self._shape = frame.image.shape
            data = self._header(UNKNOWN_SIZE) + data
        try:
            full = shutil.disk_usage(self.path.parent).free < SPARE_BYTES
            if full or self._file.write(data) < len(data):
                raise OSError(errno.ENOSPC, "the disk is nearly full")
        except OSError as error:
            raise MienError(
                f"{self.path}: stopped after {self.seconds:.1f} s ({error.strerror}); "
                "make room, or record to another disk"
            ) from None
        self._whole += len(data)
        self.frames += 1
        self.seconds = frame.t + self._period

    def close(self) -> None:
        with self._file:
            if self.frames:
                self._file.truncate(self._whole)
                self._file.seek(0)
                self._file.write(self._header(self._whole - len(_OPENING) - 8))
        if not self.frames:
            self.path.unlink()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _header(self, segment_size: int) -> bytes:
        """Always of one length, so that closing can write the size and duration over it."""
        info = _element(
            INFO,
            _element(TIME_SCALE, 10**9 // TICKS),
            _element(MUXING_APP, b"mien"),
            _element(WRITING_APP, b"mien"),
            _element(DURATION, struct.pack(">d", self.seconds * TICKS)),
        )
        track = _element(
            TRACK,
            *(_element(name, 1) for name in (NUMBER, UID, TYPE)),
            _element(CODEC, b"V_MJPEG"),
            _element(FRAME_DURATION, round(self._period * 1e9)),
            _element(VIDEO, _element(WIDTH, self._shape[1]), _element(HEIGHT, self._shape[0])),
        )
        return _OPENING + _size(segment_size) + info + _element(TRACKS, track)


def _element(name: str, *parts: bytes | int) -> bytes:
    body = b"".join(part.to_bytes(8) if isinstance(part, int) else part for part in parts)
    return bytes.fromhex(name) + _size(len(body)) + body


def _size(size: int) -> bytes:
    return b"\x01" + size.to_bytes(7)


_OPENING = _element(
    EBML, _element(DOC_TYPE, b"matroska"), _element(DOC_VERSION, 2), _element(DOC_READ_VERSION, 2)
) + bytes.fromhex(SEGMENT)
