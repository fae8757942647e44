"""Train the shipped model, and five that each leave out a fifth of the people.

python -m tools.training DATA
"""

from __future__ import annotations

import argparse
import logging
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch

from mien.face.encoder import Encoder
from mien.face.scene import Scene
from mien.face.settings import FaceSettings
from mien.package import runtime
from tools import cache, cores, corpus, replays
from tools.training import classifier_fit, encoder_fit, examples, judge_fit, material, save, traces
from tools.training.bank import Bank
from tools.training.encoder_fit import Student
from tools.training.material import SEED

# For each stage of the recogniser: the prefix of its files, and its steps on photographs and clips.
STAGES = {"": (30_000, 4500), runtime.SECOND: (14_000, 3600)}
CLASSIFIER_FILMS, CLASSIFIER_STILLS = 24_000, 11_000  # groups
PROJECTION_STEPS, BELIEF_STEPS = 2000, 1500
MODELS = [*range(corpus.FOLDS), None]  # the fold that each leaves out
MODULE = "tools.training.__main__"
WEIGHTS = "weights.pt"


def _student(stills: Bank, prefix: str, weights: Path | None = None) -> Student:
    torch.manual_seed(SEED)
    student = Student(stills.samples[:10_000], large=bool(prefix))
    if weights:
        student.load_state_dict(torch.load(weights / WEIGHTS))
    return student.eval()


def _groups(films: Bank, left_out: int | None) -> np.ndarray:
    return np.flatnonzero(films.samples["fold"][:, 0] != left_out)


def pretrain(stills: Path, prefix: str, folder: Path) -> None:
    """It has seen nobody from the clips, so every fold can start from it."""
    bank = Bank.load(stills)
    encoder_fit.learn_photographs(student := _student(bank, prefix), bank, STAGES[prefix][0], SEED)
    torch.save(student.state_dict(), folder / WEIGHTS)


def tune(
    stills: Path, films: Path, start: Path, prefix: str, fold: int | None, folder: Path
) -> None:
    banks = Bank.load(stills), Bank.load(films)
    student = _student(banks[0], prefix, start)
    encoder_fit.learn_clips(student, *banks, _groups(banks[1], fold), STAGES[prefix][1], SEED)
    torch.save(student.state_dict(), folder / WEIGHTS)


def classify(
    stills: Path, films: Path, tuned: Path, prefix: str, fold: int | None, folder: Path
) -> None:
    """Write one stage's files, and for a fold a classifier without messages too."""
    banks = Bank.load(stills), Bank.load(films)
    student = _student(banks[0], prefix, tuned)
    save.save_encoder(student, folder, prefix)
    taught = examples.gather(
        examples.Read.of(student.net, banks[1], _groups(banks[1], fold)[-CLASSIFIER_FILMS:]),
        examples.Read.of(student.net, banks[0], np.arange(CLASSIFIER_STILLS)),
        SEED,
    )
    start = classifier_fit.fit_projection(taught, PROJECTION_STEPS)
    save.save_classifier(*classifier_fit.fit(taught, start, BELIEF_STEPS), folder, prefix)
    if fold is not None:
        (control := folder / corpus.WITHOUT_MESSAGES).mkdir()
        plain = classifier_fit.fit(taught, start, BELIEF_STEPS, most=1)
        save.save_classifier(*plain, control, prefix)


def ask(data: Path, firsts: list[Path], folder: Path) -> None:
    """The judge's examples. Each person's levels come from an encoder that never saw them."""
    scenes = [Scene(FaceSettings(), Encoder(own / runtime.ENCODER)) for own in firsts]

    def trace(recording: corpus.Recording) -> list[tuple[corpus.Recording, np.ndarray]]:
        footage = replays.observed(scenes[recording.fold], replays.read(recording.path))
        return [(recording, own) for own in traces.traces_of(footage)]

    recordings = corpus.elsewhere(data, "testimony") + corpus.films(data)
    found = [pair for pairs in cores.each(trace, recordings) for pair in pairs]
    torch.save(tuple(judge_fit.gather(data, found, SEED)), folder / "questions.pt")


def judge(asked: Path, fold: int | None, folder: Path) -> None:
    questions = judge_fit.Questions(*torch.load(asked / "questions.pt"))
    save.save_judge(judge_fit.fit(questions, fold, SEED), folder)


def assemble(parts: list[Path], folder: Path, variant: str = "") -> None:
    with save.whole_model(folder) as draft:
        for source in (*parts, *(part / variant for part in parts)):
            for file in source.glob("*.*"):
                shutil.copy(file, draft)


def train(data: Path, task: Path, root: Path, out: Path) -> None:
    def made(name: str, make: Callable[..., None], module: str, *inputs: object) -> Path:
        """With this file's own recipe among the inputs."""
        recipe = cache.digest([Path(__file__)])
        return cache.made(root, name, partial(make, *inputs), module, recipe, *inputs)

    stills, films = material.banks(data, task, root)
    starts = cores.each(
        lambda prefix: made(f"{prefix}start", pretrain, encoder_fit.__name__, stills, prefix),
        list(STAGES),
    )

    def stage(job: tuple[str, Path, int | None]) -> Path:
        prefix, start, fold = job
        banks, tail = (stills, films), (prefix, fold)
        tuned = made(f"{prefix}tuned{fold}", tune, encoder_fit.__name__, *banks, start, *tail)
        return made(f"{prefix}stage{fold}", classify, MODULE, *banks, tuned, *tail)

    stages = cores.each(
        stage, [(*own, f) for own in zip(STAGES, starts, strict=True) for f in MODELS]
    )
    firsts, seconds = stages[: len(MODELS)], stages[len(MODELS) :]
    keys = [own.name for own in firsts], material.digest_of(data, "testimony", "moves")
    asked = cache.made(root, "questions", partial(ask, data, firsts), MODULE, *keys)
    judges = cores.each(lambda f: made(f"judge{f}", judge, judge_fit.__name__, asked, f), MODELS)
    for fold, *parts in zip(MODELS, firsts, seconds, judges, strict=True):
        assemble(parts, out if fold is None else root / f"folds/fold{fold}")
        if fold is not None:
            assemble(parts, root / f"{corpus.WITHOUT_MESSAGES}/fold{fold}", corpus.WITHOUT_MESSAGES)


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
    task = (args.task or data.parent / "peers/face_landmarker.task").resolve()
    train(data, task, args.cache.resolve(), args.out.resolve())


if __name__ == "__main__":
    main()
