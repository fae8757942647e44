"""Follows the head's path, for nods and shakes and for the judge."""

from __future__ import annotations

from math import cos, degrees, hypot, radians, remainder, sin

from mien.face.observation import Observation, Pose
from mien.recognise.rest.sitting import PITCH, REACHES
from mien.recognise.switches.board import Switchboard
from mien.recognise.switches.judge import Head, History
from mien.recognise.switches.nods import Doubt, Oscillation
from mien.recognise.switches.postures import PERIOD, Postures
from mien.recognise.switches.swings import NECK_RADIUS, REVERSAL, Course
from mien.recognise.switches.switch import BLIND_TIME
from mien.tuning import GestureSettings


class HeadRecogniser:
    def __init__(self, switches: Switchboard, doubt: Doubt, first: Observation) -> None:
        self.postures = Postures(switches, first)
        self._nod, self._shake = (Oscillation(name, switches, doubt) for name in ("nod", "shake"))
        self._switches, self._t, self._sampled = switches, first.t, first
        # Summed in the head's own axes, so that it makes no difference where the camera is.
        self._yaw = self._pitch = self._roll = self._leftward = self._upward = 0.0
        self._across, self._down = Course(), Course()

    def retune(self, settings: GestureSettings) -> None:
        self._nod.retune(settings.nod_sensitivity, settings.nod_repeats, settings.least_swing)
        self._shake.retune(settings.shake_sensitivity, settings.shake_repeats, settings.least_swing)
        self.postures.retune(settings)

    def restart(self, observation: Observation) -> None:
        """After a cut."""
        self._interrupt(observation)
        self.postures.sitting.restart(observation)

    def update(self, observation: Observation, history: History, talking: float) -> None:
        t, last = observation.t, self._sampled
        if all(observation.hidden):
            # A wide shake can take the face out of sight for a moment, and a nod cannot.
            self._nod.interrupt()
            self.postures.interrupt(t)
            return
        dt, self._t = t - self._t, t
        if dt > BLIND_TIME:
            self._interrupt(observation)
            return
        self._leftward += degrees(observation.shift[0] / NECK_RADIUS)
        self._upward += degrees(observation.shift[1] / NECK_RADIUS)
        (yaw, pitch, roll), before = observation.pose, last.pose
        turned = hypot(yaw - before.yaw, pitch - before.pitch, roll - before.roll)
        if turned < REVERSAL and t - last.t < PERIOD:
            return
        self._sampled = observation
        self._accumulate(before, observation.pose)
        nod = self._down.follow(t, self._pitch, self._upward)
        shake = self._across.follow(t, self._yaw, self._leftward)
        bowed = -self.postures.sitting.offsets[PITCH] * REACHES[PITCH]
        head = Head(
            self._yaw, self._pitch, self._roll, self._leftward, self._upward, bowed, abs(yaw)
        )
        history.head.add(t, head)
        self._nod.update(nod)
        self._shake.update(shake)
        swinging = self._nod.in_bout(t) or self._shake.in_bout(t)
        self.postures.update(observation, swinging, talking)

    def forget_swings(self) -> None:
        """The way to a posture that has fired was no half of a nod."""
        self._nod.interrupt()
        self._shake.interrupt()

    def _interrupt(self, observation: Observation) -> None:
        self._t, self._sampled = observation.t, observation
        self.forget_swings()
        self.postures.interrupt(observation.t)

    def _accumulate(self, before: Pose, now: Pose) -> None:
        yaw, pitch, roll = now
        sideways = (yaw - before.yaw) * cos(radians(pitch))
        rolled = remainder(roll - before.roll, 360)
        # From the side a nod spins the face in the picture, and the pose takes that for a roll.
        upwards = pitch - before.pitch - sin(radians(yaw)) * rolled
        self._roll += rolled
        upright, leaning = cos(radians(roll)), sin(radians(roll))
        self._yaw += sideways * upright - upwards * leaning
        self._pitch += sideways * leaning + upwards * upright
