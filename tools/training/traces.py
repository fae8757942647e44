"""The head's motion and the named levels of a recording, as arrays that moves can be laid over."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from mien.face import geometry
from mien.face.geometry import REGIONS
from mien.face.levels import Levels
from mien.face.observation import Observation, Pose
from mien.face.reading import Reading
from mien.face.scene import Scene
from mien.source.frame import Frame
from tools.corpus import FOLDS, Recording
from tools.replays import observed, read
from tools.training.passing import passed_over

TRACE = np.dtype(
    [
        ("t", float),
        # Yaw, pitch and roll; face widths that it has gone right and down; and its log width.
        ("path", float, 6),
        # Between readings, these are on the line from one to the next.
        ("levels", float, len(Levels._fields)),
        ("coverage", float, len(REGIONS)),
        ("hidden", bool, len(REGIONS)),
        ("is_read", bool),
    ]
)
FPS = 30
LARGE, SMALL = 480, 250  # pixels along a picture's shorter side, at most
COVERS = 2  # that pass over each clip of talk
SHORTEST = 1.0  # seconds
_NO_MOTION, _NO_FEATURES = np.zeros((10, 9)), np.zeros((len(REGIONS), 0))


def takes(
    recording: Recording, scenes: list[Scene], hands: list[np.ndarray], rng: Generator
) -> list[tuple[Recording, np.ndarray]]:
    """Its traces, by the scene of a fold whose encoder never saw its person.

    Many false moves are the encoder's own errors. So footage that no encoder saw is read again by
    a second one, mirrored and as through a worse camera, and other talk is read under covers.
    """
    frames = [Frame(_shrunk(image, LARGE), t) for image, t in read(recording.path)]
    scene = scenes[recording.fold]
    seen = list(observed(scene, frames))
    found = [(recording, trace) for trace in traces_of(seen)]
    if recording.collection in ("testimony", "talkers"):
        worse = (Frame(cv2.flip(_shrunk(image, SMALL), 1), t) for image, t in frames)
        again = observed(scenes[(recording.fold + 1) % FOLDS], worse)
        found += [(recording, trace) for trace in traces_of(again)]
    elif recording.label == "neutral" and seen:
        for _ in range(COVERS):
            again = observed(scene, passed_over(rng, frames, seen[0].placement, hands))
            found += [(replace(recording, label="covered"), trace) for trace in traces_of(again)]
    return found


def _shrunk(image: np.ndarray, side: int) -> np.ndarray:
    scale = min(side / min(image.shape), 1)
    return cv2.resize(image, None, None, scale, scale, cv2.INTER_LINEAR)


def traces_of(footage: Iterable[Observation]) -> Iterator[np.ndarray]:
    """A TRACE for each stretch of one face without a cut."""
    for _, group in itertools.groupby(footage, lambda seen: (seen.face, seen.cuts)):
        own = list(group)
        readings = [(seen.t, seen.reading) for seen in own if seen.reading]
        if not readings or own[-1].t - own[0].t < SHORTEST:
            continue
        trace = np.zeros(len(own), TRACE)
        trace["t"], trace["hidden"] = [seen.t for seen in own], [seen.hidden for seen in own]
        trace["is_read"] = [seen.reading is not None for seen in own]
        trace["path"] = np.column_stack(
            [
                [seen.pose for seen in own],
                np.cumsum([seen.shift for seen in own], axis=0) * (1, -1),
                [math.log(geometry.face_width(seen.placement)) for seen in own],
            ]
        )
        for name in ("levels", "coverage"):
            values = np.array([getattr(reading, name) for _, reading in readings])
            trace[name] = resampled(trace["t"], np.array([t for t, _ in readings]), values)
        trace["t"] -= own[0].t
        yield _at_every_frame(trace)


def _at_every_frame(fitted: np.ndarray) -> np.ndarray:
    """A face that keeps still is not fitted on every frame, but one that gives a command is."""
    ticks = np.arange(0, fitted["t"][-1], 1 / FPS)
    latest = np.searchsorted(fitted["t"], ticks + 0.5 / FPS) - 1
    trace = fitted[latest]
    trace["t"], trace["is_read"] = ticks, trace["is_read"] & (np.diff(latest, prepend=-1) > 0)
    for name in ("path", "levels", "coverage"):
        trace[name] = resampled(ticks, fitted["t"], fitted[name])
    return np.asarray(trace)


def to_and_fro(trace: np.ndarray, seconds: float) -> np.ndarray:
    ticks, last = np.arange(round(seconds * FPS)), len(trace) - 1
    played = trace[last - abs(ticks % (2 * last) - last)]
    played["t"] = ticks / FPS
    return np.asarray(played)


def resampled(times: np.ndarray, own_times: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(times, own_times, column) for column in rows.T])


def observations_of(trace: np.ndarray, is_due: Callable[[float], bool]) -> Iterator[Observation]:
    """`is_due` says whether a reading is asked for at a time."""
    shifts = np.diff(trace["path"][:, 3:5], axis=0, prepend=trace["path"][:1, 3:5]) * (1, -1)
    scales = np.exp(trace["path"][:, 5]) / geometry.FACE_WIDTH
    columns = (trace[name].tolist() for name in TRACE.names or ())
    rows = zip(*columns, shifts.tolist(), np.eye(2, 3) * scales[:, None, None], strict=True)
    for t, path, levels, coverage, hidden, is_read, shift, placement in rows:
        is_read = (is_read or not t or is_due(t)) and not all(hidden)
        reading = Reading(Levels(*levels), _NO_FEATURES, coverage) if is_read else None
        pose = Pose(*path[:3])
        yield Observation(t, 1, placement, pose, tuple(hidden), _NO_MOTION, tuple(shift), reading)
