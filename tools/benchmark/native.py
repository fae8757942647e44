"""Builds the extensions' C sources into programs of their own, and feeds the tracker frames."""

from __future__ import annotations

import runpy
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.face.geometry import FACE_WIDTH
from mien.face.tracker import LAYOUT, RESULTS

ROOT = Path(__file__).parents[2]
DRIVER = Path(__file__).with_name("driver.c")
ARM_COMPILER = ("aarch64-linux-gnu-gcc", "-march=armv8-a", "-static")
EMULATOR = ("qemu-aarch64-static", "-cpu", "cortex-a53")


class Call(NamedTuple):
    """A frame to track, or with a placement, one to start from."""

    grey: np.ndarray
    placement: np.ndarray | None = None
    dt: float = 1 / 30
    hidden: int = 0


def build(compiler: Sequence[str], main: Path, program: Path, flags: Sequence[str] = ()) -> Path:
    """With the tracker's own sources and flags, and then `flags`."""
    sources = sorted((ROOT / "ext").glob("[!_]*.c"))
    options = [*runpy.run_path(str(ROOT / "setup.py"))["GCC_FLAGS"], *flags, "-I", ROOT / "ext"]
    subprocess.run([*compiler, *options, main, *sources, "-lm", "-o", program], check=True)
    return program


def script(calls: Sequence[Call], levels: int = 2, simd: bool = True) -> bytes:
    """The driver's input."""
    layout = [number for box, *model in LAYOUT for number in (*box, *model)]
    parts = [np.array([FACE_WIDTH, levels, simd, len(calls), *layout], float)]
    for grey, placement, dt, hidden in calls:
        matrix = np.zeros(6) if placement is None else placement.ravel()
        header = [*grey.shape[::-1], dt, hidden, placement is not None, *matrix]
        parts += [np.array(header, float), grey]
    return b"".join(part.tobytes() for part in parts)


def drive(command: Sequence[str | Path], calls: bytes) -> np.ndarray:
    """One record of RESULTS for each call."""
    output = subprocess.run(command, input=calls, stdout=subprocess.PIPE, check=True).stdout
    return np.frombuffer(output, RESULTS)
