"""Covered faces: what is still recognised, and whether the covered regions are flagged."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mien.face.geometry import REGION_BOXES, transform
from mien.face.observation import Observation
from tools.evaluation.expressions import scores
from tools.evaluation.expressions.conditions import COVERS
from tools.evaluation.expressions.study import Study
from tools.markdown import table

IN_PLACE = 0.4  # seconds; the occluder has arrived
_GRID = np.stack(np.meshgrid(*[(np.arange(6) + 0.5) / 6] * 2), -1).reshape(-1, 2)
_CORNERS = np.reshape(list(REGION_BOXES.values()), (-1, 2, 1, 2)) - 0.5
_POINTS = _CORNERS[:, 0] + _GRID * (_CORNERS[:, 1] - _CORNERS[:, 0])


def _flags(study: Study, cover: str) -> tuple[np.ndarray, np.ndarray]:
    """Flagged and truly covered regions. The face lies where it does in the uncovered clip."""
    flagged, covered = [], []
    for (clip, seen), (_, plain) in zip(study.seen(cover), study.seen("posed"), strict=True):
        low, high = study.conditions.cover(clip, cover)
        for (t, observation), (_, truth) in zip(seen[::3], plain[::3], strict=False):
            if t >= IN_PLACE and truth:
                points = transform(truth.placement, _POINTS)
                covered.append(((low < points) & (points < high)).all(-1).mean(-1) > 0.5)
                flagged.append(observation.hidden if observation else [False] * len(_POINTS))
    return np.array(flagged), np.array(covered)


def _unflagged(observation: Observation) -> Observation:
    return replace(observation, hidden=(False,) * len(observation.hidden))


def _confidence(scored: scores.Scored) -> float:
    """The mean probability of the chosen expression among the six."""
    sixes = [run.total[:-1] for _, run in scored if run.choice]
    return float(np.mean([six.max() / six.sum() for six in sixes]))


def report(study: Study) -> str:
    plain = study.scored("posed")
    rows = [["nothing", scores.forced_choice(plain), "", f"{_confidence(plain):.0%}", "", ""]]
    for cover in COVERS:
        scored, (flagged, covered) = study.scored(cover), _flags(study, cover)
        found = (flagged & covered).sum()
        ignored = scores.forced_choice(study.scored(cover, alter=_unflagged))
        rows.append([cover, scores.forced_choice(scored), ignored, f"{_confidence(scored):.0%}"])
        rows[-1] += [f"{found / flagged.sum():.3f}", f"{found / covered.sum():.3f}"]
    head = ["covered", "forced choice", "flags ignored", "confidence", "precision", "recall"]
    return table(head, rows)
