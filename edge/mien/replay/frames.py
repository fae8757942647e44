"""`--frames`: a line of JSON for every frame, about the main face."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any, TextIO

from mien.events import Event
from mien.replay.paths import is_standard_output, writing
from mien.replay.step import Step
from mien.report import FaceReport


class FramesFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: TextIO | None = sys.stdout if is_standard_output(path) else None

    def add(self, step: Step) -> None:
        record = {"source": step.source, "frame": step.number, "t": step.frame.t}
        record |= describe(step.faces[0]) if step.faces else {"face": None}
        with writing(self._path):
            self._file = self._file or self._path.open("w", encoding="utf-8", buffering=1)
            self._file.write(json.dumps(record) + "\n")

    def end_clip(self, events: list[Event]) -> None:
        """Events have no place here."""

    def close(self) -> None:
        if self._file and self._file is not sys.stdout:
            with writing(self._path):
                self._file.close()


def describe(face: FaceReport) -> dict[str, Any]:
    return {
        "face": face.face,
        "box": [round(float(value), 1) for value in face.box],
        "pose": _rounded(face.pose._asdict(), 2),
        "occluded": face.occluded,
        "expression": face.expression,
        "probabilities": _rounded(face.probabilities, 7),
        "levels": _rounded(face.levels._asdict(), 4),
        "motion": {part: _rounded(values, 5) for part, values in face.motion.items()},
        "predicates": face.predicates,
    }


def _rounded(values: dict[str, float], digits: int) -> dict[str, float]:
    return {name: round(float(value), digits) for name, value in values.items()}
