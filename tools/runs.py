"""What the product's own Sensor reports of a clip's expressions."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from mien.events import CLASSES, EXPRESSIONS, Event, Finding
from mien.sensor import Sensor
from mien.source.frame import Frame


@dataclass
class Episode:
    name: str
    begin: float
    end: float
    confidence: float  # at its beginning


@dataclass
class Run:
    seconds: float = 0.0
    total: np.ndarray = field(default_factory=lambda: np.zeros(len(CLASSES)))
    episodes: list[Episode] = field(default_factory=list)

    @property
    def choice(self) -> str | None:
        """Forced choice. None when no face was found."""
        six = self.total[: len(EXPRESSIONS)]
        return EXPRESSIONS[six.argmax()] if six.any() else None

    @property
    def name(self) -> str | None:
        """Of the longest episode."""
        longest = max(self.episodes, key=lambda episode: episode.end - episode.begin, default=None)
        return longest.name if longest else None

    def note(self, events: Iterable[Event | Finding], t: float) -> None:
        for event in (own for own in events if own.event_type in EXPRESSIONS):
            if event.phase == "begin":
                self.episodes.append(Episode(event.event_type, t, t, event.confidence))
            self.episodes[-1].end = t


def run_of(sensor: Sensor, frames: Iterable[Frame]) -> Run:
    run = Run()
    for image, t in frames:
        run.note(sensor.update(image, t), t)
        run.seconds = t
        for face in sensor.faces(outlines=False)[:1]:
            run.total += [*face.probabilities.values()]
    run.note(sensor.finish(), run.seconds)
    return run
