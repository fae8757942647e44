"""What the person aiming the camera should change, most important first."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from mien.face.settings import FaceSettings
from mien.recognise.report import FaceReport

# Median grey levels. Skin alone can be as dark as DARK, so the room has to agree; under TOO_DARK
# there is little left to read, whatever the cause.
TOO_DARK, DARK, BRIGHT = 32, 50, 215
DIM_ROOM = 70
GLARE, GLARE_SHARE = 200, 0.05  # a window or a lamp, and how much of the picture it must fill
# Against this much white, a face under SHADED is a silhouette. Dark skin in studio light reads as
# low as 61, but the pale wall behind it stays under WHITE.
WHITE, WHITE_SHARE, SHADED = 230, 1 / 3, 80
STRIDE = 8  # pixels between those that the light is judged by
SMALL_FACE = 80  # pixels wide
LARGE_FACE = 0.7  # of the picture's shorter side
EDGE = 0.05  # of its own size that a face may stick out of the picture
STEEP = 30.0  # degrees
SIDEWAYS = 55.0  # degrees of roll, which is more than a neck tilts
SLOW = 10.0  # frames a second; quick nods and blinks fall between slower frames
UPSIDE_DOWN = "The picture is upside down. Press Rotate left twice, under Aim."
ROTATE = "If the picture is upside down, rotate it."
# For each reason why a switch did not fire.
CURES = {
    "too small": "Go further, or lower its threshold.",
    "too short": "Hold it longer.",
    "too long": "Let go sooner.",
    "in talk": "Keep the lips still, and pause before it.",
    "not crisp": "Keep still for a moment, then make it quickly and fully.",
    "covered": "Keep that part of the face in sight.",
    "not facing": "Face the camera first.",
    "asleep": "Open your eyes first.",
    "not armed": "Make the arming move first.",
    "cooling down": "Wait longer after it has fired.",
}


def advise(
    picture: np.ndarray,
    size: tuple[int, int],
    faces: Sequence[FaceReport],
    fps: float | None,
    settings: FaceSettings,
    is_upside_down: Callable[[np.ndarray], bool],
) -> list[str]:
    """`picture` is the frame, perhaps scaled down from its own `size` (width, height)."""
    sample = picture[::STRIDE, ::STRIDE]
    if faces:
        face = _middle_of(picture, np.array(faces[0].box) * picture.shape[1] / size[0])
        advice = [
            *_rotation(faces[0], settings.mirrored),
            *_light(sample, face),
            *_framing(faces[0], size),
            *_view(faces[0]),
        ]
    elif is_upside_down(picture):
        advice = [UPSIDE_DOWN]
    else:
        has_zones = settings.ignore_zones or settings.only_zones
        check = ", and check the zones" if has_zones else " and face the camera"
        advice = [*_light(sample), f"No face in view. Come closer{check}. {ROTATE}"]
    if fps is not None and round(fps) < SLOW:
        advice.append(f"Only {fps:.0f} frames a second. Quick nods and blinks will be missed.")
    return advice


def _middle_of(picture: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The box's corners show what is behind the head."""
    corner, size = box[:2], box[2:]
    (left, top), (right, bottom) = np.maximum([corner + size / 4, corner + size * 3 / 4], 0)
    return picture[int(top) : int(bottom) : 2, int(left) : int(right) : 2]


def _rotation(face: FaceReport, is_mirrored: bool) -> Iterator[str]:
    if abs(face.pose.roll) > 135:
        yield UPSIDE_DOWN
    elif abs(face.pose.roll) > SIDEWAYS:
        way = "left" if (face.pose.roll > 0) != is_mirrored else "right"
        yield f"The face is on its side. Press Rotate {way}, under Aim."


def _light(whole: np.ndarray, face: np.ndarray | None = None) -> Iterator[str]:
    """The room is judged without its windows and lamps, and stands in for a missing face."""
    rest = whole[whole < GLARE]
    has_glare = rest.size < (1 - GLARE_SHARE) * whole.size
    room = np.median(rest if rest.size > GLARE_SHARE * whole.size else whole)
    skin = np.median(face) if face is not None and face.size else room
    is_dark = skin < TOO_DARK or (skin < DARK and (room < DIM_ROOM or np.median(whole) >= GLARE))
    if is_dark or (face is not None and skin < SHADED and np.mean(whole >= WHITE) > WHITE_SHARE):
        if has_glare:
            yield "The light is behind you. Turn the camera away from the window or lamp."
        else:
            yield "Too dark. Add light from the front."
    elif skin > BRIGHT:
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
    if math.isnan(face.pose.yaw):
        yield "Turned away. If this is how you sit, move the camera in front of you."
    elif abs(face.pose.yaw) > STEEP:
        yield "Seen from the side. If this is how you sit, move the camera in front of you."
    elif abs(face.pose.pitch) > STEEP:
        side, way = ("below", "raise") if face.pose.pitch > 0 else ("above", "lower")
        yield f"Seen from {side}. If this is how you sit, {way} the camera."
    if face.occluded:
        names = ", ".join(face.occluded).replace("_", " ")
        yield f"Covered: {names}. mien goes on with the rest of the face."
