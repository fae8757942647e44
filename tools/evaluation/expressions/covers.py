"""Covered faces: what is still recognised, and whether the covered regions are flagged."""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np

from mien import ExpressionSettings, FaceSettings, Sensor, Tuning
from mien.face.geometry import REGION_BOXES, transform
from mien.source.frame import Frame
from tools import cores
from tools.corpus import Recording
from tools.evaluation.expressions import conditions, scores
from tools.evaluation.expressions.conditions import CARDS, HAND_STAYS, SLIDE
from tools.evaluation.expressions.study import Study
from tools.markdown import table
from tools.replays import events_of, read

_GRID = np.stack(np.meshgrid(*[(np.arange(6) + 0.5) / 6] * 2), -1).reshape(-1, 2)
_CORNERS = np.reshape(list(REGION_BOXES.values()), (-1, 2, 1, 2)) - 0.5
_POINTS = _CORNERS[:, 0] + _GRID * (_CORNERS[:, 1] - _CORNERS[:, 0])


def cards(study: Study) -> str:
    rows = []
    for name in ("posed", *CARDS):
        scored = study.scored(name)
        figures = scores.forced_choice, scores.success, scores.wrong
        rows.append([name.replace("posed", "nothing"), *(figure(scored) for figure in figures)])
    return table(["covered", "forced choice", "right episode", "wrong episode"], rows)


def _flags(study: Study, clip: Recording) -> np.ndarray:
    """Regions that are flagged at the end, and those that are half covered or more."""
    take, sensor, before, last = study.take(clip), study.sensor(clip.fold), [], None
    for image, t in conditions.CONDITIONS["late hand"](take):
        sensor.update(image, t)
        if (last := sensor.observation()) and t < conditions.hand_arrives(take) - SLIDE:
            before.append(last)
    sensor.finish()
    if not before:
        return np.zeros((2, len(_POINTS)), bool)
    _, mask, corner = conditions.hand(take)
    points = np.rint(transform(before[-1].placement, _POINTS) - corner)
    x, y = np.moveaxis(points.clip(-1, len(mask)).astype(int) + 1, -1, 0)
    flagged = last.hidden if last else [True] * len(_POINTS)
    return np.array([flagged, np.pad(mask, 1)[y, x].mean(axis=-1) >= 0.5])


def late_hand(study: Study) -> str:
    """A real hand comes over the mouth once the expression is at its apex."""
    survived = []
    for clip, run in study.scored("late hand"):
        arrival = run.seconds - HAND_STAYS - SLIDE
        held = [episode for episode in run.episodes if episode.begin < arrival < episode.end]
        survived += [(clip.person, episode.end == run.seconds) for episode in held]
    flags = cores.each(lambda clip: _flags(study, clip), study.recordings("late hand"))
    flagged, covered = np.stack(flags, 1)
    found = (flagged & covered).sum()
    row = [
        len(survived),
        scores.percent(survived),
        *(f"{found / x.sum():.2f}" for x in (covered, flagged)),
    ]
    return table(["open episodes", "open a second later", "flags' recall", "precision"], [row])


def _passed_over(study: Study, clip: Recording) -> Iterator[Frame]:
    """A still moment of calm speech, with a real hand or a printed card wandering over it."""
    take = study.take(clip)
    rng, image = take.rng(), take.frames[0].image
    size = np.array(image.shape[::-1])
    if rng.random() < 0.5:
        shade, mask = cv2.split(cv2.resize(take.hands[rng.integers(len(take.hands))], (230, 230)))
        layer, mask = cv2.convertScaleAbs(shade, alpha=take.skin), np.uint8(1) * (mask > 0.5)
    else:
        layer = cv2.resize(next(read(study.data / "everyday/room.mp4")).image, (150, 190))
        cv2.putText(layer, "Sunday", (5, 45), 0, 1.2, 255, 3, cv2.LINE_AA)
        mask = np.ones_like(layer)
    rates, phases = rng.uniform(0.5, 2.5, 2), rng.uniform(0, 7, 2)
    for t in np.arange(0, 8, 1 / 25).tolist():
        away = np.sin(rates * t + phases) * (110, 80) + (0, 110 + 400 * max(1.5 - t, 0))
        at = size / 2 - np.array(layer.shape[::-1]) / 2 + away
        yield Frame(conditions.lay(take.frames[round(t * 25) % 2].image, layer, mask, at), t)


def passing(study: Study) -> str:
    def count(clip: Recording) -> tuple[int, int]:
        sensor = Sensor(
            Tuning(FaceSettings(live_only=False), ExpressionSettings(model=study.model(clip.fold)))
        )
        events = events_of(sensor, _passed_over(study, clip))
        commands = [
            e for e in events if e.kind in ("gesture", "action") and e.event_type != "blink"
        ]
        return sum(event.phase == "begin" and event.t > 1 for event in events), len(commands)

    counts = cores.each(count, clips := study.recordings("speech")[::2])
    row = [f"{len(clips) * 7 / 60:.1f}", *np.sum(counts, axis=0)]
    return table(["minutes", "episodes", "gestures and actions"], [row])
