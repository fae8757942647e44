"""The steps that make the two stages of expressions, each an encoder and its classifier."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch

from mien.events import CLASSES
from mien.package import runtime
from tools import corpus
from tools.training import change_fit, classifier_fit, encoder_fit, examples, save
from tools.training.bank import Bank
from tools.training.change_fit import Changes
from tools.training.classifier_fit import Examples
from tools.training.encoder_fit import Student
from tools.training.material import SEED

PHOTOGRAPH_STEPS, CLIP_STEPS, CHANGE_STEPS = 30_000, 4500, 3500
CLASSIFIER_FILMS, CLASSIFIER_STILLS = 24_000, 11_000  # groups
PROJECTION_STEPS, BELIEF_STEPS = 2000, 1500
# Added to the second look's log prior, so that fear and sadness get their due and talk stays quiet.
FAVOUR = {"fear": 0.7, "sadness": 0.45, "surprise": 0.2, "neutral": 0.7}
WEIGHTS = "weights.pt"


def _student(stills: Bank, weights: Path | None = None) -> Student:
    torch.manual_seed(SEED)
    student = Student(stills.samples[:10_000])
    if weights:
        student.load_state_dict(torch.load(weights / WEIGHTS))
    return student.eval()


def _groups(films: Bank, left_out: int | None) -> np.ndarray:
    return np.flatnonzero(films.samples["fold"][:, 0] != left_out)


def pretrain(stills: Path, folder: Path) -> None:
    """It has seen nobody from the clips, so every fold can start from it."""
    bank = Bank.load(stills)
    encoder_fit.learn_photographs(student := _student(bank), bank, PHOTOGRAPH_STEPS, SEED)
    torch.save(student.state_dict(), folder / WEIGHTS)


def tune(stills: Path, films: Path, start: Path, fold: int | None, folder: Path) -> None:
    banks = Bank.load(stills), Bank.load(films)
    student = _student(banks[0], start)
    encoder_fit.learn_clips(student, *banks, _groups(banks[1], fold), CLIP_STEPS, SEED)
    torch.save(student.state_dict(), folder / WEIGHTS)


def first(stills: Path, films: Path, tuned: Path, fold: int | None, folder: Path) -> None:
    banks = Bank.load(stills), Bank.load(films)
    student = _student(banks[0], tuned)
    save.save_encoder(student, folder)
    taught = examples.gather(
        examples.Read.of(student.net, banks[1], _groups(banks[1], fold)[-CLASSIFIER_FILMS:]),
        examples.Read.of(student.net, banks[0], np.arange(CLASSIFIER_STILLS)),
        SEED,
    )
    _classify(taught, "", fold, folder)


def compare(steady: Path, folder: Path) -> None:
    torch.save(tuple(Changes.of(Bank.load(steady), SEED)), folder / "changes.pt")


def second(compared: Path, fold: int | None, folder: Path) -> None:
    changes = Changes.load(compared)
    rows = torch.from_numpy(np.flatnonzero(changes.fold.numpy() != fold))
    save.save_change_encoder(net := change_fit.fit(changes, rows, CHANGE_STEPS, SEED), folder)
    _classify(change_fit.examples(net, changes, rows), runtime.SECOND, fold, folder)


def _classify(taught: Examples, prefix: str, fold: int | None, folder: Path) -> None:
    """Write a stage's classifier, and for a fold one without messages too."""

    def write(own: Path, most: int) -> None:
        projection, belief = classifier_fit.fit(taught, start, BELIEF_STEPS, most)
        if prefix:
            belief.log_prior.data += torch.tensor([FAVOUR.get(name, 0.0) for name in CLASSES])
        save.save_classifier(projection, belief, own, prefix)

    start = classifier_fit.fit_projection(taught, PROJECTION_STEPS)
    write(folder, classifier_fit.MOST_COMPONENTS)
    if fold is not None:
        (control := folder / corpus.WITHOUT_MESSAGES).mkdir()
        write(control, 1)
