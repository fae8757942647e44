"""Every recording as seen by the model that never met its person."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable
from pathlib import Path

from mien.face.observation import Observation
from mien.recognise.classifier import Classifier
from mien.recognise.settings import ExpressionSettings
from tools import cores, corpus
from tools.corpus import Recording
from tools.evaluation.expressions.conditions import Conditions
from tools.evaluation.expressions.runs import Pipeline, Seen, judge
from tools.evaluation.expressions.scores import Scored

log = logging.getLogger(__name__)
DEFAULTS = ExpressionSettings()


class Study:
    def __init__(self, data: Path, cache: Path, folds: Iterable[int]) -> None:
        self.data, self.cache = data, cache
        self.conditions = Conditions(data.parent / "tools/perturb.py", cache)
        self.pipelines = {fold: Pipeline(self.model(fold)) for fold in folds}
        self._seen: dict[str, list[tuple[Recording, Seen]]] = {}

    def model(self, fold: int) -> Path:
        return self.cache / f"folds/fold{fold}"

    def among(self, recordings: list[Recording]) -> list[Recording]:
        return [recording for recording in recordings if recording.fold in self.pipelines]

    def recordings(self, condition: str) -> list[Recording]:
        """`speech`, `genuine`, `posed`, or the posed clips under one of the Conditions."""
        if condition == "speech":
            return self.among(corpus.speech(self.data))
        posed = condition != "genuine"
        return self.among([clip for clip in corpus.pedfe(self.data) if clip.posed == posed])

    def seen(self, condition: str) -> list[tuple[Recording, Seen]]:
        if condition not in self._seen:
            log.info("replaying %s", condition)
            clips = self.recordings(condition)
            seen = cores.each(lambda clip: self._observe(clip, condition), clips)
            self._seen[condition] = list(zip(clips, seen, strict=True))
        return self._seen[condition]

    def _observe(self, clip: Recording, condition: str) -> Seen:
        return self.pipelines[clip.fold].observe(self.conditions.frames(clip, condition))

    def scored(
        self,
        condition: str,
        settings: ExpressionSettings = DEFAULTS,
        alter: Callable[[Observation], Observation] = lambda observation: observation,
        classifier: type[Classifier] = Classifier,
    ) -> Scored:
        """`alter` changes each observation on its way to the recogniser."""
        scored, judges = [], {fold: classifier(self.model(fold)) for fold in self.pipelines}
        for clip, seen in self.seen(condition):
            altered = [(t, observation and alter(observation)) for t, observation in seen]
            scored.append((clip, judge(altered, settings, judges[clip.fold])))
        return scored
