"""The shipped ONNX graph against the paper's sampler, on real frames."""

from __future__ import annotations

import numpy as np

from mien.recognise.expressions.classifier import evidence, read_parameters
from mien.recognise.expressions.recogniser import look_of
from tools.belief import messages, sampler
from tools.belief.model import FACE, Potentials
from tools.evaluation.expressions.conditions import CARDS
from tools.evaluation.expressions.study import Study
from tools.markdown import table

FRAMES = 25  # of each condition


def report(study: Study) -> str:
    rng, models, rows = np.random.default_rng(0), {}, []
    for fold in study.pipelines:
        potentials = Potentials.among(read_parameters(study.model(fold)))
        models[fold] = potentials, messages.log_normalisers(FACE, potentials)
    for condition in ("posed", *CARDS):
        clips = [(clip, [o for _, o in seen if o]) for clip, seen in study.seen(condition)]
        clips, same, distances = [pair for pair in clips if pair[1]], 0, []
        for index in rng.choice(len(clips), FRAMES, replace=False):
            clip, observations = clips[index]
            now = observations[rng.integers(len(observations))]
            classifier = study.pipelines[clip.fold].classifier
            look, rest = look_of(now), look_of(observations[0])
            states = classifier.states(evidence(look, look - rest, now.travel))
            visible = 1 - np.array(now.hidden, np.float32)
            exact = classifier.infer(states, visible).posterior
            potentials, log_k = models[clip.fold]
            sampled = sampler.infer(FACE, potentials, states, visible, log_k, rng)
            same += exact.argmax() == sampled.argmax()
            distances.append(abs(exact - sampled).sum() / 2)
        rows.append([condition, f"{same} of {FRAMES}", f"{np.mean(distances):.3f}"])
    return table(["frames", "same class", "mean total variation"], rows)
