"""How steady and how prompt the live angles are, on rendered heads whose true pose is known."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from mien.face.detector import Detector
from mien.face.mesh import Mesh
from mien.face.observation import Pose
from tools import corpus
from tools.render import moves
from tools.render.film import FPS, film
from tools.render.puppet import Puppet, find_mesh
from tools.replays import Sensors, read

FACES = 6
NAMES = ("yaw", "pitch", "roll", "x", "y")
STILL = (4.0, 6.5)  # seconds in which the head keeps still, at a turn of 10 degrees
MOVING = (0.5, 3.5)
LAGS = np.arange(-0.05, 0.3, 0.002)  # seconds


def report(data: Path, sensors: Sensors) -> Iterable[str]:
    detector, mesh, rng = Detector(), Mesh(), np.random.default_rng(0)
    yaw = moves.glide([0, 0, 12, -12, 12, -12, 10, 10], [0.6, 0.3, 0.5, 0.5, 0.5, 0.6, 3.6])
    results: dict[int, list[list[float]]] = {30: [], 15: []}
    for recording in corpus.portraits(data)[::7][:FACES]:
        picture = next(read(recording.path)).image
        puppet = Puppet(find_mesh(picture, detector, mesh), rng.uniform(90, 130))
        frames = list(film(puppet, [picture], moves.along(yaw=yaw), Pose(0, 0, 0), rng))
        for fps, rows in results.items():
            sensor, samples = sensors.stranger_to(recording), []
            for index, (image, _) in enumerate(frames[:: FPS // fps]):
                sensor.update(image, index / fps)
                faces = sensor.signals()["faces"]
                samples += [[index / fps, *(face[name] for name in NAMES)] for face in faces]
            rows.append(_measure(np.array(samples), yaw))
    for fps, rows in results.items():
        *spreads, lag = np.mean(rows, axis=0)
        jitter = ", ".join(f"{n} {s:.2g}" for n, s in zip(NAMES, spreads, strict=True))
        yield f"{fps} fps  standard deviation on a still head: {jitter}; delay {lag * 1000:.0f} ms"


def _measure(samples: np.ndarray, yaw: np.ndarray) -> list[float]:
    t, ticks = samples[:, 0], np.arange(len(yaw)) / moves.RATE
    still, moving = (samples[(start <= t) & (t <= end)] for start, end in (STILL, MOVING))
    fits = [np.corrcoef(moving[:, 1], np.interp(moving[:, 0] - lag, ticks, yaw)) for lag in LAGS]
    return [*still[:, 1:].std(axis=0), LAGS[np.argmax([fit[0, 1] for fit in fits])]]
