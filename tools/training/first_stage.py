"""Train the first stage's classifier, on the banks as its encoder reads them."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch

from tools.training import classifier_fit, examples
from tools.training.bank import Bank
from tools.training.encoder_fit import Student

FILM_GROUPS, STILL_GROUPS = 24_000, 11_000


def fit(
    student: Student, photographed: Path, filmed: Path, fold: int | None, seed: int
) -> list[classifier_fit.Fitted]:
    torch.manual_seed(seed)
    stills, films = Bank.load(photographed), Bank.load(filmed)
    groups = np.flatnonzero(films.samples["fold"][:, 0] != fold)[-FILM_GROUPS:]
    taught = examples.gather(
        examples.Read.of(student.net, films, groups),
        examples.Read.of(student.net, stills, np.arange(STILL_GROUPS)),
        seed,
    )
    return classifier_fit.fit(taught, with_control=fold is not None)
