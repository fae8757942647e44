"""Half an hour without a restart: strangers who rest, talk and show expressions, with hard cuts.

Each fold's five-minute programme is played six times, so that its showings compare.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import cv2
import numpy as np

from mien.source.frame import Frame
from tools import cores
from tools.corpus import Recording
from tools.evaluation.expressions import scores
from tools.evaluation.expressions.study import Study
from tools.markdown import table
from tools.replays import read
from tools.runs import Run, run_of

FPS = 30
PROGRAMME = 5 * 60 * FPS  # frames
SHOWINGS = 6
REST = FPS  # frames for which a clip's first frame is held, before and after it
SIZE = (360, 288)
CLIPS_A_VISIT = 5

Act = tuple[Recording, list[np.ndarray]]


def _centred(image: np.ndarray) -> np.ndarray:
    shift = (np.array(SIZE) - image.shape[::-1]) // 2
    return cv2.warpAffine(image, np.column_stack([np.eye(2), shift]), SIZE)


def _programme(study: Study, fold: int) -> list[Act]:
    """Each person plays a few clear clips forward and back, and then a speaker says a sentence."""
    rng = np.random.default_rng(0)
    clear = [clip for clip in study.recordings("posed") if clip.clear and clip.fold == fold]
    speech = [clip for clip in study.recordings("speech") if clip.fold == fold]
    acts: list[Act] = []
    for person in itertools.cycle(sorted({clip.person for clip in clear})):
        own = [clip for clip in clear if clip.person == person]
        chosen = [own[index] for index in rng.permutation(len(own))[:CLIPS_A_VISIT]]
        for clip in (*chosen, speech[rng.integers(len(speech))]):
            images = [_centred(image) for image, _ in read(clip.path)]
            images = images[:1] * REST + images
            acts.append((clip, images + images[::-1]))
            if sum(len(images) for _, images in acts) >= PROGRAMME:
                return acts
    raise SystemExit(f"fold {fold} has no clear clips")


def _frames(acts: list[Act]) -> Iterator[Frame]:
    images = (image for _, own in acts for image in own)
    return (Frame(image, index / FPS) for index, image in enumerate(images))


def _showings(study: Study, fold: int) -> list[scores.Scored]:
    acts = _programme(study, fold)
    whole = run_of(study.sensor(fold), _frames(acts * SHOWINGS))
    ends = np.cumsum([0, *(len(images) / FPS for _, images in acts * SHOWINGS)])
    scored = [
        (clip, Run(end - start, episodes=[e for e in whole.episodes if start <= e.begin < end]))
        for (clip, _), start, end in zip(acts * SHOWINGS, ends, ends[1:], strict=False)
    ]
    return [scored[start : start + len(acts)] for start in range(0, len(scored), len(acts))]


def report(study: Study) -> str:
    streams = cores.each(lambda fold: _showings(study, fold), study.folds)
    rows = []
    for number in range(SHOWINGS):
        part = [result for showings in streams for result in showings[number]]
        shown = [(clip, run) for clip, run in part if clip.label != "neutral"]
        false = sum(len(run.episodes) for clip, run in part if clip.label == "neutral")
        minutes = f"{5 * number} to {5 * number + 5}"
        rows.append([minutes, len(shown), scores.success(shown), scores.accuracy(shown), false])
    return table(["minutes", "clips", "success", "accuracy", "false episodes on speech"], rows)
