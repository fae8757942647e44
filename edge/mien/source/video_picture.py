"""PyAV's frames as mien's images: upright, with square pixels, and full range."""

from __future__ import annotations

import math
from typing import SupportsFloat

import av
import cv2
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.video.reformatter import ColorRange, VideoReformatter

from mien.source._luma import full_range

# Formats whose first plane is luma, so that grey needs no colour conversion.
EIGHT_BIT = (*(f"yuv{j}{c}p" for j in ("", "j") for c in (420, 422, 440, 444)), "nv12", "nv21")
TEN_BIT = ("yuv420p10le", "yuv422p10le", "yuv444p10le")
NEARLY_SQUARE = 0.01  # scalers leave such ratios behind when they round a size
MAX_STRETCH = 8  # beyond this, the ratio is a damaged field


class Converter:
    """For the frames of one stream, in order. Each image is an array of its own."""

    def __init__(self, decoder: av.VideoCodecContext, stated: SupportsFloat | None = None) -> None:
        """`stated` is the container's shape of a pixel."""
        self._decoder = decoder
        # The container's word goes before the codec's, which may change along the way.
        self._stated_aspect = stated if stated != decoder.sample_aspect_ratio else None
        self._to_grey, self._to_colour = VideoReformatter(), VideoReformatter()
        self._display: tuple[float, ...] = (1, 0, 0, 1)

    def grey(self, frame: av.VideoFrame) -> np.ndarray:
        name, plane = frame.format.name, frame.planes[0]
        if name not in EIGHT_BIT + TEN_BIT or plane.line_size < 0:  # or stored from the last row
            return self._as_shown(frame, self._reformatted(self._to_grey, frame, "gray"))
        luma: np.ndarray = np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)
        if name in TEN_BIT:
            luma = cv2.convertScaleAbs(luma.view(np.uint16), alpha=1 / 4)
        if frame.color_range == ColorRange.JPEG or name.startswith("yuvj"):
            return self._as_shown(frame, luma[: frame.height, : frame.width].copy())
        grey = np.empty((frame.height, frame.width), np.uint8)
        full_range(luma, grey)
        return self._as_shown(frame, grey)

    def colour(self, frame: av.VideoFrame) -> np.ndarray:
        """BGR."""
        return self._as_shown(frame, self._reformatted(self._to_colour, frame, "bgr24"))

    def size(self, frame: av.VideoFrame) -> tuple[int, int]:
        """Width and height with square pixels, before any turn. No side shrinks."""
        aspect = float(self._stated_aspect or self._decoder.sample_aspect_ratio or 1)
        if abs(aspect - 1) < NEARLY_SQUARE or not 1 / MAX_STRETCH <= aspect <= MAX_STRETCH:
            return frame.width, frame.height
        return round(frame.width * max(aspect, 1)), round(frame.height / min(aspect, 1))

    def _reformatted(self, scaler: VideoReformatter, frame: av.VideoFrame, to: str) -> np.ndarray:
        result = scaler.reformat(
            frame, format=to, src_color_range=frame.color_range, dst_color_range=ColorRange.JPEG
        )
        image = result.to_ndarray()  # the decoder's own memory, if nothing had to be done
        return image.copy() if result is frame else np.ascontiguousarray(image)

    def _as_shown(self, frame: av.VideoFrame, image: np.ndarray) -> np.ndarray:
        if (size := self.size(frame)) != (frame.width, frame.height):
            image = cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
        self._display = _display_matrix(frame) or self._display  # some come only with key frames
        a, b, c, d = self._display  # x goes to ax + cy, and y to bx + dy
        if abs(b) > abs(a):
            image, a, d = cv2.transpose(image), c, b
        if a < 0 or d < 0:
            image = cv2.flip(image, -1 if a < 0 and d < 0 else int(a < 0))
        return image


def _display_matrix(frame: av.VideoFrame) -> tuple[float, ...] | None:
    """Its linear part. Unlike `frame.rotation`, it tells a mirror image from a half turn."""
    try:  # `frame.side_data` would tie the frame into a cycle, and keep it until a collection
        matrix = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    except ValueError:  # PyAV has no name for some other data on this frame
        cos, sin = (round(part(math.radians(frame.rotation))) for part in (math.cos, math.sin))
        return cos, -sin, sin, cos
    if matrix is None:
        return None
    return tuple(np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]].tolist())
