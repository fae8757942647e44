"""Faces that move on one side only: half of a real expression on the same person's resting face."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from mien.face import geometry
from mien.face.detector import Detector
from mien.face.mesh import Mesh
from mien.face.observation import Pose
from mien.source.frame import Frame
from tools import corpus
from tools.evaluation import moves
from tools.evaluation.film import FPS, film
from tools.evaluation.puppet import Puppet, find_mesh
from tools.evaluation.replays import read

# The expression that each part is cut from, its top and bottom in the patch, and the mesh points
# that it draws apart.
PARTS = {
    "smile": ("happiness", (36, 96), (61, 291)),
    "brow": ("surprise", (-20, 30), (105, 133)),
}
LEAST_STRETCH = 1.1  # of those points, for a clip that starts at rest and shows the move
FEATHER = 4.0  # patch pixels over which one half fades into the other
STAGES = 6  # pictures from rest to the apex


class Half(NamedTuple):
    part: str
    recording: corpus.Recording
    points: np.ndarray  # the resting face's mesh
    pictures: list[np.ndarray]  # from rest to the apex


def halves(data: Path, count: int) -> Iterator[Half]:
    """For each part, `count` people's, on the left and the right by turns."""
    detector, mesh = Detector(), Mesh()
    for part, (label, _, _) in PARTS.items():
        people: set[str] = set()
        for recording in corpus.pedfe(data):
            is_wanted = recording.label == label and recording.clear
            if is_wanted and len(people) < count and recording.person not in people:
                half = _compose(part, recording, (-1) ** len(people), detector, mesh)
                if half:
                    people.add(recording.person)
                    yield half


def _compose(
    part: str, recording: corpus.Recording, side: int, detector: Detector, mesh: Mesh
) -> Half | None:
    _, (top, bottom), (one, other) = PARTS[part]
    pictures = [frame.image for frame in read(recording.path)][::2]
    meshes = [find_mesh(pictures[0], detector, mesh)]
    for picture in pictures[1:]:
        meshes.append(mesh.measure(picture, geometry.fit_head(meshes[-1]).placement()).points)
    fits = [geometry.fit_head(points) for points in meshes]
    spans = [math.dist(m[one], m[other]) / fit.scale for m, fit in zip(meshes, fits, strict=True)]
    stretch = np.array(spans) / spans[0]
    if stretch.max() < LEAST_STRETCH:
        return None
    rest, home = pictures[0], fits[0].placement()
    to_patch = cv2.invertAffineTransform(home)
    x, y = np.moveaxis(geometry.transform(to_patch, np.indices(rest.shape)[::-1].T), 2, 0)
    inside = np.minimum(side * (x - geometry.CENTRE[0]), np.minimum(y - top, bottom - y)).T
    share = np.clip(0.5 + inside / (2 * FEATHER), 0, 1)
    stages = []
    for goal in np.linspace(1, stretch.max(), STAGES):
        index = int(np.argmax(stretch >= goal - 1e-9))
        back = geometry.compose(home, cv2.invertAffineTransform(fits[index].placement()))
        moved = cv2.warpAffine(pictures[index], back, rest.shape[::-1])
        stages.append((share * moved + (1 - share) * rest).astype(np.uint8))
    return Half(part, recording, meshes[0], stages)


def perform(half: Half, rng: np.random.Generator, elsewhere: bool) -> list[Frame]:
    """One showing. `elsewhere` has another light, distance and pose than the lesson had."""
    apex = STAGES - int(rng.integers(1, 3))  # nobody makes a move the same way twice
    stages = np.rint(moves.glide([0, 0, apex, apex, 0, 0], [0.8, 0.3, 1.0, 0.3, 0.4])).astype(int)
    width, view = 120.0, Pose(0.0, 0.0, 0.0)
    if elsewhere:
        width, view = rng.uniform(70, 140), Pose(*rng.uniform(-1, 1, 3) * (18, 12, 10))
    path, _ = moves.perform([moves.still(len(stages) / moves.RATE)], rng)
    pictures = [half.pictures[stage] for stage in stages[:: moves.RATE // FPS]]
    shots = film(Puppet(half.points, width), pictures, 2 * path[: len(stages)], view, rng)
    images = [image for image, _ in shots]
    if elsewhere:
        slope = np.linspace(-1, 1, images[0].shape[1]) * rng.uniform(-1.2, 1.2)
        gain, gamma = rng.uniform(0.4, 1.1) * np.exp(slope), rng.uniform(0.7, 1.4)
        lit = (np.minimum((image / 255) ** gamma * gain, 1) * 255 for image in images)
        images = [image.astype(np.uint8) for image in lit]
    return [Frame(image, index / FPS) for index, image in enumerate(images)]
