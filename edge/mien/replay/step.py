"""What a replay hands to its outputs."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from mien.events import Event
from mien.recognise.report import FaceReport
from mien.replay.progress import Tally
from mien.source.clip_readers import Picture


class Step(NamedTuple):
    """One frame, and what the sensor made of it."""

    source: str
    number: int  # 0 starts a clip
    t: float
    picture: Picture
    size: tuple[int, int]  # the picture's width and height
    faces: list[FaceReport]  # the main face first
    events: list[Event]


class Output(Protocol):
    """Takes every frame. Its file is first touched by a step, so a failed run spoils no other."""

    needs_outlines: bool

    def add(self, step: Step) -> None: ...

    def end_clip(self, events: list[Event]) -> None:
        """`events` close what was still open at the clip's last frame."""

    def close(self) -> None: ...


class EventOutput(Protocol):
    """Takes only the events and the misses."""

    def add_clip(self, source: str, tally: Tally) -> None:
        """For each clip of which a frame was played."""

    def close(self) -> None: ...
