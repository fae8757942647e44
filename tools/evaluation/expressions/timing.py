"""How soon an episode begins and ends, against the model-labelled strength of the expression."""

from __future__ import annotations

import numpy as np

from tools.evaluation.expressions import scores
from tools.evaluation.expressions.conditions import AFTERWARDS
from tools.evaluation.expressions.study import Study
from tools.markdown import table
from tools.training import crops
from tools.training.strength import RESTING_STRENGTH


def onsets(study: Study) -> dict[str, float]:
    """When each clip that starts at rest has moved a quarter of the way to its apex."""
    labelled = {c.recording: c for c in crops.load(study.recordings("posed"), study.crops)}
    result = {}
    for clip in study.recordings("posed"):
        if (labels := labelled.get(clip)) and labels.resting[0] and not labels.resting.all():
            after = int(np.argmax(labels.strength >= RESTING_STRENGTH))
            around = slice(after - 1, after + 1)
            times = labels.frames["frame"][around] * study.take(clip).step
            result[clip.key] = float(np.interp(RESTING_STRENGTH, labels.strength[around], times))
    return result


def report(study: Study) -> str:
    started = onsets(study)
    delays: dict[str, list[float]] = {"smile's begin": [], "others' begin": [], "end": []}
    for clip, run in study.scored("posed"):
        if clip.clear and scores.is_success(clip, run) and clip.key in started:
            begin = next(episode.begin for episode in run.episodes if episode.name == clip.label)
            name = "smile's begin" if clip.label == "happiness" else "others' begin"
            delays[name].append(begin - started[clip.key])
    for clip, run in study.scored("relaxing"):
        if run.episodes and clip.key in started:
            relaxed = run.seconds - AFTERWARDS - started[clip.key]
            delays["end"].append(run.episodes[-1].end - relaxed)
    rows = [
        [name, len(own), *(f"{1000 * delay:.0f} ms" for delay in np.quantile(own, [0.5, 0.9]))]
        for name, own in delays.items()
    ]
    return table(["", "episodes", "median", "nine in ten"], rows)
