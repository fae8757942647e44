"""Lets the real picamera2 run on libcamera's virtual camera. Imported inside the container.

That camera has no raw stream, and a container has no DMA heap, so those two are supplied.
"""

from __future__ import annotations

import mmap
import os
from typing import Any

import libcamera
from picamera2 import picamera2
from picamera2.allocators import Allocator

SIZE = (640, 480)


class Access:
    """Brackets the use of a buffer. Leaving fails while an array still uses it."""

    def __init__(self, _allocator: Allocator, buffer: Any, _write: bool) -> None:
        self._descriptor = buffer.planes[0].fd

    def __enter__(self) -> mmap.mmap:
        self._memory = mmap.mmap(self._descriptor, 0)
        return self._memory

    def __exit__(self, *_: object) -> None:
        self._memory.close()


class SharedMemory(Allocator):
    def __init__(self) -> None:
        self.sync = Access
        self._streams: dict[Any, list[Any]] = {}

    def allocate(self, configuration: Any, _use_case: str) -> None:
        self._streams = {
            stream.stream: [self._yuv420(stream) for _ in range(stream.buffer_count)]
            for stream in configuration
        }

    def buffers(self, stream: Any) -> list[Any]:
        return self._streams[stream]

    def _yuv420(self, stream: Any) -> Any:
        luma = stream.stride * stream.size.height
        with open(os.memfd_create("picture"), "r+b") as memory:
            memory.truncate(stream.frame_size)
            planes, offset = [], 0
            for length in (luma, luma // 4, luma // 4):
                plane = libcamera.FrameBuffer.Plane()
                plane.fd, plane.offset, plane.length = memory.fileno(), offset, length
                planes.append(plane)
                offset += length
            return libcamera.FrameBuffer(planes)


picamera2.DmaAllocator = SharedMemory
picamera2.Picamera2._get_raw_modes = lambda _: [{"format": "YUV420", "size": SIZE}]
