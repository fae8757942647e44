"""Run the real service over a million frames of real clips: does anything grow? Linux only.

The clips are decoded once and shown without waiting. In each stretch between two measurements
the camera fails, the broker is killed, and the privacy switch goes off and on.
"""

from __future__ import annotations

import argparse
import itertools
import math
import os
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from mien import assets
from mien.errors import MienError
from mien.publish.connection import Connection
from mien.publish.subscriber import read_health
from mien.sensor import Sensor
from mien.service import health
from mien.service.feed import Feed
from mien.service.loop import Service
from mien.settings import Settings
from mien.source.camera_settings import CameraSettings
from mien.source.clip import Clip
from mien.source.live import Camera
from tools.service.mosquitto import Mosquitto

STRETCHES, WARM_UP_STRETCHES = 20, 2
ALLOWED_GROWTH = 5.0  # MB
SIZE = (640, 360)
EMPTY_ROOM_FRAMES = 1500  # between visits, as in most rooms most of the time


class Usage(NamedTuple):
    megabytes: float
    threads: int
    files: int


def usage() -> Usage:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    counts = (len(os.listdir(f"/proc/self/{name}")) for name in ("task", "fd"))
    return Usage(pages * os.sysconf("SC_PAGE_SIZE") / 1e6, *counts)


class Reel:
    """Visits with a smile, a covered mouth and laughter, and an empty room, for ever."""

    def __init__(self) -> None:
        room = self._pictures("no_face.mp4")[:1] * EMPTY_ROOM_FRAMES
        visits = self._pictures("single_face.mp4") + self._pictures("WolfgangLanger_Pexels.mp4")
        self.pictures = itertools.cycle(visits + room)
        self.shown = 0
        self.unplugged = False

    def _pictures(self, name: str) -> list[np.ndarray]:
        with Clip(assets.fetch(name)) as clip:
            return [cv2.resize(frame.image, SIZE, interpolation=cv2.INTER_AREA) for frame in clip]


class ReelCamera(Camera):
    def __init__(self, reel: Reel) -> None:
        super().__init__("reel", CameraSettings())
        self._reel = reel

    def _capture(self, timeout: float) -> tuple[np.ndarray, float]:
        if self._reel.unplugged:
            self._reel.unplugged = False
            raise MienError("camera reel: unplugged on purpose")
        self._reel.shown += 1
        return next(self._reel.pictures).copy(), self._reel.shown / 30

    def _release(self) -> None:
        pass


def disturb(reel: Reel, broker: Mosquitto) -> None:
    reel.unplugged = True
    broker.restart()
    while not read_health(broker.settings, "soak"):
        time.sleep(0.1)
    switch(broker, "OFF")
    switch(broker, "ON")


def switch(broker: Mosquitto, position: str) -> None:
    with Connection(broker.settings, "soak-switch") as link:
        link.subscribe("mien/soak/enabled")
        link.publish("mien/soak/enabled/set", position)
        link.wait_until(lambda: position in [m.payload.decode() for m in link.received], 60)


def measure(frames: int, reel: Reel, broker: Mosquitto, running: Future[None]) -> list[Usage]:
    found = []
    for stretch in range(1, STRETCHES + 1):
        disturb(reel, broker)
        settled = time.monotonic() + 1
        while reel.shown < frames * stretch / STRETCHES or time.monotonic() < settled:
            if running.done():
                sys.exit(f"FAILED the service ended: {running.exception()!r}")
            time.sleep(0.2)
        found.append(usage())
        print("{:9} frames {:7.1f} MB {:3} threads {:3} files".format(reel.shown, *found[-1]))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=1_000_000)
    frames = parser.parse_args().frames
    cv2.setNumThreads(1)
    health.OVERLOADED = math.inf  # a loop that never waits would otherwise economise throughout
    reel, kinds = Reel(), Counter[str]()
    with (
        tempfile.TemporaryDirectory() as state,
        Mosquitto() as broker,
        ThreadPoolExecutor(1) as pool,
    ):
        os.environ["STATE_DIRECTORY"] = state
        settings = Settings(device="soak", mqtt=broker.settings)
        feed, sensor = Feed(lambda: ReelCamera(reel)), Sensor(device="soak")
        service = Service(settings, feed, sensor, lambda event: kinds.update([event.kind]))
        running = pool.submit(service.run)
        try:
            warm, *later = measure(frames, reel, broker, running)[WARM_UP_STRETCHES - 1 :]
        finally:
            service.stop()
    growth = Usage(*np.max(later, axis=0) - warm)
    print(f"events: {dict(kinds)}")
    print("most growth after warm-up: {:.1f} MB, {:.0f} threads, {:.0f} files".format(*growth))
    if growth.megabytes > ALLOWED_GROWTH or growth.threads > 0 or growth.files > 0:
        sys.exit("FAILED")


if __name__ == "__main__":
    main()
