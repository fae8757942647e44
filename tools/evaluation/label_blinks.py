"""Model-label every frame of some real clips with the Face Landmarker's two blink blendshapes.

Runs in the peer environment: python -m tools.evaluation.label_blinks DATA TASK OUT
"""

from __future__ import annotations

import argparse
import itertools
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from tools import corpus
from tools.landmarker import Landmarker
from tools.training.label import GAP_MS

BLINK_SHAPES = (9, 10)  # eyeBlinkLeft and eyeBlinkRight
SPEAKER_CLIPS = 6  # at most, since one speaker has most of them


def chosen(data: Path) -> list[corpus.Recording]:
    """Every fifth genuine expression, at 30 fps, and a few sentences of each speaker, at 25."""
    genuine = [recording for recording in corpus.pedfe(data) if not recording.posed]
    speakers = itertools.groupby(corpus.speech(data), key=lambda recording: recording.person)
    return genuine[::5] + [r for _, clips in speakers for r in list(clips)[:SPEAKER_CLIPS]]


def label(path: Path, landmarker: Landmarker, clock: Iterator[int]) -> np.ndarray:
    """(frames, 2), with NaN where no face was found."""
    capture = cv2.VideoCapture(str(path))
    scores: list[list[float]] = []
    while capture.grab():
        rgb = cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB)
        if not scores:  # let go of the last clip's face, then settle on this one
            landmarker.detect(np.zeros_like(rgb), next(clock))
            landmarker.detect(rgb, next(clock))
        faces = landmarker.detect(rgb, next(clock)).face_blendshapes
        scores.append([faces[0][shape].score if faces else np.nan for shape in BLINK_SHAPES])
    return np.array(scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "task", "out"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    landmarker, clock = Landmarker(args.task), itertools.count(0, GAP_MS)
    for recording in chosen(args.data):
        target = args.out / f"{recording.key}.npy"
        if not target.exists():
            np.save(target, label(recording.path, landmarker, clock))
    landmarker.close()


if __name__ == "__main__":
    main()
