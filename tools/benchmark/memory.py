"""The peak memory of `mien replay`, decoder and all, on a clip and on ten times as much."""

from __future__ import annotations

import itertools
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2

from tools.benchmark import scenes
from tools.benchmark.native import ROOT
from tools.markdown import table

FRAMES, FPS = 250, 25
REPLAY = """
import atexit, runpy
from tools.benchmark.worker import peak_megabytes
atexit.register(lambda: print(peak_megabytes()))
runpy.run_module("mien", run_name="__main__")
"""


def report(data: Path) -> Iterator[str]:
    images = [frame.image for frame in itertools.islice(scenes.talking(data), FRAMES)]
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for repeats in (1, 10):
            clip = f"{folder}/{repeats}.mp4"
            writer = cv2.VideoWriter(clip, cv2.VideoWriter.fourcc(*"mp4v"), FPS, scenes.VGA)
            for image in images * repeats:
                writer.write(image)
            writer.release()
            command = [sys.executable, "-c", REPLAY, "replay", clip]
            done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
            rows.append([f"{repeats * FRAMES // FPS} s", f"{float(done.stdout.split()[-1]):.0f}"])
    yield table(["`mien replay` at 640x480", "Peak memory, MB"], rows)
