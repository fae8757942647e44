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

from mien.errors import MienError

TYPE_CHECKING = False  # `typing` is slow to import
if TYPE_CHECKING:
    from typing import Any

    from mien.events import Event
    from mien.face.settings import FaceSettings
    from mien.sensor import Sensor
    from mien.source.clip import Clip
    from mien.tuning import (
        ActionSettings,
        ArmingSettings,
        CallSettings,
        ExpressionSettings,
        GestureSettings,
        SleepSettings,
        SwitchSettings,
        TaughtSettings,
        Tuning,
    )

__all__ = [
    "ActionSettings",
    "ArmingSettings",
    "CallSettings",
    "Clip",
    "Event",
    "ExpressionSettings",
    "FaceSettings",
    "GestureSettings",
    "MienError",
    "Sensor",
    "SleepSettings",
    "SwitchSettings",
    "TaughtSettings",
    "Tuning",
]
# Imported on first use, so that the command can catch Ctrl-C and limit numpy's threads first.
_HOMES = {
    "Clip": "source.clip",
    "Event": "events",
    "FaceSettings": "face.settings",
    "Sensor": "sensor",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'mien' has no attribute {name!r}")
    return getattr(importlib.import_module(f"mien.{_HOMES.get(name, 'tuning')}"), name)
