"""The shipped ONNX graph against the paper's sampler, on real frames."""

from __future__ import annotations

import numpy as np

from mien.recognise.classifier import read_parameters
from tools.belief import messages, sampler
from tools.belief.model import FACE, Potentials
from tools.evaluation.expressions.conditions import COVERS
from tools.evaluation.expressions.study import Study
from tools.markdown import table

FRAMES = 50  # of each condition


def report(study: Study) -> str:
    rng, models, rows = np.random.default_rng(0), {}, []
    for fold in study.pipelines:
        potentials = Potentials.among(read_parameters(study.model(fold)))
        models[fold] = potentials, messages.log_normalisers(FACE, potentials)
    for condition in ("posed", *COVERS):
        clips = [(clip, [o for _, o in seen if o]) for clip, seen in study.seen(condition)]
        clips, same, distances = [pair for pair in clips if pair[1]], 0, []
        for index in rng.choice(len(clips), FRAMES, replace=False):
            clip, observations = clips[index]
            now = observations[rng.integers(len(observations))]
            classifier = study.pipelines[clip.fold].classifier
            states = classifier.states(now.features, observations[0].features, now.travel)
            visible = 1 - np.array(now.hidden, np.float32)
            exact = classifier.infer(states, visible).posterior
            potentials, log_k = models[clip.fold]
            sampled = sampler.infer(FACE, potentials, states, visible, log_k, rng)
            same += exact.argmax() == sampled.argmax()
            distances.append(abs(exact - sampled).sum() / 2)
        rows.append([condition, f"{same} of {FRAMES}", f"{np.mean(distances):.3f}"])
    return table(["frames", "same class", "mean total variation"], rows)
