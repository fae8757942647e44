"""Head gestures of one face."""

from __future__ import annotations

from math import cos, radians, sin

from mien.face.observation import MOTION_PARAMETERS, Observation, Pose
from mien.recognise.nods import Oscillation
from mien.recognise.postures import Postures
from mien.recognise.settings import GestureSettings
from mien.recognise.swings import Sample
from mien.recognise.switches import Switchboard
from mien.recognise.talking import Talking

MAX_GAP = 0.5  # seconds between frames, beyond which nothing is known of the path between them
MOTION_LAG = 0.03  # seconds by which the tracker's temporal filter trails the pose
# From the side a nod spins the face in the picture, and the pose takes part of it for a roll.
SEEN_AS_ROLL = 1.3


class GestureRecogniser:
    def __init__(
        self, settings: GestureSettings, switches: Switchboard, first: Observation
    ) -> None:
        self._switches = switches
        self._nod, self._shake = Oscillation("nod"), Oscillation("shake")
        self._postures = Postures(switches, first)
        self._last: Observation | None = None
        # Summed in the head's own axes, so that it makes no difference where the camera is.
        self._yaw = self._pitch = self._leftward = self._upward = 0.0
        self.retune(settings)

    @property
    def turn(self) -> Pose:
        """The head's pose from its rest, as it was a moment ago."""
        return self._postures.turn

    def exact_turn(self, pose: Pose) -> Pose:
        return self._postures.rest.turn(pose)

    def retune(self, settings: GestureSettings) -> None:
        self._nod.retune(settings.nod_sensitivity, settings.nod_repeats)
        self._shake.retune(settings.shake_sensitivity, settings.shake_repeats)

    def restart(self, observation: Observation) -> None:
        """After a cut."""
        self._last = None
        self._postures.restart(observation)

    def update(self, observation: Observation, talking: Talking) -> None:
        last, t = self._last, observation.t
        if all(observation.hidden):
            # A wide shake can take the face out of sight for a moment, and a nod cannot.
            self._nod.interrupt()
            self._postures.interrupt()
            return
        self._last = observation
        if last is None or not 0 < t - last.t <= MAX_GAP:
            for part in (self._nod, self._shake, self._postures):
                part.interrupt()
            return
        self._accumulate(last, observation)
        nod = self._nod.update(
            Sample.of(t, self._pitch, self._yaw, self._upward), talking.level > 0.5
        )
        shake = self._shake.update(
            Sample.of(t, self._yaw, self._pitch, self._leftward), talking.level > 0.5
        )
        for finding in filter(None, (nod, shake)):
            self._switches.pulse(finding.event_type, finding.confidence, t)
        self._postures.update(observation, self._nod.in_bout(t) or self._shake.in_bout(t))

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


def _shift(last: Observation, now: Observation, parameter: str) -> float:
    """Face widths that the head has moved since the last frame."""
    column = MOTION_PARAMETERS.index(parameter)
    before, speed = last.motion.item(0, column), now.motion.item(0, column)
    return speed * (now.t - last.t) + (speed - before) * MOTION_LAG
