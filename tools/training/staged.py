"""What the judge is asked when rendered heads nod and shake before the real pipeline.

A wide or quick turn blurs a face and misleads the encoder, in ways that a move laid over a trace
does not imitate.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from mien.events import SWINGS
from mien.face.scene import Scene
from mien.recognise.switches.judge import JUDGED
from mien.source.frame import Frame
from tools import cores
from tools.render import moves
from tools.render.film import FPS
from tools.render.traces import real_moves
from tools.render.trials import Trial, trials
from tools.replays import observed
from tools.training import commands
from tools.training.judge_examples import STRAYS, UNREST, Question, any_gesture, listen
from tools.training.traces import traces_of

CLIPS, MOVES, ROUNDS = 180, 7, 3
WEIGHT = 3.0  # they are few beside the moves that are laid over traces
FIRST = 10_000  # clip's number, so that none is one that evaluation renders


def ask(data: Path, scenes: list[Scene], seed: int) -> list[tuple[list[Question], int]]:
    """Each clip's questions and its fold. `scenes` has one for each fold."""

    def film(numbers: range) -> list[tuple[list[Question], int]]:
        rng, found = np.random.default_rng([seed, numbers.start]), []
        for trial in trials(data, numbers, seed, partial(_script, data)):
            frames = (Frame(image, index / FPS) for index, (image, _) in enumerate(trial.frames))
            seen = list(observed(scenes[trial.recording.fold], frames))
            if len({(own.face, own.cuts) for own in seen}) == 1:
                for trace in traces_of(seen):
                    rounds = (_questions(rng, trial, trace, seen[0].t) for _ in range(ROUNDS))
                    found.append(([q for own in rounds for q in own], trial.recording.fold))
        return found

    batches = [range(start, start + 10) for start in range(FIRST, FIRST + CLIPS, 10)]
    return [pair for own in cores.each(film, batches) for pair in own]


def _script(data: Path, _: int, neck: tuple[float, float], rng: Generator) -> list[moves.Move]:
    real = real_moves(data, neck)

    def move(roll: float) -> moves.Move:
        if roll < 0.25:
            return STRAYS[rng.integers(len(STRAYS))](rng)
        return moves.hearty(str(rng.choice(SWINGS)), rng) if roll < 0.43 else any_gesture(real, rng)

    return [move(roll) for roll in rng.random(MOVES)]


def _questions(rng: Generator, trial: Trial, filmed: np.ndarray, t0: float) -> Iterator[Question]:
    trace, asked = commands.varied(rng, filmed, 1.2), Counter[int]()
    commands.film(rng, trace)
    for now, name, window in listen(rng, trace):
        t = t0 + now * filmed["t"][-1] / trace["t"][-1]
        number = int(np.searchsorted(trial.starts, t)) - 1
        if number < 0 or name not in SWINGS:
            continue
        window[UNREST] *= min(0.1 + 1.4 * rng.random() ** 2, 1)  # commands are rarer in life
        move = trial.moves[number]
        if name != move.gesture:
            yield Question(window, JUDGED.index(name), False, 0.3 * WEIGHT)
        elif t < trial.starts[number] + max(move.first_cycle, 2) + 0.9:
            asked[number] += 1
            yield Question(window, JUDGED.index(name), True, WEIGHT * max(1 / asked[number], 0.15))
