"""Model-label every frame of some real clips with the Face Landmarker's blendshapes and pose.

Runs in the peer environment: python -m tools.evaluation.label_frames DATA TASK OUT
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from tools import corpus
from tools.landmarker import Landmarker
from tools.training.label import command

SPEAKER_CLIPS = 6  # at most, since one speaker has most of them


def with_blinks(data: Path) -> list[corpus.Recording]:
    """Every fifth genuine expression, at 30 fps, and a few sentences of each speaker, at 25."""
    genuine = [recording for recording in corpus.pedfe(data) if not recording.posed]
    speakers = itertools.groupby(corpus.speech(data), key=lambda recording: recording.person)
    return genuine[::5] + [r for _, clips in speakers for r in list(clips)[:SPEAKER_CLIPS]]


def label(
    recording: corpus.Recording, landmarker: Landmarker, clock: Iterator[int]
) -> dict[str, np.ndarray]:
    """Times, blendshapes, and degrees from facing the camera; NaN where no face was found."""
    capture, rows = cv2.VideoCapture(str(recording.path)), list[np.ndarray]()
    while capture.grab():
        rgb = cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB)
        if not rows:  # let go of the last clip's face, then settle on this one
            landmarker.detect(np.zeros_like(rgb), next(clock))
            landmarker.detect(rgb, next(clock))
        result, row = landmarker.detect(rgb, next(clock)), np.full(54, np.nan)
        row[0] = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        if result.face_blendshapes:
            nose = result.facial_transformation_matrixes[0][:3, 2]
            row[1] = np.degrees(np.arccos(nose[2] / np.linalg.norm(nose)))
            row[2:] = [shape.score for shape in result.face_blendshapes[0]]
        rows.append(row)
    table = np.array(rows)
    return {"t": table[:, 0], "aside": table[:, 1], "blendshapes": table[:, 2:]}


if __name__ == "__main__":
    command(__doc__, lambda d: with_blinks(d) + corpus.ordinary(d) + corpus.commands(d), label)
