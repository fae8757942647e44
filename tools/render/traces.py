"""Real people's nods and shakes, as paths for a rendered head to follow."""

from __future__ import annotations

import csv
import itertools
from pathlib import Path

import numpy as np

from mien.face.observation import Pose
from mien.face.rotation import to_rotation
from tools.render.moves import RATE, Move, glide

COLUMNS = ("yaw", "pitch", "roll", "x", "y", "width")
PAUSE, RETURN = 0.8, 1.5  # seconds at a trace's last posture, and of drifting back to rest


def real_moves(data: Path, neck: tuple[float, float]) -> list[Move]:
    """One for each bout in `moves/head_traces.csv`, for a puppet that turns about `neck`."""
    with (data / "moves/head_traces.csv").open(newline="") as file:
        traces = [list(rows) for _, rows in itertools.groupby(csv.DictReader(file), _number)]
    return [_move(rows, neck) for trace in traces for rows in _bouts(trace)]


def _number(row: dict[str, str]) -> str:
    return row["trace"]


def _bouts(trace: list[dict[str, str]]) -> list[list[dict[str, str]]]:
    """The trace, cut halfway between its bouts."""
    marked = np.flatnonzero([bool(row["bout"]) for row in trace])
    cuts = [int(a + b) // 2 for a, b in itertools.pairwise(marked) if b > a + 1]
    return [trace[start:end] for start, end in itertools.pairwise([0, *cuts, len(trace)])]


def _move(rows: list[dict[str, str]], neck: tuple[float, float]) -> Move:
    times = np.array([float(row["t"]) for row in rows])
    values = np.array([[float(row[name]) for name in COLUMNS] for row in rows])
    values[:, -1] = np.log(values[:, -1])
    ticks = np.arange(times[0], times[-1], 1 / RATE)
    path = np.column_stack([np.interp(ticks, times, column) for column in (values - values[0]).T])
    pivot = np.array([0.0, *neck])
    # The puppet's neck moves its face by itself, so the body gives only the remainder.
    path[:, 3:5] -= [(pivot - to_rotation(Pose(*pose)) @ pivot)[:2] for pose in path[:, :3]]
    back = glide([1, 1, 0], [PAUSE, RETURN])[:, None] * path[-1]
    last = max(index for index, row in enumerate(rows) if row["bout"])
    gesture = rows[last]["bout"]
    return Move(f"real {gesture}", np.vstack([path, back]), gesture, times[last] - times[0])
