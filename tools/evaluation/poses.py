"""Held poses in a real clip."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from tools.replays import Sensors, events_of, read, thinned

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
    for fps in (30, 15):
        frames = thinned(read(data / "moves/held_poses.mp4"), fps)
        events = [e for e in events_of(sensors.stranger_to(None), frames) if e.kind == "gesture"]
        hits = sum(
            any(e.event_type in names and start <= e.t <= end + SLACK for e in events)
            for names, start, end in HELD_POSES
        )
        listed = ", ".join(f"{event.event_type} {event.t:.1f}" for event in events)
        yield f"{fps} fps  held poses found: {hits} of {len(HELD_POSES)}; {listed}"
