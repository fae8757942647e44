"""Each region's motion in the training clips, as the shipped tracker measures it."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from mien.face.geometry import MIRRORED_REGIONS, REGIONS
from mien.face.observation import MOTION_PARAMETERS
from mien.face.tracker import Tracker
from tools.training.crops import Crops, read_grey

_MIRRORED_SIGNS = np.array([-1 if p in ("a0", "a2", "a4", "p0") else 1 for p in MOTION_PARAMETERS])
ANCHOR_EVERY = 4  # labelled frames


def mirror(travel: np.ndarray) -> np.ndarray:
    return np.asarray(travel[..., MIRRORED_REGIONS, :] * _MIRRORED_SIGNS.astype(travel.dtype))


def _track(clip: Crops) -> np.ndarray:
    video, fps = read_grey(clip.recording.path)
    tracker, travel = Tracker(), []
    for index, frame in enumerate(clip.frames):
        for between in range(clip.frames[max(index - 1, 0)] + 1, frame + 1):
            tracker.track(video[between], 1 / fps)
        if index % ANCHOR_EVERY == 0:
            tracker.place(video[frame], clip.placements[index], restart=index == 0)
        travel.append(tracker.travel.copy())
    return np.array(travel, np.float32)


def load(clip: Crops, cache: Path) -> np.ndarray:
    """(labelled frames, 9, 9)."""
    if clip.recording.collection == "portraits":
        return np.zeros((len(clip.frames), len(REGIONS), len(MOTION_PARAMETERS)), np.float32)
    file = cache / "travel" / f"{clip.recording.key}.npy"
    if not file.exists():
        file.parent.mkdir(exist_ok=True)
        np.save(file, _track(clip))
    return np.asarray(np.load(file))
