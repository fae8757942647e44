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

import torch

from mien.face.encoder import Encoder
from mien.face.scene import Scene
from mien.face.settings import FaceSettings
from mien.package import runtime
from tools import cache, cores, corpus
from tools.training import change_fit, encoder_fit, judge_fit, material, save, stages, traces
from tools.training.material import SEED

MODELS = [*range(corpus.FOLDS), None]  # the fold that each leaves out


def ask(data: Path, firsts: list[Path], folder: Path) -> None:
    """The judge's examples. Each person's levels come from an encoder that never saw them."""
    scenes = [Scene(FaceSettings(), Encoder(own / runtime.ENCODER)) for own in firsts]
    recordings = corpus.elsewhere(data, "testimony") + corpus.talkers(data) + corpus.films(data)
    takes = cores.each(lambda recording: traces.takes(recording, scenes), recordings)
    found = [(own, trace) for own, each in zip(recordings, takes, strict=True) for trace in each]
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
        """With the stages' recipe among the inputs."""
        recipe = cache.digest([Path(stages.__file__)])
        return cache.made(root, name, partial(make, *inputs), module, recipe, *inputs)

    stills, films, steady = material.banks(data, task, root)
    start = made("start", stages.pretrain, encoder_fit.__name__, stills)
    compared = made("changes", stages.compare, change_fit.__name__, steady)

    def first(fold: int | None) -> Path:
        tuned = made(f"tuned{fold}", stages.tune, encoder_fit.__name__, stills, films, start, fold)
        return made(f"first{fold}", stages.first, stages.__name__, stills, films, tuned, fold)

    firsts = cores.each(first, MODELS)
    seconds = cores.each(
        lambda fold: made(f"second{fold}", stages.second, stages.__name__, compared, fold), MODELS
    )
    keys = [own.name for own in firsts], material.digest_of(data, "testimony", "talkers", "moves")
    asked = cache.made(
        root, "questions", partial(ask, data, firsts), "tools.training.__main__", *keys
    )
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
    task = (args.task or corpus.landmarker(data)).resolve()
    train(data, task, args.cache.resolve(), args.out.resolve())


if __name__ == "__main__":
    main()
