"""A made-up face, for testing what shows and stores reports."""

import itertools
import uuid
from dataclasses import replace

import numpy as np

from mien.events import CLASSES, Miss
from mien.face.geometry import REGION_BOXES, REGIONS
from mien.face.levels import Levels
from mien.face.observation import MOTION_PARAMETERS, Pose
from mien.recognise.report import FaceReport
from mien.replay.step import Step
from mien.sensor import FaceState
from mien.source.clip_readers import Image
from tests.support.stand_ins import make_event


def make_face(x=200.0, y=80.0, width=192.0, expression=None, **fields):
    def outline(left, top, right, bottom):
        corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        return corners * width / 96 + (x, y)

    parts, parameters = ("head", *REGIONS), (*MOTION_PARAMETERS, "div", "curl", "def")
    face = FaceReport(
        face=1,
        box=(x, y, width, width),
        outlines={region: outline(*box) for region, box in REGION_BOXES.items()},
        pose=Pose(12.0, -3.0, 0.2),
        levels=Levels(0.1, 0.1, 0.2, 0.2, 0.0),
        occluded=(),
        probabilities=dict.fromkeys(CLASSES, 0.02) | {expression or "neutral": 0.88},
        expression=expression,
        motion={part: dict.fromkeys(parameters, 0.05) for part in parts},
        predicates={part: ["upward"] if part == "mouth" else [] for part in parts},
    )
    return replace(face, **fields)


def make_step(faces, source="clip.mp4", number=0, t=1.0, events=(), shape=(480, 480, 3)):
    picture = Image(np.full(shape, 100, np.uint8))
    return Step(source, number, t, picture, (shape[1], shape[0]), faces, list(events))


class ScriptedSensor:
    """Finds a face on frame 1, which smiles from frame 3 with its chin covered, nods on 6
    and misses a wink on 7."""

    SCRIPT = {  # noqa: RUF012
        1: [("face_found", None)],
        3: [("happiness", "begin")],
        5: [("happiness", "apex")],
        6: [("nod", None)],
    }

    moves = ()

    def __init__(self, tuning=None, *, device="desk", source="frames", sequence=None):
        self._fields = {"device": device, "source": source}
        self._sequence = sequence or itertools.count(1)
        self._frame, self._t, self._episode = -1, 0.0, uuid.uuid4().hex

    def update(self, image, t):
        self._frame, self._t = self._frame + 1, t
        return self._events(self.SCRIPT.get(self._frame, []))

    def finish(self):
        closing = [("happiness", "end")] * (self._frame >= 3) + [("face_lost", None)] * (
            self._frame >= 1
        )
        self._frame = -1
        return self._events(closing)

    def faces(self, outlines=True):
        if self._frame >= 3:
            return [make_face(expression="happiness", occluded=("chin",))]
        return [make_face()] if self._frame >= 1 else []

    def misses(self):
        return [Miss(self._t, 1, "wink_left", "too short", 1.2)] * (self._frame == 7)

    def state(self):
        faces = self.faces()
        if not faces:
            return FaceState()
        return FaceState(True, faces[0].expression, faces[0].occluded)

    def _events(self, script):
        events = [make_event(next(self._sequence), *e, t=self._t, **self._fields) for e in script]
        return [replace(event, episode=event.phase and self._episode) for event in events]
