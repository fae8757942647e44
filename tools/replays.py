"""Runs frames through the shipped pipeline, with a model that has never seen the person."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

from mien.events import Event
from mien.face.observation import Observation
from mien.face.scene import Scene
from mien.sensor import Sensor
from mien.source.clip import Clip
from mien.source.frame import Frame
from mien.tuning import ExpressionSettings, Tuning
from tools.corpus import Recording


class Sensors:
    """`folds` holds fold0 to fold4, each trained without that fold; None is the shipped model."""

    def __init__(self, folds: Path | None) -> None:
        self._folds = folds
        self._sensors: dict[Path | None, Sensor] = {}

    def model_for(self, recording: Recording | None) -> Path | None:
        return self._folds / f"fold{recording.fold}" if self._folds and recording else None

    def stranger_to(self, recording: Recording | None) -> Sensor:
        """A sensor in a fresh state. Without a recording, the person is in no fold."""
        model = self.model_for(recording)
        if model not in self._sensors:
            self._sensors[model] = Sensor(Tuning(expressions=ExpressionSettings(model=model)))
        self._sensors[model].finish()
        return self._sensors[model]


def read(path: Path) -> Iterator[Frame]:
    with Clip(path) as clip:
        yield from clip


def observed(scene: Scene, frames: Iterable[Frame]) -> Iterator[Observation]:
    """What the face stage makes of the main face in a new stream."""
    scene.reset()
    for frame in frames:
        for seen in (scene.update(*frame) or [])[:1]:
            yield from (*seen.earlier, seen)


def led_in(frames: Iterable[Frame], seconds: float = 1.5) -> list[Frame]:
    """With the first frames played to and fro before it, for a clip that starts at its move."""
    clip = list(frames)
    step = clip[-1].t / (len(clip) - 1)
    ticks = range(round(seconds / step), 0, -1)
    return [Frame(clip[(0, 1, 2, 1)[tick % 4]].image, -tick * step) for tick in ticks] + clip


def thinned(frames: Iterable[Frame], fps: float) -> Iterator[Frame]:
    """No more than `fps` frames a second, by dropping some, as a busy board does."""
    last_slot = -1
    for frame in frames:
        slot = int(frame.t * fps + 0.25)
        if slot > last_slot:
            last_slot = slot
            yield frame


def events_of(sensor: Sensor, frames: Iterable[Frame]) -> list[Event]:
    return [event for frame in frames for event in sensor.update(*frame)] + sensor.finish()


def share(hits: int, total: int) -> str:
    return f"{100 * hits / max(total, 1):.1f}% ({hits}/{total})"
