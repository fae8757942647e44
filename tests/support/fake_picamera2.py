"""picamera2 as it behaves on a Pi, in the ways that libcamera's virtual camera cannot show."""

import errno
import os
import sys
import threading
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np


def _mode(size, fps, crop, bit_depth=10):
    return {"size": size, "fps": fps, "crop_limits": (0, 0, *crop), "bit_depth": bit_depth}


MODES = {
    "ov5647": [
        _mode((640, 480), 58.92, (2560, 1920)),
        _mode((1296, 972), 46.34, (2592, 1944)),
        _mode((1920, 1080), 32.81, (1928, 1080)),
        _mode((2592, 1944), 15.63, (2592, 1944)),
    ],
    "imx219": [
        _mode(size, fps, crop, depth)
        for depth in (8, 10)
        for size, fps, crop in (
            ((640, 480), 206.65, (1280, 960)),
            ((1640, 1232), 41.85, (3280, 2464)),
            ((1920, 1080), 47.57, (1920, 1080)),
            ((3280, 2464), 21.19, (3280, 2464)),
        )
    ],
    "imx708": [
        _mode((1536, 864), 120.13, (3072, 1728)),
        _mode((2304, 1296), 56.03, (4608, 2592)),
        _mode((4608, 2592), 14.35, (4608, 2592)),
    ],
}
RIBBON = {"Id": "/base/soc/i2c0mux/i2c@1/imx219@10"}
WEBCAM = {"Id": "/base/scb/pcie@7d500000/pci@0,0/usb@0,0-1.3:1.0-046d:0825"}
PADDING = 7  # a grey level that no picture here has


class Board:
    """The camera's circumstances, which a test may change, and what was asked of it."""

    def __init__(self, monkeypatch):
        self.model = "imx219"
        self.cameras = [RIBBON]
        self.offered = {"FrameDurationLimits", "AeFlickerMode", "AeFlickerPeriod"}
        self.limited_range = self.busy = self.stalled = self.open = False
        self.start_error = None
        self.kernel_ready = threading.Event()
        self.kernel_ready.set()
        self.picture = lambda height, width: np.full((height, width), 128, np.uint8)
        self.frames_per_read = 1
        self.config, self.controls, self.held = None, {}, 0
        self.camera_memory = 2**30  # bytes
        manager = SimpleNamespace(_cms=None)
        picamera2 = SimpleNamespace(
            Picamera2=type("Picamera2", (_Picamera2,), {"board": self, "_cm": manager}),
            allocators=SimpleNamespace(Allocator=_Allocator),
            MappedArray=lambda request, *_, **__: nullcontext(request),
        )
        monkeypatch.setitem(sys.modules, "picamera2", picamera2)
        monkeypatch.setitem(sys.modules, "libcamera", _LIBCAMERA)


_LIBCAMERA = SimpleNamespace(
    ColorSpace=SimpleNamespace(
        Sycc=lambda: SimpleNamespace(range="full"), Range=SimpleNamespace(Limited="limited")
    ),
    controls=SimpleNamespace(
        AfModeEnum=SimpleNamespace(Manual="manual", Continuous="continuous"),
        AeFlickerModeEnum=SimpleNamespace(Manual="manual"),
    ),
)


class _Allocator:
    def allocate(self, size):
        pass


class _DmaAllocator(_Allocator):
    def __init__(self, board):
        self._board = board

    def allocate(self, size):
        if size > self._board.camera_memory:
            raise OSError(errno.ENOMEM, "Cannot allocate memory")


class _Picamera2:
    board: Board

    @classmethod
    def global_camera_info(cls):
        if cls._cm._cms is None:
            cls._cm._cms = list(cls.board.cameras)
        return cls._cm._cms

    def __init__(self, number):
        reader, self.notifyme_w = os.pipe()
        os.close(reader)
        self.board.cameras[number]
        if self.board.busy or self.board.open:
            cause = RuntimeError("Failed to acquire camera: Device or resource busy")
            raise RuntimeError("Camera __init__ sequence did not complete.") from cause
        self.board.open = True
        self.camera_properties = {"Model": self.board.model, "ColorFilterArrangement": 0}
        self.camera_controls = dict.fromkeys(self.board.offered)
        self.allocator = _DmaAllocator(self.board)
        self._jobs, self._nanoseconds = 0, 86_400 * 10**9

    @property
    def sensor_modes(self):
        for mode in MODES[self.board.model]:
            self.allocator.allocate(4 * mode["size"][0] * mode["size"][1] * mode["bit_depth"] / 8)
        return MODES[self.board.model]

    def create_video_configuration(self, **config):
        return config

    def configure(self, config):
        if self.board.limited_range:
            config["colour_space"] = SimpleNamespace(range="limited")
        width, height = config["main"]["size"]
        assert width % 2 == height % 2 == 0
        assert isinstance(self.allocator, _DmaAllocator), "there would be no buffers"
        self.allocator.allocate(config["buffer_count"] * width * height * 1.5)
        self.board.config = config
        self._buffer = np.empty((height * 3 // 2, -(-width // 128) * 128), np.uint8)

    def camera_configuration(self):
        return self.board.config

    def set_controls(self, controls):
        if unknown := set(controls) - self.board.offered:
            raise RuntimeError(f"Control {unknown.pop()} is not advertised by libcamera")
        self.board.controls = controls

    def start(self):
        if self.board.start_error:
            raise self.board.start_error

    def capture_request(self, wait):
        assert wait > 0, "this would wait for ever, or return a job"
        if self.board.stalled:
            self._jobs += 1
            raise TimeoutError
        width, height = self.board.config["main"]["size"]
        self._buffer[:] = PADDING
        self._buffer[:height, :width] = self.board.picture(height, width)
        period = self.board.controls.get("FrameDurationLimits", (33_333,))[0]
        self._nanoseconds += 1000 * period * self.board.frames_per_read
        self.board.held += 1
        metadata = {"SensorTimestamp": self._nanoseconds}
        return SimpleNamespace(
            array=self._buffer, get_metadata=lambda: metadata, release=self._recycle
        )

    def _recycle(self):
        self.board.held -= 1
        self._buffer[:] = PADDING

    def cancel_all_and_flush(self):
        self._jobs = 0

    def close(self):
        if self._jobs:
            threading.Event().wait()
        self.board.kernel_ready.wait()
        os.close(self.notifyme_w)
        self.board.open = False
