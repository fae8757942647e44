"""Model-label every frame of some real clips with the Face Landmarker's two blink blendshapes.

Runs in the peer environment: python -m tools.evaluation.label_blinks DATA TASK OUT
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

BLINK_SHAPES = (9, 10)  # eyeBlinkLeft and eyeBlinkRight
SPEAKER_CLIPS = 6  # at most, since one speaker has most of them


def chosen(data: Path) -> list[corpus.Recording]:
    """Every fifth genuine expression, at 30 fps, and a few sentences of each speaker, at 25."""
    genuine = [recording for recording in corpus.pedfe(data) if not recording.posed]
    speakers = itertools.groupby(corpus.speech(data), key=lambda recording: recording.person)
    return genuine[::5] + [r for _, clips in speakers for r in list(clips)[:SPEAKER_CLIPS]]


def label(
    recording: corpus.Recording, landmarker: Landmarker, clock: Iterator[int]
) -> dict[str, np.ndarray]:
    """Scores are (frames, 2), with NaN where no face was found."""
    capture = cv2.VideoCapture(str(recording.path))
    scores: list[list[float]] = []
    while capture.grab():
        rgb = cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB)
        if not scores:  # let go of the last clip's face, then settle on this one
            landmarker.detect(np.zeros_like(rgb), next(clock))
            landmarker.detect(rgb, next(clock))
        faces = landmarker.detect(rgb, next(clock)).face_blendshapes
        scores.append([faces[0][shape].score if faces else np.nan for shape in BLINK_SHAPES])
    return {"scores": np.array(scores)}


if __name__ == "__main__":
    command(__doc__, chosen, label)
