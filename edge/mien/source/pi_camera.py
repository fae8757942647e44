"""A Raspberry Pi's ribbon camera, through picamera2."""

from __future__ import annotations

import concurrent.futures
import errno
import functools
import logging
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from mien.errors import MienError
from mien.source._luma import full_range
from mien.source.camera_settings import CameraSettings
from mien.source.live import Camera

DMA_HEAPS = Path("/dev/dma_heap")
BUFFERS = 4
FULL_VIEW = 0.9  # share of the widest mode's view that still counts as all of it

SensorMode = dict[str, Any]


class PiCamera(Camera):
    """The luma plane of a full-view sensor mode, timed by the sensor's own clock."""

    def __init__(self, source: str, place: int, settings: CameraSettings) -> None:
        super().__init__(source, settings)
        self._picamera2, self._libcamera = _import_picamera2(source)
        self._last_stamp: float | None = None
        self._device = _acquire(source, self._picamera2.Picamera2, place)
        try:
            self._start(settings)
        except (RuntimeError, OSError) as error:
            self.close()
            cure = "check its cable, and try `rpicam-hello` with mien stopped"
            if getattr(error, "errno", None) == errno.ENOMEM:
                cure = "the memory kept for cameras (CMA) is used up, so lower camera.width"
            raise MienError(f"camera {source}: cannot start ({error}); {cure}") from error

    def _start(self, settings: CameraSettings) -> None:
        device = self._device
        # Only a raw sensor has modes. Listing them reconfigures it, so that comes first.
        raw_sensor = "ColorFilterArrangement" in device.camera_properties
        mode = choose_mode(self._modes(), settings) if raw_sensor else None
        size = output_size(mode["size"] if mode else device.sensor_resolution, settings.width)
        device.configure(
            device.create_video_configuration(
                main={"format": "YUV420", "size": size},
                raw=None,
                sensor={"output_size": mode["size"], "bit_depth": mode["bit_depth"]}
                if mode
                else {},
                colour_space=self._libcamera.ColorSpace.Sycc(),
                buffer_count=BUFFERS,
                display=None,
            )
        )
        granted = device.camera_configuration()
        if granted["main"]["format"] not in ("YUV420", "NV12"):
            raise RuntimeError(f"it gives {granted['main']['format']} and not YUV420")
        self._width, self._height = granted["main"]["size"]
        colours = granted["colour_space"]
        self._limited = bool(colours) and colours.range == self._libcamera.ColorSpace.Range.Limited
        fps = min(settings.fps, mode["fps"]) if mode else settings.fps
        self._period = 1 / fps
        device.set_controls(self._controls(settings))
        device.start()
        model = device.camera_properties.get("Model", "Pi camera")
        self.description = f"{model}, {self._width}x{self._height} at {fps:g} fps"

    def _modes(self) -> list[SensorMode]:
        """picamera2 tries each mode with four full-size buffers, for which a Zero 2 W has no room.

        Nothing is captured meanwhile, so the base allocator, which allocates nothing, will do.
        """
        device, real = self._device, self._device.allocator
        device.allocator = self._picamera2.allocators.Allocator()
        try:
            return list(device.sensor_modes)
        finally:
            device.allocator = real

    def _controls(self, settings: CameraSettings) -> dict[str, Any]:
        """Those that this camera has: setting any other raises."""
        names = self._libcamera.controls
        wanted: dict[str, Any] = {"FrameDurationLimits": (round(self._period * 1e6),) * 2}
        if settings.focus is None:
            wanted["AfMode"] = names.AfModeEnum.Continuous
        else:
            wanted |= {"AfMode": names.AfModeEnum.Manual, "LensPosition": 1 / settings.focus}
        if settings.mains_hz:
            wanted["AeFlickerMode"] = names.AeFlickerModeEnum.Manual
            wanted["AeFlickerPeriod"] = round(1e6 / (2 * settings.mains_hz))
        offered = self._device.camera_controls
        return {name: value for name, value in wanted.items() if name in offered}

    def _capture(self, timeout: float) -> tuple[np.ndarray, float]:
        while True:
            try:
                request = self._device.capture_request(wait=timeout)
            except concurrent.futures.TimeoutError:
                self._device.cancel_all_and_flush()  # or the abandoned job swallows the next frame
                raise
            try:
                last, stamp = self._last_stamp, request.get_metadata()["SensorTimestamp"] / 1e9
                if last is not None:
                    self.dropped += max(0, round((stamp - last) / self._period) - 1)
                self._last_stamp = stamp
                if not self._spares(stamp):
                    return self._luma(request), stamp
            finally:
                request.release()

    def _luma(self, request: Any) -> np.ndarray:
        with self._picamera2.MappedArray(request, "main", write=False) as mapped:
            image = mapped.array[: self._height, : self._width].copy()  # rows may be padded
        if self._limited:
            full_range(image, image)
        return np.asarray(image)

    def _release(self) -> None:
        self._device.cancel_all_and_flush()  # or stopping waits behind a capture for ever
        self._device.close()


