"""False switches an hour on people who give no command, and real and made commands that fire."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from mien.events import EXPRESSIONS, POSTURES, SWINGS
from mien.source.frame import Frame
from mien.tuning import Tuning
from tools import cores, corpus
from tools.corpus import Recording
from tools.markdown import table
from tools.replays import Sensors, events_of, led_in, read, share, thinned
from tools.training import composites, crops, measures

ROWS = {
    "winks": ("wink_left", "wink_right"),
    "long blinks": ("long_blink",),
    "brow raises": ("brow_raise",),
    "mouth openings": ("mouth_open",),
    "nods": SWINGS[:1],
    "shakes": SWINGS[1:],
    "tilts, turns, looks and leans": POSTURES,
}
SLACK = 0.7  # seconds round a model-labelled span
# The peer's level of each action, from the blendshapes less their rest in the clip.
PEER = {
    "wink_left": lambda shapes: shapes[:, 9] - shapes[:, 10],
    "wink_right": lambda shapes: shapes[:, 10] - shapes[:, 9],
    "long_blink": lambda shapes: shapes[:, 9:11].min(axis=1),
    "brow_raise": lambda shapes: shapes[:, 3:6].mean(axis=1),
    "mouth_open": lambda shapes: shapes[:, 25],
}
BEGINS = None, "begin"  # phases
Fired = list[tuple[str, float]]


def _fired(sensors: Sensors, recording: Recording | None, frames: Iterable[Frame]) -> Fired:
    return [(e.event_type, e.t) for e in events_of(sensors.stranger_to(recording), frames)]


def _found(clips: list[Recording], fired: list[Fired], names: tuple[str, ...]) -> list[bool]:
    return [
        any(own == name.rstrip("?") and start - SLACK <= t <= end + SLACK for own, t in events)
        for clip, events in zip(clips, fired, strict=True)
        for name, start, end in clip.moves
        if name in names
    ]


def _peer(labels: dict[str, np.ndarray], names: tuple[str, ...], threshold: float) -> Fired:
    """With mien's holds, and once until the level has halved."""
    shapes, fired = np.nan_to_num(labels["blendshapes"]), []
    shapes = shapes - np.quantile(shapes, 0.3, axis=0)
    for name in names:
        hold, since, is_spent = Tuning().switch(name).hold or 0, None, False
        for t, level in zip(labels["t"].tolist(), PEER[name](shapes).tolist(), strict=True):
            since = None if level < threshold else t if since is None else since
            is_spent &= level > threshold / 2
            if since is not None and t - since >= hold and not is_spent:
                fired.append((name, t))
                is_spent = True
    return fired


def report(data: Path, sensors: Sensors, labels: Path) -> Iterable[str]:
    ordinary, meant = corpus.ordinary(data), corpus.commands(data)
    peers = {clip: dict(np.load(labels / f"{clip.key}.npz")) for clip in ordinary + meant}
    false = cores.each(lambda clip: _fired(sensors, clip, read(clip.path)), ordinary)
    real = cores.each(lambda clip: _fired(sensors, clip, led_in(read(clip.path))), meant)
    sets, hours = sorted({clip.collection for clip in ordinary}), Counter[str]()
    for clip in ordinary:
        hours[clip.collection] += peers[clip]["t"][-1] / 3600
    rows = []
    for title, names in ROWS.items():
        counts = Counter(
            clip.collection
            for clip, events in zip(ordinary, false, strict=True)
            for name, _ in events
            if name in names
        )
        row = [title, *(counts[name] for name in sets), f"{counts.total() / hours.total():.1f}"]
        if hits := _found(meant, real, names):
            threshold = next(
                (
                    level
                    for level in np.arange(0.9, 0.04, -0.01).tolist()
                    if sum(_found(meant, [_peer(peers[c], names, level) for c in meant], names))
                    >= sum(hits)
                ),
                0.04,
            )
            theirs = sum(len(_peer(peers[clip], names, threshold)) for clip in ordinary)
            row += [f"{theirs / hours.total():.0f}", f"{sum(hits)} of {len(hits)}"]
        rows.append([*row, "", ""][: len(sets) + 4])
    head = [f"{name}, {60 * hours[name]:.0f} min" for name in sets]
    yield table(["", *head, "an hour", "the peer's", "real ones found"], rows)
    for clip, events in zip(meant, real, strict=True):
        yield f"{clip.path.name}: {', '.join(f'{name} {t:.1f}' for name, t in events[1:-1])}"


