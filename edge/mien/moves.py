"""Taught moves, and the folder that keeps them: one small JSON file each, with no picture."""

from __future__ import annotations

import difflib
import json
import logging
import re
from pathlib import Path
from typing import Any

import numpy as np

from mien.errors import MienError
from mien.events import ACTIONS, CLASSES, EVENT_TYPES, GESTURES
from mien.recognise.switches.changes import NAMED, Move, Yardstick
from mien.storage import store
from mien.tuning import Tuning

log = logging.getLogger(__name__)

FORMAT = 1
MAX_MOVES = 16
MAX_BYTES = 256 * 1024
_RESERVED = {*CLASSES, *(name for names in EVENT_TYPES.values() for name in names)}
_WINDOWS_DEVICE = r"con|prn|aux|nul|(com|lpt)\d"


def check_name(name: str) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,31}", name):
        raise ValueError("must be 1 to 32 of a to z, 0 to 9 and _, and start with a letter")
    if name in _RESERVED or re.fullmatch(_WINDOWS_DEVICE, name):
        raise ValueError(f"must not be {name}, which is taken; try my_{name}")


def names_in(folder: Path | None) -> list[str]:
    """A folder that does not exist yet is empty. Hidden files, as macOS leaves, are no moves."""
    files = folder.glob("*.json") if folder else []
    return sorted(file.stem for file in files if not file.name.startswith("."))


def load(tuning: Tuning) -> list[Move]:
    """A file that cannot be used is logged and left out, so that the other switches still work."""
    moves, problems = read_folder(tuning)
    for problem in problems:
        log.error("%s", problem)
    return moves


def check_folder(tuning: Tuning) -> None:
    """Raises MienError if the folder is missing, or if anything in it or about it is wrong."""
    folder = tuning.taught.folder
    if folder and not folder.is_dir():
        raise MienError(f"{folder}: no such folder; name one that `mien teach` wrote")
    for problem in read_folder(tuning)[1]:
        raise MienError(problem)


def read_folder(tuning: Tuning) -> tuple[list[Move], list[str]]:
    """The moves that can be used, and what is wrong with the rest."""
    folder, moves, problems = tuning.taught.folder, [], []
    names = names_in(folder)
    if len(names) > MAX_MOVES:
        problems.append(f"{folder}: holds more than {MAX_MOVES} moves; remove some")
    for file in [_file(folder, name) for name in names[:MAX_MOVES]] if folder else ():
        try:
            moves.append(_read(file, Yardstick.of(tuning.expressions.model)))
        except MienError as error:
            problems.append(str(error))
    # Settings may outlast a removed move, but those with nearly a move's name are mistyped.
    for name in sorted(set(tuning.taught.moves) - set(names)):
        for meant in difflib.get_close_matches(name, names, n=1, cutoff=0.85):
            problems.append(f"taught.moves.{name} is no taught move; did you mean {meant}?")
    for key, chosen, effect in (
        ("arming.gesture", tuning.arming.gesture, "no switch can fire"),
        ("call.gesture", tuning.call.gesture, "nobody can call"),
    ):
        if chosen in names and chosen not in (move.name for move in moves):
            problems.append(
                f"{key} is {chosen}, which cannot be used, so {effect}; "
                "teach it again, or choose another"
            )
        elif chosen and chosen not in (*GESTURES, *ACTIONS, *names):
            problems.append(
                f"{key} is {chosen}, which is no gesture, action or taught move, "
                f"so {effect}; correct it, or teach that move"
            )
    if (call := tuning.call.gesture) and not tuning.switch(call).enabled:
        problems.append(
            f"call.gesture is {call}, which is turned off, so nobody can call; turn it on"
        )
    return moves, problems


def save(folder: Path, move: Move, yardstick: Yardstick) -> Path:
    """Replaces a move of the same name, whole or not at all."""
    record = {
        "format": FORMAT,
        "change": _to_record(move.change),
        "likeness": round(move.likeness, 3),
        "avoid": [_to_record(change) for change in move.avoid],
        "portable": move.is_portable,
        "encoder": _to_list(yardstick.signature),
    }
    file = _file(folder, move.name)
    store(file, json.dumps(record).encode())
    return file


def forget(folder: Path, name: str, tuning: Tuning) -> None:
    """Remove a move. Raises MienError for the arming one and the call, on which others depend."""
    if name == tuning.arming.gesture:
        raise MienError(f"{name} arms the other switches; choose another for that first")
    if name == tuning.call.gesture:
        raise MienError(f"{name} calls for help; choose another for that first")
    if name not in (names := names_in(folder)):
        raise MienError(f"{folder}: holds no move {name!r}; it has {', '.join(names) or 'none'}")
    (folder / f"{name}.json").unlink()


def _file(folder: Path, name: str) -> Path:
    try:
        check_name(name)
    except ValueError as error:
        raise MienError(f"{folder}: the move's name {name!r} {error}") from None
    return folder / f"{name}.json"


def _read(file: Path, yardstick: Yardstick) -> Move:
    again = f"teach it again, or run `mien teach --remove {file.stem}`"
    try:
        if file.stat().st_size > MAX_BYTES:
            raise ValueError
        record = json.loads(file.read_bytes())
        if record["format"] > FORMAT:
            raise MienError(f"{file}: a newer mien wrote this move; upgrade, or {again}")
        has_features = yardstick.recognises(np.array(record["encoder"], np.float32))
        if not (has_features or record["portable"]):
            raise MienError(f"{file}: this move needs the model that it was taught with; {again}")
        changes = [
            _from_record(each, yardstick, has_features)
            for each in (record["change"], *record["avoid"])
        ]
        likeness = float(record["likeness"])
        if not (0 < likeness <= 1 and np.nan_to_num(changes[0]).any()):
            raise ValueError
        return Move(file.stem, changes[0], likeness, np.array(changes)[1:], record["portable"])
    except OSError as error:
        raise MienError(f"{file}: cannot be read: {error.strerror}") from None
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise MienError(f"{file}: not a move that `mien teach` wrote; {again}") from None


def _to_record(change: np.ndarray) -> dict[str, Any]:
    values = _to_list(change)
    return {**dict(zip(NAMED, values, strict=False)), "features": values[len(NAMED) :]}


def _from_record(record: dict[str, Any], yardstick: Yardstick, has_features: bool) -> np.ndarray:
    change = np.full(yardstick.size, np.nan, np.float32)
    change[: len(NAMED)] = np.array([record.get(name) for name in NAMED], float)
    if has_features:
        change[len(NAMED) :] = np.array(record["features"], float)
    if np.isinf(change).any():
        raise ValueError
    return change


def _to_list(values: np.ndarray) -> list[float | None]:
    return [None if np.isnan(value) else float(f"{value:.4g}") for value in values.tolist()]
