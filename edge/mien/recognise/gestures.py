"""Head gestures of one face."""

from __future__ import annotations

from math import cos, radians, sin

from mien.events import Finding
from mien.face import geometry
from mien.face.observation import MOTION_PARAMETERS, Observation
from mien.recognise.nods import Oscillation
from mien.recognise.postures import Postures
from mien.recognise.settings import GestureSettings
from mien.recognise.swings import Sample

MAX_GAP = 0.5  # seconds between frames, beyond which nothing is known of the path between them
MOTION_LAG = 0.03  # seconds by which the tracker's temporal filter trails the pose
# From the side a nod spins the face in the picture, and the pose takes part of it for a roll.
SEEN_AS_ROLL = 1.3
MOUTH = geometry.REGIONS.index("mouth")
SHUT_LIPS = 0.01  # face widths; a smaller gap is noise
TALK_MEMORY = 1.0  # seconds
TALK_SPEED = 0.12  # face widths a second by which the lips part and close, on average


class GestureRecogniser:
    def __init__(self, settings: GestureSettings) -> None:
        self._nod = Oscillation("nod")
        self._shake = Oscillation("shake")
        self._postures = Postures(settings.hold)
        self._last: Observation | None = None
        # Summed in the head's own axes, so that it makes no difference where the camera is.
        self._yaw = self._pitch = self._leftward = self._upward = 0.0
        self._lip_speed = 0.0

    def update(self, observation: Observation) -> list[Finding]:
        last, t = self._last, observation.t
        if all(observation.hidden):
            # A wide shake can take the face out of sight for a moment, and a nod cannot.
            self._nod.interrupt()
            self._postures.interrupt()
            return []
        self._last = observation
        if last is None or not 0 < t - last.t <= MAX_GAP:
            for part in (self._nod, self._shake, self._postures):
                part.interrupt()
            return []
        self._accumulate(last, observation)
        talking = self._is_talking(last, observation)
        nod = self._nod.update(Sample.of(t, self._pitch, self._yaw, self._upward), talking)
        shake = self._shake.update(Sample.of(t, self._yaw, self._pitch, self._leftward), talking)
        posture = self._postures.update(observation, self._nod.in_bout(t) or self._shake.in_bout(t))
        return [finding for finding in (nod, shake, posture) if finding]

    def _accumulate(self, last: Observation, now: Observation) -> None:
        yaw, pitch, roll = now.pose
        sideways = (yaw - last.pose.yaw) * cos(radians(pitch))
        upwards = (
            pitch - last.pose.pitch - SEEN_AS_ROLL * sin(radians(yaw)) * (roll - last.pose.roll)
        )
        self._yaw += sideways * cos(radians(roll)) - upwards * sin(radians(roll))
        self._pitch += sideways * sin(radians(roll)) + upwards * cos(radians(roll))
        self._leftward += _shift(last, now, "a0")
        self._upward -= _shift(last, now, "a3")

    def _is_talking(self, last: Observation, now: Observation) -> bool:
        before, gap = max(last.levels.mouth_gap, SHUT_LIPS), max(now.levels.mouth_gap, SHUT_LIPS)
        moved = 0.0 if now.hidden[MOUTH] else abs(gap - before)
        self._lip_speed += (moved - self._lip_speed * (now.t - last.t)) / TALK_MEMORY
        return self._lip_speed > TALK_SPEED


def _shift(last: Observation, now: Observation, parameter: str) -> float:
    """Face widths that the head has moved since the last frame."""
    column = MOTION_PARAMETERS.index(parameter)
    before, speed = last.motion.item(0, column), now.motion.item(0, column)
    return speed * (now.t - last.t) + (speed - before) * MOTION_LAG
