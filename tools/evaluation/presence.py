"""How soon faces are found, on portraits pasted into a real room, and what the empty room costs."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from mien.face import geometry
from mien.face.detector import Detector
from mien.face.mesh import Mesh
from mien.sensor import Sensor
from tools import corpus
from tools.render.puppet import find_mesh
from tools.replays import Sensors, read, share

DEADLINE = 0.5  # seconds
PATIENCE = 2.0
ROOM_SECONDS = 60
SWAY = (0, 0.4, 0.8, 0.4)  # pixels, in turn; a face that kept quite still would be a poster
HEAD_REACH = (0.75, 1.1)  # face widths of a portrait that are pasted, each way from the centre


def pasted(
    room: np.ndarray, portrait: np.ndarray, points: np.ndarray, centre: np.ndarray, width: float
) -> np.ndarray:
    """The room with an oval of the portrait in it, the face `width` pixels wide at `centre`."""
    fit = geometry.fit_head(points)
    scale = width / (fit.scale * geometry.FACE_WIDTH)
    smooth = cv2.GaussianBlur(portrait, (0, 0), 0.35 / scale)
    affine = np.column_stack([np.eye(2) * scale, centre - scale * fit.centre])
    oval = np.zeros_like(room)
    radii = [round(reach * width) for reach in HEAD_REACH]
    cv2.ellipse(oval, [round(value) for value in centre], radii, 0, 0, 360, 1, cv2.FILLED)
    return np.where(oval, cv2.warpAffine(smooth, affine, room.shape[::-1]), room)


def noisy(pictures: list[np.ndarray], rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The pictures in turn, for ever."""
    grain = rng.standard_normal((len(SWAY), *pictures[0].shape), np.float32)
    pairs = zip(itertools.cycle(pictures), grain)
    return itertools.cycle([cv2.addWeighted(own, 1, g, 3, 0, dtype=cv2.CV_8U) for own, g in pairs])


def _time_to_find(
    sensor: Sensor, frames: Iterator[np.ndarray], centre: np.ndarray, clock: Iterator[float]
) -> float:
    start = None
    for frame, t in zip(frames, clock, strict=False):
        start = t if start is None else start
        sensor.update(frame, t)
        boxes = [np.reshape(face.box, (2, 2)) for face in sensor.faces()]
        if any((abs(corner + size / 2 - centre) < size / 4).all() for corner, size in boxes):
            return t - start
        if t - start > PATIENCE:
            break
    return np.inf


def _entries_and_cuts(data: Path, sensors: Sensors, room: np.ndarray, fps: int) -> Iterable[str]:
    """A 60 px face appears anywhere in the room; then a cut shows another view and a larger one."""
    rng, detector, mesh = np.random.default_rng(fps), Detector(), Mesh()
    delays: dict[str, list[float]] = {"entry of a 60 px face": [], "cut": []}
    for recording in corpus.portraits(data)[::5]:
        portrait = next(read(recording.path)).image
        points = find_mesh(portrait, detector, mesh)
        sensor, clock = sensors.stranger_to(recording), itertools.count(0, 1 / fps)
        frames = noisy([room], rng)
        views = ((room, 60), (cv2.flip(room, -1), rng.uniform(60, 200)))
        for found_after, (view, width) in zip(delays.values(), views, strict=True):
            for frame, t in zip(itertools.islice(frames, fps), clock, strict=False):
                sensor.update(frame, t)
            centre = rng.uniform(0.6 * width, np.array(room.shape[::-1]) - 0.6 * width)
            sway = [pasted(view, portrait, points, centre + step, width) for step in SWAY]
            frames = noisy(sway, rng)
            found_after.append(_time_to_find(sensor, frames, centre, clock))
    for name, seconds in delays.items():
        prompt = share(sum(delay <= DEADLINE for delay in seconds), len(seconds))
        yield f"{fps} fps  {name}: {prompt} within {DEADLINE} s, median {np.median(seconds):.2f} s"


def _empty_room(sensor: Sensor, room: np.ndarray) -> str:
    frames = itertools.islice(noisy([room], np.random.default_rng(0)), 30 * ROOM_SECONDS)
    start = time.process_time()
    events = [e for index, frame in enumerate(frames) for e in sensor.update(frame, index / 30)]
    cost = (time.process_time() - start) / (30 * ROOM_SECONDS)
    return f"30 fps  empty room: {len(events)} events, {1000 * cost:.3f} ms of CPU a frame"


def report(data: Path, sensors: Sensors) -> Iterable[str]:
    room = cv2.resize(next(read(data / "everyday/room.mp4")).image, (640, 480))
    for fps in (30, 15):
        yield from _entries_and_cuts(data, sensors, room, fps)
    yield _empty_room(sensors.stranger_to(None), room)
