"""Taught moves, on people whom neither the encoder nor the yardstick has seen."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np

from mien.errors import MienError
from mien.face.observation import Observation
from mien.recognise.switches.changes import Move, Yardstick, signature
from mien.teaching import watch
from mien.teaching.learning import count_showings, learn
from tools import corpus, ordinary
from tools.evaluation import one_sided
from tools.replays import Footage, Sensors, share, thinned

RATES = (30, 15)
TAKES = 3
SHOWINGS = 4  # of each one-sided move, after it is taught


class Stranger:
    """A model and a yardstick that were made without one fold's people."""

    def __init__(self, data: Path, model: Path | None, fold: int) -> None:
        self.footage = Footage(model)
        others = [r for r in ordinary.recordings(data) if r.fold != fold][::2]  # half will do
        modes, spreads = ordinary.fit(
            [(recording, self.footage.of(recording)) for recording in others]
        )
        self.yardstick = Yardstick(modes, spreads, signature(model))
        self.talk = [recording for recording in corpus.talk(data) if recording.fold == fold]

    def learn(self, takes: list[list[Observation]]) -> Move | None:
        try:
            return learn("move", takes, [], [], self.yardstick).move
        except MienError:
            return None

    def count(self, move: Move | None, footage: list[Observation]) -> int:
        return count_showings(move, footage, self.yardstick) if move else 0

    def count_in_talk(self, move: Move | None, fps: int) -> Counter[str]:
        clips = [self.footage.of(recording, fps) for recording in self.talk] if move else []
        return Counter(
            in_talk=sum(self.count(move, clip) for clip in clips),
            seconds=round(sum(clip[-1].t - clip[0].t for clip in clips if clip)),
        )


_stranger = cache(Stranger)


def report_expressions(data: Path, sensors: Sensors) -> Iterable[str]:
    """Taught from three posed takes of anger, disgust or sadness; then from three others."""
    takes = defaultdict(list)
    for recording in corpus.pedfe(data):
        if recording.posed:
            takes[recording.person, recording.label].append(recording)
    counts: dict[int, Counter[str]] = {fps: Counter() for fps in RATES}
    for (person, label), own in list(takes.items()):
        if label not in ("anger", "disgust", "sadness") or len(own) <= TAKES:
            continue
        judge = _stranger(data, sensors.model_for(own[0]), own[0].fold)
        decoys = takes[person, "happiness"] + takes[person, "surprise"]
        for order in (own, own[::-1]):
            for fps, count in counts.items():
                move = judge.learn([judge.footage.of(take, fps) for take in order[:TAKES]])
                count.update(judge.count_in_talk(move, fps), taught=1, refused=move is None)
                for name, clips in (("own", order[TAKES:]), ("decoy", decoys if move else [])):
                    hits = [judge.count(move, judge.footage.of(clip, fps)) > 0 for clip in clips]
                    count.update({name: len(hits), f"{name} found": sum(hits)})
    for fps, count in counts.items():
        false = share(count["decoy found"], count["decoy"])
        yield f"{fps} fps  {_summary(count)}; in smiles and surprises {false}"


def report_one_sided(data: Path, sensors: Sensors, people: int, seed: int) -> Iterable[str]:
    counts: dict[tuple[str, int], Counter[str]] = defaultdict(Counter)
    rng = np.random.default_rng(seed)
    for half in one_sided.halves(data, people):
        judge = _stranger(data, sensors.model_for(half.recording), half.recording.fold)
        clips = [one_sided.perform(half, rng, index >= TAKES) for index in range(TAKES + SHOWINGS)]
        for fps in RATES:
            footage = [list(watch(judge.footage.sensor, thinned(clip, fps))) for clip in clips]
            move, count = judge.learn(footage[:TAKES]), counts[half.part, fps]
            count.update(judge.count_in_talk(move, fps), taught=1, refused=move is None)
            hits = [judge.count(move, showing) == 1 for showing in footage[TAKES:]]
            count.update({"own": len(hits), "own found": sum(hits)})
    for (part, fps), count in counts.items():
        yield f"{fps} fps  {part}: {_summary(count)}"


def _summary(count: Counter[str]) -> str:
    return (
        f"found {share(count['own found'], count['own'])}; "
        f"refused {count['refused']} of {count['taught']}, which count as missed; "
        f"in talk {60 * count['in_talk'] / max(count['seconds'], 1):.2f} a minute"
    )
