"""The steps that make one stage of the expression recogniser: an encoder and its classifier."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch

from mien.package import runtime
from tools import corpus
from tools.training import classifier_fit, encoder_fit, examples, save
from tools.training.bank import Bank
from tools.training.encoder_fit import Student
from tools.training.material import SEED

# For each stage: the prefix of its files, and its steps on photographs and clips.
STEPS = {"": (30_000, 4500), runtime.SECOND: (14_000, 3600)}
CLASSIFIER_FILMS, CLASSIFIER_STILLS = 24_000, 11_000  # groups
PROJECTION_STEPS, BELIEF_STEPS = 2000, 1500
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
    encoder_fit.learn_photographs(student := _student(bank, prefix), bank, STEPS[prefix][0], SEED)
    torch.save(student.state_dict(), folder / WEIGHTS)


def tune(
    stills: Path, films: Path, start: Path, prefix: str, fold: int | None, folder: Path
) -> None:
    banks = Bank.load(stills), Bank.load(films)
    student = _student(banks[0], prefix, start)
    encoder_fit.learn_clips(student, *banks, _groups(banks[1], fold), STEPS[prefix][1], SEED)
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
