"""All the recognisers that watch one face."""

from __future__ import annotations

from mien.events import HAPPINESS, Finding
from mien.face.observation import Observation
from mien.recognise.actions import ActionRecogniser
from mien.recognise.classifier import Classifier
from mien.recognise.expressions import ExpressionRecogniser
from mien.recognise.gestures import GestureRecogniser
from mien.recognise.rules import RuleRecogniser
from mien.recognise.talking import Talking
from mien.tuning import Tuning


class Interpreter:
    def __init__(self, tuning: Tuning, classifier: Classifier, first: Observation) -> None:
        self.observation = first
        self.expressions = (
            RuleRecogniser(tuning.expressions)
            if tuning.expressions.recogniser == "rules"
            else ExpressionRecogniser(tuning.expressions, classifier)
        )
        self._tuning = tuning
        self._start_take()

    def _start_take(self) -> None:
        self.talking = Talking()
        self._gestures = GestureRecogniser(self._tuning.gestures)
        self._actions = ActionRecogniser(self._tuning.actions)

    def update(self, observation: Observation) -> list[Finding]:
        if observation.take != self.observation.take:
            self._start_take()
        self.observation = observation
        self.talking.update(observation)
        episodes = self.expressions.update(observation, self.talking.level)
        smiling = self.expressions.probabilities[HAPPINESS] > 0.5
        return [
            *episodes,
            *self._gestures.update(observation),
            *self._actions.update(observation, smiling),
        ]
