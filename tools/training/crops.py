"""Upright crops of model-labelled frames, with what each shows and how strongly."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from mien.events import CLASSES, HAPPINESS, NEUTRAL
from mien.face.geometry import PATCH, REGIONS, HeadFit, compose, face_width, fit_head, transform
from mien.face.observation import MOTION_PARAMETERS
from mien.face.tilt import tilt_of
from mien.face.tracker import Tracker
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
CROP = np.dtype(
    [
        ("frame", np.int32),  # its number in the recording
        ("image", np.uint8, (SIDE, SIDE)),
        ("shape", np.float32, (len(SHAPE_POINTS), 2)),  # in the crop
        ("measures", np.float32, measures.USED.shape),
        ("tilt", np.float32, 2),
        ("travel", np.float32, (len(REGIONS), len(MOTION_PARAMETERS))),  # by the shipped tracker
    ]
)
# The teacher's smile under which a face is neutral, and over which it is happy. Between is moot.
NO_SMILE, SMILE = 0.35, 0.6
ANCHOR_EVERY = 4  # labelled frames


@dataclass
class Crops:
    """One recording's labelled frames. Unless told otherwise, the teacher's smile labels them."""

    recording: Recording
    frames: np.ndarray  # of CROP
    label: np.ndarray = field(init=False)  # in CLASSES
    strength: np.ndarray = field(init=False)  # 0 at rest to 1 at the apex
    resting: np.ndarray = field(init=False)  # the frames that count as neutral
    sure: np.ndarray = field(init=False)  # 0 where the label is moot

    def __post_init__(self) -> None:
        smile = measures.smile(self.frames["measures"])
        self.resting = smile < SMILE
        self.label = np.where(self.resting, NEUTRAL, HAPPINESS)
        self.strength = 1.0 - self.resting
        self.sure = np.float32(1) * ((smile < NO_SMILE) | ~self.resting)


def _resample(grey: np.ndarray, to_frame: np.ndarray) -> np.ndarray:
    """Sampled at twice the size and averaged down when the face is large enough to alias."""
    zoom = 2 if face_width(to_frame) > 110 else 1
    finer = np.array([[1, 0, (1 - zoom) / 2], [0, 1, (1 - zoom) / 2]]) / zoom
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    size = (SIDE * zoom, SIDE * zoom)
    large = cv2.warpAffine(grey, compose(to_frame, finer), size, None, flags, cv2.BORDER_REPLICATE)
    return cv2.resize(large, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def aim(crop: np.void, grey: np.ndarray, head: HeadFit) -> np.ndarray:
    """Fill in a crop's image and tilt. Returns the map from the crop to the frame."""
    to_frame = compose(head.placement(), CROP_TO_PATCH)
    crop["image"], crop["tilt"] = _resample(grey, to_frame), tilt_of(head.rotation)
    return to_frame


def fill(crop: np.void, grey: np.ndarray, mesh: np.ndarray, blendshapes: np.ndarray) -> None:
    to_crop = cv2.invertAffineTransform(aim(crop, grey, fit_head(mesh)))
    crop["shape"] = transform(to_crop, mesh[SHAPE_POINTS, :2])
    crop["measures"] = measures.measure(mesh, blendshapes)


def _cut(path: Path, labels: dict[str, np.ndarray]) -> np.ndarray:
    crops = np.zeros(len(labels["frames"]), CROP)
    crops["frame"] = labels["frames"]
    capture, tracker, index = cv2.VideoCapture(str(path)), Tracker(), 0
    for number in range(crops["frame"].max(initial=-1) + 1):
        grey = cv2.cvtColor(capture.read()[1], cv2.COLOR_BGR2GRAY)
        if index:
            tracker.track(grey, 1 / capture.get(cv2.CAP_PROP_FPS))
        if number == crops["frame"][index]:
            mesh = labels["meshes"][index]
            fill(crops[index], grey, mesh, labels["blendshapes"][index])
            if index % ANCHOR_EVERY == 0:
                tracker.place(grey, fit_head(mesh).placement(), restart=index == 0)
            crops["travel"][index] = tracker.travel
            index += 1
    return crops


def cut(recordings: list[Recording], labels: Path, folder: Path) -> None:
    def save(recording: Recording) -> None:
        own = dict(np.load(labels / f"{recording.key}.npz"))
        np.save(folder / f"{recording.key}.npy", _cut(recording.path, own))

    cores.each(save, recordings)


def _rate_strength(clips: list[Crops]) -> None:
    """For clips that their makers labelled with an expression."""
    every = np.concatenate([clip.frames["measures"] for clip in clips])
    weight = measures.USED / (every.std(axis=0) + 1e-3)
    eyes = measures.regions("left_eye right_eye")
    for name in ("closure", "upper_lid.y", "gaze_down"):  # a blink is not an apex
        weight[eyes, measures.NAMES[eyes[0]].index(name)] = 0
    sittings = defaultdict(list)
    for clip in clips:
        sittings[clip.recording.person, clip.recording.posed].append(clip)
    for sitting in sittings.values():
        described = [(c.frames["measures"] * weight).reshape(len(c.frames), -1) for c in sitting]
        for clip, (strength, resting) in zip(sitting, strengths(described), strict=True):
            # Some rests, and some genuine takes of other expressions, have a smile in them.
            is_happy, smiles = clip.recording.label == "happiness", ~clip.resting
            sneers = clip.recording.label == "disgust" and clip.recording.posed
            clip.sure = np.float32(1) - (smiles & (resting | (not is_happy and not sneers)))
            clip.label = np.full(len(resting), CLASSES.index(clip.recording.label))
            clip.strength, clip.resting = strength, resting


def load(recordings: list[Recording], folder: Path) -> list[Crops]:
    """A person's two portraits become one clip, from rest to a smile."""
    takes: dict[object, list[tuple[Recording, np.ndarray]]] = defaultdict(list)
    for recording in recordings:
        key = recording.person if recording.collection == "portraits" else recording
        takes[key].append((recording, np.load(folder / f"{recording.key}.npy")))
    clips = [Crops(own[0][0], np.concatenate([f for _, f in own])) for own in takes.values()]
    clips = [clip for clip in clips if len(clip.frames)]
    for clip in clips:
        if clip.recording.collection == "portraits":  # their makers asked for a smile
            clip.sure[1:] = ~clip.resting[1:]
    _rate_strength([clip for clip in clips if clip.recording.collection == "pedfe"])
    return clips
