"""A set-up in one JSON file: all that can be changed while mien runs, and the taught moves.

That list has no source, path or secret, so none can leave a device this way, or be put on one.
"""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from mien import moves
from mien.errors import MienError
from mien.publish import controls
from mien.service.live_settings import LiveSettings
from mien.settings import Settings, differences
from mien.storage import store

MARK, FORMAT = "mien_setup", 1
MAX_BYTES = (moves.MAX_MOVES + 1) * moves.MAX_BYTES
AIM = (*controls.ZONES, "camera.rotation", "camera.crop")
_FILE_ONLY = (
    *("face.max_faces", "face.prefer", "face.live_only", "face.mirrored"),
    *("expressions.recogniser", "expressions.model"),
)


class Setup(NamedTuple):
    settings: dict[str, Any]  # by dotted key
    moves: dict[str, Any]  # each file's content, by name
    problems: tuple[str, ...] = ()  # why something was left out


def gather(live: LiveSettings) -> Setup:
    """Every value counts, whether it comes from the settings file, a change or a default."""
    settings, folder = live.current, _folder(live)
    usable, problems = moves.read_folder(settings)
    names = tuple(move.name for move in usable)
    records = {name: json.loads((folder / f"{name}.json").read_bytes()) for name in names}
    # Settings may outlast a move, and count again when it is taught anew.
    values = _values(settings, (*names, *settings.taught.moves))
    return Setup(values, records, (*problems, *filter(None, [live.unread])))


def left_behind(settings: Settings) -> list[str]:
    return [key for key in differences(settings) if key in _FILE_ONLY]


def aim(settings: Settings) -> tuple[object, ...]:
    return attrgetter(*AIM)(settings)


def write(path: Path, setup: Setup) -> None:
    """Over nothing but an earlier set-up."""
    if not path.parent.is_dir():
        raise MienError(f"{path}: the folder {path.parent} does not exist; create it first")
    if path.exists() and not (path.is_file() and (not path.stat().st_size or _parse(path))):
        raise MienError(f"{path}: it exists and is no set-up; delete it or name a new file")
    _store(path, setup)


def read(path: Path) -> Setup:
    try:
        record = _parse(path) or {}
    except OSError as error:
        raise MienError(f"{path}: cannot be read ({error.strerror}); check its name") from None
    if isinstance(record.get(MARK), int) and record[MARK] > FORMAT:
        raise MienError(f"{path}: a newer mien wrote it; upgrade this one")
    if not all(isinstance(record.get(part), dict) for part in ("settings", "moves")):
        raise MienError(f"{path}: not a whole file from `mien export`; export and copy it again")
    return Setup(record["settings"], record["moves"])


def adopt(setup: Setup, live: LiveSettings, backup: Path, keep_aim: bool) -> None:
    """Moves with other names stay. Raises MienError, and then changes nothing.

    All is checked and on the disk before anything is replaced, which then needs no more room.
    """
    folder = _folder(live)
    try:
        changes = _changes(setup, live, keep_aim)
        with _scratch_in(folder) as for_moves, _scratch_in(backup.parent) as for_backup:
            drafts = _draft_moves(setup, for_moves, live.tried(changes))
            _store(for_backup / backup.name, before := gather(live))
            live.change(changes, must_store=True)
            for draft in drafts:
                draft.replace(folder / draft.name)
            if gather(live) != before or not backup.exists():  # a second try keeps the first's
                (for_backup / backup.name).replace(backup)
    except OSError as error:
        raise MienError(
            f"nothing was imported: {error.filename or folder}: {error.strerror}"
        ) from None
    except MienError as error:
        raise MienError(f"nothing was imported: {error}") from None


@contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".import-", dir=folder) as scratch:
        yield Path(scratch)


def _changes(setup: Setup, live: LiveSettings, keep_aim: bool) -> dict[str, Any]:
    """Only what differs from the settings file becomes a change. Earlier ones are undone."""
    wanted = {key: value for key, value in setup.settings.items() if not (keep_aim and key in AIM)}
    for key in (key for key in wanted if not controls.is_changeable(key)):
        raise MienError(
            f"{key[:60]!r} cannot be changed by an import; upgrade, if a newer mien wrote it"
        )
    names = {key.split(".")[2] for key in wanted if key.startswith("taught.moves.")}
    files = _values(live.base, tuple(names))
    undone = [
        key
        for key in live.changes
        if not (key.startswith("taught.moves.") or (keep_aim and key in AIM))
    ]
    changed = {key: None if value == files.get(key) else value for key, value in wanted.items()}
    return dict.fromkeys(undone) | changed


def _draft_moves(setup: Setup, scratch: Path, settings: Settings) -> list[Path]:
    """The files of the moves, once this device has been seen to be able to use them."""
    folder = settings.taught.folder
    assert folder
    if len({*setup.moves, *moves.names_in(folder)}) > moves.MAX_MOVES:
        raise MienError(f"there is room for {moves.MAX_MOVES} moves; remove some from this device")
    drafts = []
    for name, record in setup.moves.items():
        try:
            moves.check_name(name)
        except ValueError as error:
            raise MienError(f"the move's name {name[:40]!r} {error}") from None
        drafts.append(scratch / f"{name}.json")
        store(drafts[-1], json.dumps(record).encode())
    trial = replace(settings, taught=replace(settings.taught, folder=scratch))
    for problem in moves.read_folder(trial)[1]:
        raise MienError(problem.replace(str(scratch), "the set-up"))
    return drafts


def _values(settings: Settings, names: tuple[str, ...]) -> dict[str, Any]:
    """As JSON gives them back. An empty text unsets, where None would only undo a change."""
    values = controls.every_value(settings, names)
    values["expressions.disabled"] = sorted(settings.expressions.disabled)
    kept = {k: "" if v is None else v for k, v in values.items() if controls.is_changeable(k)}
    return dict(json.loads(json.dumps(kept)))


def _folder(live: LiveSettings) -> Path:
    assert live.base.taught.folder
    return live.base.taught.folder


def _store(path: Path, setup: Setup) -> None:
    record = {MARK: FORMAT, "settings": setup.settings, "moves": setup.moves}
    store(path, json.dumps(record, indent=1).encode())


def _parse(path: Path) -> dict[str, Any] | None:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES)
    try:
        record = json.loads(data)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) and MARK in record else None
