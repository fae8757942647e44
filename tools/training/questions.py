"""All that the judge of commands learns from."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mien.face.encoder import Encoder
from mien.face.scene import Scene
from mien.face.settings import FaceSettings
from mien.package import runtime
from tools import cores, corpus
from tools.corpus import Recording
from tools.render.traces import real_moves
from tools.training import judge_examples, save, staged
from tools.training.encoder_fit import Student
from tools.training.judge_examples import Question
from tools.training.occluders import cut_hand
from tools.training.traces import takes

ORDINARY_ROUNDS, EXPRESSION_ROUNDS, REHEARSAL_ROUNDS = 8, 3, 14


class Questions(NamedTuple):
    window: Tensor
    name: Tensor
    is_meant: Tensor
    weight: Tensor
    fold: Tensor


def ask(data: Path, *students: Student, seed: int) -> Questions:
    """Each person's levels come from the encoder of a fold that never saw them."""
    scenes = []
    with tempfile.TemporaryDirectory() as folder:
        for student in students:
            save.save_encoder(student, Path(folder))
            scenes.append(Scene(FaceSettings(), Encoder(Path(folder, runtime.ENCODER))))
    recordings = corpus.elsewhere(data, "testimony") + corpus.talkers(data) + corpus.films(data)
    hands = list(map(cut_hand, corpus.hands(data, held_out=False)))

    def take(number: int) -> list[tuple[Recording, np.ndarray]]:
        return takes(recordings[number], scenes, hands, np.random.default_rng([seed, number]))

    found = cores.each(take, range(len(recordings)))
    parts = _laid_over(data, [pair for own in found for pair in own], seed)
    parts += [_columns(*own) for own in staged.ask(data, scenes, seed)]
    columns = zip(*(part for part in parts if len(part[-1])), strict=True)
    return Questions(*(torch.from_numpy(np.concatenate(column)) for column in columns))


def _columns(asked: list[Question], fold: int) -> list[np.ndarray]:
    return [*map(np.array, zip(*asked, strict=True)), np.full(len(asked), fold)]


def _laid_over(
    data: Path, traces: list[tuple[Recording, np.ndarray]], seed: int
) -> list[list[np.ndarray]]:
    real = real_moves(data, (0.3, 0.6))

    def play(number: int) -> list[np.ndarray]:
        (recording, trace), rng = traces[number], np.random.default_rng([seed, number])
        asked: list[Question] = []
        is_talk = recording.label == "neutral"
        for _ in range(ORDINARY_ROUNDS if is_talk else EXPRESSION_ROUNDS):
            asked += judge_examples.ordinary(rng, recording, trace)
        rounds = REHEARSAL_ROUNDS * max(round(trace["t"][-1] / 15), 1)
        for _ in range(rounds if is_talk and trace["t"][-1] > 5 else 0):
            asked += judge_examples.rehearsed(rng, trace, real)
        if recording.collection == "pedfe":
            asked += judge_examples.with_a_look(rng, trace, real)
        return _columns(asked, recording.fold)

    return cores.each(play, range(len(traces)))
