"""One classifier's view of one face: its rest, its regions' states, and what they add up to."""

from __future__ import annotations

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mien.events import CLASSES, NEUTRAL
from mien.face.comparison import ChangeEncoder, mended
from mien.face.geometry import REGIONS
from mien.face.levels import SHUT
from mien.face.observation import Observation
from mien.face.reading import Reading
from mien.face.rotation import to_rotation
from mien.face.tilt import tilt_of
from mien.recognise.expressions.classifier import Classifier, evidence
from mien.recognise.expressions.region_states import RegionStates
from mien.recognise.rest.baseline import MEMORY, Baseline

NOTHING = np.eye(len(CLASSES))[NEUTRAL]
MIN_VISIBLE = 3  # regions; with fewer, mien says nothing
LONGEST_EXPRESSION = 15.0  # seconds after which a look is how this face is built
# Seconds between two rests that a second look keeps. It compares with the older one, since the
# newer may hold the start of an expression.
REST_INTERVAL = 1.5


class Sight(NamedTuple):
    inputs: np.ndarray  # of the classifier's projections
    hidden: np.ndarray
    coverage: Sequence[float]


def look_of(observation: Observation, reading: Reading) -> np.ndarray:
    """Each region's features, followed by the head's tilt."""
    look = np.empty((len(REGIONS), reading.features.shape[1] + 2), np.float32)
    look[:, :-2], look[:, -2:] = reading.features, tilt_of(to_rotation(observation.pose))
    return look


class Stage(ABC):
    """`posterior` is as of `t`."""

    def __init__(self, classifier: Classifier) -> None:
        self.posterior, self.t = NOTHING, -math.inf
        self._classifier, self._states = classifier, RegionStates(classifier.fade)

    def judge(self, observation: Observation, reading: Reading, speaks_for: float) -> None:
        """If the face is at rest, that is learned as if it had been for `speaks_for` seconds."""
        dt, self.t = min(observation.t - self.t, MEMORY), observation.t
        if observation.hidden.count(False) < MIN_VISIBLE:
            self._states.forget(dt)
            self.posterior = NOTHING
            return
        inputs, hidden, coverage = self._see(observation, reading)
        states, seen = self._states, self._classifier.states(inputs)
        states.update(seen, hidden, coverage, dt, 1 - self.posterior.item(NEUTRAL))
        self.posterior = self._classifier.posterior(states.values, states.weights)
        self._learn(min(dt, speaks_for))

    @abstractmethod
    def keep_rest(self, observation: Observation, reading: Reading) -> None:
        """Another stage has found the face to be calm."""

    @abstractmethod
    def _see(self, observation: Observation, reading: Reading) -> Sight: ...

    def _learn(self, seconds: float) -> None:  # noqa: B027
        """From what was last seen and judged."""

    def inferred(self, hidden: tuple[bool, ...]) -> dict[str, dict[str, float]]:
        """For each hidden region, what the state that the others imply for it looks like."""
        if not any(hidden) or hidden.count(False) < MIN_VISIBLE or not self._states.values.size:
            return {}
        classifier, each = self._classifier, np.eye(len(REGIONS), dtype=np.float32)
        states = classifier.infer(self._states.values, self._states.weights).states
        return {
            name: dict(zip(CLASSES, classifier.likeness(states, alone).tolist(), strict=True))
            for name, alone in itertools.compress(zip(REGIONS, each, strict=True), hidden)
        }


class LookStage(Stage):
    """Reads the face's look, and how that differs from its mean look at rest."""

    _rest: Baseline | None = None

    def keep_rest(self, observation: Observation, reading: Reading) -> None:
        if observation.t - self.t > 2 * REST_INTERVAL:
            self.judge(observation, reading, math.inf)

    def _see(self, observation: Observation, reading: Reading) -> Sight:
        own, hidden = self._classifier.read(reading), np.array(observation.hidden)
        look, visible = look_of(observation, own), ~hidden[:, None]
        self._look, self._visible = look, visible if hidden.any() else 1.0
        self._rest = self._rest or Baseline(look, MEMORY, patience=LONGEST_EXPRESSION)
        change = self._rest.change(look, visible)
        return Sight(evidence(look, change, observation.travel), hidden, own.coverage)

    def _learn(self, seconds: float) -> None:
        assert self._rest
        self._rest.learn(self._look, self.posterior.item(NEUTRAL) ** 4, seconds, self._visible)


class Rest(NamedTuple):
    t: float
    hidden: tuple[bool, ...]
    image: np.ndarray


class ChangeStage(Stage):
    """Compares the face with a picture of its rest, in the regions that show in both."""

    def __init__(self, classifier: Classifier, encoder: ChangeEncoder) -> None:
        super().__init__(classifier)
        self._encoder, self._rests = encoder, list[Rest]()

    def keep_rest(self, observation: Observation, reading: Reading) -> None:
        now, rests = Rest(observation.t, observation.hidden, reading.image), self._rests
        if not rests or sum(now.hidden) < sum(rests[0].hidden):
            self._rests = [now]
        elif now.t - rests[-1].t > REST_INTERVAL and min(reading.levels[:2]) < SHUT:
            self._rests = [rests[-1], now]

    def _see(self, observation: Observation, reading: Reading) -> Sight:
        if not self._rests:
            self.keep_rest(observation, reading)
        rest = self._rests[0]
        hidden = np.logical_or(observation.hidden, rest.hidden)
        features = self._encoder.read(mended(rest.image, hidden), mended(reading.image, hidden))
        return Sight(features, hidden, reading.coverage)


def stage_of(classifier: Classifier) -> Stage:
    if isinstance(classifier.encoder, ChangeEncoder):
        return ChangeStage(classifier, classifier.encoder)
    return LookStage(classifier)
