"""A camera and a sensor that do what a test tells them, for testing what surrounds them."""

import itertools
import time
import uuid
from types import SimpleNamespace

import numpy as np

from mien.errors import MienError
from mien.events import EVENT_TYPES, Event
from mien.sensor import FaceState
from mien.source.camera_settings import CameraSettings
from mien.source.live import Camera


def make_event(seq=1, event_type="nod", phase=None, device="desk", **fields):
    kind = next((kind for kind, names in EVENT_TYPES.items() if event_type in names), "taught")
    usual = {"source": "pi", "time": "2027-01-05T09:30:12.480Z", "t": 0.73, "confidence": 0.93}
    return Event(
        id=uuid.uuid4().hex,
        seq=seq,
        device=device,
        face=1,
        kind=kind,
        event_type=event_type,
        phase=phase,
        **usual | {"episode": phase and "a41b"} | fields,
    )


class Commanded:
    """A listener that notes the switch's positions."""

    def __init__(self):
        self.positions = []

    def switch(self, on):
        self.positions.append(on)
        return True


class Socket:
    """Where a stand-in camera plugs in. Set `fault` to an error to have it raised."""

    def __init__(self):
        self.fault = None
        self.opened = self.closed = 0
        self.ready, self.clock = True, time.monotonic
        self.picture = lambda: np.zeros((48, 64), np.uint8)

    def open(self):
        if self.fault:
            raise self.fault
        self.opened += 1
        return _Camera(self)

    def unplug(self):
        self.fault = MienError("camera pi: no camera was found; check its cable")


class _Camera(Camera):
    def __init__(self, socket):
        super().__init__("pi", CameraSettings())
        self._socket = socket

    def ready(self, timeout):
        time.sleep(0 if self._socket.ready else timeout)
        return self._socket.ready

    def _capture(self, timeout):
        if self._socket.fault:
            raise self._socket.fault
        time.sleep(0.01)
        while self._spares(stamp := self._socket.clock()):
            time.sleep(0.01)
        return self._socket.picture(), stamp

    def _release(self):
        self._socket.closed += 1


class SmilingSensor:
    """Sees a smiling face in every stream, which nods on every frame while `nodding` is set."""

    def __init__(self):
        self.economy = self.nodding = self._smiling = False
        self.coming = []  # names of events
        self.times, self.moves, self.tuning, self.stare = [], (), None, 0.0
        self.before_update, self.fixed_rest = lambda: None, None
        self.pause = 0.0
        self._sequence = itertools.count(1)

    def update(self, image, t):
        self.before_update()
        self.times.append(t)
        self.shape = image.shape
        if not self._smiling:
            self._smiling = True
            return [self._event("face_found"), self._event("happiness", "begin")]
        if self.coming:
            return [self._event(self.coming.pop(0))]
        return [self._event("nod")] if self.nodding else []

    def finish(self):
        if not self._smiling:
            return []
        self._smiling = False
        return [self._event("happiness", "end"), self._event("face_lost")]

    def state(self):
        return FaceState(True, "happiness", ("chin",), (), 1) if self._smiling else FaceState()

    def misses(self):
        return []

    def observation(self):
        return SimpleNamespace(face=1) if self._smiling else None

    def signals(self):
        return {"t": self.times[-1], "faces": []}

    def retune(self, tuning):
        self.tuning = tuning

    def _event(self, event_type, phase=None):
        return make_event(next(self._sequence), event_type, phase)
