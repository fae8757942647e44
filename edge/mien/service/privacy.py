"""The privacy switch's position, which outlives restarts and power cuts."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from mien.errors import MienError
from mien.service.state import StateFolder
from mien.storage import is_root, is_visiting, store


class PrivacySwitch:
    """Kept as ON or OFF in the file `enabled`. No file is on; a file in any doubt is off.

    So is a folder that cannot be written, since an OFF may have been lost there.
    """

    def __init__(self, state: StateFolder) -> None:
        self._path = state.path / "enabled"
        self._personal = state.personal and state.personal / "enabled"
        self.problem: str | None = None  # cause and cure
        self.enabled = self._read() and not (self._personal and _says_off(self._personal))

    def set(self, enabled: bool) -> bool:
        """Takes effect even when it cannot be stored. Gives whether it was."""
        try:
            store(self._path, b"ON\n" if enabled else b"OFF\n")
            if enabled and self._personal and _says_off(self._personal):
                self._personal.unlink()
        except OSError as error:
            self.problem = self._explain(f"cannot be stored ({error.strerror})")
            if not (enabled or is_visiting(self._path.parent)):
                with suppress(OSError):  # an empty file is off too, and fits on a full disk
                    self._path.write_bytes(b"")
        else:
            self.problem = None
        self.enabled = enabled
        return self.problem is None

    def _read(self) -> bool:
        nearest = next(path for path in (self._path, *self._path.parents) if os.path.lexists(path))
        try:
            nearest.stat()
            if nearest == self._path and self._path.read_bytes().strip().upper() != b"ON":
                return False
        except OSError as error:
            self.problem = self._explain(f"cannot be read ({error.strerror})")
            return False
        if not ((nearest == self._path or nearest.is_dir()) and _writable(nearest)):
            self.problem = self._explain("cannot be stored")
        return self.problem is None

    def _explain(self, trouble: str) -> str:
        cure = "run mien with sudo" if self._personal and not is_root() else "make it writable"
        return f"the privacy switch {trouble} in {self._path}, so the camera starts off; {cure}"


def refuse_while_off(state: StateFolder) -> None:
    """For the commands that open a camera beside the service."""
    switch = PrivacySwitch(state)
    if not switch.enabled:
        raise MienError(
            switch.problem
            or "the camera is switched off, for privacy; while mien runs, send ON to enabled/set"
        )


def _writable(path: Path) -> bool:
    return os.access(path, os.W_OK | os.X_OK if path.is_dir() else os.W_OK)


def _says_off(path: Path) -> bool:
    try:
        return path.read_bytes().strip().upper() != b"ON"
    except OSError:
        return os.path.lexists(path)
