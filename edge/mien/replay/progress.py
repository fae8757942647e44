"""What a replay tells the person waiting for it, on standard error."""

from __future__ import annotations

import shutil
import sys
import time
from collections import Counter
from dataclasses import dataclass, field

from mien.events import Event

QUIET_START = 1.0  # seconds; a clip that is done by then needs no progress
TERMINAL_INTERVAL, LOG_INTERVAL = 0.2, 10.0
CLEAR_LINE = "\r\x1b[K"


class Progress:
    """One line that is redrawn on a terminal, and a line now and then in a log."""

    def __init__(self, source: str, frame_count: int | None) -> None:
        self._source, self._frame_count = source, frame_count
        self._started = time.monotonic()
        self._due = self._started + QUIET_START
        self._drawn = False

    def update(self, frames: int, t: float) -> None:
        now = time.monotonic()
        if now < self._due:
            return
        line = f"{self._source}: {self._describe(frames, t, now - self._started)}"
        if sys.stderr.isatty():
            self._due, self._drawn = now + TERMINAL_INTERVAL, True
            fitting = line[1 - shutil.get_terminal_size().columns :]
            print(CLEAR_LINE + fitting, end="", file=sys.stderr, flush=True)
        else:
            self._due = now + LOG_INTERVAL
            print(f"mien: {line}", file=sys.stderr)

    def clear(self) -> None:
        """Make room for other lines."""
        if self._drawn:
            self._drawn = False
            print(CLEAR_LINE, end="", file=sys.stderr, flush=True)

    def _describe(self, frames: int, t: float, elapsed: float) -> str:
        place = f"frame {frames}, at {_clock(t)}"
        if not self._frame_count or frames > self._frame_count:
            return place
        share = frames / self._frame_count
        return f"{share:.0%}, {place}, {_clock(elapsed / share - elapsed)} to go"


@dataclass
class Tally:
    """The summary of one clip."""

    frames: int = 0
    frames_with_face: int = 0
    seconds: float = 0.0
    events: int = 0
    names: Counter[str] = field(default_factory=Counter)  # an episode counts once

    def count(self, events: list[Event]) -> None:
        self.events += len(events)
        self.names.update(
            event.event_type
            for event in events
            if event.kind != "presence" and event.phase in (None, "begin")
        )

    def __str__(self) -> str:
        length = f"{plural(self.frames, 'frame')} ({self.seconds:.1f} s)"
        if not self.events and not self.frames_with_face:
            return f"no face found in {length}, so no events"
        seen = ", ".join(f"{count} {name}" for name, count in self.names.most_common())
        return (
            f"{length}, a face in {self.frames_with_face / self.frames:.0%}, "
            f"{plural(self.events, 'event')}: {seen or 'presence only'}"
        )


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _clock(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"
