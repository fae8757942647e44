"""Opening a camera by its name."""

from __future__ import annotations

import re

from mien.errors import MienError
from mien.source.camera_settings import CameraSettings
from mien.source.live import Camera, CameraStuckError
from mien.source.pi_camera import PiCamera
from mien.source.usb_camera import UsbCamera, find_usb_camera

__all__ = ["Camera", "CameraStuckError", "is_camera", "open_camera"]

_NAME = re.compile(
    r"(?P<kind>pi|usb)(:(?P<place>[0-9]{1,2}))?|(?P<number>[0-9]{1,2})|/dev/(video|v4l/).+",
    re.IGNORECASE,
)


def is_camera(source: str) -> bool:
    """Whether a source names a camera. Anything else is a clip."""
    return _NAME.fullmatch(source) is not None


def open_camera(source: str, settings: CameraSettings) -> Camera:
    """Start a camera, or raise MienError with the cause and the cure.

    `source` is `pi` or `usb`, with `:1` for the second of its kind; a device path such as
    `/dev/video2`; or the system's number for a webcam.
    """
    name = _NAME.fullmatch(source)
    if name is None:
        raise MienError(f"{source}: not a camera; use pi, usb, usb:1 or a path like /dev/video0")
    if name["number"]:
        return UsbCamera(source, int(name["number"]), settings)
    if not name["kind"]:
        return UsbCamera(source, source, settings)
    place = int(name["place"] or 0)
    if name["kind"].lower() == "pi":
        return PiCamera(source, place, settings)
    return UsbCamera(source, find_usb_camera(source, place), settings)
