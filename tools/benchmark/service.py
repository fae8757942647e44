"""The whole service with a broker, and the Landmarker, each at 30 fps on the same frames."""

from __future__ import annotations

import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from mien.source.frame import Frame
from tools.benchmark import race, scenes, worker
from tools.markdown import table
from tools.service.mosquitto import Mosquitto

FPS, WARM_UP, SECONDS = 30, 3, 12
# An uncompressed clip stands in for a camera, which hands over its frames ready to use.
SOURCES = {
    "uncompressed frames": ("clip.y4m", "-pix_fmt yuv420p"),
    "an H.264 clip": ("clip.mp4", "-pix_fmt yuv420p -preset veryfast"),
}


def report(data: Path, peer: race.Peer) -> Iterator[str]:
    images = [image for image, _ in itertools.islice(scenes.talking(data), FPS * 20)]
    frames = [Frame(image, index / FPS) for index, image in enumerate(images)]
    rows = []
    with tempfile.TemporaryDirectory() as folder, Mosquitto() as broker:
        settings = Path(folder, "mien.toml")
        settings.write_text(f'[mqtt]\nurl = "{broker.settings.url}"\n')
        for name, (file, options) in SOURCES.items():
            _write(frames, clip := Path(folder, file), options)
            ours, megabytes, theirs = _side_by_side(settings, clip, frames, peer)
            rows.append([name, f"{ours:.2f}", f"1/{theirs / ours:.1f}", f"{megabytes:.0f}"])
    yield table(
        ["`mien run` at 30 fps, on", "ms of CPU a frame", "Of the Landmarker", "Peak memory, MB"],
        rows,
    )


def _write(frames: list[Frame], clip: Path, options: str) -> None:
    size = "x".join(map(str, scenes.VGA))
    command = f"ffmpeg -v error -f rawvideo -pix_fmt bgr24 -s {size} -r {FPS} -i - {options}"
    raw = b"".join(frame.image.tobytes() for frame in frames)
    subprocess.run([*command.split(), clip], input=raw, check=True)


def _side_by_side(
    settings: Path, clip: Path, frames: list[Frame], peer: race.Peer
) -> tuple[float, float, float]:
    """Our milliseconds a frame, our peak megabytes, and the Landmarker's milliseconds."""
    command = [sys.executable, "-m", "mien", "run", f"--config={settings}", f"--source={clip}"]
    own_state = os.environ | {"XDG_STATE_HOME": str(settings.parent)}
    with (
        race.start("landmarker", peer) as landmarker,
        subprocess.Popen(
            [*command, "--loop"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=own_state
        ) as service,
    ):
        try:
            answers = list(race.take_turn(landmarker, "landmarker", iter(frames[:1])))
            if not (service.stdout and service.stdout.readline()):
                raise SystemExit("mien run found no face")
            time.sleep(WARM_UP)
            started, before = time.monotonic(), _cpu_seconds(service.pid)
            for frame in frames[1 : 1 + FPS * SECONDS]:
                time.sleep(max(0, started + frame.t - time.monotonic()))
                answers += race.take_turn(landmarker, "landmarker", iter([frame]))
            share = (_cpu_seconds(service.pid) - before) / (time.monotonic() - started)
            megabytes = worker.peak_megabytes(service.pid)
        finally:
            service.terminate()
    return 1000 * share / FPS, megabytes, race.cost_of(answers).mean_ms


def _cpu_seconds(process: int) -> float:
    """Of every thread, and of the kernel on their behalf."""
    files = Path(f"/proc/{process}/task").glob("*/schedstat")
    return sum(int(file.read_text().split()[0]) for file in files) / 1e9
