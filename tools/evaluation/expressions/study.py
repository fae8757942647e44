"""Every recording as seen by the model that never met its person."""

from __future__ import annotations

import logging
import zlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from mien.sensor import Sensor
from mien.tuning import ExpressionSettings, Tuning
from tools import cores, corpus
from tools.corpus import Recording
from tools.evaluation.expressions.conditions import CARDS, CONDITIONS, Take
from tools.evaluation.expressions.scores import Scored
from tools.replays import read
from tools.runs import Run, run_of
from tools.training import material
from tools.training.occluders import cut_hand

log = logging.getLogger(__name__)
DEFAULTS = ExpressionSettings()


class Study:
    def __init__(self, data: Path, cache: Path, folds: Iterable[int]) -> None:
        self.data, self.cache, self.folds = data, cache, list(folds)
        self.shipped = Sensor()  # for people who are in no fold
        self._hands = list(map(cut_hand, corpus.hands(data, held_out=True)))
        self._sensors: dict[ExpressionSettings, Sensor] = {}
        self._scored: dict[tuple[str, ExpressionSettings, str], Scored] = {}
        for fold in self.folds:
            self.sensor(fold)

    @property
    def labels(self) -> Path:
        return material.labels(self.data, corpus.landmarker(self.data), self.cache)

    @property
    def crops(self) -> Path:
        return material.cropped(self.data, corpus.landmarker(self.data), self.cache)

    def model(self, fold: int, models: str = "folds") -> Path:
        return self.cache / models / f"fold{fold}"

    def sensor(
        self, fold: int, settings: ExpressionSettings = DEFAULTS, models: str = "folds"
    ) -> Sensor:
        settings = replace(settings, model=self.model(fold, models))
        if settings not in self._sensors:
            self._sensors[settings] = Sensor(Tuning(expressions=settings))
        return self._sensors[settings]

    def recordings(self, condition: str) -> list[Recording]:
        """A set of talk, `genuine`, `posed`, or the posed clips under one of the CONDITIONS."""
        if condition in ("speech", "talk", "talkers"):
            clips = getattr(corpus, condition)(self.data)
        elif condition in ("testimony", "vlogs"):
            clips = corpus.elsewhere(self.data, condition)
        else:
            clips = [c for c in corpus.pedfe(self.data) if c.posed == (condition != "genuine")]
        if condition in CONDITIONS and condition not in CARDS:
            clips = [clip for clip in clips if clip.clear]
        return [clip for clip in clips if clip.fold in self.folds]

    def take(self, clip: Recording) -> Take:
        return Take(list(read(clip.path)), self._hands, zlib.crc32(clip.key.encode()))

    def scored(
        self, condition: str, settings: ExpressionSettings = DEFAULTS, models: str = "folds"
    ) -> Scored:
        """`models` names the folder in the cache that holds a model for each fold."""

        def run(clip: Recording) -> Run:
            copy = CONDITIONS.get(condition)
            frames = copy(self.take(clip)) if copy else read(clip.path)
            return run_of(self.sensor(clip.fold, settings, models), frames)

        if (key := (condition, settings, models)) not in self._scored:
            log.info("replaying %s", condition)
            clips = self.recordings(condition)
            self._scored[key] = list(zip(clips, cores.each(run, clips), strict=True))
        return self._scored[key]
