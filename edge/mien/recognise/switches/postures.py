"""Tilts, turns, looks and leans: the head held away from the way that its owner sits."""

from __future__ import annotations

import math

from mien.face.observation import Observation
from mien.recognise.rest.sitting import FAR, NEARNESS, REACHES, ROLL, YAW, Sitting, State
from mien.recognise.switches.board import Switchboard
from mien.recognise.switches.switch import USUAL
from mien.tuning import GestureSettings

# For yaw, pitch, roll and nearness: the names of each direction.
NAMES = (
    ("turn_left", "turn_right"),
    ("look_up", "look_down"),
    ("tilt_left", "tilt_right"),
    ("lean_in", "lean_out"),
)
PERIOD = 0.09  # seconds between looks
MOVING_PACE = 0.6  # time on the move counts less towards a hold, or a slow nod would be one


class Postures:
    def __init__(self, switches: Switchboard, first: Observation) -> None:
        self.sitting = Sitting(first)
        self._hidden_at_rest = sum(first.hidden)
        self._switches, self._looked_at = switches, -math.inf

    def retune(self, settings: GestureSettings) -> None:
        switches = [self._switches[name] for pair in NAMES for name in pair]
        self.sitting.is_fixed = settings.rest == "fixed"
        self.sitting.fineness = min(USUAL, *(switch.threshold for switch in switches)) / USUAL
        self.sitting.patience = max(switch.hold for switch in switches)

    def interrupt(self, t: float) -> None:
        self.sitting.interrupt()
        for pair in NAMES:
            for name in pair:
                self._switches.set(name, t, None)

    def update(self, observation: Observation, swinging: bool, talking: float) -> None:
        t, sitting = observation.t, self.sitting
        if t - self._looked_at < PERIOD:
            return
        self._looked_at = t
        sitting.update(observation, talking)
        is_idle = swinging or sitting.state is State.ARRIVING
        pace = 0.0 if is_idle else 1.0 if sitting.is_still else MOVING_PACE
        sizes = list(map(abs, sitting.offsets))
        # The further aside a face turns, the less sure is its width.
        widest_yaw = abs(sitting.rest.posture[YAW]) + FAR * REACHES[YAW]
        is_turned = max(sizes[:ROLL]) > 1 or abs(observation.pose.yaw) > widest_yaw
        # A cover that has come since the head was at rest drags the face's width along too.
        if sitting.state is not State.AWAY:
            self._hidden_at_rest = sum(observation.hidden)
        if is_turned or sum(observation.hidden) > self._hidden_at_rest + 1:
            sizes[NEARNESS] = 0.0
        greatest = max(sizes)
        for axis, (offset, size) in enumerate(zip(sitting.offsets, sizes, strict=True)):
            toward, away = NAMES[axis][:: 1 if offset > 0 else -1]
            # A large move disturbs the other measures, so one that is smaller counts for less.
            level = size - 3 * max(greatest - max(size, 1.0), 0.0)
            if self._switches[toward].is_closed:  # or it would fire again after a glance aside
                level = abs(offset)
            self._switches.set(toward, t, USUAL * level, pace)
            self._switches.set(away, t, 0.0)
