"""What the whole service costs, with and without `signals`. Linux only.

Frames are decoded beforehand, since a camera needs no decoder, and shown at 30 a second. The same
four seconds play over and over, with signals on for every other turn, so both meet the same load.
"""

from __future__ import annotations

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from mien import assets
from mien.sensor import Sensor
from mien.service.feed import Feed
from mien.service.loop import Service
from mien.settings import Settings
from mien.settings.mqtt import MqttSettings
from mien.source.camera_settings import CameraSettings
from mien.source.clip import Clip
from mien.source.live import Camera
from tools.service.mosquitto import Mosquitto

FPS, TURN = 30, 120  # and frames
SETTLING = 10  # frames of each turn that are not counted, since the setting has just changed


class PacedCamera(Camera):
    def __init__(self, path: str, on_frame: Callable[[int], None]) -> None:
        super().__init__("paced", CameraSettings())
        with Clip(path) as clip:
            half = [frame.image.copy() for frame in itertools.islice(clip, TURN // 2)]
        self._pictures, self._on_frame = half + half[::-1], on_frame
        self._due, self._shown = 0.0, -1

    def _capture(self, timeout: float) -> tuple[np.ndarray, float]:
        self._due, self._shown = max(self._due + 1 / FPS, time.monotonic()), self._shown + 1
        self._on_frame(self._shown)
        time.sleep(max(self._due - time.monotonic(), 0))
        return self._pictures[self._shown % TURN % len(self._pictures)], self._shown / FPS

    def _release(self) -> None:
        pass


def cpu_a_frame(mqtt: MqttSettings, path: str, turns: int) -> list[float]:
    """Milliseconds in each turn, for all threads. The odd turns have signals."""
    starts, spent = [], []

    def on_frame(number: int) -> None:
        turn, place = divmod(number, TURN)
        if place == SETTLING:
            starts.append(time.process_time())
        elif place == 0 and turn:
            spent.append(1000 * (time.process_time() - starts[-1]) / (TURN - SETTLING))
            service.settings.change({"signals.rate": FPS * (turn % 2)})
            if turn == turns:
                service.stop()

    settings, feed = Settings(device="cost", mqtt=mqtt), Feed(lambda: PacedCamera(path, on_frame))
    service = Service(settings, feed, Sensor(settings), lambda _: None)
    service.run()
    return spent


def peak_memory(url: str, path: str) -> float:
    """Megabytes that `mien run` itself takes, with its decoder."""
    command = [sys.executable, "-m", "mien", "run", "--source", path, "--loop", "--mqtt", url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as service:
        assert service.stdout
        for _ in range(10):
            service.stdout.readline()
        status = Path(f"/proc/{service.pid}/status").read_text()
        service.terminate()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", nargs="?", help="default: the sample smile")
    parser.add_argument("--pairs", type=int, default=8, help="of turns")
    args = parser.parse_args()
    path = args.clip or str(assets.fetch("single_face.mp4"))
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as state, Mosquitto() as broker:
        os.environ["STATE_DIRECTORY"] = state
        spent = cpu_a_frame(broker.settings, path, 2 + 2 * args.pairs)[2:]  # less the warm-up
        plain, live = np.median(spent[::2]), np.median(spent[1::2])
        print(f"without signals: {plain:.3f} ms of CPU a frame")
        print(f"with {FPS} a second: {live:.3f} ms, {live / plain - 1:+.1%}")
        print(f"peak memory of mien run: {peak_memory(broker.settings.url, path):.0f} MB")


if __name__ == "__main__":
    main()
