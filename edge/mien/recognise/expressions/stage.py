"""One classifier's view of one face: its rest, its regions' states, and what they add up to."""

from __future__ import annotations

import itertools
import math

import numpy as np

from mien.events import CLASSES, NEUTRAL
from mien.face.geometry import REGIONS
from mien.face.observation import Observation
from mien.face.reading import Reading
from mien.face.rotation import to_rotation
from mien.face.tilt import tilt_of
from mien.recognise.expressions.classifier import Classifier, evidence
from mien.recognise.expressions.region_states import RegionStates
from mien.recognise.rest.baseline import Baseline

NOTHING = np.eye(len(CLASSES))[NEUTRAL]
MIN_VISIBLE = 3  # regions; with fewer, mien says nothing
FIRST_LOOK = 8.0  # seconds of rest that the first reading counts for
LONGEST_EXPRESSION = 15.0  # seconds after which a look is how this face is built


def look_of(observation: Observation, reading: Reading) -> np.ndarray:
    """Each region's features, followed by the head's tilt."""
    look = np.empty((len(REGIONS), reading.features.shape[1] + 2), np.float32)
    look[:, :-2], look[:, -2:] = reading.features, tilt_of(to_rotation(observation.pose))
    return look


class Stage:
    """`posterior` is as of `t`."""

    def __init__(self, classifier: Classifier) -> None:
        self.posterior, self.t = NOTHING, -math.inf
        self._classifier, self._states = classifier, RegionStates(classifier.fade)
        self._rest: Baseline | None = None

    def judge(self, observation: Observation, reading: Reading, speaks_for: float) -> None:
        """If the face is at rest, that is learned as if it had been for `speaks_for` seconds."""
        dt, self.t = min(observation.t - self.t, FIRST_LOOK), observation.t
        if observation.hidden.count(False) < MIN_VISIBLE:
            self._states.forget(dt)
            self.posterior = NOTHING
            return
        classifier, states = self._classifier, self._states
        own, hidden = classifier.read(reading), np.array(observation.hidden)
        look, visible = look_of(observation, own), ~hidden[:, None]
        self._rest = self._rest or Baseline(look, FIRST_LOOK, patience=LONGEST_EXPRESSION)
        seen = classifier.states(
            evidence(look, self._rest.change(look, visible), observation.travel)
        )
        states.update(seen, hidden, own.coverage, dt, 1 - self.posterior.item(NEUTRAL))
        self.posterior = classifier.posterior(states.values, states.weights)
        trust = self.posterior.item(NEUTRAL) ** 4
        self._rest.learn(look, trust, min(dt, speaks_for), visible if hidden.any() else 1.0)

    def inferred(self, hidden: tuple[bool, ...]) -> dict[str, dict[str, float]]:
        """For each hidden region, what the state that the others imply for it looks like."""
        if not any(hidden) or hidden.count(False) < MIN_VISIBLE or self._rest is None:
            return {}
        classifier, each = self._classifier, np.eye(len(REGIONS), dtype=np.float32)
        states = classifier.infer(self._states.values, self._states.weights).states
        return {
            name: dict(zip(CLASSES, classifier.likeness(states, alone).tolist(), strict=True))
            for name, alone in itertools.compress(zip(REGIONS, each, strict=True), hidden)
        }
