"""Drives mien's camera source against the real picamera2. Runs inside the container."""

from __future__ import annotations

import gc
import os
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from mien.errors import MienError
from mien.source.camera import open_camera
from mien.source.camera_settings import CameraSettings
from mien.source.pi_camera import BUFFERS


def refusal(action: Callable[[], object]) -> str:
    try:
        action()
    except MienError as error:
        return str(error)
    return "no error"


def start() -> Any:
    return open_camera("pi", CameraSettings())


def resources() -> tuple[int, int]:
    gc.collect()
    return len(os.listdir("/proc/self/fd")), threading.active_count()


def frames_are_grey_and_timed() -> None:
    with start() as camera:
        frames = [camera.read() for _ in range(45)]
    assert frames[0].image.shape == (480, 640) and frames[0].image.std() > 20, camera.description
    gaps = np.diff([frame.t for frame in frames])
    assert frames[0].t == 0 and gaps.min() > 0 and abs(np.median(gaps) - 1 / 30) < 0.01, gaps


def a_slow_reader_gets_the_newest_frame() -> None:
    with start() as camera:
        camera.read()
        time.sleep(1)
        assert camera.read().t > 0.8 and camera.dropped > 20, camera.dropped


def a_busy_camera_is_named_and_retries_leak_nothing() -> None:
    with start():
        assert "busy" in refusal(start), refusal(start)
        before = resources()
        for _ in range(20):
            refusal(start)
        # Each frame in flight has a file open too.
        assert resources()[0] <= before[0] + BUFFERS, (before, resources())


def a_stall_is_named_and_the_camera_opens_again() -> None:
    with start() as camera:
        camera.read()
        # Holding every buffer stops the stream, as a loose cable does.
        held = [camera._device.capture_request(wait=5) for _ in range(BUFFERS)]
        assert "stalled" in refusal(lambda: camera.read(0.3))
    for request in held:
        request.release()
    with start() as camera:
        camera.read()


def reopening_leaks_nothing() -> None:
    counts = []
    for _ in range(6):
        with start() as camera:
            camera.read()
        counts.append(resources())
    assert counts[-1] == counts[1], counts


if __name__ == "__main__":
    for probe in (
        frames_are_grey_and_timed,
        a_slow_reader_gets_the_newest_frame,
        a_busy_camera_is_named_and_retries_leak_nothing,
        a_stall_is_named_and_the_camera_opens_again,
        reopening_leaks_nothing,
    ):
        probe()
        print(f"ok      {probe.__name__.replace('_', ' ')}", flush=True)
