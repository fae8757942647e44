"""Real recordings in which nobody nods, shakes or winks, and the few things that they do."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from mien.events import Event
from tools import corpus
from tools.replays import Sensors, events_of, read, thinned

NEVER = ("nod", "shake", "wink_left", "wink_right")
SLACK = 0.7  # seconds; the listed times are model-labelled, and good to about half a second
LISTED = {
    "webcam_long.mp4": [
        ("brow_raise", 2.5, 3.0),
        ("brow_raise", 4.5, 6.5),
        ("mouth_open", 4.5, 6.5),
        ("mouth_open", 11.5, 12.0),
        ("mouth_open", 13.5, 14.5),
        ("lean_in", 32.0, 34.5),
        ("lean_out", 35.5, 40.5),
    ],
    "webcam_short.mp4": [
        ("brow_raise", 1.6, 1.6),
        ("brow_raise", 3.1, 3.1),
        ("mouth_open", 15.5, 16.6),
        ("mouth_open", 18.0, 18.6),
        ("lean_out", 24.4, 28.0),
    ],
}


def _replays(data: Path, sensors: Sensors, fps: float) -> Iterator[tuple[Path, list[Event]]]:
    everyday = [path for path in sorted((data / "everyday").iterdir()) if path.suffix != ".txt"]
    clips = [(recording.path, recording) for recording in corpus.speech(data)]
    for path, recording in [*clips, *((path, None) for path in everyday)]:
        yield path, events_of(sensors.stranger_to(recording), thinned(read(path), fps))


def _is_found(name: str, start: float, end: float, events: list[Event]) -> bool:
    return any(e.event_type == name and start - SLACK <= e.t <= end + SLACK for e in events)


def report(data: Path, sensors: Sensors) -> Iterable[str]:
    for rate, fps in (("own rate", 1000), ("15 fps", 15)):
        false, missed = [], []
        in_speech: Counter[str] = Counter()
        for path, events in _replays(data, sensors, fps):
            false += [f"{e.event_type} {path.name} {e.t}" for e in events if e.event_type in NEVER]
            listed = LISTED.get(path.name, [])
            missed += [(path.name, *entry) for entry in listed if not _is_found(*entry, events)]
            if path.parent.name == "speech":
                in_speech.update(e.event_type for e in events if e.kind != "expression")
        total = sum(map(len, LISTED.values()))
        yield f"{rate}  false nods, shakes and winks: {len(false)} {false}"
        yield f"{rate}  listed events found: {total - len(missed)} of {total}; missed {missed}"
        yield f"{rate}  all events in speech: {dict(in_speech)}"
