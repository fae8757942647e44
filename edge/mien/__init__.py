"""A private face sensor: frames and timestamps in, events out.

sensor = mien.Sensor()
with mien.Clip("smile.mp4") as clip:
    for image, t in clip:
        for event in sensor.update(image, t):
            print(event.t, event.event_type, event.phase)
print(sensor.finish())
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from mien.errors import MienError
from mien.events import Event
from mien.face.settings import FaceSettings
from mien.recognise.settings import ActionSettings, ExpressionSettings, GestureSettings
from mien.tuning import Tuning

if TYPE_CHECKING:
    from mien.sensor import Sensor
    from mien.source.clip import Clip

__all__ = [
    "ActionSettings",
    "Clip",
    "Event",
    "ExpressionSettings",
    "FaceSettings",
    "GestureSettings",
    "MienError",
    "Sensor",
    "Tuning",
]
# Imported on first use, so that the command can limit numpy's threads before numpy loads.
_HOMES = {"Sensor": "mien.sensor", "Clip": "mien.source.clip"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mien' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
