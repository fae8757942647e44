"""`--overlay`: the annotated pictures as a video that browsers play."""

from __future__ import annotations

import os
from collections import deque
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

import av
import cv2
import numpy as np

from mien.events import Event
from mien.replay.annotation import EVENT_ROWS, annotate, blank
from mien.replay.paths import check_is_no_recording, check_suffix, writing
from mien.replay.step import Step
from mien.source.pyav import ANY_TAGS

if TYPE_CHECKING:
    from av.container import OutputContainer

H264 = ("libx264", {"preset": "ultrafast", "qp": "24"})  # rate control would take a third more
VP9 = ("libvpx-vp9", {"deadline": "realtime", "cpu-used": "7", "crf": "30", "b": "0"})
ENCODERS = {".mp4": H264, ".webm": VP9, ".mov": H264, ".mkv": H264}
MARK = "mien overlay"  # in the file's comment; only a video with it is ever replaced
TICK = Fraction(1, 1000)  # seconds
CLIP_GAP = 40  # ticks from one clip's last frame to the next one's first
BT601 = 6  # FFmpeg's number for the matrix that OpenCV converts BGR with


class OverlayVideo:
    """Keeps each frame's own time. Several clips follow one another, in the first one's shape."""

    needs_outlines = True

    def __init__(self, path: Path) -> None:
        check_suffix(path, list(ENCODERS))
        check_is_no_recording(path, is_ours=_is_overlay)
        self._path = path
        self._video: tuple[OutputContainer, av.VideoStream] | None = None
        self._held: Step | None = None  # one frame back, so that the last shows the closing events
        self._recent: deque[Event] = deque(maxlen=EVENT_ROWS)
        self._picture: np.ndarray | None = None  # reused, as fresh memory is slow
        self._planes: np.ndarray | None = None
        self._clip_start = 0
        self._tick = -CLIP_GAP

    def add(self, step: Step) -> None:
        self._write_held()
        if step.number == 0:
            self._recent.clear()
            self._clip_start = self._tick + CLIP_GAP
        self._recent.extend(step.events)
        self._held = step

    def end_clip(self, events: list[Event]) -> None:
        self._recent.extend(events)

    def close(self) -> None:
        self._write_held()
        if self._video:
            container, stream = self._video
            with writing(self._path), container:
                container.mux(stream.encode(None))

    def _write_held(self) -> None:
        step, self._held = self._held, None
        if step is None:
            return
        picture = self._picture = blank(step.size) if self._picture is None else self._picture
        annotate(picture, step, self._recent)
        self._planes = cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420, self._planes)
        frame = av.VideoFrame.from_numpy_buffer(
            np.asarray(self._planes, np.uint8), format="yuv420p"
        )
        self._tick = max(self._tick + 1, self._clip_start + round(step.t / TICK))
        frame.pts, frame.time_base = self._tick, TICK
        with writing(self._path):
            container, stream = self._video or self._open(picture)
            self._video = None  # if this fails, FFmpeg would crash on any further write
            container.mux(stream.encode(frame))
            self._video = container, stream

    def _open(self, picture: np.ndarray) -> tuple[OutputContainer, av.VideoStream]:
        suffix = self._path.suffix.lower()
        codec, options = ENCODERS[suffix]
        # With its index at the front, an MP4 plays before it has all been loaded.
        layout = {"movflags": "faststart"} if suffix in (".mp4", ".mov") else {}
        container = av.open(os.path.abspath(self._path), "w", options=layout)
        container.metadata["comment"] = MARK
        stream = container.add_stream(codec, rate=30, options=options)
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.height, encoder.width = picture.shape[:2]
        encoder.pix_fmt, encoder.time_base, encoder.colorspace = "yuv420p", TICK, BT601
        encoder.thread_type = "FRAME"  # so that it encodes while the next frame is made
        return container, stream


def _is_overlay(path: Path) -> bool:
    try:
        with av.open(os.path.abspath(path), **ANY_TAGS) as video:
            return MARK in video.metadata.values()
    except av.FFmpegError:
        return False
