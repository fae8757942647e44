"""One face's expressions, by belief propagation.

The first stage notices that something is happening. Episodes are rare, so a second look then
compares the face with its rest, and the two answers are multiplied.
"""

from __future__ import annotations

import math

import numpy as np

from mien.events import NEUTRAL, Finding
from mien.face.observation import SETTLING, Observation
from mien.face.reading import Reading
from mien.recognise.expressions.classifier import Classifier
from mien.recognise.expressions.episodes import Episodes
from mien.recognise.expressions.stage import NOTHING, stage_of
from mien.tuning import ExpressionSettings

CALM = 0.9  # the first stage's belief in neutral, above which nothing is happening
# Seconds between runs of each stage at least: while something is happening, and while not.
FIRST_INTERVALS, SECOND_INTERVAL = (0.06, 0.37), 0.15
# A rise in these since the last run is a stir: the smile, lowered brows, and raised ones.
STIRS = {"left_smile": 0.15, "right_smile": 0.15, "left_brow_down": 0.1, "left_brow_height": 0.012}
SAYS = 0.7, 0.55  # the powers of the two answers, which are far from independent


class ExpressionRecogniser:
    def __init__(
        self, settings: ExpressionSettings, first: Classifier, second: Classifier | None
    ) -> None:
        self.probabilities = NOTHING
        self._classifiers, self._episodes = (first, second), Episodes(settings)
        self._judged: Observation | None = None
        self._reading: Reading | None = None  # that was judged
        self._inferred: dict[str, dict[str, float]] | None = None
        self._steady_from = -math.inf
        self._start_afresh()

    @property
    def expression(self) -> str | None:
        return self._episodes.expression

    def update(self, observation: Observation, talking: float = 0.0) -> list[Finding]:
        last, t = self._judged or observation, observation.t
        reading = observation.reading or (self._reading if all(observation.hidden) else None)
        if not reading:
            return []
        if observation.cuts != last.cuts:
            self._start_afresh()
        elif observation.hidden != last.hidden:
            self._steady_from = t + SETTLING
        elif not self._is_due(t, reading):
            return []
        self._judged, self._reading, self._inferred = observation, reading, None
        self.probabilities = self._classify(observation, reading)
        steady = t >= self._steady_from
        return self._episodes.update(self.probabilities.tolist(), t, t - last.t, steady, talking)

    def retune(self, settings: ExpressionSettings) -> None:
        self._episodes.retune(settings)

    def inferred(self) -> dict[str, dict[str, float]]:
        if self._inferred is None:
            self._inferred = self._first.inferred(self._judged.hidden if self._judged else ())
        return self._inferred

    def finish(self) -> list[Finding]:
        return self._episodes.finish()

    def _start_afresh(self) -> None:
        first, second = self._classifiers
        self._first, self._second = stage_of(first), second and stage_of(second)

    def _is_due(self, t: float, now: Reading) -> bool:
        last, dt = self._reading, t - self._first.t
        return dt >= FIRST_INTERVALS[0] and (
            not last
            or dt > FIRST_INTERVALS[1]
            or self._first.posterior.item(NEUTRAL) < CALM
            or any(
                getattr(now.levels, n) - getattr(last.levels, n) > rise for n, rise in STIRS.items()
            )
        )

    def _classify(self, observation: Observation, reading: Reading) -> np.ndarray:
        first, second = self._first, self._second
        was_calm = first.posterior.item(NEUTRAL) > CALM
        first.judge(observation, reading, math.inf)
        if not second:
            return first.posterior
        age = observation.t - second.t
        if first.posterior.item(NEUTRAL) > CALM:
            second.keep_rest(observation, reading)
            return first.posterior
        # An open episode has its name, and a look that found nothing need not be repeated so soon.
        is_settled = self._episodes.is_open or second.posterior.item(NEUTRAL) > CALM
        if age > SECOND_INTERVAL * (3 if is_settled and not was_calm else 1):
            second.judge(observation, reading, FIRST_INTERVALS[1])
        both = first.posterior ** SAYS[0] * second.posterior ** SAYS[1]
        return np.asarray(both / both.sum())
