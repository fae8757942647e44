"""Reading the table behind `--expect`: one that mien saved, or that was typed or saved again."""

from __future__ import annotations

import csv
import json
import re
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from mien.errors import MienError
from mien.settings.reader import read_text

MAX_BYTES = 100 << 20  # about half a million events
DELIMITERS = ",;\t|"
PHASES = ("begin", "apex", "end")
TIME_COLUMNS = {"t": None, "start": "begin", "apex": "apex", "end": "end"}  # and their phases
ALIASES = {"event": "event_type", "clip": "source", "seconds": "t"}
BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")


class Expected(NamedTuple):
    source: str | None
    t: float
    event_type: str
    phase: str | None
    face: int | None
    line: int


class Table(NamedTuple):
    rows: list[Expected]
    scope: str  # "events" or "episodes" if mien saved it, and so lists all of them; else "typed"


def read_expected(path: Path) -> Table:
    """Raises MienError, naming the line, for whatever cannot be understood."""
    text = read_text(path, MAX_BYTES, "a table of events", 'as "CSV UTF-8"')
    rows: list[Expected] = []
    columns = set[str]()
    try:
        records = _json_records if text.lstrip().startswith("{") else _csv_records
        for line, record in records(text) if text.strip() else ():
            columns.update(record)
            if line:
                rows += _expected(record, line)
    except (ValueError, csv.Error) as error:
        raise MienError(f"{path}: {error}") from None
    if "start" in columns:
        return Table(rows, "episodes")
    return Table(rows, "events" if "seq" in columns or not columns else "typed")


def _json_records(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    for line, content in enumerate(text.split("\n"), start=1):
        if not content.strip():
            continue
        try:
            record = json.loads(content)
            yield line, {_name(key): str(value) for key, value in record.items()}
        except (json.JSONDecodeError, AttributeError):
            raise ValueError(f"line {line} is not one whole JSON object") from None


def _csv_records(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """The heading comes first, as line 0."""
    lines = text.split("\n")
    skipped, delimiter, names = _heading(lines)
    yield 0, dict.fromkeys(names, "")
    body = (f"{line}\n" for line in lines[skipped:])
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        line, filled = skipped + reader.line_num, [cell for cell in cells if cell.strip()]
        is_comment = len(filled) == 1 and filled[0].startswith("#")
        if not filled or is_comment or list(map(_name, cells)) == names:
            continue
        if any(cell.strip() for cell in cells[len(names) :]):
            raise ValueError(
                f"line {line} has more cells than the heading; put quotes around a name or number "
                f"that holds {delimiter!r}"
            )
        yield line, dict(zip(names, cells, strict=False))


def _heading(lines: list[str]) -> tuple[int, str, list[str]]:
    """Its line's number, the delimiter and the columns' names. Titles may stand above it."""
    for number, line in enumerate(lines[:50], start=1):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = list(map(_name, cells))
            if "event_type" in names and {"t", "start"} & set(names):
                for name in Expected._fields[:-1]:
                    if names.count(name) > 1:
                        raise ValueError(f"line {number} has the column {name} twice; remove one")
                return number, delimiter, names
    raise ValueError("no heading with the columns t and event_type; start it with t,event_type")


def _name(heading: str) -> str:
    name = _word(re.sub(r"[(\[].*", "", heading))  # less a unit, as in "t (s)"
    return ALIASES.get(name, name)


def _word(text: str) -> str:
    return re.sub(r"[\s-]+", "_", text.strip(" \t\xa0\ufeff").lower())


def _expected(record: Mapping[str, str], line: int) -> Iterator[Expected]:
    """One for an event's row, and up to three for an episode's."""

    def cell(name: str) -> str | None:
        value = unicodedata.normalize("NFKC", record.get(name, "")).strip()
        return None if value.lower() in BLANKS else value

    event_type, phase, face = _word(cell("event_type") or ""), cell("phase"), cell("face")
    times = {column: text for column in TIME_COLUMNS if (text := cell(column))}
    if "t" in record:
        times = {"t": times["t"]} if "t" in times else {}
    if not event_type or not times:
        lacking = "time" if event_type else "event_type"
        raise ValueError(f"line {line} has no {lacking}; fill it in, or remove the line")
    if phase and (phase := _word(phase)) not in PHASES:
        raise ValueError(f"line {line}: the phase {phase!r} is none of {', '.join(PHASES)}")
    if face and not re.fullmatch(r"\d+([.,]0*)?", face):
        raise ValueError(f"line {line}: the face {face!r} is not a whole number")
    number = int(re.split("[.,]", face)[0]) if face else None
    for column, text in times.items():
        t = _seconds(text, line)
        yield Expected(cell("source"), t, event_type, TIME_COLUMNS[column] or phase, number, line)


def _seconds(text: str, line: int) -> float:
    """1.5, 1,5, 1.5 s, 1 234,5, 1,234.5 or 20:34.5. A lone comma or point is the decimal one."""
    plain = re.sub(r"[\s']|s(ec(onds?)?)?$", "", text.lower())
    if re.fullmatch(r"\d{1,3}(,\d{3})+\.\d+|\d{1,3}(\.\d{3})+,\d+", plain):
        plain = re.sub(r"[.,](?=.*[.,])", "", plain)
    if not re.fullmatch(r"\+?(\d+:){0,2}(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d\d?)?", plain):
        raise ValueError(f"line {line}: {text!r} is not a time; write seconds, such as 12.5")
    parts = reversed(plain.replace(",", ".").split(":"))
    return sum(float(part) * 60**place for place, part in enumerate(parts))
