"""What a replay hands to its outputs."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from mien.events import Event
from mien.report import FaceReport
from mien.source.frame import Frame


class Step(NamedTuple):
    """One frame, and what the sensor made of it."""

    source: str
    number: int  # 0 starts a clip
    frame: Frame
    faces: list[FaceReport]  # the main face first
    events: list[Event]


class Output(Protocol):
    """A file that is first touched by the first step, so a failed run spoils no earlier one."""

    def add(self, step: Step) -> None: ...

    def end_clip(self, events: list[Event]) -> None:
        """`events` close what was still open at the clip's last frame."""

    def close(self) -> None: ...
