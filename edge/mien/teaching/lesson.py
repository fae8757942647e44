"""Gathers footage of a move: from a clip, or by leading someone through it at a live camera."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mien.face.observation import Observation
from mien.sensor import Sensor
from mien.source.frame import Frame

ROUNDS = 3
MAX_STEP = 0.25  # seconds; a longer gap between frames counts as this


class Step(NamedTuple):
    prompt: str
    seconds: float
    footage: str | None  # "take", "rest", or None for the time that it takes to follow a prompt


def _round(number: int) -> tuple[Step, ...]:
    relax = "Relax your face and keep still."
    return (
        Step(relax, 2.5, None),
        Step(relax, 1.0, "take"),
        Step(f"Make the move now, and hold it ({number} of {ROUNDS}).", 3.0, "take"),
    )


_USUAL = "Without the move, do what you usually do: talk, blink and look about."
PARTS = (
    *(_round(number + 1) for number in range(ROUNDS)),
    (Step("Relax your face.", 2.5, None), Step(_USUAL, 10.0, "rest")),
)
SECONDS = sum(step.seconds for part in PARTS for step in part)


def watch(sensor: Sensor, frames: Iterable[Frame]) -> Iterator[Observation]:
    """The main face in each frame of a new stream that shows one."""
    sensor.finish()
    for frame in frames:
        sensor.update(*frame)
        if (seen := sensor.observation()) and not all(seen.hidden):
            yield from (*seen.earlier, seen)


class Lesson:
    """Give it the main face of every frame, and show `prompt` until it is `done`.

    A part in which the face is lost starts again. `takes` and `rests` are then what `teach` needs.
    """

    def __init__(self) -> None:
        self.takes: list[list[Observation]] = []
        self.rests: list[list[Observation]] = []
        self._footage: list[Observation] = []
        self._last: Observation | None = None
        self._part, self._seconds = 0, 0.0

    @property
    def done(self) -> bool:
        return self._part == len(PARTS)

    @property
    def prompt(self) -> str:
        if self.done:
            return "Done."
        return self._step().prompt if self._last else "Face the camera."

    @property
    def progress(self) -> float:
        """From 0 to 1."""
        before = sum(step.seconds for part in PARTS[: self._part] for step in part)
        return (before + self._seconds) / SECONDS

    def update(self, observation: Observation | None) -> None:
        if self.done:
            return
        last, seen = self._last, None if not observation or all(observation.hidden) else observation
        self._last = seen
        if not (seen and last and (seen.face, seen.cuts) == (last.face, last.cuts)):
            if self._part < ROUNDS:
                self._footage, self._seconds = [], 0.0
            return
        footage = self._step().footage
        if footage:
            self._footage.append(seen)
        self._seconds += min(seen.t - last.t, MAX_STEP)
        if self._seconds >= sum(step.seconds for step in PARTS[self._part]):
            (self.takes if footage == "take" else self.rests).append(self._footage)
            self._part, self._footage, self._seconds = self._part + 1, [], 0.0

    def _step(self) -> Step:
        left = self._seconds
        for step in PARTS[self._part]:
            left -= step.seconds
            if left < 0:
                break
        return step
