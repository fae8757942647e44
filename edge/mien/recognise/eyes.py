"""Blinks, long blinks and winks."""

from __future__ import annotations

from mien.events import Finding
from mien.face import geometry
from mien.face.observation import Observation
from mien.recognise.holds import Hold, RestLevel, confidence
from mien.tuning import ActionSettings

LEFT_EYE, RIGHT_EYE = map(geometry.REGIONS.index, ("left_eye", "right_eye"))
SHUT = 0.5


class Eyes:
    def __init__(self, settings: ActionSettings) -> None:
        self._rests = (RestLevel(highest=0.5), RestLevel(highest=0.5))
        self._long_blink = Hold("long_blink", settings.long_blink_hold)
        self._winks = (
            Hold("wink_left", settings.wink_hold),
            Hold("wink_right", settings.wink_hold),
        )
        self._peak = 0.0

    def update(self, observation: Observation, dt: float) -> Finding | None:
        if observation.hidden[LEFT_EYE] or observation.hidden[RIGHT_EYE]:
            self._peak = 0.0
            for hold in (self._long_blink, *self._winks):
                hold.update(None, dt)
            return None
        left, right = (
            rest.excess(closure, dt) / (1 - rest.level) / SHUT
            for rest, closure in zip(self._rests, observation.levels, strict=False)
        )
        both = min(left, right)
        blink = None
        if both < 0.5:
            if self._peak >= 1 and not self._long_blink.fired:
                blink = Finding("blink", confidence(self._peak))
            self._peak = 0.0
        self._peak = max(self._peak, both)
        long_blink = self._long_blink.update(both, dt)
        wink_left = self._winks[0].update(left - max(right, 0), dt)
        wink_right = self._winks[1].update(right - max(left, 0), dt)
        return blink or long_blink or wink_left or wink_right
