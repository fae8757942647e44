"""Model-label the training recordings with the Face Landmarker's mesh and blendshapes.

Runs in the peer environment: python -m tools.training.label DATA TASK OUT
"""

from __future__ import annotations

import argparse
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from tools import corpus
from tools.landmarker import Landmarker

STRIDE = 3  # neighbouring frames teach little more than one of them
GAP_MS = 1000  # far enough apart that the Landmarker's smoothing has no lag


def sampled_frames(path: Path) -> Iterator[tuple[int, np.ndarray]]:
    capture = cv2.VideoCapture(str(path))
    for index in itertools.count():
        if not capture.grab():
            return
        if index % STRIDE == 0:
            yield index, cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB)


def label(path: Path, landmarker: Landmarker, clock: Iterator[int]) -> dict[str, np.ndarray]:
    frames, meshes, blendshapes = [], [], []
    for index, rgb in sampled_frames(path):
        height, width = rgb.shape[:2]
        if index == 0:  # let go of the last clip's face, then settle on this one
            landmarker.detect(np.zeros_like(rgb), next(clock))
            landmarker.detect(rgb, next(clock))
        result = landmarker.detect(rgb, next(clock))
        if result.face_landmarks:
            points = [(p.x, p.y, p.z) for p in result.face_landmarks[0]]
            frames.append(index)
            meshes.append(np.array(points) * (width, height, width) - (0.5, 0.5, 0))
            blendshapes.append([shape.score for shape in result.face_blendshapes[0]])
    return {
        "frames": np.array(frames, int),
        "meshes": np.array(meshes, np.float32),
        "blendshapes": np.array(blendshapes, np.float32),
    }


def command(
    description: str | None,
    recordings: Callable[[Path], list[corpus.Recording]],
    labels_of: Callable[[Path, Landmarker, Iterator[int]], dict[str, np.ndarray]],
) -> None:
    """Write a file of labels for each recording that lacks one."""
    parser = argparse.ArgumentParser(description=description)
    for name in ("data", "task", "out"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    landmarker, clock = Landmarker(args.task), itertools.count(0, GAP_MS)
    for recording in recordings(args.data):
        target = args.out / f"{recording.key}.npz"
        if not target.exists():
            labels = labels_of(recording.path, landmarker, clock)
            np.savez(target, **labels)  # type: ignore[arg-type]
    landmarker.close()


if __name__ == "__main__":
    command(__doc__, corpus.everything, label)