def choose_mode(modes: list[SensorMode], settings: CameraSettings) -> SensorMode:
    """The cheapest mode that is fast enough and sees the most.

    Left to itself, libcamera answers a small picture with a narrow crop of the sensor.
    """

    def view(mode: SensorMode) -> int:
        return int(mode["crop_limits"][2] * mode["crop_limits"][3])

    modes = [mode for mode in modes if "size" in mode]  # formats that are not raw have none
    needed_fps = min(settings.fps, max(mode["fps"] for mode in modes))
    fast = [mode for mode in modes if mode["fps"] >= 0.99 * needed_fps]
    wide = [mode for mode in fast if view(mode) >= FULL_VIEW * max(map(view, fast))]
    # A mode with pixels to spare is binned, not skipped, which gathers more light.
    sharp = [mode for mode in wide if mode["size"][0] > settings.width]
    if not sharp:
        return max(wide, key=lambda mode: (mode["size"], mode["bit_depth"]))
    return min(sharp, key=lambda mode: (mode["size"], -mode["bit_depth"]))


def output_size(sensor: tuple[int, int], width: int) -> tuple[int, int]:
    """Even sides in the sensor's own shape, since any other shape is cut out of the view."""
    width = min(width, sensor[0]) // 2 * 2
    return width, round(width * sensor[1] / sensor[0] / 2) * 2


def _import_picamera2(source: str) -> tuple[Any, Any]:
    # Both libraries write several lines on every attempt, and a missing camera is retried.
    # `_libcamera_errors` recovers what matters.
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:FATAL")
    logging.getLogger("picamera2").setLevel(logging.CRITICAL)
    try:
        import libcamera
        import picamera2
    except Exception as error:  # a numpy mismatch raises ValueError from deep inside
        if isinstance(error, ModuleNotFoundError) and error.name in ("libcamera", "picamera2"):
            raise MienError(
                f"camera {source}: picamera2 is not installed; on a Raspberry Pi run mien's "
                "installer, and for a webcam use the source usb"
            ) from error
        raise MienError(
            f"camera {source}: picamera2 is installed but does not load "
            f"({type(error).__name__}: {' '.join(str(error).split())}); "
            "run mien's installer again, which keeps numpy at the system's version"
        ) from error
    if not hasattr(picamera2.Picamera2, "cancel_all_and_flush"):
        raise MienError(
            f"camera {source}: picamera2 is older than 0.3.20, and would hang on a stalled camera; "
            "run mien's installer again, which upgrades it"
        )
    return picamera2, libcamera


def _acquire(source: str, picamera2: Any, place: int) -> Any:
    heaps = list(DMA_HEAPS.glob("*"))
    if heaps and not any(os.access(heap, os.R_OK | os.W_OK) for heap in heaps):
        # libcamera would only say that there are no cameras.
        raise MienError(
            f"camera {source}: no permission to use {DMA_HEAPS}; "
            "join the group video (`sudo usermod -aG video $USER`) and log in again"
        )
    number = _find(source, picamera2, place)
    # Built in two steps because a failed Picamera2() leaks a pipe, and we may retry for months.
    device = picamera2.__new__(picamera2)
    try:
        device.__init__(number)
    except (RuntimeError, IndexError) as error:
        if hasattr(device, "notifyme_w"):
            os.close(device.notifyme_w)
        raise MienError(f"camera {source}: {_explain(error.__cause__ or error)}") from error
    return device


def _find(source: str, picamera2: Any, place: int) -> int:
    cameras = picamera2.global_camera_info()
    ribbon = [number for number, camera in enumerate(cameras) if "usb" not in camera["Id"].lower()]
    if place < len(ribbon):
        _libcamera_errors.cache_clear()
        return ribbon[place]
    # libcamera looks for ribbon cameras only as its manager starts, and picamera2 keeps that.
    picamera2._cm._cms = None
    if ribbon:
        raise MienError(f"camera {source}: not found, as there are {len(ribbon)}; the first is pi")
    said = f" (libcamera says: {errors})" if (errors := _libcamera_errors()) else ""
    if cameras:
        raise MienError(f"camera {source}: only a USB camera was found{said}; use the source usb")
    raise MienError(
        f"camera {source}: no camera found{said}; switch the Pi off and push the ribbon cable "
        "home at both ends, the right way round. A camera that Raspberry Pi did not make "
        "may need its dtoverlay line in /boot/firmware/config.txt"
    )


@functools.cache
def _libcamera_errors() -> str:
    """Why a camera did not register. Only a new process can start libcamera with its log on."""
    command = [sys.executable, "-Pc", "import libcamera; libcamera.CameraManager.singleton()"]
    logging_on = {"LIBCAMERA_LOG_LEVELS": "*:ERROR", "LIBCAMERA_LOG_NO_COLOR": "1"}
    try:
        said = subprocess.run(
            command, env=os.environ | logging_on, capture_output=True, errors="replace", timeout=10
        ).stderr
    except subprocess.TimeoutExpired:
        return ""
    errors = dict.fromkeys(re.findall(r"(?:ERROR|FATAL) \S+ \S+ (.+)", said))
    return "; ".join(list(errors)[:3])


def _explain(error: BaseException) -> str:
    if any(word in str(error).lower() for word in ("busy", "acquire")):
        return (
            "busy, as another program is using it; "
            "stop that program (for mien's service, `sudo systemctl stop mien`)"
        )
    return f"cannot be opened ({error}); try `rpicam-hello` with mien stopped"
