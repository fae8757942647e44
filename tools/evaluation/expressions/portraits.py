"""Portraits, filmed on a moving head under changing light: synthetic clips of real faces."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from mien.face.detector import Detector
from mien.face.mesh import Mesh
from mien.face.observation import Pose
from mien.source.frame import Frame
from tools import cores, corpus
from tools.evaluation import moves
from tools.evaluation.expressions import scores
from tools.evaluation.expressions.runs import Run
from tools.evaluation.expressions.study import Study
from tools.evaluation.film import FPS, film
from tools.evaluation.puppet import Puppet, find_mesh
from tools.markdown import table

CHEEKS = (50, 280, 117, 346)  # mesh points
TONES = ("darkest third", "middle third", "lightest third")


def skin_angle(picture: np.ndarray, points: np.ndarray) -> float:
    """The individual typology angle of the cheeks: higher is lighter."""
    lab = cv2.blur(cv2.cvtColor(picture.astype(np.float32) / 255, cv2.COLOR_BGR2Lab), (15, 15))
    x, y = np.rint(points[list(CHEEKS), :2]).astype(int).T
    lightness, _, yellowness = np.median(lab[y, x], axis=0)
    return float(np.degrees(np.arctan2(lightness - 50, yellowness)))


def _filmed(grey: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> Iterator[Frame]:
    """A sway and a glance, under a lamp that flickers and swings, and one jump in exposure."""
    path, _ = moves.perform([moves.sway(rng), moves.glance(rng)], rng)
    view = Pose(*rng.triangular(-1, 0, 1, 3) * (15, 12, 6))
    frames = film(Puppet(points, rng.uniform(80, 140)), [grey], path, view, rng)
    jump_at, jump = rng.uniform(1, 4), rng.choice([0.55, 1.3])
    for index, (image, _) in enumerate(frames):
        t = index / FPS
        across = np.linspace(-1, 1, image.shape[1], dtype=np.float32)
        level = (1 + 0.05 * np.sin(20 * np.pi * t)) * (jump if t > jump_at else 1)
        yield Frame(cv2.convertScaleAbs(image * level * (1 + 0.7 * np.sin(t) * across)), t)


def _read(path: Path) -> tuple[np.ndarray, np.ndarray]:
    picture = cv2.imread(str(path))
    assert picture is not None
    return picture, cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)


def report(study: Study) -> str:
    detector, mesh = Detector(), Mesh()

    def watch(portrait: corpus.Recording) -> tuple[Run, float]:
        picture, grey = _read(portrait.path)
        points = find_mesh(grey, detector, mesh)
        frames = _filmed(grey, points, np.random.default_rng(int(portrait.person)))
        return study.pipelines[portrait.fold].run(frames), skin_angle(picture, points)

    portraits = study.among(corpus.portraits(study.data))
    neutral, smiling, angles = [], [], {}
    for portrait, (run, angle) in zip(portraits, cores.each(watch, portraits), strict=True):
        if portrait.label == "neutral":
            neutral.append(run)
            angles[portrait.person] = angle
        else:
            smiling.append((portrait.person, scores.is_success(portrait, run)))
    ranked = sorted(smiling, key=lambda result: angles[result[0]])
    minutes = sum(run.seconds for run in neutral) / 60
    rows: list[list[object]] = [
        [f"neutral: episodes in {minutes:.1f} minutes", sum(len(r.episodes) for r in neutral)],
        ["smiling from the first frame: happiness", scores.percent(smiling)],
    ]
    for place, tone in enumerate(TONES):
        third = ranked[place * len(ranked) // 3 : (place + 1) * len(ranked) // 3]
        rows.append([f"the same, {tone}", scores.percent(third)])
    return table([f"{len(neutral)} people", ""], rows)
