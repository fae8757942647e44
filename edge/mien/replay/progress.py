"""What a replay tells the person waiting for it, on standard error."""

from __future__ import annotations

import math
import shutil
import sys
import time
from collections import Counter
from dataclasses import dataclass, field

from mien.events import Event, Miss

QUIET_START = 1.0  # seconds; a run that is done by then needs no progress
TERMINAL_INTERVAL, LOG_INTERVAL = 0.2, 10.0


class Progress:
    """One line that is redrawn on a terminal, and a line now and then in a log."""

    def __init__(self, clips: int = 1) -> None:
        self.done = 0  # clips
        self._clips = clips
        self._started = self._due = math.nan
        self._drawn = 0  # columns

    def update(self, source: str, frames: int, t: float, frame_count: int | None) -> None:
        """From within a clip."""
        if not self._is_due():
            return
        share = share_of(frames, frame_count)
        if self._clips > 1:
            self.update_clips(self.done + share)
        else:
            self._draw(source, share, f"frame {frames}, at {_clock(t)}")

    def update_clips(self, played: float) -> None:
        """`played` counts the parts of clips that are under way too."""
        if self._is_due():
            self._draw(f"{self._clips} clips", played / self._clips, f"{int(played)} done")

    def clear(self) -> None:
        """Make room for other lines."""
        if self._drawn:  # with spaces, as Windows' old console shows escape codes as they are
            print(f"\r{' ' * self._drawn}\r", end="", file=sys.stderr, flush=True)
            self._drawn = 0

    def _is_due(self) -> bool:
        now = time.monotonic()
        if math.isnan(self._started):  # not earlier, or loading would spoil the estimate
            self._started, self._due = now, now + QUIET_START
        return now >= self._due

    def _draw(self, subject: str, share: float, place: str) -> None:
        now = time.monotonic()
        elapsed = now - self._started
        if share:
            place = f"{share:.0%}, {place}, {_clock(elapsed / share - elapsed)} to go"
        line = f"{subject}: {place}"
        if sys.stderr.isatty():
            fitting = line[1 - shutil.get_terminal_size().columns :].ljust(self._drawn)
            self._due, self._drawn = now + TERMINAL_INTERVAL, len(fitting)
            print(f"\r{fitting}", end="", file=sys.stderr, flush=True)
        else:
            self._due = now + LOG_INTERVAL
            print(f"mien: {line}", file=sys.stderr)


@dataclass
class Tally:
    """What came of one clip. Its text is the clip's summary."""

    frames: int = 0
    frames_with_face: int = 0
    seconds: float = 0.0
    events: list[Event] = field(default_factory=list)
    misses: list[Miss] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: str | None = None  # why it could not be read to its end
    stopped: bool = False
    live_only: bool = False  # a face that does not move was left out

    def counts(self) -> Counter[str]:
        """By event type, without presence. An episode counts once."""
        return Counter(
            event.event_type
            for event in self.events
            if event.kind != "presence" and event.phase in (None, "begin")
        )

    def __str__(self) -> str:
        length = f"{plural(self.frames, 'frame')} ({self.seconds:.1f} s)"
        stopped = "stopped; " if self.stopped else ""
        if not self.events and not self.frames_with_face:
            hint = "; for a face that does not move, set face.live_only = false" * self.live_only
            return f"{stopped}no face found in {length}, so no events{hint}"
        seen = ", ".join(f"{count} {name}" for name, count in self.counts().most_common())
        return (
            f"{stopped}{length}, a face in {self.frames_with_face / self.frames:.0%}, "
            f"{plural(len(self.events), 'event')}: {seen or 'presence only'}"
        )


def share_of(frames: int, frame_count: int | None) -> float:
    """Of a clip that has been played; 0 if its length is unknown."""
    return frames / frame_count if frame_count and frames <= frame_count else 0.0


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _clock(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"
