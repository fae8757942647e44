"""Settings of the camera."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from mien.source.names import check_source
from mien.validation import checked_by, limits

Crop = tuple[float, float, float, float]  # left, top, right, bottom
SMALLEST_CROP = 0.05


def _check_crop(crop: Crop) -> None:
    left, top, right, bottom = crop
    if round(min(right - left, bottom - top), 6) < SMALLEST_CROP:
        raise ValueError(
            f"must be [left, top, right, bottom], at least {SMALLEST_CROP} wide and high; "
            "[0.5, 0, 1, 1] is the right half"
        )


@dataclass(frozen=True)
class CameraSettings:
    # "pi" or "usb", with ":1" for the second of its kind; a path under /dev; a network camera's
    # address, which may hold a password; or a clip.
    source: str = field(default="pi", repr=False, metadata=checked_by(check_source))
    # For a `source` that names a user and no password. No other camera is sent it.
    password: str | None = field(default=None, repr=False)
    # Pixels across; the height follows from the sensor's shape. Wider finds faces further away.
    width: int = field(default=640, metadata=limits(320, 1920))
    # Frames a second. Fewer cost less, and let a dim room be exposed for longer.
    fps: float = field(default=30.0, metadata=limits(10, 60))
    # Degrees clockwise that turn the picture upright.
    rotation: Literal[0, 90, 180, 270] = 0
    # The part of the upright picture to use, in shares of its width and height.
    crop: Crop = field(
        default=(0.0, 0.0, 1.0, 1.0), metadata=limits(0, 1) | checked_by(_check_crop)
    )
    # Metres to the face, for a Pi camera with a focus motor; None keeps focusing by itself.
    focus: float | None = field(default=None, metadata=limits(0.1, 100))
    # The mains frequency, at which lamps flicker; 0 leaves a Pi camera's exposure free.
    mains_hz: Literal[0, 50, 60] = 50
