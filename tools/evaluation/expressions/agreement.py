"""The shipped ONNX graph against the paper's sampler, on real frames."""

from __future__ import annotations

import itertools

import numpy as np

from mien.face.scene import Scene
from mien.face.settings import FaceSettings
from mien.package import runtime
from mien.recognise.expressions.classifier import evidence, read_parameters
from mien.recognise.expressions.stage import look_of
from mien.recognise.model import Model
from tools.belief import messages, sampler
from tools.belief.model import FACE, Potentials
from tools.evaluation.expressions.conditions import CARDS, CONDITIONS
from tools.evaluation.expressions.study import Study
from tools.markdown import table
from tools.replays import observed

FRAMES = 25  # of each condition


def report(study: Study) -> str:
    rng, rows, fold = np.random.default_rng(0), [], study.folds[0]
    model = Model(study.model(fold))
    classifier, scene = model.first, Scene(FaceSettings(live_only=False), model.encoder)
    potentials = Potentials.among(read_parameters(study.model(fold) / runtime.PARAMETERS))
    log_k = messages.log_normalisers(FACE, potentials)
    for condition in ("posed", *CARDS):
        takes = (study.take(clip) for clip in study.recordings("posed") if clip.fold == fold)
        copy = CONDITIONS.get(condition, lambda take: take.frames)
        read = ([(o, o.reading) for o in observed(scene, copy(t)) if o.reading] for t in takes)
        same, distances = 0, []
        for readings in itertools.islice(filter(None, read), FRAMES):
            now, reading = readings[rng.integers(len(readings))]
            look, rest = look_of(now, reading), look_of(*readings[0])
            states = classifier.states(evidence(look, look - rest, now.travel))
            visible = 1 - np.array(now.hidden, np.float32)
            exact = classifier.infer(states, visible).posterior
            sampled = sampler.infer(FACE, potentials, states, visible, log_k, rng)
            same += exact.argmax() == sampled.argmax()
            distances.append(abs(exact - sampled).sum() / 2)
        rows.append([condition, f"{same} of {FRAMES}", f"{np.mean(distances):.3f}"])
    return table(["frames", "same class", "mean total variation"], rows)
