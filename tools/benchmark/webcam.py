"""What it costs to get grey from a USB camera's formats, and what going through colour would."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator
from pathlib import Path

import cv2

from mien.source.usb_camera import MJPG, YUYV, grey_of
from tools.benchmark import scenes
from tools.markdown import table

FORMATS = ("YUYV", 640, 480), ("MJPEG", 1280, 720), ("MJPEG", 1920, 1080)


def report(data: Path) -> Iterator[str]:
    images = [image for image, _ in itertools.islice(scenes.talking(data), 60)]
    rows = []
    for name, width, height in FORMATS:
        own = theirs = 0.0
        for image in (cv2.resize(image, (width, height)) for image in images):
            is_raw = name == "YUYV"
            yuyv, jpeg = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_YUYV), cv2.imencode(".jpg", image)[1]
            start = time.process_time()
            grey_of(yuyv if is_raw else jpeg, YUYV if is_raw else MJPG, (height, width))
            middle = time.process_time()
            colour = cv2.cvtColor(yuyv, cv2.COLOR_YUV2BGR_YUYV) if is_raw else cv2.imdecode(jpeg, 1)
            assert colour is not None
            cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
            own, theirs = own + middle - start, theirs + time.process_time() - middle
        milliseconds = 1000 * own / len(images)
        rows.append([f"{name}, {width}x{height}", f"{milliseconds:.2f}", f"{own / theirs:.2f}"])
    yield table(["A USB camera's format", "ms of CPU a frame", "Of going through colour"], rows)
