"""Covered faces: what is still recognised, and whether the covered regions are flagged."""

from __future__ import annotations

import numpy as np

from mien.face.geometry import REGION_BOXES, transform
from tools import cores
from tools.corpus import Recording
from tools.evaluation.expressions import conditions, scores
from tools.evaluation.expressions.conditions import CARDS, HAND_STAYS, SLIDE
from tools.evaluation.expressions.study import Study
from tools.markdown import table
from tools.runs import Seen

_GRID = np.stack(np.meshgrid(*[(np.arange(6) + 0.5) / 6] * 2), -1).reshape(-1, 2)
_CORNERS = np.reshape(list(REGION_BOXES.values()), (-1, 2, 1, 2)) - 0.5
_POINTS = _CORNERS[:, 0] + _GRID * (_CORNERS[:, 1] - _CORNERS[:, 0])


def cards(study: Study) -> str:
    study.replay("posed", *CARDS)
    rows = []
    for name in ("posed", *CARDS):
        scored = study.scored(name)
        figures = scores.forced_choice, scores.success, scores.wrong
        rows.append([name.replace("posed", "nothing"), *(figure(scored) for figure in figures)])
    return table(["covered", "forced choice", "right episode", "wrong episode"], rows)


def _flags(study: Study, clip: Recording, seen: Seen) -> np.ndarray:
    """Regions that are flagged at the end, and those that are half covered or more."""
    arrival = seen[-1][0] - HAND_STAYS
    before = [observation for t, observation in seen if observation and t < arrival - SLIDE]
    if not before:
        return np.zeros((2, len(_POINTS)), bool)
    _, mask, corner = conditions.hand(study.take(clip))
    points = np.rint(transform(before[-1].placement, _POINTS) - corner)
    x, y = np.moveaxis(points.clip(-1, len(mask)).astype(int) + 1, -1, 0)
    last = seen[-1][1]
    flagged = last.hidden if last else [True] * len(_POINTS)
    return np.array([flagged, np.pad(mask, 1)[y, x].mean(axis=-1) >= 0.5])


def late_hand(study: Study) -> str:
    """A real hand comes over the mouth once the expression is at its apex."""
    survived = []
    for clip, run in study.scored("late hand"):
        arrival = run.seconds - HAND_STAYS - SLIDE
        held = [episode for episode in run.episodes if episode.begin < arrival < episode.end]
        survived += [(clip.person, episode.end == run.seconds) for episode in held]
    flags = cores.each(lambda pair: _flags(study, *pair), study.seen("late hand"))
    flagged, covered = np.stack(flags, 1)
    found = (flagged & covered).sum()
    row = [
        len(survived),
        scores.percent(survived),
        *(f"{found / x.sum():.2f}" for x in (covered, flagged)),
    ]
    return table(["open episodes", "open a second later", "flags' recall", "precision"], [row])
