"""Resting and smiling photographs of people in no model's training, each drifting across a wall."""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np

from mien.source.frame import Frame
from tools import cores, corpus
from tools.corpus import PAD, Photograph
from tools.evaluation.expressions import scores
from tools.evaluation.expressions.study import Study
from tools.markdown import table
from tools.runs import Run, run_of
from tools.training import measures, photographs

SECONDS, FPS, SIZE = 2.5, 30, (320, 240)
SPEED = 20.0  # pixels a second
MOST = 700  # of each kind
OLDER = ("50-59", "60-69", "more than 70")


def drifting(photograph: Photograph, padded: np.ndarray) -> Iterator[Frame]:
    rng, picture = np.random.default_rng(photograph.number), padded[PAD:-PAD, PAD:-PAD]
    wall = cv2.resize(rng.integers(60, 190, (6, 8), np.uint8), SIZE, None, 0, 0, cv2.INTER_CUBIC)
    heading, middle = np.exp(1j * rng.uniform(0, 7)), (np.array(SIZE) - len(picture)) / 2
    for t in np.arange(0, SECONDS, 1 / FPS).tolist():
        shift = SPEED * (t - SECONDS / 2) * heading
        move = np.column_stack([np.eye(2), middle + np.array([shift.real, shift.imag])])
        yield Frame(
            cv2.warpAffine(picture, move, SIZE, wall.copy(), borderMode=cv2.BORDER_TRANSPARENT), t
        )


def chosen(study: Study) -> list[list[tuple[Photograph, np.ndarray]]]:
    """The resting ones, and the smiling ones, by the teacher."""
    found = photographs.load(study.crops)
    found = found[np.linalg.norm(found["tilt"], axis=1) < 30]
    kinds = photographs.are_resting(found, 0.03), measures.smile(found["measures"]) > 0.7
    held_out = [pair for pair in corpus.photographs(study.data) if pair[0].held_out]
    return [
        [pair for pair in held_out if pair[0].number in numbers][:MOST]
        for numbers in (set(found["frame"][kind].tolist()) for kind in kinds)
    ]


def summary(resting: list[tuple[Photograph, Run]], smiling: list[tuple[Photograph, Run]]) -> str:
    def row(name: str, field: str, values: tuple[str, ...]) -> list[object]:
        cells: list[object] = [name]
        for runs, is_hit in ((resting, bool), (smiling, ["happiness"].__eq__)):
            hits = [
                (str(photograph.number), is_hit([episode.name for episode in run.episodes]))
                for photograph, run in runs
                if not values or getattr(photograph, field) in values
            ]
            cells += [len(hits), scores.percent(hits)]
        return cells

    rows = [row("everyone", "age", ()), row("aged 50 or more", "age", OLDER)]
    rows += [row(race, "race", (race,)) for race in sorted({p.race for p, _ in smiling})]
    return table(["", "resting", "start an episode", "smiling", "happiness alone"], rows)


def report(study: Study) -> str:
    return summary(
        *(
            cores.each(lambda pair: (pair[0], run_of(study.shipped, drifting(*pair))), pairs)
            for pairs in chosen(study)
        )
    )
