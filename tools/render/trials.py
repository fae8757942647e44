"""Rendered clips in which real faces make gestures, and movements that resemble them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mien.face import geometry
from mien.face.detector import Detector
from mien.face.mesh import Mesh
from mien.face.observation import Pose
from mien.source.clip import Clip
from tools import corpus
from tools.render import moves
from tools.render.film import film, masked
from tools.render.puppet import Puppet, find_mesh

CONDITIONS = ("portrait", "talking", "side-on", "expression", "masked")
# From a clip's number, its puppet's neck and a random source, to the moves that are made in it.
Script = Callable[[int, tuple[float, float], np.random.Generator], list[moves.Move]]


@dataclass
class Trial:
    condition: str
    recording: corpus.Recording
    moves: list[moves.Move]
    starts: list[float]
    frames: Iterator[tuple[np.ndarray, Pose]]  # with the true pose


def trials(data: Path, numbers: Iterable[int], seed: int, write: Script) -> Iterator[Trial]:
    """Each with a face 64 to 130 px wide, seen from up to 25 degrees aside, above or below.

    A side-on face is seen from 30 to 45 degrees aside, so that a wide shake nears profile.
    """
    detector, mesh = Detector(), Mesh()
    speakers = {recording.person: recording for recording in corpus.speech(data)}
    sources = {
        "portrait": corpus.portraits(data),
        "side-on": corpus.portraits(data),
        "masked": corpus.portraits(data),
        "talking": list(speakers.values()),
        "expression": [recording for recording in corpus.pedfe(data) if recording.clear],
    }
    for index in numbers:
        rng = np.random.default_rng([seed, index])
        condition = CONDITIONS[index % len(CONDITIONS)]
        recording = sources[condition][rng.integers(len(sources[condition]))]
        with Clip(recording.path) as clip:
            pictures = [frame.image for frame in clip]
        points = find_mesh(pictures[0], detector, mesh)
        pictures = _steadied(pictures, points, mesh)
        if condition == "masked":
            pictures = [masked(pictures[0], points, rng)]
        neck = rng.uniform(0.1, 0.55), rng.uniform(0.35, 0.75)
        puppet = Puppet(points, rng.uniform(64, 130), neck=neck)
        view = Pose(*rng.triangular(-1, 0, 1, 3) * (25, 20, 8))
        if condition == "side-on":
            view = view._replace(yaw=math.copysign(30 + 0.6 * abs(view.yaw), view.yaw))
        script = write(index, neck, rng)
        path, starts = moves.perform(script, rng)
        yield Trial(condition, recording, script, starts, film(puppet, pictures, path, view, rng))


def _steadied(pictures: list[np.ndarray], points: np.ndarray, mesh: Mesh) -> list[np.ndarray]:
    """Without the person's own shifts, which played to and fro would be nods of their own."""
    placement, centres = geometry.fit_head(points).placement(), []
    for picture in pictures:
        fit = geometry.fit_head(mesh.measure(picture, placement).points)
        placement = fit.placement()
        centres.append(fit.centre)
    path = cv2.blur(np.array(centres), (1, 5))
    return [
        cv2.warpAffine(picture, np.column_stack([np.eye(2), shift]), picture.shape[::-1])
        for picture, shift in zip(pictures, path[0] - path, strict=True)
    ]
