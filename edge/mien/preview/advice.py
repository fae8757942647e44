"""What the person aiming the camera should change, most important first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from mien.report import FaceReport

# Mean grey levels. Skin alone can be as dark as DARK, so the room has to agree.
DARK, BRIGHT = 50, 215
DIM_ROOM, GLARING_ROOM = 70, 160
SMALL_FACE = 80  # pixels wide
LARGE_FACE = 0.7  # of the picture's shorter side
EDGE = 0.05  # of its own size that a face may stick out of the picture
STEEP = 30.0  # degrees
SLOW = 10.0  # frames a second; quick nods and blinks fall between slower frames


def advise(
    picture: np.ndarray, size: tuple[int, int], faces: Sequence[FaceReport], fps: float | None
) -> list[str]:
    """`picture` is the frame, perhaps scaled down from its own `size` (width, height)."""
    whole = float(picture.mean())
    if faces:
        face = _mean_in(picture, np.array(faces[0].box) * picture.shape[1] / size[0])
        advice = [*_light(face, whole), *_framing(faces[0], size), *_view(faces[0])]
    else:
        advice = [
            *_light(whole, whole),
            "No face in view. Face the camera, and check it is upright.",
        ]
    if fps is not None and fps < SLOW:
        advice.append(f"Only {fps:.0f} frames a second. Quick nods and blinks will be missed.")
    return advice


def _mean_in(picture: np.ndarray, box: np.ndarray) -> float:
    (left, top), (right, bottom) = np.maximum([box[:2], box[:2] + box[2:]], 0).astype(int)
    inside = picture[top:bottom, left:right]
    return float((inside if inside.size else picture).mean())


def _light(face: float, whole: float) -> Iterator[str]:
    if face < DARK and whole > GLARING_ROOM:
        yield "The light is behind you. Turn the camera away from the window or lamp."
    elif face < DARK and whole < DIM_ROOM:
        yield "Too dark. Add light from the front."
    elif face > BRIGHT:
        yield "Too bright. Move out of direct light."


def _framing(face: FaceReport, size: tuple[int, int]) -> Iterator[str]:
    x, y, width, height = face.box
    overhang = max(-x, -y, x + width - size[0], y + height - size[1])
    if width > LARGE_FACE * min(size):
        yield "Too close. Move back, so that your head has room to move."
    elif overhang > EDGE * width:
        yield "At the edge of the picture. Aim the camera at your face."
    elif width < SMALL_FACE:
        yield "Too far. Move closer, or raise the camera's width in the settings."


def _view(face: FaceReport) -> Iterator[str]:
    if abs(face.pose.yaw) > STEEP:
        yield "Seen from the side. If this is how you sit, move the camera in front of you."
    elif abs(face.pose.pitch) > STEEP:
        side, way = ("below", "raise") if face.pose.pitch > 0 else ("above", "lower")
        yield f"Seen from {side}. If this is how you sit, {way} the camera."
    if face.occluded:
        names = ", ".join(face.occluded).replace("_", " ")
        yield f"Covered: {names}. mien goes on with the rest of the face."
