"""A fixed rest, kept across restarts. Only the frame loop uses it."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mien.settings import Settings
from mien.storage import store

if TYPE_CHECKING:
    from mien.sensor import Sensor

FILE = "rest.json"
FORMAT = 1
MAX_SOURCES = 8


class Rest(NamedTuple):
    rotation: int  # of the picture; turned or mirrored, its angles would mean another posture
    mirrored: bool
    yaw: float
    pitch: float
    roll: float
    width: float  # of the face, as a share of the uncropped picture, so that any crop or size fits


class RestKeeper:
    """Each source has its own rest, so that trying a clip does not cost the camera's."""

    def __init__(self, folder: Path, source: str, sensor: Sensor) -> None:
        self.problem: str | None = None  # cause and cure
        self._path, self._source, self._sensor = folder / FILE, source, sensor
        self._view, self._whole_width = (0, False), 0.0  # of the frames, once there are any
        self._rests = self._read()

    def restore(self, settings: Settings, width: int) -> None:
        """Before the first frame of this width, or with these settings of the camera."""
        self.keep()
        left, _, right, _ = settings.camera.crop
        self._view = settings.camera.rotation, settings.face.mirrored
        self._whole_width = width / (right - left)
        rest = self._rests.get(self._source)
        if rest and (rest.rotation, rest.mirrored) == self._view:
            nearness = math.log(rest.width * self._whole_width)
            self._sensor.fixed_rest = rest.yaw, rest.pitch, rest.roll, nearness
        else:
            self._sensor.fixed_rest = None

    def set(self) -> None:
        """Make the present posture the rest, or with no face the next one's."""
        self._sensor.set_rest()
        if not self._whole_width:
            self._store(None)

    def keep(self) -> None:
        """Store the sensor's rest, if it has changed."""
        if not self._whole_width:
            return
        if (posture := self._sensor.fixed_rest) is None:
            self._store(None)
            return
        yaw, pitch, roll, nearness = posture
        numbers = yaw, pitch, roll, math.exp(nearness) / self._whole_width
        self._store(Rest(*self._view, *(round(number, 4) for number in numbers)))

    def _store(self, rest: Rest | None) -> None:
        if rest == self._rests.get(self._source):
            return
        self._rests.pop(self._source, None)
        if rest:
            self._rests = dict([*self._rests.items(), (self._source, rest)][-MAX_SOURCES:])
        rests = {source: each._asdict() for source, each in self._rests.items()}
        try:
            store(self._path, json.dumps({"format": FORMAT, "rests": rests}, indent=1).encode())
        except OSError as error:
            self.problem = (
                f"{self._path}: {error.strerror}, so the rest will not outlive a restart;"
                " make room on its disk or make it writable, and set the rest again"
            )
        else:
            self.problem = None

    def _read(self) -> dict[str, Rest]:
        try:
            rests = json.loads(self._path.read_bytes())["rests"]
            return {source: _checked(record) for source, record in rests.items()}
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            self.problem = f"{self._path} cannot be read, so its rest is lost; delete it"
            return {}


def _checked(record: dict[str, Any]) -> Rest:
    rest = Rest(*(record[name] for name in Rest._fields))
    if not (all(abs(number) <= 360 for number in rest) and rest.width > 0):
        raise ValueError
    return rest
