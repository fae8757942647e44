"""Model-label the training recordings with the Face Landmarker's mesh and blendshapes.

Runs in the peer environment: python -m tools.training.label DATA TASK OUT
"""

from __future__ import annotations

import argparse
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tools import corpus
from tools.landmarker import Landmarker

STRIDE = 3  # neighbouring frames teach little more than one of them
GENUINE_STRIDE = 6  # those clips are longer and slower
GAP_MS = 1000  # far enough apart that the Landmarker's smoothing has no lag


def sampled_frames(path: Path, stride: int) -> Iterator[tuple[int, np.ndarray]]:
    capture = cv2.VideoCapture(str(path))
    for index in itertools.count():
        if not capture.grab():
            return
        if index % stride == 0:
            yield index, cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB)


def _arrays(found: list[tuple[int, np.ndarray, np.ndarray]]) -> dict[str, np.ndarray]:
    return {
        "frames": np.array([entry[0] for entry in found], int),
        "meshes": np.array([entry[1] for entry in found], np.float32),
        "blendshapes": np.array([entry[2] for entry in found], np.float32),
    }


def _read(result: Any, rgb: np.ndarray, left: int = 0) -> tuple[np.ndarray, np.ndarray]:
    height, width = rgb.shape[:2]
    points = np.array([(p.x, p.y, p.z) for p in result.face_landmarks[0]], np.float32)
    mesh = points * (width, height, width) - (0.5 - left, 0.5, 0)
    return mesh, np.array([shape.score for shape in result.face_blendshapes[0]], np.float32)


def label(
    recording: corpus.Recording, landmarker: Landmarker, clock: Iterator[int]
) -> dict[str, np.ndarray]:
    found = []
    for index, whole in sampled_frames(
        recording.path, STRIDE if recording.posed else GENUINE_STRIDE
    ):
        # In a wide frame a small face escapes the detector. Every set has it near the middle.
        left = max(whole.shape[1] - whole.shape[0], 0) // 2
        rgb = np.ascontiguousarray(whole[:, left : whole.shape[1] - left])
        if index == 0:  # let go of the last clip's face, then settle on this one
            landmarker.detect(np.zeros_like(rgb), next(clock))
            landmarker.detect(rgb, next(clock))
        result = landmarker.detect(rgb, next(clock))
        if result.face_landmarks:
            found.append((index, *_read(result, rgb, left)))
    return _arrays(found)


def label_photographs(data: Path, task: Path) -> dict[str, np.ndarray]:
    """`frames` holds the photographs' numbers."""
    landmarker, found = Landmarker(task, video=False), []
    for photograph, grey in corpus.photographs(data):
        rgb = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
        result = landmarker.detect(rgb)
        if result.face_landmarks:
            found.append((photograph.number, *_read(result, rgb)))
    landmarker.close()
    return _arrays(found)


def command(
    description: str | None,
    recordings: Callable[[Path], list[corpus.Recording]],
    labels_of: Callable[[corpus.Recording, Landmarker, Iterator[int]], dict[str, np.ndarray]],
) -> argparse.Namespace:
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
            labels = labels_of(recording, landmarker, clock)
            np.savez(target, **labels)  # type: ignore[arg-type]
    landmarker.close()
    return args


def main() -> None:
    args = command(__doc__, corpus.everything, label)
    if not (target := args.out / "faces.npz").exists():
        np.savez(target, **label_photographs(args.data, args.task))  # type: ignore[arg-type]


if __name__ == "__main__":
    main()
