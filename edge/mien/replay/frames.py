"""`--frames`: the numbers of every frame, as JSON Lines or CSV.

A face has about 150 numbers. They go through one format string, which takes a fifth of the time of
rounding them and handing them to `json` or `csv`.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from math import nan
from pathlib import Path

from mien.events import CLASSES, Event
from mien.face.geometry import REGIONS
from mien.face.levels import Levels
from mien.face.observation import MOTION_PARAMETERS, Pose
from mien.recognise.expressions.predicates import PARTS
from mien.recognise.report import FaceReport
from mien.replay.step import Step
from mien.replay.table_file import TableFile, as_text, csv_line

BOX = ("box_x", "box_y", "box_width", "box_height")
RATES = (*MOTION_PARAMETERS, "div", "curl", "def")
POSE_DIGITS, PROBABILITY_DIGITS, LEVEL_DIGITS, MOTION_DIGITS = 2, 7, 4, 5
NUMBER_COLUMNS = {
    **dict.fromkeys(BOX, 1),
    **dict.fromkeys(Pose._fields, POSE_DIGITS),
    **dict.fromkeys(CLASSES, PROBABILITY_DIGITS),
    **dict.fromkeys(Levels._fields, LEVEL_DIGITS),
    **{f"{part}_{name}": MOTION_DIGITS for part in PARTS for name in RATES},
}
COLUMNS = (
    *("source", "frame", "t", "face", "expression", "held", "occluded"),
    *NUMBER_COLUMNS,
    *(f"{part}_predicates" for part in PARTS),
    *(f"{region}_inferred_{name}" for region in REGIONS for name in CLASSES),
    *("fresh", "asleep", "facing", "blink_rate"),
)


def _members(names: Iterable[str], digits: int) -> str:
    return "{" + ", ".join(f'"{name}": %.{digits}f' for name in names) + "}"


CSV_NUMBERS = ",".join(f"%.{digits}f" for digits in NUMBER_COLUMNS.values())
JSON_NUMBERS = (
    '"box": [%.1f, %.1f, %.1f, %.1f], '
    f'"pose": {_members(Pose._fields, POSE_DIGITS)}, '
    f'"probabilities": {_members(CLASSES, PROBABILITY_DIGITS)}, '
    f'"levels": {_members(Levels._fields, LEVEL_DIGITS)}, '
    '"motion": {' + ", ".join(f'"{part}": {_members(RATES, MOTION_DIGITS)}' for part in PARTS) + "}"
)
CSV_INFERRED = f",%.{PROBABILITY_DIGITS}f" * len(CLASSES)
NOT_INFERRED = "," * len(CLASSES)


class FramesTable:
    needs_outlines = False

    def __init__(self, path: Path, sources: Sequence[str] = (), heading: bool = True) -> None:
        self.file = TableFile(path, COLUMNS if heading else (), sources)
        self._lines = csv_rows if self.file.is_csv else json_line

    def add(self, step: Step) -> None:
        self.file.write(self._lines(step))

    def end_clip(self, events: list[Event]) -> None:
        """Events have no place here."""

    def close(self) -> None:
        self.file.close()


def json_line(step: Step) -> str:
    """The main face's keys stand at the top, so that a line is a frame."""
    start = f'{{"source": {_json_name(step.source)}, "frame": {step.number}, "t": {step.t}'
    if not step.faces:
        return f'{start}, "face": null}}\n'
    main, *others = map(_json_members, step.faces)
    return f'{start}, {main}, "others": [{", ".join(f"{{{face}}}" for face in others)}]}}\n'


def _json_members(face: FaceReport) -> str:
    inferred = {
        region: {name: round(float(p), PROBABILITY_DIGITS) for name, p in state.items()}
        for region, state in face.inferred.items()
    }
    words = {
        "expression": face.expression,
        "held": face.held,
        "occluded": face.occluded,
        "predicates": face.predicates,
        "inferred": inferred,
        "fresh": face.fresh,
        "asleep": face.asleep,
        "facing": face.facing,
        "blink_rate": face.blink_rate,
    }
    numbers = (JSON_NUMBERS % _numbers(face)).replace(": nan", ": null")
    return f'"face": {face.face}, {numbers}, {json.dumps(words)[1:-1]}'


def csv_rows(step: Step) -> str:
    """A row for each face, the main one first, or one row without."""
    start = f"{_csv_name(step.source)},{step.number},{step.t}"
    if not step.faces:
        return f"{start}{',' * (len(COLUMNS) - 3)}\n"
    return "".join(f"{start},{_csv_cells(face)}\n" for face in step.faces)


def _csv_cells(face: FaceReport) -> str:
    """Our own words hold no comma or quote."""
    numbers = (CSV_NUMBERS % _numbers(face)).replace("nan", "")
    predicates = ",".join(map(" ".join, face.predicates.values()))
    inferred = "".join(
        CSV_INFERRED % tuple(state.get(name, 0) for name in CLASSES) if state else NOT_INFERRED
        for state in map(face.inferred.get, REGIONS)
    )
    words = f"{face.expression or ''},{' '.join(face.held)},{' '.join(face.occluded)}"
    states = f"{face.asleep:d},{face.facing:d},{'' if face.blink_rate is None else face.blink_rate}"
    return f"{face.face},{words},{numbers},{predicates}{inferred},{face.fresh:d},{states}"


def _numbers(face: FaceReport) -> tuple[float, ...]:
    """In the order of NUMBER_COLUMNS, with NaN for what is unknown."""
    pose = (nan if angle is None else angle for angle in face.pose)
    motion = chain.from_iterable(map(dict.values, face.motion.values()))
    return (*face.box, *pose, *face.probabilities.values(), *face.levels, *motion)


@lru_cache(maxsize=1)
def _json_name(source: str) -> str:
    return json.dumps(source)


@lru_cache(maxsize=1)
def _csv_name(source: str) -> str:
    return csv_line([as_text(source)]).removesuffix("\n")
