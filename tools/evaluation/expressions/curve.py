"""Success against false episodes, for mien and for MediaPipe's blendshapes.

The peer is a logistic regression on the blendshapes and their change from rest. It learns from the
same clips in the same folds, and gets mien's own rest, episodes and estimate of talk.
"""

from __future__ import annotations

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from mien.events import CLASSES, NEUTRAL
from mien.face.scene import Scene
from mien.face.settings import FaceSettings
from mien.recognise.expressions import stage
from mien.recognise.expressions.episodes import Episodes
from mien.recognise.rest.baseline import MEMORY, Baseline
from mien.recognise.talking import Talking
from mien.tuning import ExpressionSettings
from tools import cores, corpus
from tools.evaluation.expressions import scores
from tools.evaluation.expressions.study import Study
from tools.markdown import table
from tools.replays import read
from tools.runs import Run
from tools.training import crops

SENSITIVITIES = (0.1, 0.3, 0.5, 0.7, 0.9)
STEPS, RATE, DECAY = 400, 0.2, 3e-4


def _inputs(shapes: np.ndarray, rest: np.ndarray) -> np.ndarray:
    return 2 * np.concatenate([shapes, shapes - rest, np.ones_like(shapes[..., :1])], axis=-1)


def _softmax(logits: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)))


def _talk(scene: Scene, clip: corpus.Recording) -> list[tuple[float, float]]:
    """Each frame's time, and mien's estimate of talk."""
    talking, moments = Talking(), []
    for image, t in read(clip.path):
        for seen in (scene.update(image, t) or [])[:1]:
            if seen.reading:
                talking.update(seen, seen.reading)
        moments.append((t, talking.level))
    scene.reset()
    return moments


class Peer:
    def __init__(self, study: Study) -> None:
        self._study, self._folder = study, study.labels
        scene, scored = Scene(FaceSettings()), study.recordings("posed") + study.recordings("talk")
        self._talk = dict(zip(scored, cores.each(partial(_talk, scene), scored), strict=True))
        clips = crops.load(corpus.everything(study.data), study.crops)
        clips = [clip for clip in clips if clip.recording.collection != "portraits"]
        self._labels = {
            clip.recording: (clip.frames["frame"], self._blendshapes(clip.recording))
            for clip in clips
        }
        self._weights = {
            fold: self._fit([clip for clip in clips if clip.recording.fold != fold])
            for fold in study.folds
        }

    def _blendshapes(self, recording: corpus.Recording) -> np.ndarray:
        return np.asarray(np.load(self._folder / f"{recording.key}.npz")["blendshapes"])

    def _fit(self, clips: list[crops.Crops]) -> np.ndarray:
        rows, labels = [], []
        for clip in clips:
            shapes, used = self._labels[clip.recording][1], clip.resting | (clip.strength > 0.6)
            rows.append(_inputs(shapes, shapes[0])[used])
            labels.append(np.where(clip.resting, NEUTRAL, clip.label)[used])
        x, y = np.concatenate(rows), np.eye(len(CLASSES), dtype=np.float32)[np.concatenate(labels)]
        share = y @ y.sum(axis=0) ** -0.5  # half way to even classes
        weights = velocity = np.zeros((x.shape[1], len(CLASSES)), np.float32)
        for _ in range(STEPS):
            slope = x.T @ ((_softmax(x @ weights) - y) * (share / share.sum())[:, None])
            velocity = 0.95 * velocity + slope + DECAY * weights
            weights = weights - RATE * velocity
        return weights

    def scored(self, condition: str, settings: ExpressionSettings) -> scores.Scored:
        return [(clip, self._run(clip, settings)) for clip in self._study.recordings(condition)]

    def _run(self, clip: corpus.Recording, settings: ExpressionSettings) -> Run:
        run, episodes, last = Run(self._talk[clip][-1][0]), Episodes(settings), 0.0
        if clip not in self._labels:
            return run
        frames, shapes = self._labels[clip]
        rest = Baseline(shapes[0], MEMORY, patience=stage.LONGEST_EXPRESSION)
        moments = np.take(self._talk[clip], frames, axis=0, mode="clip").tolist()
        for (t, talking), now in zip(moments, shapes, strict=True):
            posterior = _softmax(_inputs(now, rest.value) @ self._weights[clip.fold])
            rest.learn(now, float(posterior[NEUTRAL]) ** 4, t - last)
            run.note(episodes.update(posterior.tolist(), t, t - last, True, talking), t)
            last = t
        run.note(episodes.finish(), run.seconds)
        return run


def report(study: Study) -> str:
    """Also draws curve.png in the cache."""
    sources = {"mien": study.scored, "MediaPipe with logistic regression": Peer(study).scored}
    figure, rows = Figure((6, 3.6), layout="constrained"), [[str(s)] for s in SENSITIVITIES]
    axes = figure.add_subplot(xlabel="False episodes a minute on talk", ylabel="Success, %")
    for name, scored in sources.items():
        points = []
        for row, sensitivity in zip(rows, SENSITIVITIES, strict=True):
            settings = ExpressionSettings(sensitivity=sensitivity)
            hits = [scores.is_success(*pair) for pair in scored("posed", settings) if pair[0].clear]
            points.append((scores.false_a_minute(scored("talk", settings)), 100 * np.mean(hits)))
            row += [f"{points[-1][1]:.1f}%", f"{points[-1][0]:.2f}"]
        axes.plot(*zip(*points, strict=True), "o-", label=name)
    axes.legend()
    axes.grid(alpha=0.3)
    figure.savefig(study.cache / "curve.png", dpi=110)
    head = ["sensitivity", "success", "false a minute", "MediaPipe's success", "false a minute"]
    return table(head, rows)
