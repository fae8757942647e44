"""Time `mien replay` with each output: python -m tools.benchmark.replay {outputs,folder}

Every figure is a ratio between whole commands in one run, with start-up and decoding counted.
Needs Linux and ffmpeg.
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mien import assets

MIEN = (sys.executable, "-m", "mien")
SAMPLE = "WolfgangLanger_Pexels.mp4"
OUTPUTS = {
    "no file": "",
    "--frames, JSON": "--frames out.jsonl",
    "--frames, CSV": "--frames out.csv",
    "--plot": "--plot out.png",
    "--overlay": "--overlay out.mp4",
}
TABLES = ("--events", "events.csv", "--frames", "frames.csv")


class Cost(NamedTuple):
    cpu: float  # seconds, in all its processes
    wall: float
    megabytes: float  # the peak of its largest process


def run(command: Sequence[str | Path], folder: Path) -> Cost:
    started, quiet = time.monotonic(), subprocess.DEVNULL
    with subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - started, usage.ru_maxrss / 1024)


def make_clip(source: Path, target: Path, frames: int, size: str) -> Path:
    """H.264 at 30 fps, cropped to `size`, and repeated if it is too short."""
    width, height = size.split("x")
    fit = f"scale={width}:{height}:force_original_aspect_ratio=increase,crop={width}:{height}"
    options = f"-an -vf {fit},setsar=1,fps=30 -frames:v {frames} -c:v libx264 -preset veryfast"
    command = ["ffmpeg", "-v", "error", "-stream_loop", "-1", "-i", str(source), *options.split()]
    subprocess.run([*command, target], check=True)
    return target


def time_outputs(args: argparse.Namespace, folder: Path) -> None:
    clip = make_clip(args.clip, folder / "clip.mp4", args.frames or 900, args.size)
    still = make_clip(args.clip, folder / "still.mp4", 1, args.size)
    cases = {"one frame": [str(still)]} | {n: [str(clip), *o.split()] for n, o in OUTPUTS.items()}
    seconds: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(args.rounds):  # in turns, so that a busy spell slows them all
        for name, arguments in cases.items():
            seconds[name].append(run([*MIEN, "replay", *arguments], folder).cpu)
    cpu = {name: statistics.median(values) for name, values in seconds.items()}
    print(f"{'':16}{'CPU s':>8}{'to no file':>12}")
    for name in cases:
        print(f"{name:16}{cpu[name]:8.2f}{cpu[name] / cpu['no file']:12.2f}")


def time_folder(args: argparse.Namespace, folder: Path) -> None:
    clip = make_clip(args.clip, folder / "clip.mp4", args.frames or 90, args.size)
    print(f"{'clips':>6}{'jobs':>6}{'wall s':>9}{'speed-up':>10}{'CPU s':>8}{'peak MB':>9}")
    for count in args.clips:
        (folder / str(count)).mkdir()
        for number in range(count):
            os.link(clip, folder / f"{count}/{number}.mp4")
        first = None
        for jobs in args.jobs:
            cost = run([*MIEN, "replay", str(count), f"--jobs={jobs}", *TABLES], folder)
            first = first or cost
            print(
                f"{count:6}{jobs:6}{cost.wall:9.1f}{first.wall / cost.wall:10.2f}"
                f"{cost.cpu:8.1f}{cost.megabytes:9.0f}"
            )


def main() -> None:
    parser = argparse.ArgumentParser("python -m tools.benchmark.replay", description=__doc__)
    add = parser.add_argument
    add("what", choices=("outputs", "folder"))
    add("--clip", type=Path, help="a video with a face (default: a sample)")
    add("--size", default="640x480")
    add("--frames", type=int, help="in a clip (default: 900 for outputs, 90 for folder)")
    add("--rounds", type=int, default=3, help="outputs: the median of so many is shown")
    add("--clips", type=int, nargs="+", default=[100], help="folder: its sizes")
    add("--jobs", type=int, nargs="+", default=[1, 2], help="folder: the first is the baseline")
    args = parser.parse_args()
    args.clip = args.clip or assets.fetch(SAMPLE)
    with tempfile.TemporaryDirectory() as name:
        (time_outputs if args.what == "outputs" else time_folder)(args, Path(name))


if __name__ == "__main__":
    main()
