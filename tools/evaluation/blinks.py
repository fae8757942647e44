"""Blinks on real clips, against the Face Landmarker's blendshapes (model labels)."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from tools.evaluation.label_frames import with_blinks
from tools.replays import Sensors, events_of, read, share, thinned

# A blink is a peak of the blendshape that rises quickly and falls most of the way back.
RISE_TIME, FALL_TIME = 0.2, 0.35  # seconds
SURE_RISE = 0.2
# The teacher is unsure of a smaller peak, which is as often a half blink: it is not scored.
DOUBTFUL_RISE = 0.08
EARLY, LATE = 0.15, 0.55  # seconds round the peak in which an event matches it


def label(scores: np.ndarray, times: np.ndarray) -> tuple[list[float], list[float]]:
    """The times of sure blinks, and of doubtful ones."""
    closure = scores.mean(axis=1)
    sure, doubtful = [], list(times[np.isnan(closure)])
    for t, peak in zip(times, closure, strict=True):
        if peak != closure[abs(times - t) < 0.11].max():
            continue
        rise = peak - closure[(times <= t) & (times >= t - RISE_TIME)].min()
        fall = peak - closure[(times >= t) & (times <= t + FALL_TIME)].min()
        if rise >= SURE_RISE and fall >= 0.6 * rise:
            sure.append(t)
        elif max(rise, fall if t < RISE_TIME else 0) >= DOUBTFUL_RISE:
            doubtful.append(t)
    return sure, doubtful


def match(reported: list[float], sure: list[float], doubtful: list[float]) -> Counter[str]:
    counts: Counter[str] = Counter(doubtful=0)
    unclaimed = list(reported)
    for peak in sure:
        hit = next((t for t in unclaimed if -EARLY <= t - peak <= LATE), None)
        counts["missed" if hit is None else "found"] += 1
        unclaimed = [t for t in unclaimed if t != hit]
    for t in unclaimed:
        counts["doubtful" if any(-EARLY <= t - peak <= LATE for peak in doubtful) else "false"] += 1
    return counts


def summary(counts: Counter[str]) -> str:
    found, missed, false = counts["found"], counts["missed"], counts["false"]
    return (
        f"F1 {2 * found / max(2 * found + missed + false, 1):.3f}, "
        f"recall {share(found, found + missed)}, precision {share(found, found + false)}, "
        f"{counts['doubtful']} events not scored"
    )


def report(data: Path, sensors: Sensors, labels: Path) -> Iterable[str]:
    totals: dict[str, Counter[str]] = {}
    for recording in with_blinks(data):
        frames = list(read(recording.path))
        scores = np.load(labels / f"{recording.key}.npz")["blendshapes"][:, 9:11]
        truth = label(scores, np.array([frame.t for frame in frames]))
        for rate, shown in (("own rate", frames), ("15 fps", thinned(frames, 15))):
            events = events_of(sensors.stranger_to(recording), shown)
            counts = match([e.t for e in events if e.event_type == "blink"], *truth)
            totals.setdefault(f"{rate}, {recording.collection}", Counter()).update(counts)
    for name, counts in sorted(totals.items()):
        yield f"{name}: {summary(counts)}"
