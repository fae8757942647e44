"""Train and export the shipped model, and those that evaluation uses.

python -m tools.training DATA [--folds]
"""

from __future__ import annotations

import argparse
import copy
import logging
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from mien.package import runtime
from tools import corpus, peer
from tools.training import bank, classifier_fit, crops, encoder_fit, examples, photographs, save
from tools.training.bank import Bank
from tools.training.classifier_fit import Examples
from tools.training.encoder_fit import Student
from tools.training.examples import Read

log = logging.getLogger(__name__)
REPOSITORY = Path(__file__).resolve().parents[2]
SEED = 1
STILL_GROUPS, FILM_GROUPS, FINE_GROUPS = 60_000, 42_000, 30_000
PHOTOGRAPH_STEPS, CLIP_STEPS = 16_000, 3600
CLASSIFIER_FILMS, CLASSIFIER_STILLS = 24_000, 11_000  # groups
PROJECTION_STEPS, BELIEF_STEPS = 2000, 1500


class Banks(NamedTuple):
    stills: Bank
    films: Bank


def label(data: Path, task: Path, cache: Path) -> None:
    command = [peer.python(cache), "-m", "tools.training.label", data, task, cache / "labels"]
    subprocess.run(list(map(str, command)), check=True, cwd=REPOSITORY)


def still_bank(data: Path, cache: Path, fine: bool) -> Bank:
    def make() -> bank.Stills:
        found = photographs.for_training(photographs.load(data, cache))
        studio = bank.Studio(data, SEED + 3 * fine, 0.6 * fine)
        return bank.Stills(studio, found, photographs.turned(data, cache, found))

    groups, name = (FINE_GROUPS, "fine-stills") if fine else (STILL_GROUPS, "stills")
    return bank.build(make, groups, SEED + fine, cache / name)


def film_bank(data: Path, cache: Path) -> Bank:
    def make(fine: bool) -> bank.Films:
        clips = crops.load(corpus.everything(data), cache)
        found = photographs.for_training(photographs.load(data, cache))
        return bank.Films(bank.Studio(data, SEED + 1 + fine, fine), clips, found)

    fine = bank.build(lambda: make(True), FINE_GROUPS, SEED + 1, cache / "fine-films")
    return bank.join([fine, bank.build(lambda: make(False), FILM_GROUPS, SEED, cache / "films")])


def first_student(stills: Bank, cache: Path) -> Student:
    """It has seen nobody from the clips, so every fold can start from it."""
    torch.manual_seed(SEED)
    student, file = Student(stills.samples[:10_000]), cache / "photographs.pt"
    if not file.exists():
        encoder_fit.learn_photographs(student, stills, PHOTOGRAPH_STEPS, SEED)
        torch.save(student.state_dict(), file)
    student.load_state_dict(torch.load(file))
    return student.eval()


def read_banks(first: Student, banks: Banks, left_out: int | None, folder: Path) -> list[Read]:
    """Write the encoder, and return what it reads in part of each bank."""
    student, groups = (
        copy.deepcopy(first),
        np.flatnonzero(banks.films.samples["fold"][:, 0] != left_out),
    )
    encoder_fit.learn_clips(student, *banks, groups, CLIP_STEPS, SEED)
    save.save_encoder(student, folder)
    return [
        Read.of(student.net, banks.films, groups[:: len(groups) // CLASSIFIER_FILMS]),
        Read.of(student.net, banks.stills, np.arange(CLASSIFIER_STILLS)),
    ]


def fit_classifier(taught: Examples, folder: Path, with_control: bool) -> None:
    torch.manual_seed(SEED)
    start = classifier_fit.fit_projection(taught, PROJECTION_STEPS)
    save.save_classifier(*classifier_fit.fit(taught, start, BELIEF_STEPS), folder)
    if with_control:
        control = folder / corpus.WITHOUT_MESSAGES
        control.mkdir(exist_ok=True)
        shutil.copy(folder / runtime.ENCODER, control)
        save.save_classifier(*classifier_fit.fit(taught, start, BELIEF_STEPS, most=1), control)


def train(first: Student, banks: Banks, left_out: int | None, folder: Path) -> None:
    log.info("training %s", folder)
    films, stills = read_banks(first, banks, left_out, folder)
    fit_classifier(examples.gather(films, stills, SEED), folder, with_control=left_out is not None)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.training", description=__doc__)
    parser.add_argument("data", type=Path, help="laid out as docs/data.md says")
    parser.add_argument("--task", type=Path, help="default: DATA/../peers/face_landmarker.task")
    parser.add_argument("--cache", type=Path, default=REPOSITORY / ".cache")
    parser.add_argument("--out", type=Path, default=REPOSITORY / "models")
    parser.add_argument("--folds", action="store_true", help="train CACHE/folds/ instead")
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    torch.set_num_threads(1)  # the same sums in the same order on any number of cores
    torch.set_flush_denormal(True)
    data, cache = args.data.resolve(), args.cache.resolve()
    label(data, (args.task or data.parent / "peers/face_landmarker.task").resolve(), cache)
    first = first_student(still_bank(data, cache, fine=False), cache)
    banks = Banks(still_bank(data, cache, fine=True), film_bank(data, cache))
    if not args.folds:
        train(first, banks, None, args.out)
        return
    for fold in range(corpus.FOLDS):
        train(first, banks, fold, cache / f"folds/fold{fold}")


if __name__ == "__main__":
    main()
