"""What the whole service costs, with and without `signals` or a browser on the page. Linux only.

Frames are decoded beforehand, since a camera needs no decoder, and shown at 30 a second. The same
four seconds play over and over, with the feature on for every other turn, so both meet one load.
"""

from __future__ import annotations

import argparse
import itertools
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

import cv2
import numpy as np

from mien import assets
from mien.cli.timed_page import TimedPage
from mien.sensor import Sensor
from mien.service.feed import Feed
from mien.service.loop import Service
from mien.settings import PreviewSettings, Settings
from mien.settings.mqtt import MqttSettings
from mien.source.camera_settings import CameraSettings
from mien.source.clip import Clip
from mien.source.live import Camera
from tools.service.mosquitto import Mosquitto

FPS, TURN = 30, 120  # and frames
SETTLING = 10  # frames of each turn that are not counted, since the setting has just changed
# Asks for views as the page does, on one connection, and prints a line for each picture.
BROWSER = """
import http.client, sys
link = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
while True:
    link.request("GET", "/view?token=" + sys.argv[2])
    if b'"picture"' in link.getresponse().read():
        print(flush=True)
"""

Toggle = Callable[[bool], None]


class PacedCamera(Camera):
    def __init__(self, path: str, on_frame: Callable[[int], None]) -> None:
        super().__init__("paced", CameraSettings())
        with Clip(path) as clip:
            half = [frame.image.copy() for frame in itertools.islice(clip, TURN // 2)]
        self._pictures, self._on_frame = half + half[::-1], on_frame
        self._due, self._shown = 0.0, -1

    def _capture(self, timeout: float) -> tuple[np.ndarray, float]:
        while True:
            self._due, self._shown = max(self._due + 1 / FPS, time.monotonic()), self._shown + 1
            self._on_frame(self._shown)
            if not self._spares(self._shown / FPS):
                break
        time.sleep(max(self._due - time.monotonic(), 0))
        return self._pictures[self._shown % TURN % len(self._pictures)], self._shown / FPS

    def _release(self) -> None:
        pass


@contextmanager
def signals(service: Service) -> Iterator[Toggle]:
    yield lambda on: service.settings.change({"signals.rate": FPS * on})


@contextmanager
def browser(service: Service) -> Iterator[Toggle]:
    """The page is open throughout. The browser is a process of its own, and is not counted."""
    with closing(TimedPage(service)) as page:
        before = _memory("self", "VmRSS")
        link = page.open(3600, "127.0.0.1")
        print(f"opening the page takes {_memory('self', 'VmRSS') - before:.0f} MB")
        command = [sys.executable, "-c", BROWSER, str(link["port"]), link["token"]]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as client:
            started = time.monotonic()
            try:
                yield lambda on: client.send_signal(signal.SIGCONT if on else signal.SIGSTOP)
            finally:
                client.kill()
            pictures, watched = len(client.communicate()[0]), (time.monotonic() - started) / 2
            print(f"the browser got about {pictures / watched:.0f} pictures a second")


def cpu_a_frame(
    mqtt: MqttSettings,
    path: str,
    turns: int,
    feature: Callable[[Service], AbstractContextManager[Toggle]],
) -> list[float]:
    """Milliseconds in each turn, for all threads. The odd turns have the feature on."""
    starts, spent = [], []

    def on_frame(number: int) -> None:
        turn, place = divmod(number, TURN)
        if place == SETTLING:
            starts.append(time.process_time())
        elif place == 0 and turn:
            spent.append(1000 * (time.process_time() - starts[-1]) / (TURN - SETTLING))
            toggle(turn % 2 == 1)
            if turn == turns:
                service.stop()

    settings = Settings(device="cost", mqtt=mqtt, preview=PreviewSettings(port=0))
    feed = Feed(lambda: PacedCamera(path, on_frame))
    service = Service(settings, feed, Sensor(settings), lambda _: None)
    with feature(service) as toggle:
        toggle(False)
        service.run()
    return spent


def peak_memory(url: str, path: str) -> float:
    """Megabytes that `mien run` itself takes, with its decoder."""
    command = [sys.executable, "-m", "mien", "run", "--source", path, "--loop", "--mqtt", url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as service:
        assert service.stdout
        for _ in range(10):
            service.stdout.readline()
        peak = _memory(service.pid, "VmHWM")
        service.terminate()
    return peak


def _memory(process: int | str, field: str) -> float:
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", nargs="?", help="default: the sample smile")
    parser.add_argument("--pairs", type=int, default=8, help="of turns")
    parser.add_argument("--page", action="store_true", help="measure the page, not the signals")
    args = parser.parse_args()
    feature, name = (browser, "a browser") if args.page else (signals, f"{FPS} signals a second")
    path = args.clip or str(assets.fetch("single_face.mp4"))
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as state, Mosquitto() as broker:
        os.environ["STATE_DIRECTORY"] = state
        spent = cpu_a_frame(broker.settings, path, 2 + 2 * args.pairs, feature)[
            2:
        ]  # less the warm-up
        plain, live = np.median(spent[::2]), np.median(spent[1::2])
        print(f"without: {plain:.3f} ms of CPU a frame")
        print(f"with {name}: {live:.3f} ms, {live / plain - 1:+.1%}")
        print(f"peak memory of mien run: {peak_memory(broker.settings.url, path):.0f} MB")


if __name__ == "__main__":
    main()
