"""Where the pipeline's time goes."""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from mien.face.detector import Detector
from mien.face.follower import Follower
from mien.face.mesh import Mesh
from mien.recognise.expressions.recogniser import ExpressionRecogniser
from mien.recognise.switches.controls import Controls
from mien.sensor import Sensor
from mien.service.feed import Feed
from mien.service.loop import Service
from mien.service.speed import time_frames
from mien.settings import MqttSettings, Settings
from mien.source.camera_settings import CameraSettings
from mien.source.frame import Frame
from mien.source.live import Camera
from tools.benchmark import scenes
from tools.markdown import table

STAGES = {
    "Region encoder": (Follower, "_read"),
    "Mesh": (Mesh, "measure"),
    "Detector": (Detector, "detect"),
    "Classifier and episodes": (ExpressionRecogniser, "update"),
    "Gestures and actions": (Controls, "update"),
}
WHOLE, SERVICE = "All", "The whole service"


class Share(NamedTuple):
    """For each frame, on average."""

    seconds: float
    runs: float


def measure(frames: Iterable[Frame]) -> dict[str, Share]:
    """By stage, once there is a face in the grey frames."""
    sensor, frames = Sensor(), iter(frames)
    runs: dict[str, list[float]] = {name: [] for name in STAGES}
    with ExitStack() as stack:
        for name, (owner, method) in STAGES.items():
            stack.enter_context(
                patch.object(owner, method, _timed(getattr(owner, method), runs[name]))
            )
        while not sensor.state().present:
            sensor.update(*next(frames))
        for own in runs.values():
            own.clear()
        whole = time_frames(sensor, frames)
    shares = {
        name: Share(sum(own) / len(whole), len(own) / len(whole)) for name, own in runs.items()
    }
    mean = sum(whole) / len(whole)
    rest = mean - sum(share.seconds for share in shares.values())
    return shares | {"Tracker, pose and the rest": Share(rest, 1), WHOLE: Share(mean, 1)}


class _Playing(Camera):
    """Gives copies of the frames at their own pace, and notes the process's CPU time at each."""

    def __init__(self, frames: list[Frame]) -> None:
        super().__init__("frames", CameraSettings())
        self.clock: list[float] = []
        self._frames = frames

    def _capture(self, timeout: float) -> tuple[np.ndarray, float]:
        if (count := len(self.clock)) == len(self._frames):
            raise EOFError
        time.sleep(self._frames[1].t - self._frames[0].t)
        self.clock.append(time.process_time())
        return self._frames[count].image.copy(), self._frames[count].t

    def _release(self) -> None:
        pass


def measure_service(frames: list[Frame]) -> Share:
    """With every thread, after the first fifth of the frames. Its broker is away."""
    camera, settings = _Playing(frames), Settings(mqtt=MqttSettings("mqtt://127.0.0.1:1"))
    with tempfile.TemporaryDirectory() as state, patch.dict(os.environ, STATE_DIRECTORY=state):
        Service(settings, Feed(lambda: camera), Sensor(), lambda event: None).run()
    return Share(float(np.diff(camera.clock[len(frames) // 5 :]).mean()), 1)


def _timed(function: Callable[..., Any], seconds: list[float]) -> Callable[..., Any]:
    def timed(*arguments: Any, **options: Any) -> Any:
        start = time.thread_time()
        result = function(*arguments, **options)
        seconds.append(time.thread_time() - start)
        return result

    return timed


def report(data: Path) -> Iterator[str]:
    shares = measure(list(scenes.grey(scenes.talking(data))))
    yield table(
        ["Stage, on the talking face", "Runs a frame", "µs a frame"],
        [[name, f"{runs:.2f}", f"{1e6 * seconds:.0f}"] for name, (seconds, runs) in shares.items()],
    )
