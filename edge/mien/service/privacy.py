"""The privacy switch's position, which outlives restarts and power cuts."""

from __future__ import annotations

import logging
import os
from pathlib import Path

log = logging.getLogger(__name__)


def state_folder(device: str) -> Path:
    """A unit's folder is its own, so there the switch also stays off when the device is renamed."""
    if folder := os.environ.get("STATE_DIRECTORY"):
        return Path(folder)
    home = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    return Path(home, "mien", device)


class PrivacySwitch:
    """Kept as ON or OFF in the file `enabled`. No file is on; a file in any doubt is off."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "enabled"
        try:
            self.enabled = self.path.read_bytes().strip().upper() == b"ON"
        except (FileNotFoundError, NotADirectoryError):
            self.enabled = True
        except OSError as error:
            log.warning("%s: %s; the camera stays off", self.path, error.strerror)
            self.enabled = False

    def set(self, enabled: bool) -> None:
        """Takes effect even when it cannot be stored."""
        self.enabled = enabled
        try:
            self._store(b"ON\n" if enabled else b"OFF\n")
        except OSError as error:
            log.error(
                "%s: %s; the switch will not keep this position over a restart",
                self.path,
                error.strerror,
            )

    def _store(self, position: bytes) -> None:
        # Written in place: a full disk or a power cut then leaves an empty file, which is off.
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("wb", buffering=0) as file:
            file.write(position)
            os.fsync(file.fileno())
        folder = os.open(self.path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
