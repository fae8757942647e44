"""Settings changed while the service runs. They lie over the file's, and outlive a restart."""

from __future__ import annotations

import itertools
import json
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mien.errors import MienError
from mien.publish.controls import is_changeable
from mien.settings import Settings
from mien.storage import store
from mien.tuning import SwitchSettings
from mien.validation import SettingError, build

FILE = "settings.json"
FORMAT = 1
KEPT = f"{FILE}.damaged"  # and a number
# Release 0.2.0 noted a default as if the file had given it.
FORMER_DEFAULTS = {"actions.long_blink_on_reopening": False}


class LiveSettings:
    """Any thread may use it. `on_change` is called once `current` has been replaced.

    A stored file that is not wholly understood gives what it can, and is never written over.
    """

    def __init__(
        self, base: Settings, folder: Path, on_change: Callable[[], None] = lambda: None
    ) -> None:
        self.base = base  # the file's
        self._path, self._on_change, self._turn = folder / FILE, on_change, threading.Lock()
        self._files, self._defaults = asdict(base), asdict(Settings())
        # Each of these is a cause and its cure.
        self._damage: str | None = None  # the stored file is set aside before the next is written
        self._hands_off: str | None = None  # it must stay where it is
        self._unstored: str | None = None
        self.changes = self._load()  # by dotted key
        self.current = _changed(base, self.changes)

    @property
    def problems(self) -> list[str]:
        """Why changes are left out or not stored, each with its cure."""
        found = [self._damage, self._hands_off, self._unstored]
        with suppress(OSError):
            found += [
                f"{kept} holds changed settings that could not all be read;"
                " set any that are missing again, and delete it"
                for kept in sorted(self._path.parent.glob(f"{KEPT}*"))
            ]
        return [problem for problem in found if problem]

    @property
    def unread(self) -> str | None:
        """Why stored changes may be missing from `current`."""
        return self._damage or self._hands_off

    def tried(self, values: Mapping[str, Any]) -> Settings:
        """What `change` would make of the settings. Raises MienError."""
        return _changed(self.base, self._merged(values))

    def change(self, values: Mapping[str, Any], must_store: bool = False) -> None:
        """Make all of these changes, or raise MienError and make none. None undoes a change."""
        with self._turn:
            before, changes = (self.current, self.changes), self._merged(values)
            if _as_stored(changes) != _as_stored(self.changes):
                self.current, self.changes = _changed(self.base, changes), changes
            elif not self._unstored:
                return
            self._store()
            if must_store and (problem := self._hands_off or self._unstored):
                self.current, self.changes = before
                raise MienError(problem)
        self._on_change()

    def reload(self) -> None:
        """Take the changes that another process has stored."""
        with self._turn:
            self._damage = self._hands_off = self._unstored = None
            self.changes = self._load()
            self.current = _changed(self.base, self.changes)
        self._on_change()

    def reset(self) -> None:
        """Go back to the file's settings."""
        self.change(dict.fromkeys(self.changes))

    def _merged(self, values: Mapping[str, Any]) -> dict[str, Any]:
        merged = {**self.changes, **values}
        return {key: value for key, value in merged.items() if value is not None}

    def _store(self) -> None:
        if self._hands_off:
            return
        changes = {
            key: {"value": value, "file": self._unless_default(key, _look_up(self._files, key))}
            for key, value in self.changes.items()
        }
        try:
            if self._damage:
                self._set_aside()
            store(self._path, _as_stored({"format": FORMAT, "changes": changes}).encode())
        except OSError as error:
            self._unstored = (
                f"{self._path}: {error.strerror}, so changed settings will not outlive a restart;"
                " make room on its disk, or make it writable"
            )
        else:
            self._unstored = None

    def _set_aside(self) -> None:
        names = (self._path.with_name(f"{KEPT}-{number}") for number in itertools.count(1))
        with suppress(FileNotFoundError):
            store(next(name for name in names if not name.exists()), self._path.read_bytes())
        self._damage = None

    def _load(self) -> dict[str, Any]:
        """A setting that has been edited in the file since it was changed here is the file's."""
        changes = {}
        for key, entry in self._read().items():
            if not isinstance(entry, dict):  # typed by hand
                entry = {"value": entry}
            now = self._unless_default(key, _look_up(self._files, key))
            was = self._unless_default(key, entry.get("file", now))
            if now is None and was is FORMER_DEFAULTS.get(key):
                was = None
            try:
                if "value" not in entry:
                    raise SettingError(key, 'has no "value"')
                if entry["value"] is not None and was == now:
                    _changed(self.base, {key: entry["value"]})
                    changes[key] = entry["value"]
            except MienError as error:
                self._note_damage(f"has a change that is left out ({error})")
        return changes

    def _read(self) -> dict[str, Any]:
        unstored = "so changes made now will not outlive a restart"
        try:
            data = self._path.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except OSError as error:
            self._hands_off = (
                f"{self._path} cannot be read ({error.strerror}), {unstored}"
                " and earlier ones are left out; make it readable, and restart mien"
            )
            return {}
        text = data.decode(json.detect_encoding(data), "replace")  # as Notepad saves it
        try:
            stored = json.loads(text)
            if (written := stored.pop("format", FORMAT)) > FORMAT:
                self._hands_off = (
                    f"{self._path} is in the format {written} of a newer mien, and is kept as it"
                    f" is, {unstored}; upgrade mien, or delete that file and restart it"
                )
                return dict(_salvage(text))
            entries = {**stored.pop("changes"), **stored}
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            entries = dict(_salvage(text))
            self._note_damage(f"is damaged, and {len(entries)} of its changes could be read")
        return entries

    def _note_damage(self, what: str) -> None:
        if not (self._damage or self._hands_off):
            self._damage = f"{self._path} {what}; correct or delete it, and restart mien"

    def _unless_default(self, key: str, value: Any) -> Any:
        """As JSON gives it, or None for the default, whether or not the file has its section."""
        default = _look_up(self._defaults, key)
        if default is None:
            default = getattr(SwitchSettings, key.rpartition(".")[2], None)
        value = json.loads(_as_stored(value))
        return None if value == json.loads(_as_stored(default)) else value


def _salvage(text: str) -> Iterator[tuple[str, Any]]:
    """Each dotted key whose value is whole."""
    for key in re.finditer(r'"(\w+(?:\.\w+)+)"\s*:\s*', text):
        with suppress(ValueError, RecursionError):
            yield key[1], json.JSONDecoder().raw_decode(text, key.end())[0]


def _changed(base: Settings, changes: Mapping[str, Any]) -> Settings:
    if not changes:
        return base
    tables = asdict(base)
    for key, value in changes.items():
        if not is_changeable(key):
            raise SettingError(key, "cannot be changed while mien runs; edit the settings file")
        *sections, name = key.split(".")
        table = tables
        for section in sections:
            table = table.setdefault(section, {})
        table[name] = value
    return build(Settings, tables)


def _look_up(tables: Any, key: str) -> Any:
    for name in key.split("."):
        tables = tables.get(name) if isinstance(tables, dict) else None
    return tables


def _as_stored(value: Any) -> str:
    return json.dumps(value, indent=1, sort_keys=True, default=str)
