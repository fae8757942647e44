"""The pipeline that the camera and replay share: frames and timestamps in, events out."""

from __future__ import annotations

import itertools
import math
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

import cv2
import numpy as np

from mien.errors import MienError
from mien.events import EVENT_TYPES, Event, Finding
from mien.face.scene import Scene
from mien.recognise.classifier import Classifier
from mien.recognise.interpreter import Interpreter
from mien.report import FaceReport, report_face
from mien.source.frame import MAX_SIDE
from mien.tuning import Tuning

KINDS = {name: kind for kind, names in EVENT_TYPES.items() for name in names}
DEFAULTS = Tuning()


class FaceState(NamedTuple):
    """The main face, in brief."""

    present: bool = False
    expression: str | None = None
    occluded: tuple[str, ...] = ()


class Sensor:
    """Recognises expressions, gestures, actions and presence in one stream of frames.

    `device` and `source` are copied into every event. Sensors that share a `sequence` number
    their events as one run. Set `economy` to do less work on each frame.
    """

    def __init__(
        self,
        tuning: Tuning = DEFAULTS,
        *,
        device: str = "mien",
        source: str = "frames",
        sequence: Iterator[int] | None = None,
    ) -> None:
        self.economy = False
        self._tuning, self._device, self._source = tuning, device, source
        self._sequence = sequence or itertools.count(1)
        self._classifier = Classifier(tuning.expressions.model)
        self._scene = Scene(tuning.face, tuning.expressions.model)
        self._interpreters: dict[int, Interpreter] = {}  # by face, the main one first
        self._episodes: dict[int, str] = {}
        self._t, self._width = -math.inf, 0

    def update(self, image: np.ndarray, t: float) -> list[Event]:
        """Take a grey or BGR uint8 frame, `t` seconds into the stream. `t` must not go back.

        Raises MienError for anything else, and for a side of more than 8192 pixels.
        """
        grey = self._grey(image)
        if not math.isfinite(t) or t < self._t:
            raise MienError(f"frame time {t}: not a time after {self._t}; times must rise")
        if t == self._t:
            return []
        self._t, self._width = float(t), grey.shape[1]
        self._scene.economy = self.economy
        observations = {seen.face: seen for seen in self._scene.update(grey, self._t)}
        events = []
        for face in [face for face in self._interpreters if face not in observations]:
            events += self._let_go(face)
        for face, observation in observations.items():
            findings = []
            if face not in self._interpreters:
                self._interpreters[face] = Interpreter(self._tuning, self._classifier, observation)
                findings.append(Finding("face_found", 1.0))
            findings += self._interpreters[face].update(observation)
            events += [self._stamp(face, finding) for finding in findings]
        return events

    def finish(self) -> list[Event]:
        """End open episodes and lose every face. The next frame starts a new stream."""
        events = [event for face in list(self._interpreters) for event in self._let_go(face)]
        self._scene.reset()
        self._t = -math.inf
        return events

    def state(self) -> FaceState:
        for main in self._interpreters.values():
            return FaceState(True, main.expressions.expression, main.observation.occluded)
        return FaceState()

    def faces(self) -> list[FaceReport]:
        """Everything known of the faces in sight, the main one first."""
        mirror_width = self._width if self._tuning.face.mirrored else None
        return [
            report_face(interpreter, self._scene.outlines(face), mirror_width)
            for face, interpreter in self._interpreters.items()
            if not all(interpreter.observation.hidden)
        ]

    def _grey(self, image: np.ndarray) -> np.ndarray:
        is_picture = isinstance(image, np.ndarray) and image.dtype == np.uint8
        if not (is_picture and image.ndim >= 2 and image.shape[2:] in ((), (3,))):
            raise MienError("frame: not a picture; give a grey or BGR uint8 array")
        height, width = image.shape[:2]
        if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
            raise MienError(f"frame of {width}x{height}: a side must be 1 to {MAX_SIDE} pixels")
        grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        return cv2.flip(grey, 1) if self._tuning.face.mirrored else grey

    def _let_go(self, face: int) -> list[Event]:
        findings = [*self._interpreters[face].expressions.finish(), Finding("face_lost", 1.0)]
        events = [self._stamp(face, finding) for finding in findings]
        del self._interpreters[face]
        return events

    def _stamp(self, face: int, finding: Finding) -> Event:
        if finding.phase == "begin":
            self._episodes[face] = uuid.uuid4().hex
        episode = self._episodes[face] if finding.phase else None
        if finding.phase == "end":
            del self._episodes[face]
        return Event(
            id=uuid.uuid4().hex,
            seq=next(self._sequence),
            device=self._device,
            source=self._source,
            time=datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            t=round(self._t, 3),
            face=face,
            kind=KINDS[finding.event_type],
            event_type=finding.event_type,
            phase=finding.phase,
            episode=episode,
            confidence=round(float(finding.confidence), 3),
            occluded=self._interpreters[face].observation.occluded,
        )
