"""USB and laptop cameras, through OpenCV."""

from __future__ import annotations

import math
import os
import sys
import threading
import time
from pathlib import Path

import cv2
import numpy as np

from mien.errors import MienError
from mien.source._luma import full_range
from mien.source.camera_settings import CameraSettings
from mien.source.clip_readers import silence_opencv
from mien.source.live import Camera

VIDEO_DEVICES = Path("/sys/class/video4linux")
RAW_WIDTH = 640  # wider uncompressed pictures do not fit through USB 2 at 30 fps
YUYV, MJPG = (cv2.VideoWriter.fourcc(*name) for name in ("YUYV", "MJPG"))
BUSY = "busy, or not a camera; stop what uses it (for mien's service, `sudo systemctl stop mien`)"


class UsbCamera(Camera):
    """A thread empties the driver's queue as it fills, so that no frame waits there."""

    close_timeout = 11.0  # OpenCV waits 10 s on a stalled camera, and cannot be interrupted

    def __init__(self, source: str, device: int | str, settings: CameraSettings) -> None:
        super().__init__(source, settings)
        self._video = _open(source, device, settings)
        width, height = map(self._video.get, (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
        self.description = f"webcam {device}, {width:g}x{height:g}"
        self._shape = int(height), int(width)
        self._format = self._video.get(cv2.CAP_PROP_FOURCC) if sys.platform == "linux" else None
        if self._format in (YUYV, MJPG):  # both hold the grey picture, so colour is wasted work
            self._video.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        self._changed = threading.Condition()
        self._newest: tuple[np.ndarray, float] | None = None
        self._running = True
        self._reader = threading.Thread(target=self._drain, name="camera", daemon=True)
        self._reader.start()

    def _drain(self) -> None:
        try:
            while self._running and self._video.grab():
                stamp = time.monotonic()
                if self._spares(stamp):
                    continue
                has_come, picture = self._video.retrieve()
                image = grey_of(picture, self._format, self._shape) if has_come else None
                with self._changed:
                    self.dropped += image is None or self._newest is not None
                    if image is not None:
                        self._newest = image, stamp
                        self._changed.notify()
        except cv2.error:
            pass  # the next read reports the camera as gone
        finally:
            with self._changed:
                self._running = False
                self._changed.notify()
            self._video.release()

    def _capture(self, timeout: float) -> tuple[np.ndarray, float]:
        with self._changed:
            if not self._changed.wait_for(lambda: self._newest or not self._running, timeout):
                raise TimeoutError
            newest, self._newest = self._newest, None
        if newest is None:
            cause = BUSY if self._origin is None else "unplugged; check its cable"
            raise MienError(f"camera {self.source}: {cause}")
        return newest

    def _release(self) -> None:
        self._running = False
        self._reader.join()


def grey_of(picture: np.ndarray, fourcc: float | None, shape: tuple[int, int]) -> np.ndarray | None:
    """None for a broken picture, which cheap cameras send now and then."""
    if fourcc == MJPG:
        return cv2.imdecode(picture, cv2.IMREAD_GRAYSCALE)
    if len(picture) == 1:  # OpenCV 4 gives what it has not converted as one row of bytes
        channels = 2 if fourcc == YUYV else 3
        if picture.size != channels * math.prod(shape):
            return None
        picture = picture.reshape(*shape, channels)
    if fourcc != YUYV:
        return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) if picture.ndim == 3 else picture
    luma = cv2.extractChannel(picture, 0)
    full_range(luma, luma)
    return luma


def find_usb_camera(source: str, place: int) -> int | str:
    """The device of the `place`-th USB camera. A Pi has many video devices that are not one."""
    if sys.platform != "linux":
        return place
    devices = [
        node
        for node in VIDEO_DEVICES.glob("video*")
        if (node / "device/subsystem").resolve().name == "usb" and _is_first_node(node)
    ]
    # In the order of their sockets, which a reboot does not change.
    devices.sort(key=lambda node: (node / "device").resolve())
    if place >= len(devices):
        cause = f"not found, as there are {len(devices)}" if devices else "no USB camera found"
        raise MienError(f"camera {source}: {cause}; plug it in, or name its path under /dev")
    return f"/dev/{devices[place].name}"


def _is_first_node(node: Path) -> bool:
    """A camera's other nodes carry metadata."""
    try:
        return (node / "index").read_text().strip() == "0"
    except OSError:  # unplugged just now
        return False


def _open(source: str, device: int | str, settings: CameraSettings) -> cv2.VideoCapture:
    linux = sys.platform == "linux"
    if linux:
        device = f"/dev/video{device}" if isinstance(device, int) else device
        _check_access(source, device)
    silence_opencv()
    video = cv2.VideoCapture(device, cv2.CAP_V4L2 if linux else cv2.CAP_ANY)
    if not video.isOpened():
        cause = BUSY if linux else "missing, busy or not allowed; check the privacy settings"
        raise MienError(f"camera {source}: {cause}")
    if settings.width > RAW_WIDTH:
        video.set(cv2.CAP_PROP_FOURCC, MJPG)
    # The driver takes the nearest size that it has.
    video.set(cv2.CAP_PROP_FRAME_WIDTH, settings.width)
    shape = 9 / 16 if settings.width >= 1280 else 3 / 4
    video.set(cv2.CAP_PROP_FRAME_HEIGHT, round(settings.width * shape))
    video.set(cv2.CAP_PROP_FPS, settings.fps)
    return video


def _check_access(source: str, path: str) -> None:
    if not os.path.exists(path):
        raise MienError(
            f"camera {source}: {path} does not exist; plug it in, or use the source usb"
        )
    if not os.access(path, os.R_OK | os.W_OK):
        raise MienError(
            f"camera {source}: no permission to use {path}; "
            "join the group video (`sudo usermod -aG video $USER`) and log in again"
        )
