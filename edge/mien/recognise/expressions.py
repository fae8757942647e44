"""One face's expressions, by belief propagation."""

from __future__ import annotations

import math

import numpy as np

from mien.events import CLASSES, HAPPINESS, NEUTRAL, Finding
from mien.face.geometry import REGIONS
from mien.face.observation import Observation
from mien.recognise.classifier import Classifier
from mien.recognise.episodes import Episodes
from mien.recognise.rest import LONGEST_EXPRESSION, Rest
from mien.recognise.settings import ExpressionSettings

NOTHING = np.eye(len(CLASSES))[NEUTRAL]
MIN_VISIBLE = 3  # regions; with fewer, mien says nothing
INTERVAL = 0.06  # seconds between runs of the classifier, at least
CALM, CALM_INTERVAL = 0.998, 0.15  # the same, when neutral is as sure as this
SMOOTHING = 0.06  # seconds
SETTLING = 0.25  # seconds after a region is covered or uncovered in which nothing begins
# Seen from above, a mouth curves like a smile and brows sink like a frown. So neutral gains log
# odds for each degree of yaw and pitch, beyond a few, that the head has turned from its rest.
FREE_TURN = np.array([12.0, 6.0])
DOUBT_A_DEGREE = np.array([0.1, 0.55])
MOST_DOUBT = 8.0
FREE_BOW, SMILE_DOUBT_A_DEGREE = 5.0, 0.5  # a bowed head feigns a smile most of all


class ExpressionRecogniser:
    def __init__(self, settings: ExpressionSettings, classifier: Classifier) -> None:
        self.probabilities = NOTHING
        self._classifier, self._episodes = classifier, Episodes(settings)
        self._rest: Rest | None = None
        self._states: np.ndarray | None = None
        self._judged: Observation | None = None
        self._steady_from = self._neutral_at = -math.inf

    @property
    def expression(self) -> str | None:
        return self._episodes.expression

    def update(self, observation: Observation, talking: float = 0.0) -> list[Finding]:
        last, t = self._judged or observation, observation.t
        dt = t - last.t
        interval = CALM_INTERVAL if self.probabilities[NEUTRAL] > CALM else INTERVAL
        if observation.take != last.take:
            self._rest = None
            self._episodes.forget_face()
        elif observation.hidden != last.hidden:
            self._steady_from = t + SETTLING
        elif self._judged and (
            dt < interval or (observation.features is last.features and not all(last.hidden))
        ):
            return []
        share = 1 - math.exp(-dt / SMOOTHING) if self._judged else 1
        posterior = self._classify(observation, dt)
        self.probabilities = self.probabilities + share * (posterior - self.probabilities)
        self._judged = observation
        return self._episodes.update(self.probabilities.tolist(), t, dt, t >= self._steady_from)

    def retune(self, settings: ExpressionSettings) -> None:
        self._episodes.retune(settings)

    def inferred(self) -> dict[str, dict[str, float]]:
        """For each hidden region, what the state that the others imply for it looks like."""
        if self._judged is None or self._states is None or not any(self._judged.hidden):
            return {}
        hidden = np.array(self._judged.hidden)
        states = self._classifier.infer(self._states, np.float32(1) - hidden).states
        alone = np.eye(len(REGIONS), dtype=np.float32)
        return {
            REGIONS[region]: dict(
                zip(
                    CLASSES, self._classifier.posterior(states, alone[region]).tolist(), strict=True
                )
            )
            for region in np.flatnonzero(hidden)
        }

    def finish(self) -> list[Finding]:
        return self._episodes.finish()

    def _classify(self, observation: Observation, dt: float) -> np.ndarray:
        if observation.hidden.count(False) < MIN_VISIBLE:
            return NOTHING
        features, visible = observation.features, 1 - np.array(observation.hidden, np.float32)
        aim = np.array(observation.pose[:2])
        if self._rest is None:
            self._rest, self._neutral_at = Rest(features, aim), observation.t
        self._rest.meet(features, visible)
        states = self._classifier.states(features, self._rest.features, observation.travel)
        self._states = states
        posterior = self._classifier.posterior(states, visible)
        doubt = np.maximum(abs(aim - self._rest.aim) - FREE_TURN, 0) @ DOUBT_A_DEGREE
        posterior[NEUTRAL] *= math.exp(min(doubt, MOST_DOUBT))
        bowed = max(self._rest.aim[1] - aim[1] - FREE_BOW, 0)
        posterior[HAPPINESS] *= math.exp(-SMILE_DOUBT_A_DEGREE * bowed)
        posterior /= posterior.sum()
        neutral = float(posterior[NEUTRAL])
        if neutral > 0.5:
            self._neutral_at = observation.t
        lasting = observation.t - self._neutral_at > LONGEST_EXPRESSION
        self._rest.learn(features, aim, visible, 1.0 if lasting else neutral, dt)
        return posterior
