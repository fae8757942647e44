"""Settings of the camera."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from mien.validation import limits


@dataclass(frozen=True)
class CameraSettings:
    # "pi" or "usb", with ":1" for the second of its kind; a path under /dev; or a clip.
    source: str = "pi"
    # Pixels across; the height follows from the sensor's shape. Wider finds faces further away.
    width: int = field(default=640, metadata=limits(320, 1920))
    # Frames a second. Fewer cost less, and let a dim room be exposed for longer.
    fps: float = field(default=30.0, metadata=limits(10, 60))
    # Degrees clockwise that turn the picture upright.
    rotation: Literal[0, 90, 180, 270] = 0
    # Metres to the face, for a Pi camera with a focus motor; None keeps focusing by itself.
    focus: float | None = field(default=None, metadata=limits(0.1, 100))
    # The mains frequency, at which lamps flicker; 0 leaves a Pi camera's exposure free.
    mains_hz: Literal[0, 50, 60] = 50
