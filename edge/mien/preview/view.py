"""One moment of the service, and the JSON that the page draws it from."""

from __future__ import annotations

import base64
import math
import time
import uuid
from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np

from mien.events import Event, Miss
from mien.preview.advice import advise
from mien.publish.outbox import Letter
from mien.recognise.report import FaceReport
from mien.recognise.switches.switch import Meter
from mien.sensor import Sensor
from mien.service.loop import Service
from mien.settings import Settings

MAX_SIDE = 640  # pixels of the picture that is sent
JPEG_QUALITY = 72
EVENT_FIELDS = ("id", "time", "face", "kind", "event_type", "phase", "confidence", "occluded")


class Snapshot(NamedTuple):
    picture: np.ndarray
    size: tuple[int, int]  # the frame's own width and height, which the faces' points refer to
    faces: list[FaceReport]
    meters: dict[str, Meter]
    fps: float | None


def snapshot(image: np.ndarray, sensor: Sensor, fps: float | None) -> Snapshot:
    """The little that must be done on the frame loop, while `image` is still valid."""
    height, width = image.shape[:2]
    scale = min(MAX_SIDE / max(width, height), 1.0)
    picture = cv2.resize(image, (max(round(width * scale), 1), max(round(height * scale), 1)))
    return Snapshot(picture, (width, height), sensor.faces(), sensor.meters(), fps)


def describe(
    moment: Snapshot, settings: Settings, is_upside_down: Callable[[np.ndarray], bool]
) -> dict[str, Any]:
    jpeg = cv2.imencode(".jpg", moment.picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
    return {
        "picture": base64.b64encode(jpeg.tobytes()).decode(),
        "size": moment.size,
        "fps": moment.fps,
        "faces": [_describe_face(face) for face in moment.faces],
        "meters": {name: (meter.level, meter.held) for name, meter in moment.meters.items()},
        "advice": advise(
            moment.picture, moment.size, moment.faces, moment.fps, settings.face, is_upside_down
        ),
    }


def describe_event(event: Event, letter: Letter) -> dict[str, Any]:
    return {"fate": letter.fate, **{name: getattr(event, name) for name in EVENT_FIELDS}}


def describe_miss(miss: Miss) -> dict[str, Any]:
    """One that has just happened."""
    return {"id": uuid.uuid4().hex, "time": round(1000 * time.time()), **miss._asdict()}


def describe_link(service: Service) -> dict[str, Any]:
    """Whether events get out, and what else is wrong."""
    publisher = service.publisher
    connected, problem = publisher.connected, publisher.problem
    broker = [] if connected else [str(problem or "Connecting to the broker.")]
    return {"connected": connected, "problems": broker + service.problems()}


def _describe_face(face: FaceReport) -> dict[str, Any]:
    return {
        "face": face.face,
        "box": [round(side) for side in face.box],
        "outlines": {
            name: points.astype(float).round(1).tolist() for name, points in face.outlines.items()
        },
        "pose": {
            axis: None if math.isnan(degrees) else round(degrees)  # unknown in profile
            for axis, degrees in face.pose._asdict().items()
        },
        "occluded": face.occluded,
        "expression": face.expression,
        "asleep": face.asleep,
        "facing": face.facing,
        "blink_rate": face.blink_rate,
        "probabilities": {name: round(float(p), 3) for name, p in face.probabilities.items()},
    }
