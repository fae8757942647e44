"""Real talk, in which no gesture or action is meant, and real clips of poses and shut eyes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from mien.events import ACTIONS, POSTURES, SWINGS
from tools import corpus
from tools.replays import Sensors, events_of, read, thinned

GROUPS = {
    "nods and shakes": SWINGS,
    "actions but blinks": tuple(name for name in ACTIONS if name != "blink"),
    "held gestures": POSTURES,
}
SLACK = 0.3  # seconds after a pose in which its event may still come
HELD_POSES = (  # model-labelled
    ({"look_down"}, 3.1, 4.0),
    ({"look_up"}, 4.6, 5.6),
    ({"look_down"}, 6.6, 8.1),
    ({"turn_left"}, 8.4, 9.8),
    ({"turn_right"}, 10.2, 11.4),
    ({"look_down", "turn_left"}, 11.8, 12.8),
    ({"look_down", "turn_right"}, 13.3, 14.6),
)


def report(data: Path, sensors: Sensors) -> Iterable[str]:
    counts: dict[int, Counter[str]] = {30: Counter(), 15: Counter()}
    minutes = 0.0
    for recording in corpus.talk(data):
        frames = list(read(recording.path))
        minutes += frames[-1].t / 60
        for fps, count in counts.items():
            events = events_of(sensors.stranger_to(recording), thinned(frames, fps))
            count.update(event.event_type for event in events)
    for fps, count in counts.items():
        for group, names in GROUPS.items():
            found = {name: count[name] for name in names if count[name]}
            yield f"{fps} fps  {group}: {sum(found.values()) / minutes:.2f} a minute {found}"


def report_moves(data: Path, sensors: Sensors) -> Iterable[str]:
    for fps in (30, 15):
        for path in sorted((data / "moves").glob("*.mp4")):
            events = events_of(sensors.stranger_to(None), thinned(read(path), fps))
            found = [(e.event_type, e.t) for e in events if e.kind in ("gesture", "action")]
            yield f"{fps} fps  {path.name}: {', '.join(f'{name} {t:.1f}' for name, t in found)}"
            if path.stem == "held_poses":
                hits = sum(
                    any(name in names and start <= t <= end + SLACK for name, t in found)
                    for names, start, end in HELD_POSES
                )
                yield f"{fps} fps  held poses found: {hits} of {len(HELD_POSES)}"
