"""The pipeline that the camera and replay share: frames and timestamps in, events out."""

from __future__ import annotations

import itertools
import math
import numbers
import uuid
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

import cv2
import numpy as np

from mien import moves
from mien.errors import MienError
from mien.events import EVENT_TYPES, Event, Finding, Miss
from mien.face import geometry
from mien.face.observation import Observation
from mien.face.scene import Scene
from mien.recognise.interpreter import Interpreter
from mien.recognise.model import Model
from mien.recognise.report import FaceReport, report_face
from mien.recognise.rest.sitting import Posture, State, posture_of
from mien.recognise.switches.switch import Meter, to_share
from mien.source.frame import MAX_SIDE
from mien.tuning import Tuning

KIND_OF = {name: kind for kind, names in EVENT_TYPES.items() for name in names}
DEFAULTS = Tuning()
CENTRE_X, CENTRE_Y = geometry.CENTRE.tolist()
MAX_MISSES = 64  # kept until someone asks
FINE = 10_000  # steps across the picture in a position


class FaceState(NamedTuple):
    """The main face in brief, and how many there are."""

    present: bool = False
    expression: str | None = None
    occluded: tuple[str, ...] = ()
    held: tuple[str, ...] = ()  # gestures, actions and taught moves
    faces: int = 0
    asleep: bool = False
    facing: bool = False
    blink_rate: int | None = None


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
        self._model = Model(tuning.expressions.model)
        self._scene = Scene(tuning.face, self._model.encoder)
        self._interpreters: dict[int, Interpreter] = {}  # by face, the main one first
        self._faces: list[int] = []  # in that order
        self._episodes: dict[tuple[int, str], str] = {}  # by face and event type
        self._t, self._shape = -math.inf, (1, 1)
        self._cooling: dict[str, float] = {}  # when each switch last fired, whoever worked it
        self._misses: deque[Miss] = deque(maxlen=MAX_MISSES)
        self._deadline = math.inf  # of the first hold that will run its time
        self._fixed_rest: Posture | None = None
        self._moves = moves.load(tuning)

    @property
    def moves(self) -> tuple[str, ...]:
        """The names of the taught moves."""
        return tuple(move.name for move in self._moves)

    def update(self, image: np.ndarray, t: float) -> list[Event]:
        """Take a grey or BGR uint8 frame, `t` seconds into the stream. `t` must not go back.

        Raises MienError for anything else, and for a side of more than 8192 pixels.
        """
        grey = self._grey(image)
        if not (isinstance(t, (float, numbers.Real)) and math.isfinite(t)) or t < self._t:
            raise MienError(f"frame time {t!r}: not a time after {self._t}; times must rise")
        if t == self._t:
            return []
        self._t, self._shape = float(t), grey.shape
        self._scene.economy = self.economy
        # A hold that has run its time is judged on a fresh reading.
        observations = self._scene.update(grey, self._t, t >= self._deadline)
        if observations is None:
            return []
        self._deadline = math.inf
        faces, events = [seen.face for seen in observations], []
        is_same_company = faces == self._faces
        if not is_same_company:
            for face in [face for face in self._interpreters if face not in faces]:
                events += self._let_go(face)
        for observation in observations:
            known = self._interpreters.get(face := observation.face)
            findings = known.update(observation) if known else self._meet(observation)
            interpreter = self._interpreters[face]
            switches = interpreter.controls.switches
            self._deadline = min(self._deadline, switches.deadline)
            for finding in findings:
                events.append(self._stamp(face, finding))
            if observation.reading:
                self._scene.note_sleep(face, interpreter.eyes.is_asleep)
            while switches.misses:
                self._misses.append(Miss(round(self._t, 3), face, *switches.misses.pop(0)))
        if not is_same_company:  # the scene decides which is the main face
            self._faces = faces
            self._interpreters = {face: self._interpreters[face] for face in faces}
        return events

    def finish(self) -> list[Event]:
        """End open episodes and lose every face. The next frame starts a new stream."""
        events = [event for face in list(self._interpreters) for event in self._let_go(face)]
        self._scene.reset()
        self._t, self._faces = -math.inf, []
        self._cooling.clear()
        return events

    def state(self) -> FaceState:
        for main in self._interpreters.values():
            return FaceState(
                True,
                main.expressions.expression,
                main.observation.occluded,
                main.controls.switches.held,
                len(self._interpreters),
                main.eyes.is_asleep,
                main.facing.is_facing,
                main.eyes.blink_rate,
            )
        return FaceState()

    @property
    def stare(self) -> float:
        """Seconds for which the main face's eyes have been seen open, with no blink."""
        return next((main.eyes.stare for main in self._interpreters.values()), 0.0)

    @property
    def pause(self) -> float:
        """Seconds after the last frame in which `update` would not look at another."""
        until = min(self._scene.paused_until, self._deadline)
        return until - self._t if until > self._t else 0.0

    def misses(self) -> list[Miss]:
        """The switches that came near and did not fire, since this was last asked."""
        return [self._misses.popleft() for _ in range(len(self._misses))]

    @property
    def fixed_rest(self) -> Posture | None:
        """With `gestures.rest = "fixed"`: yaw, pitch, roll and nearness at rest, once they are
        known. Store them, and set them on a new Sensor, to keep a rest across a restart."""
        if self._tuning.gestures.rest != "fixed":
            return None
        main = next(iter(self._interpreters.values()), None)
        if not self._fixed_rest and main and main.controls.sitting.state is not State.ARRIVING:
            self._fixed_rest = main.controls.sitting.rest.posture
        return self._fixed_rest

    @fixed_rest.setter
    def fixed_rest(self, rest: Posture | None) -> None:
        self._fixed_rest, main = rest, next(iter(self._interpreters.values()), None)
        if rest and main and main.controls.sitting.is_fixed:
            main.controls.sitting.set(rest)

    def set_rest(self) -> None:
        """Make the present posture the rest. With no face, the next one's will be."""
        self._fixed_rest = None
        for interpreter in self._interpreters.values():
            interpreter.controls.sitting.set(posture_of(interpreter.observation))

    def signals(self) -> dict[str, Any]:
        """The live values of each face in sight, as the `signals` topic carries them."""
        faces = [
            {"face": face, **self._position(seen), **interpreter.controls.signals(seen)}
            for face, interpreter in self._interpreters.items()
            if not all((seen := interpreter.observation).hidden)
        ]
        return {"t": round(max(self._t, 0.0), 3), "faces": faces}

    def meters(self) -> dict[str, Meter]:
        """The level and threshold of each of the main face's switches."""
        for main in self._interpreters.values():
            return main.controls.switches.meters()
        return {}

    def observation(self) -> Observation | None:
        """The main face's latest measurements, which is what teaching is fed."""
        return next(
            (self._as_of_now(main.observation) for main in self._interpreters.values()), None
        )

    def retune(self, tuning: Tuning) -> None:
        """Apply new settings at once, and read the taught folder again.

        Faces and open episodes are kept. So are the model, the recogniser and the mirroring,
        which need a new Sensor.
        """
        face, expressions = self._tuning.face, self._tuning.expressions
        self._tuning = tuning = replace(
            tuning,
            face=replace(tuning.face, mirrored=face.mirrored),
            expressions=replace(
                tuning.expressions, model=expressions.model, recogniser=expressions.recogniser
            ),
        )
        self._moves, self._deadline = moves.load(tuning), -math.inf
        self._fixed_rest = self._fixed_rest if tuning.gestures.rest == "fixed" else None
        self._scene.retune(tuning.face)
        for interpreter in self._interpreters.values():
            interpreter.retune(tuning, self._moves)

    def faces(self, outlines: bool = True) -> list[FaceReport]:
        """Everything known of the faces in sight, the main one first. `outlines` cost time."""
        mirror_width = self._shape[1] if self._tuning.face.mirrored else None
        return [
            report_face(
                interpreter,
                self._scene.outlines(face) if outlines else {},
                mirror_width,
                self._t,
            )
            for face, interpreter in self._interpreters.items()
            if not all(interpreter.observation.hidden)
        ]

    def _as_of_now(self, seen: Observation) -> Observation:
        if seen.t == self._t:
            return seen
        return replace(seen, t=self._t, shift=(0.0, 0.0), reading=None, earlier=())

    def _grey(self, image: np.ndarray) -> np.ndarray:
        is_picture = isinstance(image, np.ndarray) and image.dtype == np.uint8
        if not (is_picture and image.ndim >= 2 and image.shape[2:] in ((), (3,))):
            raise MienError("frame: not a picture; give a grey or BGR uint8 array")
        height, width = image.shape[:2]
        if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
            raise MienError(f"frame of {width}x{height}: a side must be 1 to {MAX_SIDE} pixels")
        grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        return cv2.flip(grey, 1) if self._tuning.face.mirrored else grey

    def _meet(self, observation: Observation) -> list[Finding]:
        """A new face comes with the frames in which it had yet to prove that it is live."""
        frames = (*observation.earlier, observation)
        interpreter = Interpreter(self._tuning, self._model, frames[0], self._moves, self._cooling)
        if not self._interpreters and (rest := self.fixed_rest):
            interpreter.controls.sitting.set(rest)
        self._interpreters[observation.face] = interpreter
        findings = [finding for seen in frames for finding in interpreter.update(seen)]
        return [Finding("face_found", 1.0), *findings]

    def _let_go(self, face: int) -> list[Event]:
        self._fixed_rest = self.fixed_rest  # while the main face is still there to give it
        findings = [*self._interpreters[face].finish(), Finding("face_lost", 1.0)]
        events = [self._stamp(face, finding) for finding in findings]
        del self._interpreters[face]
        return events

    def _position(self, observation: Observation) -> dict[str, float | None]:
        """The face's centre and width, as shares of the picture that was given."""
        (height, width), placement = self._shape, observation.placement
        (a, b, left), (c, d, top) = placement.tolist()
        x = (a * CENTRE_X + b * CENTRE_Y + left + 0.5) / width
        y = (c * CENTRE_X + d * CENTRE_Y + top + 0.5) / height
        return {
            "x": to_share(1 - x if self._tuning.face.mirrored else x, FINE),
            "y": to_share(y, FINE),
            "width": to_share(geometry.face_width(placement) / width, FINE),
        }

    def _stamp(self, face: int, finding: Finding) -> Event:
        key, seen = (face, finding.event_type), self._interpreters[face].observation
        if finding.phase == "begin":
            self._episodes[key] = uuid.uuid4().hex
        episode = self._episodes[key] if finding.phase else None
        if finding.phase == "end":
            del self._episodes[key]
        return Event(
            id=uuid.uuid4().hex,
            seq=next(self._sequence),
            device=self._device,
            source=self._source,
            time=datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            t=round(self._t, 3),
            face=face,
            kind=KIND_OF.get(finding.event_type, "taught"),
            event_type=finding.event_type,
            phase=finding.phase,
            episode=episode,
            confidence=round(float(finding.confidence), 3),
            occluded=seen.occluded,
            **self._position(seen),
        )
