"""One moment of the frame loop, and the JSON that the page draws it from."""

from __future__ import annotations

import base64
from typing import Any, NamedTuple

import cv2
import numpy as np

from mien.preview.advice import advise
from mien.report import FaceReport

MAX_SIDE = 640  # pixels of the picture that is sent
JPEG_QUALITY = 72


class Snapshot(NamedTuple):
    picture: np.ndarray
    size: tuple[int, int]  # the frame's own width and height, which the faces' points refer to
    faces: list[FaceReport]
    fps: float | None


def snapshot(image: np.ndarray, faces: list[FaceReport], fps: float | None) -> Snapshot:
    """The little that must be done on the frame loop, while `image` is still valid."""
    height, width = image.shape[:2]
    scale = min(MAX_SIDE / max(width, height), 1.0)
    picture = cv2.resize(image, (max(round(width * scale), 1), max(round(height * scale), 1)))
    return Snapshot(picture, (width, height), faces, fps)


def describe(moment: Snapshot) -> dict[str, Any]:
    jpeg = cv2.imencode(".jpg", moment.picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
    return {
        "picture": base64.b64encode(jpeg.tobytes()).decode(),
        "size": moment.size,
        "fps": moment.fps,
        "faces": [_describe_face(face) for face in moment.faces],
        "advice": advise(*moment),
    }


def _describe_face(face: FaceReport) -> dict[str, Any]:
    return {
        "face": face.face,
        "outlines": {
            name: points.astype(float).round(1).tolist() for name, points in face.outlines.items()
        },
        "pose": {axis: round(float(degrees), 1) for axis, degrees in face.pose._asdict().items()},
        "occluded": face.occluded,
        "expression": face.expression,
        "probabilities": {name: round(float(p), 3) for name, p in face.probabilities.items()},
    }
