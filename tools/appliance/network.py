"""Measure `mien run` on a real RTSP server, from frame to subscriber. Linux only.

Needs mediamtx, ffmpeg and mosquitto on the PATH.
  restarts   a late start, then the server killed 20 times
  soak       lag and memory over half an hour
  cpu        the service's share of a core, for streams of several sizes
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import queue
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import av
import paho.mqtt.client as paho

from mien import assets
from tools.appliance.container import check
from tools.appliance.rtsp_server import QUIET_FFMPEG, RtspServer
from tools.service.mosquitto import Mosquitto

LOGIN = ("admin", "hunter2")
RESTARTS = 20
MAX_DELAY = 0.3  # seconds
MAX_LAG_GROWTH, MAX_MEMORY_GROWTH = 0.05, 5.0  # seconds, MB
H264 = "libx264 -preset veryfast -bf 0"
STREAMS = {  # height and encoder, at bit rates that cameras use
    "H.264 360p": (360, f"{H264} -b:v 500k"),
    "H.264 720p": (720, f"{H264} -b:v 2M"),
    "H.264 1080p": (1080, f"{H264} -b:v 4M"),
    "H.265 1080p": (1080, "libx265 -preset ultrafast -x265-params bframes=0:log-level=0 -b:v 2M"),
}


class Bench:
    """The service, a broker with a subscriber, and an RTSP server that is not yet started."""

    def __init__(self, folder: Path, stack: contextlib.ExitStack) -> None:
        self.folder = folder
        self.server = stack.enter_context(RtspServer(folder, LOGIN))
        self.heard: list[str] = []
        self.smiles: queue.SimpleQueue[float] = queue.SimpleQueue()
        broker = stack.enter_context(Mosquitto()).settings
        client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        client.on_message = lambda _client, _data, message: self._hear(message)
        client.connect(broker.broker.host, broker.broker.port)
        client.subscribe("#")
        client.loop_start()
        stack.callback(client.loop_stop)
        source = self.server.url(login=":".join(LOGIN))
        self.service = subprocess.Popen(
            [sys.executable, "-m", "mien", "run", "--source", source, "--mqtt", broker.url],
            env=os.environ | {"STATE_DIRECTORY": str(folder)},
            stdout=subprocess.DEVNULL,
            stderr=stack.enter_context((folder / "log").open("w")),
        )
        stack.callback(self.service.wait)
        stack.callback(self.service.terminate)

    def _hear(self, message: paho.MQTTMessage) -> None:
        self.heard.append(message.payload.decode())
        if message.topic.endswith("/expression") and _is_smile(json.loads(message.payload)):
            self.smiles.put(time.monotonic())

    def megabytes(self) -> float:
        pages = Path(f"/proc/{self.service.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE") / 1e6

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.service.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def handles(self) -> tuple[int, ...]:
        return tuple(len(os.listdir(f"/proc/{self.service.pid}/{n}")) for n in ("task", "fd"))


class Smile:
    """The sample smile and then an empty room, sent at known times."""

    def __init__(self, folder: Path) -> None:
        self._clip = encode(folder, "single_face.mp4", "tpad=stop_duration=3", f"{H264} -crf 20")
        command = [sys.executable, "-m", "mien", "replay", str(self._clip)]
        replayed = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
        self._onset = next(e["t"] for e in map(json.loads, replayed) if _is_smile(e))
        self._sent: list[float] = []  # when the frame went at which a replay reports the smile

    def delay(self, arrived: float) -> float:
        return min((arrived - sent for sent in self._sent[-2:]), key=abs)

    @contextlib.contextmanager
    def playing(self, url: str) -> Iterator[None]:
        stop = threading.Event()
        sender = threading.Thread(target=self._send, args=(url, stop))
        sender.start()
        try:
            yield
        finally:
            stop.set()
            sender.join()

    def _send(self, url: str, stop: threading.Event) -> None:
        with (
            contextlib.suppress(av.FFmpegError),  # the server has been killed
            av.open(self._clip) as clip,
            av.open(url, "w", "rtsp", {"rtsp_transport": "tcp"}) as output,
        ):
            stream = output.add_stream_from_template(clip.streams.video[0])
            started, number = time.monotonic(), 0
            while True:
                clip.seek(0)
                self._sent.append(started + number / 30 + self._onset)
                for packet in filter(lambda packet: packet.size, clip.demux(video=0)):
                    if stop.wait(started + number / 30 - time.monotonic()):
                        return
                    packet.pts = packet.dts = round(number / 30 / (packet.time_base or 1))
                    packet.stream = stream
                    output.mux(packet)
                    number += 1


def restarts(bench: Bench, _: float) -> None:
    smile, delays, handles = Smile(bench.folder), [], []
    while not any("refused" in message for message in bench.heard):
        time.sleep(0.1)
    for _ in range(1 + RESTARTS):
        with smile.playing(bench.server.start().url()):
            # The stream may be joined in mid-smile, so the second one is timed.
            bench.smiles.get(timeout=60)
            delays.append(smile.delay(bench.smiles.get(timeout=60)))
            handles.append(bench.handles())
            bench.server.kill()
        time.sleep(1)
    check(True, f"a smile arrives after a late start and each of {RESTARTS} restarts")
    check(handles[-1] <= handles[1], f"threads and open files: {handles[1]}, then {handles[-1]}")
    told = "".join(bench.heard) + (bench.folder / "log").read_text()
    check(LOGIN[1] not in told, "the password is in no message and no log")
    _check_delays(delays)


def soak(bench: Bench, minutes: float) -> None:
    smile, delays, memory = Smile(bench.folder), [], []
    with smile.playing(bench.server.start().url()):
        bench.smiles.get(timeout=60)
        end = time.monotonic() + 60 * minutes
        while time.monotonic() < end:
            delays.append(smile.delay(bench.smiles.get(timeout=60)))
            memory.append(bench.megabytes())
    sixth = len(delays) // 6
    first, last = statistics.median(delays[:sixth]), statistics.median(delays[-sixth:])
    check(last - first < MAX_LAG_GROWTH, f"lag: {first:.3f} s at first, {last:.3f} s at last")
    warm, most = memory[sixth], max(memory[sixth:])
    check(most - warm < MAX_MEMORY_GROWTH, f"memory: {warm:.1f} MB when warm, {most:.1f} at most")
    _check_delays(delays)


def cpu(bench: Bench, _: float) -> None:
    bench.server.start()
    for name, (height, encoder) in STREAMS.items():
        scene = f"trim=duration=4,scale=-2:{height},noise=alls=4:allf=t"  # as a sensor's
        sender = bench.server.play(
            encode(bench.folder, "WolfgangLanger_Pexels.mp4", scene, encoder)
        )
        time.sleep(12)
        before, started = bench.cpu_seconds(), time.monotonic()
        time.sleep(20)
        share = (bench.cpu_seconds() - before) / (time.monotonic() - started)
        health = next(json.loads(text) for text in bench.heard[::-1] if '"camera":' in text)
        print(f"{name:12} {share:5.1%} of a core, {bench.megabytes():.0f} MB, {health['fps']} fps")
        sender.kill()


def encode(folder: Path, sample: str, filters: str, encoder: str) -> Path:
    """At 30 fps, with a key frame each second."""
    clip = folder / "stream.mp4"
    options = ["-an", "-vf", f"fps=30,{filters}", "-g", "30", "-c:v", *encoder.split()]
    subprocess.run([*QUIET_FFMPEG, "-y", "-i", assets.fetch(sample), *options, clip], check=True)
    return clip


def _is_smile(event: dict[str, object]) -> bool:
    return (event["event_type"], event.get("phase")) == ("happiness", "begin")


def _check_delays(delays: list[float]) -> None:
    figures = f"median {statistics.median(delays):.3f} s, at most {max(delays):.3f} s"
    check(max(delays) <= MAX_DELAY, f"added delay over {len(delays)} smiles: {figures}", delays)


def main() -> None:
    measures = {measure.__name__: measure for measure in (restarts, soak, cpu)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--minutes", type=float, default=30, help="of the soak")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        measures[args.measure](Bench(Path(folder), stack), args.minutes)


if __name__ == "__main__":
    main()
