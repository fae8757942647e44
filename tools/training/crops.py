"""Upright crops of every model-labelled frame, with how strongly each shows its clip's label."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mien.face.geometry import PATCH, compose, face_width, fit_head, transform
from tools import cores
from tools.corpus import Recording
from tools.training import measures
from tools.training.strength import strengths

MARGIN = 16
SIDE = PATCH + 2 * MARGIN
CROP_TO_PATCH = np.array([[1.0, 0, -MARGIN], [0, 1, -MARGIN]])
# Mesh points that carry a face's shape when one person's skin is laid over another's.
SHAPE_POINTS = sorted(
    {point for pair in measures.POINTS.values() for point in pair}
    | {10, 67, 297, 54, 284, 127, 356, 93, 323, 58, 288, 136, 365, 149, 378, 116, 345}
    | {55, 285, 52, 282, 168, 197, 4, 2, 39, 269, 181, 405, 199, 214, 434, 119, 348}
)


@dataclass
class Crops:
    """One recording's labelled frames."""

    recording: Recording
    frames: np.ndarray  # their numbers in the recording
    placements: np.ndarray
    images: np.ndarray  # (n, SIDE, SIDE)
    shapes: np.ndarray  # (n, len(SHAPE_POINTS), 2) in the crop
    measures: np.ndarray  # (n, 9, measures.WIDTH)
    strength: np.ndarray  # 0 at rest to 1 at the apex
    resting: np.ndarray  # the frames that count as neutral


def read_grey(path: Path) -> tuple[list[np.ndarray], float]:
    capture, frames = cv2.VideoCapture(str(path)), []
    while (result := capture.read())[0]:
        frames.append(cv2.cvtColor(result[1], cv2.COLOR_BGR2GRAY))
    return frames, capture.get(cv2.CAP_PROP_FPS)


def _crop(grey: np.ndarray, to_frame: np.ndarray) -> np.ndarray:
    """Sampled at twice the size and averaged down when the face is large enough to alias."""
    zoom = 2 if face_width(to_frame) > 110 else 1
    finer = np.array([[1, 0, (1 - zoom) / 2], [0, 1, (1 - zoom) / 2]]) / zoom
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    size = (SIDE * zoom, SIDE * zoom)
    large = cv2.warpAffine(grey, compose(to_frame, finer), size, None, flags, cv2.BORDER_REPLICATE)
    return cv2.resize(large, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def _cut(recording: Recording, labels_file: Path) -> dict[str, np.ndarray]:
    labels = dict(np.load(labels_file))
    video, _ = read_grey(recording.path)
    placements = [fit_head(mesh).placement() for mesh in labels["meshes"]]
    to_frames = [compose(placement, CROP_TO_PATCH) for placement in placements]
    lists = {
        "frames": labels["frames"],
        "placements": placements,
        "images": [_crop(video[n], m) for n, m in zip(labels["frames"], to_frames, strict=True)],
        "shapes": [
            transform(cv2.invertAffineTransform(m), mesh[SHAPE_POINTS, :2]).astype(np.float32)
            for m, mesh in zip(to_frames, labels["meshes"], strict=True)
        ],
        "measures": list(map(measures.measure, labels["meshes"], labels["blendshapes"])),
    }
    return {name: np.array(values) for name, values in lists.items()}


def _cached(recording: Recording, cache: Path) -> Crops:
    file = cache / "crops" / f"{recording.key}.npz"
    if not file.exists():
        file.parent.mkdir(exist_ok=True)
        np.savez(file, **_cut(recording, cache / "labels" / file.name))  # type: ignore[arg-type]
    arrays = dict(np.load(file))
    count = len(arrays["frames"])
    return Crops(recording, **arrays, strength=np.zeros(count), resting=np.ones(count, bool))


def _pair_portraits(neutral: Crops, smiling: Crops) -> Crops:
    """A person's two portraits as one clip, from rest to a smile."""
    names = ("frames", "placements", "images", "shapes", "measures")
    joined = {n: np.concatenate([getattr(neutral, n), getattr(smiling, n)]) for n in names}
    strength = np.array([0.0, 1.0])
    return Crops(smiling.recording, **joined, strength=strength, resting=strength == 0)


def _rate_strength(clips: list[Crops]) -> None:
    every = np.concatenate([clip.measures for clip in clips])
    weight = measures.USED / (every.std(axis=0) + 1e-3)
    weight[measures.LEVEL_REGIONS[:2], :2] = 0  # a blink is not an apex
    sittings = defaultdict(list)
    for clip in clips:
        sittings[clip.recording.person, clip.recording.posed].append(clip)
    for sitting in sittings.values():
        rated = strengths([(c.measures * weight).reshape(len(c.frames), -1) for c in sitting])
        for clip, (strength, resting) in zip(sitting, rated, strict=True):
            clip.strength, clip.resting = strength, resting


def load(recordings: list[Recording], cache: Path) -> list[Crops]:
    clips: dict[str, list[Crops]] = defaultdict(list)
    for clip in cores.each(lambda recording: _cached(recording, cache), recordings):
        if len(clip.frames):
            clips[clip.recording.collection].append(clip)
    _rate_strength(clips["pedfe"])
    pairs = map(_pair_portraits, clips["portraits"][::2], clips["portraits"][1::2])
    return [*pairs, *clips["speech"], *clips["pedfe"]]
