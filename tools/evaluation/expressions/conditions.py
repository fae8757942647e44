"""The frames that a clip gives under each test condition."""

from __future__ import annotations

import functools
import runpy
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mien.source.clip import Clip
from mien.source.frame import Frame
from tools.corpus import Recording

COVERS = ("mouth", "eyes", "side")
PERTURBED = (*COVERS, "sway")
SMALL_FACE = 80  # pixels
BLACK = 12


@dataclass(frozen=True)
class Conditions:
    script: Path  # the data's own perturb.py
    cache: Path

    @functools.cached_property
    def _perturb(self) -> dict[str, Any]:
        return runpy.run_path(str(self.script))

    def perturbed(self, recording: Recording, kind: str) -> Path:
        file = self.cache / "perturbed" / kind / recording.path.name
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            draft = file.with_stem(f"{file.stem}-draft")
            self._perturb["perturb"](recording.path, kind, draft)
            draft.rename(file)
        return file

    def cover(self, recording: Recording, kind: str) -> np.ndarray:
        """The top left and bottom right corners of the occluder, once it is in place."""
        file = self.cache / "perturbed" / f"{recording.path.stem}.npy"
        if not file.exists():
            np.save(file, self._perturb["face_box"](self._perturb["read"](recording.path)[0]))
        corner, size = np.load(file).reshape(2, 2)
        return np.asarray(corner + np.reshape(self._perturb["COVERS"][kind][0], (2, 2)) * size)

    def frames(self, recording: Recording, condition: str) -> Iterator[Frame]:
        path = self.perturbed(recording, condition) if condition in PERTURBED else recording.path
        with Clip(path) as clip:
            yield from {"15fps": _at_15_fps, "80px": _with_small_face}.get(condition, iter)(clip)


def _at_15_fps(clip: Clip) -> Iterator[Frame]:
    shown = 0
    for frame in clip:
        if frame.t >= shown / 15 - 0.005:
            shown += 1
            yield frame


def _with_small_face(clip: Clip) -> Iterator[Frame]:
    frames = list(clip)
    widths = [np.count_nonzero(frame.image.max(axis=0) > BLACK) for frame in frames[::8]]
    scale = min(SMALL_FACE / max(float(np.median(widths)), 1), 1)
    for image, t in frames:
        yield Frame(cv2.resize(image, None, None, scale, scale, cv2.INTER_AREA), t)
