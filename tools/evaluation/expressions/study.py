"""Every recording as seen by the model that never met its person."""

from __future__ import annotations

import logging
import zlib
from collections.abc import Iterable
from pathlib import Path

from mien.recognise.expressions.classifier import Classifier
from mien.tuning import ExpressionSettings
from tools import cores, corpus
from tools.corpus import Recording
from tools.evaluation.expressions.conditions import CARDS, CONDITIONS, Take
from tools.evaluation.expressions.scores import Scored
from tools.replays import read
from tools.runs import Pipeline, Seen, judge
from tools.training.occluders import cut_hand

log = logging.getLogger(__name__)
DEFAULTS = ExpressionSettings()


class Study:
    def __init__(self, data: Path, cache: Path, folds: Iterable[int]) -> None:
        self.data, self.cache = data, cache
        self.pipelines = {fold: Pipeline(self.model(fold)) for fold in folds}
        self.shipped = Pipeline(None)  # for people who are in no fold
        self._hands = list(map(cut_hand, corpus.hands(data, held_out=True)))
        self._seen: dict[str, list[tuple[Recording, Seen]]] = {}
        self._scored: dict[tuple[str, ExpressionSettings, str], Scored] = {}

    def model(self, fold: int) -> Path:
        return self.cache / f"folds/fold{fold}"

    def recordings(self, condition: str) -> list[Recording]:
        """`speech`, `talk`, `genuine`, `posed`, or the posed clips under one of the CONDITIONS."""
        if condition in ("speech", "talk"):
            clips = {"speech": corpus.speech, "talk": corpus.talk}[condition](self.data)
        else:
            clips = [c for c in corpus.pedfe(self.data) if c.posed == (condition != "genuine")]
        if condition in CONDITIONS and condition not in CARDS:
            clips = [clip for clip in clips if clip.clear]
        return [clip for clip in clips if clip.fold in self.pipelines]

    def take(self, clip: Recording) -> Take:
        return Take(list(read(clip.path)), self._hands, zlib.crc32(clip.key.encode()))

    def replay(self, *conditions: str) -> None:
        """Each clip is decoded once for all the conditions that are still to be seen."""
        wanted: dict[Recording, list[str]] = {}
        for condition in (name for name in conditions if name not in self._seen):
            log.info("replaying %s", condition)
            self._seen[condition] = []
            for clip in self.recordings(condition):
                wanted.setdefault(clip, []).append(condition)

        def observe(clip: Recording) -> list[Seen]:
            take, pipeline = self.take(clip), self.pipelines[clip.fold]
            copies = (CONDITIONS.get(name, lambda take: take.frames) for name in wanted[clip])
            return [pipeline.observe(copy(take)) for copy in copies]

        for clip, results in zip(wanted, cores.each(observe, list(wanted)), strict=True):
            for condition, seen in zip(wanted[clip], results, strict=True):
                self._seen[condition].append((clip, seen))

    def seen(self, condition: str) -> list[tuple[Recording, Seen]]:
        if condition not in self._seen:
            self.replay(condition)
        return self._seen[condition]

    def scored(
        self, condition: str, settings: ExpressionSettings = DEFAULTS, control: str = ""
    ) -> Scored:
        """`control` names another classifier within each fold's folder."""
        if (key := (condition, settings, control)) not in self._scored:
            judges = {fold: Classifier(self.model(fold) / control) for fold in self.pipelines}
            self._scored[key] = [
                (clip, judge(seen, settings, judges[clip.fold]))
                for clip, seen in self.seen(condition)
            ]
        return self._scored[key]
