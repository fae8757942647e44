"""Score expression recognition on people absent from training, and print the tables.

First train the five models: python -m tools.training DATA --folds
"""

from __future__ import annotations

import argparse
import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from mien.errors import MienError
from mien.face.observation import Observation
from mien.recognise.classifier import Classifier
from mien.recognise.settings import ExpressionSettings
from tools import corpus
from tools.evaluation.expressions import agreement, covers, portraits, scores, stream
from tools.evaluation.expressions.study import Study
from tools.markdown import table
from tools.training import crops
from tools.training.strength import RESTING_STRENGTH

CONDITIONS = ("posed", "genuine", "sway", "15fps", "80px")


def choices(study: Study) -> str:
    rows = [
        [c, len(study.recordings(c)), scores.forced_choice(study.scored(c))] for c in CONDITIONS
    ]
    return table(["clips", "number", "forced choice"], rows)


def _summary(study: Study, **how: object) -> list[str]:
    posed, speech = (study.scored(name, **how) for name in ("posed", "speech"))  # type: ignore[arg-type]
    figures = (scores.forced_choice, scores.success, scores.accuracy)
    return [*(figure(posed) for figure in figures), scores.false_rate(speech)]


def _without_motion(observation: Observation) -> Observation:
    return replace(observation, travel=np.zeros_like(observation.travel))


class _WithoutChange(Classifier):
    def states(self, features: np.ndarray, rest: np.ndarray, travel: np.ndarray) -> np.ndarray:
        return super().states(features, features, travel)


def recognisers(study: Study) -> str:
    settings = {
        "default": ExpressionSettings(),
        "sensitivity 0.2": ExpressionSettings(sensitivity=0.2),
        "sensitivity 0.8": ExpressionSettings(sensitivity=0.8),
        "rules": ExpressionSettings(recogniser="rules"),
    }
    rows = [[name, *_summary(study, settings=own)] for name, own in settings.items()]
    rows.append(["motion withheld", *_summary(study, alter=_without_motion)])
    rows.append(["change from rest withheld", *_summary(study, classifier=_WithoutChange)])
    head = ["", "forced choice", "success", "accuracy", "false a minute on speech"]
    return table(head, rows)


def delay(study: Study) -> str:
    """From the frame that has moved a quarter of the way to the apex, by the model labels."""
    labelled = {c.recording: c for c in crops.load(study.recordings("posed"), study.cache)}
    delays = []
    for (clip, run), (_, seen) in zip(study.scored("posed"), study.seen("posed"), strict=True):
        labels = labelled.get(clip)
        if clip.clear and scores.is_success(clip, run) and labels and labels.resting[0]:
            after = int(np.argmax(labels.strength >= RESTING_STRENGTH))
            times = [seen[frame][0] for frame in labels.frames[after - 1 : after + 1]]
            onset = np.interp(RESTING_STRENGTH, labels.strength[after - 1 : after + 1], times)
            delays.append(next(e.begin for e in run.episodes if e.name == clip.label) - onset)
    quartiles = [f"{1000 * value:.0f} ms" for value in np.quantile(delays, [0.25, 0.5, 0.75])]
    head = ["episodes", "lower quartile", "median", "upper quartile"]
    return table(head, [[len(delays), *quartiles]])


SECTIONS: dict[str, Callable[[Study], str]] = {
    "choice": choices,
    "confusion": lambda study: scores.confusion(study.scored("posed")),
    "episodes": lambda study: scores.episodes(study.scored("posed")),
    "recognisers": recognisers,
    "calibration": lambda study: scores.calibration(study.scored("posed")),
    "delay": delay,
    "covers": covers.report,
    "sampler": agreement.report,
    "portraits": portraits.report,
    "stream": stream.report,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m tools.evaluation.expressions", description=__doc__)
    parser.add_argument("data", type=Path, help="holds pedfe/, speech/ and portraits/")
    parser.add_argument("--cache", type=Path, default=Path(".cache"))
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--folds", nargs="+", type=int, default=range(corpus.FOLDS))
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    try:
        study = Study(args.data, args.cache, args.folds)
    except MienError as error:
        raise SystemExit(f"{error}. For these models: python -m tools.training --folds") from error
    for name in args.only:
        print(f"## {name}\n\n{SECTIONS[name](study)}", flush=True)


if __name__ == "__main__":
    main()
