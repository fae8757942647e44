"""The numbers of a run that the plot shows, for each clip and each face."""

from __future__ import annotations

import math
from array import array
from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import accumulate, count

import numpy as np

from mien.events import CLASSES, Event
from mien.face.geometry import REGIONS
from mien.face.observation import Pose
from mien.recognise.report import FaceReport
from mien.replay.step import Step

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
class Track:
    """One face of one clip, from when it was found until it was lost."""

    times: array = field(default_factory=lambda: array("d"))
    values: array = field(default_factory=lambda: array("f"))  # a row of COLUMNS for each time
    events: list[Event] = field(default_factory=list)

    @property
    def span(self) -> tuple[float, float]:
        moments = [*self.times[:1], *self.times[-1:], *(event.t for event in self.events)]
        return min(moments), max(moments)


@dataclass
class ClipTracks:
    source: str
    seconds: float = 0.0
    tracks: dict[int, Track] = field(default_factory=lambda: defaultdict(Track))  # by face


class Seat:
    """Faces that were never there at once, and so can share panels. Times are the run's."""

    def __init__(self, tracks: list[tuple[float, int, Track]]) -> None:
        """Each track comes with its clip's start and its face's number."""
        self.tracks = tracks
        ends = [[start + track.span[1]] for start, _, track in tracks]  # no curve joins two faces
        times = [np.frombuffer(track.times) + start for start, _, track in tracks]
        values = [np.frombuffer(track.values, np.float32) for *_, track in tracks]
        self.times = np.concatenate([[], *map(np.append, times, ends)])
        rows = np.concatenate([[], *(np.append(part, NO_FACE) for part in values)], dtype="f")
        self._values = rows.reshape(-1, len(COLUMNS))

    def curve(self, group: str, name: str) -> np.ndarray:
        """One of COLUMNS for each of `times`; NaN where it could not be seen."""
        return self._values[:, COLUMNS.index((group, name))]

    def events(self) -> list[Event]:
        return [
            replace(event, t=start + event.t)
            for start, _, track in self.tracks
            for event in track.events
        ]


class Timeline:
    needs_outlines = False

    def __init__(self) -> None:
        self.clips: list[ClipTracks] = []
        self._in_sight: set[int] = set()

    def add(self, step: Step) -> None:
        if step.number == 0:
            self.clips.append(ClipTracks(step.source))
            self._in_sight = set()
        clip, rows = self.clips[-1], {face.face: _row(face) for face in step.faces}
        clip.seconds = step.t
        for face in self._in_sight | rows.keys():
            clip.tracks[face].times.append(step.t)
            clip.tracks[face].values.extend(rows.get(face, NO_FACE))
        self._in_sight = set(rows)
        self.end_clip(step.events)

    def end_clip(self, events: list[Event]) -> None:
        for event in events if self.clips else ():
            self.clips[-1].tracks[event.face].events.append(event)

    def close(self) -> None:
        """It has no file."""

    def starts(self) -> list[float]:
        """Of each clip when they are laid end to end, and then the last one's end."""
        return list(accumulate((clip.seconds for clip in self.clips), initial=0.0))

    def seats(self) -> list[Seat]:
        """As few as keep the faces apart, and at least one."""
        seats: list[list[tuple[float, int, Track]]] = [[]]
        for start, clip in zip(self.starts(), self.clips, strict=False):
            taken_until: dict[int, float] = {}
            for face, track in sorted(clip.tracks.items(), key=lambda item: item[1].span[0]):
                found, lost = track.span
                seat = next(seat for seat in count() if taken_until.get(seat, -1) <= found)
                taken_until[seat] = lost
                if seat == len(seats):
                    seats.append([])
                seats[seat].append((start, face, track))
        return list(map(Seat, seats))


def _row(face: FaceReport) -> list[float]:
    groups: dict[str, dict[str, float]] = {
        "probability": face.probabilities,
        "pose": face.pose._asdict(),
        "covered": {region: region in face.occluded for region in REGIONS},
        **face.motion,
    }
    return [math.nan if group in face.occluded else groups[group][name] for group, name in COLUMNS]
