"""Train the shipped model, and five that each leave out a fifth of the people.

python -m tools.training DATA
"""

from __future__ import annotations

import argparse
import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch

from mien.events import CLASSES
from mien.package import runtime
from mien.recognise.switches.judge import JUDGED
from tools import cache, cores, corpus
from tools.training import (
    encoder_fit,
    first_stage,
    judge_fit,
    material,
    questions,
    save,
    second_stage,
)
from tools.training.material import SEED

MODELS = [*range(corpus.FOLDS), None]  # the fold that each leaves out
RESULT = "result.pt"
# These two were chosen on the five folds. They go in last, so a change trains nothing again.
# Added to the second look's log prior, so that fear and sadness get their due and talk stays quiet.
FAVOUR = {"anger": 0.2, "fear": 1.1, "sadness": 0.55, "surprise": 0.2, "neutral": 0.45}
# Log odds that are taken off the judge's answers, which learned from as many commands as others.
CAUTION = dict(zip(JUDGED, (1.0, 1.2, 1.2, 1.45, -0.4, 1.85, 2.65), strict=True))


def _opened(own: Any) -> Any:
    """A step's result in place of its folder."""
    if isinstance(own, Path) and (own / RESULT).exists():
        return torch.load(own / RESULT, weights_only=False, mmap=True)
    return own


def _kept(
    root: Path, name: str, step: Callable[..., object], *inputs: object, key: str = ""
) -> Path:
    """The folder in which a step's result is kept. `key` stands for whatever else it reads."""

    def make(folder: Path) -> None:
        torch.save(step(*map(_opened, inputs), seed=SEED), folder / RESULT)

    return cache.made(root, name, make, step.__module__, key, SEED, *inputs)


def write(parts: list[Path], folder: Path, is_control: bool = False) -> None:
    student, first, (net, second), judge = map(_opened, parts)
    (projection, belief), (second_projection, second_belief) = first[is_control], second[is_control]
    second_belief.log_prior.data += torch.tensor([FAVOUR.get(c, 0.0) for c in CLASSES])
    judge.caution = torch.tensor([*CAUTION.values()])
    with save.whole_model(folder) as draft:
        save.save_encoder(student, draft)
        save.save_classifier(projection, belief, draft, "")
        save.save_change_encoder(net, draft)
        save.save_classifier(second_projection, second_belief, draft, runtime.SECOND)
        save.save_judge(judge, draft)


def train(data: Path, task: Path, root: Path, out: Path) -> None:
    kept = partial(_kept, root)
    stills, films, steady = material.banks(data, task, root)
    start = kept("start", encoder_fit.pretrain, stills)

    def first(fold: int | None) -> list[Path]:
        tuned = kept(f"tuned{fold}", encoder_fit.tune, start, stills, films, fold)
        return [tuned, kept(f"first{fold}", first_stage.fit, tuned, stills, films, fold)]

    firsts = cores.each(first, MODELS)
    changes = kept("changes", second_stage.Changes.of, steady)
    seconds = cores.each(
        lambda fold: kept(f"second{fold}", second_stage.fit, changes, fold), MODELS
    )
    footage = material.digest_of(data, "testimony", "talkers", "moves")
    asked = kept("questions", questions.ask, data, *(own[0] for own in firsts[:-1]), key=footage)
    judges = cores.each(lambda fold: kept(f"judge{fold}", judge_fit.fit, asked, fold), MODELS)
    for fold, pair, *rest in zip(MODELS, firsts, seconds, judges, strict=True):
        write(pair + rest, out if fold is None else root / f"folds/fold{fold}")
        if fold is not None:
            write(pair + rest, root / f"{corpus.WITHOUT_MESSAGES}/fold{fold}", is_control=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.training", description=__doc__)
    parser.add_argument("data", type=Path, help="laid out as docs/data.md says")
    parser.add_argument("--task", type=Path, help="default: DATA/../peers/face_landmarker.task")
    parser.add_argument("--cache", type=Path, default=cache.REPOSITORY / ".cache")
    parser.add_argument("--out", type=Path, default=cache.REPOSITORY / "models")
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    torch.set_num_threads(1)  # the same sums in the same order on any number of cores
    torch.set_flush_denormal(True)
    data = args.data.resolve()
    task = (args.task or corpus.landmarker(data)).resolve()
    train(data, task, args.cache.resolve(), args.out.resolve())


if __name__ == "__main__":
    main()
