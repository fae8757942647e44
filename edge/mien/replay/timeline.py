"""The numbers of a run that the plot shows, with its clips laid end to end."""

from __future__ import annotations

import math
from array import array
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mien.events import CLASSES, Event
from mien.face.geometry import REGIONS
from mien.face.observation import Pose
from mien.replay.step import Step
from mien.report import FaceReport

# The curves of Black and Yacoob's figures 7, 9, 13 and 15.
MOTION = {
    "mouth": ("a3", "div", "def", "c"),
    "left_brow": ("a3", "curl", "c"),
    "right_brow": ("a3", "curl", "c"),
    "left_eye": ("a3", "div", "def"),
    "right_eye": ("a3", "div", "def"),
    "head": ("a0", "a3", "div", "curl", "p0", "p1"),
}
COLUMNS = (
    *(("probability", name) for name in CLASSES),
    *(("pose", axis) for axis in Pose._fields),
    *(("covered", region) for region in REGIONS),
    *((part, name) for part, names in MOTION.items() for name in names),
)
NO_FACE = [math.nan] * len(COLUMNS)


@dataclass
class Episode:
    name: str
    begin: float
    end: float
    apex: float | None = None


class Mark(NamedTuple):
    """A gesture or an action."""

    kind: str
    name: str
    t: float


class Timeline:
    def __init__(self) -> None:
        self.clips: list[tuple[str, float]] = []  # each one's name and start
        self.episodes: dict[str | None, Episode] = {}
        self.marks: list[Mark] = []
        self._times, self._values = array("d"), array("f")

    def add(self, step: Step) -> None:
        if step.number == 0:
            start = self._times[-1] if self._times else 0.0
            if self.clips:  # no curve joins two clips
                self._append(start, NO_FACE)
            self.clips.append((step.source, start))
        row = _row(step.faces[0]) if step.faces else NO_FACE
        self._append(self.clips[-1][1] + step.frame.t, row)
        self.end_clip(step.events)

    def end_clip(self, events: list[Event]) -> None:
        for event in events if self.clips else ():
            self._note(event, self.clips[-1][1] + event.t)

    @property
    def times(self) -> np.ndarray:
        return np.frombuffer(self._times)

    def curve(self, group: str, name: str) -> np.ndarray:
        """One of COLUMNS for every frame; NaN where it could not be seen."""
        values = np.frombuffer(self._values, np.float32)
        return values[COLUMNS.index((group, name)) :: len(COLUMNS)]

    def _append(self, t: float, row: list[float]) -> None:
        self._times.append(t)
        self._values.extend(row)

    def _note(self, event: Event, t: float) -> None:
        if event.kind == "expression":
            episode = self.episodes.setdefault(event.episode, Episode(event.event_type, t, t))
            episode.end = t
            if event.phase == "apex":
                episode.apex = t
        elif event.kind != "presence":
            self.marks.append(Mark(event.kind, event.event_type, t))


def _row(face: FaceReport) -> list[float]:
    groups = {
        "probability": face.probabilities,
        "pose": face.pose._asdict(),
        "covered": {region: region in face.occluded for region in REGIONS},
        **face.motion,
    }
    return [math.nan if group in face.occluded else groups[group][name] for group, name in COLUMNS]
