"""A model folder: networks that were trained together, and the check that they were."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from pathlib import Path

from mien.errors import MienError
from mien.face.comparison import ChangeEncoder
from mien.face.encoder import Encoder
from mien.package import runtime
from mien.package.runtime import CLASSIFIER, ENCODER, JUDGE, PARAMETERS, SECOND
from mien.recognise.expressions.classifier import Classifier, read_parameters
from mien.recognise.switches.judge import Judge

# What the first classifier's parameters vouch for, from format 3 on.
PARTS = (ENCODER, CLASSIFIER, SECOND + ENCODER, SECOND + CLASSIFIER, SECOND + PARAMETERS, JUDGE)


class Model:
    """Without a folder, the shipped one. It keeps nothing between calls, so faces can share it.

    A folder of format 1 or 2 has no second look, and only names expressions. Its encoder supplies
    the features that its classifier learned, while the shipped networks do everything else.
    In format 3, the second look reads the face as the first stage does, with a larger encoder.
    """

    def __init__(self, folder: Path | None = None) -> None:
        def file(name: str) -> Path:
            return runtime.model_file(folder, name)

        parameters, own = read_parameters(file(PARAMETERS)), Encoder(file(ENCODER))
        self.second: Classifier | None = None
        if parameters["format"] < 3:
            # These have no digests. Whatever was tuned from format 1 has its narrower projections.
            if own.is_current == (parameters["hidden_weight"].shape[-1] == 32):
                raise _mismatch(file(ENCODER))
            self.encoder, self.judge = Encoder(), Judge()
            self.first = Classifier(parameters, file(CLASSIFIER), own)
            return
        for name, digest in zip(PARTS, parameters.get("digests", [""] * len(PARTS)), strict=True):
            if [digest] != digests([file(name)]):
                raise _mismatch(file(name))
        self.encoder, self.judge = own, Judge(file(JUDGE))
        self.first = Classifier(parameters, file(CLASSIFIER))
        second = read_parameters(file(SECOND + PARAMETERS))
        encoder = (Encoder if second["format"] == 3 else ChangeEncoder)(file(SECOND + ENCODER))
        self.second = Classifier(second, file(SECOND + CLASSIFIER), encoder)


def digests(files: Iterable[Path]) -> list[str]:
    return [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]


def _mismatch(file: Path) -> MienError:
    return MienError(
        f"{file}: damaged, or not trained together with the {PARAMETERS} beside it; {runtime.CURE}"
    )
