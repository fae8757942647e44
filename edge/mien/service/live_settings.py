"""Settings changed while the service runs. They lie over the file's, and outlive a restart."""

from __future__ import annotations

import json
import logging
import re
import threading
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mien.errors import MienError
from mien.service import state
from mien.settings import Settings
from mien.validation import SettingError, build

log = logging.getLogger(__name__)

FILE = "settings.json"
FORMAT = 1
# Never a source, a path, a secret or the page's access.
CHANGEABLE = re.compile(
    r"(gestures|actions|arming|signals|switches\.\w+|taught\.moves\.\w+)\.\w+"
    r"|expressions\.(sensitivity|disabled)"
    r"|camera\.(rotation|crop)"
    r"|face\.(max_faces|live_only|prefer|ignore_zones|only_zones)"
)


class LiveSettings:
    """Any thread may use it. `on_change` is called once `current` has been replaced."""

    def __init__(
        self, base: Settings, folder: Path, on_change: Callable[[], None] = lambda: None
    ) -> None:
        self.base = base  # the file's
        self.problem: str | None = None  # why the changes are not stored, and the cure
        self._path, self._on_change, self._turn = folder / FILE, on_change, threading.Lock()
        self.changes = self._load()  # by dotted key
        self.current = _changed(base, self.changes)

    def change(self, values: Mapping[str, Any]) -> None:
        """Make all of these changes, or raise MienError and make none. None undoes a change."""
        with self._turn:
            merged = {**self.changes, **values}
            changes = {key: value for key, value in merged.items() if value is not None}
            if _as_stored(changes) == _as_stored(self.changes):
                return
            self.current, self.changes = _changed(self.base, changes), changes
            self._store()
        self._on_change()

    def reset(self) -> None:
        """Go back to the file's settings."""
        self.change(dict.fromkeys(self.changes))

    def _store(self) -> None:
        files = asdict(self.base)
        changes = {k: {"value": v, "file": _look_up(files, k)} for k, v in self.changes.items()}
        try:
            state.replace(self._path, _as_stored({"format": FORMAT, "changes": changes}).encode())
        except OSError as error:
            self.problem = (
                f"{self._path}: {error.strerror}, so changed settings will not outlive a restart;"
                " make it writable"
            )
        else:
            self.problem = None

    def _load(self) -> dict[str, Any]:
        """A setting that has been edited in the file since it was changed here is the file's."""
        try:
            stored = json.loads(self._path.read_bytes())["changes"]
            entries = [(key, entry["value"], entry["file"]) for key, entry in stored.items()]
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return {}
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            log.warning("%s is damaged, so only the settings file counts", self._path)
            return {}
        files, changes = asdict(self.base), {}
        for key, value, was in entries:
            if _as_stored(was) == _as_stored(_look_up(files, key)):
                try:
                    _changed(self.base, {key: value})
                except MienError as error:
                    log.warning("%s: %s; that change is left out", self._path, error)
                else:
                    changes[key] = value
        return changes


def _changed(base: Settings, changes: Mapping[str, Any]) -> Settings:
    if not changes:
        return base
    tables = asdict(base)
    for key, value in changes.items():
        if not CHANGEABLE.fullmatch(key):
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