def report_unseen(data: Path, sensors: Sensors) -> Iterable[str]:
    """The shipped model, on talk that trained nothing and chose no threshold."""

    def count(path: Path) -> tuple[Counter[str], float]:
        sensor, seconds = sensors.stranger_to(None), 0.0
        names = Counter[str]()
        for image, seconds in read(path):
            names.update(e.event_type for e in sensor.update(image, seconds) if e.phase in BEGINS)
        return names, seconds

    counts, seconds = zip(*cores.each(count, sorted((data / "unseen").glob("*.mp4"))), strict=True)
    total, hours = sum(counts, Counter[str]()), sum(seconds) / 3600
    kinds = ROWS | {"expressions other than a smile": tuple(set(EXPRESSIONS) - {"happiness"})}
    sums = {title: sum(total[name] for name in names) for title, names in kinds.items()}
    rows = [[title, fired, f"{fired / hours:.0f}"] for title, fired in sums.items()]
    yield table(["", f"in {60 * hours:.0f} minutes", "an hour"], rows)


def report_gestures(data: Path, sensors: Sensors) -> Iterable[str]:
    """The shipped model. A first frame is held, since played to and fro it could be a nod."""

    def fired(clip: Recording) -> Fired:
        frames = list(read(clip.path))
        held = [Frame(frames[0].image, tick / 30) for tick in range(-30, 0)]
        return _fired(sensors, None, held + frames)

    clips = corpus.gestures(data)
    events = cores.each(fired, clips)
    for title, names in ROWS.items():
        clear, doubtful = (_found(clips, events, tuple(n + x for n in names)) for x in ("", "?"))
        if clear:
            shares = (f"{sum(hits)} of {len(hits)}" for hits in (clear, doubtful))
            yield "{}: {} clear ones, and {} doubtful".format(title, *shares)


def _wink(rest: np.ndarray, shut: np.ndarray, side: int, seconds: float) -> Iterator[Frame]:
    """One eye of a person's own blink, on their resting face."""
    rng, mask = np.random.default_rng(0), composites.EYE_MASKS[side]
    for t in np.arange(0, 4, 1 / 30).tolist():
        closing = np.interp(t, [2, 2.07, 1.93 + seconds, 2 + seconds], [0, 1, 1, 0])
        face = composites.blend(rest, shut, mask * closing)["image"]
        sway = np.array([[1.4, 0, 70 + 2 * np.sin(2 * t)], [0, 1.4, 30]])
        image = cv2.warpAffine(face, sway, (320, 240)) + rng.normal(0, 1.5, (240, 320))
        yield Frame(image.clip(0, 255).astype(np.uint8), t)


def report_made_winks(data: Path, sensors: Sensors, folder: Path) -> Iterable[str]:
    blinkers = {}
    for clip in crops.load(corpus.films(data), folder):
        closure = measures.closure(clip.frames["measures"])
        if (shut := clip.resting & (closure > measures.SHUT)).any() and clip.resting[
            closure.argmin()
        ]:
            pair = clip.frames[closure.argmin()], clip.frames[shut][0]
            blinkers[clip.recording.collection, clip.recording.person] = clip.recording, *pair

    def fires(job: tuple[int, float, int]) -> bool:
        number, seconds, fps = job
        recording, rest, shut = list(blinkers.values())[number]
        fired = _fired(sensors, recording, thinned(_wink(rest, shut, number % 2, seconds), fps))
        return [name for name, _ in fired if "ink" in name] == [ROWS["winks"][number % 2]]

    for fps in (30, 15):
        for seconds in (0.25, 0.5, 1.0):
            hits = cores.each(fires, [(number, seconds, fps) for number in range(len(blinkers))])
            yield f"{fps} fps  {seconds} s: {share(sum(hits), len(hits))}"
