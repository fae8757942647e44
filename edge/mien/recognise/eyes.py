"""Blinks, long blinks and winks.

A blink is told by its shape in time and not by a level, so that narrow eyes, glasses and a squint
make no difference: both lids fall within a few frames, the eye regions move down with them
(Black and Yacoob, section 5.4), and the lids come up again.
"""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from mien.events import Finding
from mien.face import geometry
from mien.face.observation import MOTION_PARAMETERS, Observation
from mien.recognise.holds import Hold, RestLevel, confidence
from mien.recognise.settings import ActionSettings

LEFT_EYE, RIGHT_EYE = map(geometry.REGIONS.index, ("left_eye", "right_eye"))
DOWNWARD = MOTION_PARAMETERS.index("a3")
UNCOVER_TIME = 0.25  # seconds after an eye was hidden in which an edge may still be crossing it
TOUCHED = 0.12  # share of an eye; a fingertip there can make one eye differ from the other

CLOSING_TIME = 0.21  # seconds in which a blink's lids fall
LONGEST_BLINK = 0.6  # seconds
LEAST_FALL = 0.12  # of closure, to be worth following
# A blink's fall in closure and its downward motion, in face widths a second, each make it surer.
SURE_FALL = 0.23
SURE_SPEED = 0.5
LEAST_SPEED = 0.008
REOPENED = 0.5  # share of the fall that is undone when a blink is over
LEAST_SYMMETRY = 0.25  # the lesser lid's fall over the greater's; a wink has less

# Shares of the way from a person's open eye to a shut one.
SHUT = 0.66
WINK_LEAD = 0.4  # of the winking eye over the other, which most people narrow too
WINK_SHUT = 0.55
NARROWEST_REST = 0.45  # closure; eyes that rest narrower than this are looking down or shut


class Lids(NamedTuple):
    t: float
    left: float  # closure
    right: float
    speed: float  # of the eye regions, downward

    @property
    def closure(self) -> float:
        return (self.left + self.right) / 2


@dataclass
class Closing:
    """A fall of the lids that may turn out to be a blink."""

    start: Lids
    peak: Lids
    speed: float

    @property
    def fall(self) -> float:
        return self.peak.closure - self.start.closure

    def strength(self) -> float:
        """1 or more for a blink."""
        lesser, greater = sorted(
            (self.peak.left - self.start.left, self.peak.right - self.start.right)
        )
        if lesser < LEAST_SYMMETRY * greater or self.speed < LEAST_SPEED:
            return 0.0
        return self.fall / SURE_FALL + self.speed / SURE_SPEED


class Blinks:
    def __init__(self) -> None:
        self._recent: deque[Lids] = deque()
        self._closing: Closing | None = None

    def interrupt(self) -> None:
        self._recent.clear()
        self._closing = None

    def update(self, lids: Lids) -> Finding | None:
        closing = self._closing
        if closing is None or lids.t - closing.start.t > CLOSING_TIME + LONGEST_BLINK:
            self._closing = self._closing_by(lids)
        elif lids.closure >= closing.peak.closure:
            closing.peak, closing.speed = lids, max(closing.speed, lids.speed)
        elif lids.closure <= closing.peak.closure - REOPENED * closing.fall:
            self.interrupt()
            self._recent.append(lids)
            strength = closing.strength()
            return Finding("blink", confidence(strength)) if strength >= 1 else None
        return None

    def _closing_by(self, lids: Lids) -> Closing | None:
        recent = self._recent
        recent.append(lids)
        while lids.t - recent[0].t > CLOSING_TIME:
            recent.popleft()
        start = min(recent, key=lambda earlier: earlier.left + earlier.right)
        if lids.closure - start.closure < LEAST_FALL:
            return None
        return Closing(start, lids, max(earlier.speed for earlier in recent))


class Eyes:
    def __init__(self, settings: ActionSettings) -> None:
        self._rests = (RestLevel(NARROWEST_REST), RestLevel(NARROWEST_REST))
        self._blinks = Blinks()
        self._holds = (
            Hold("long_blink", settings.long_blink_hold),
            Hold("wink_left", settings.wink_hold),
            Hold("wink_right", settings.wink_hold),
        )
        self._hidden_at = -math.inf

    def update(self, observation: Observation, dt: float) -> Finding | None:
        t, levels, motion = observation.t, observation.levels, observation.motion
        if observation.hidden[LEFT_EYE] or observation.hidden[RIGHT_EYE]:
            self._hidden_at = t
        if t - self._hidden_at < UNCOVER_TIME:
            self._blinks.interrupt()
            return self._hold((None, None, None), dt)
        left, right = (
            rest.excess(closure, dt) / (1 - rest.level)
            for rest, closure in zip(self._rests, levels, strict=False)
        )
        is_touched = max(observation.coverage[eye] for eye in (LEFT_EYE, RIGHT_EYE)) > TOUCHED
        winks = (None, None) if is_touched else (_wink(left, right), _wink(right, left))
        held = self._hold((min(left, right) / SHUT, *winks), dt)
        if held:
            self._blinks.interrupt()
            return held
        speed = (motion.item(1 + LEFT_EYE, DOWNWARD) + motion.item(1 + RIGHT_EYE, DOWNWARD)) / 2
        return self._blinks.update(
            Lids(t, levels.left_eye_closure, levels.right_eye_closure, speed)
        )

    def _hold(self, reaches: tuple[float | None, ...], dt: float) -> Finding | None:
        found = [hold.update(reach, dt) for hold, reach in zip(self._holds, reaches, strict=True)]
        return next(filter(None, found), None)


def _wink(own: float, other: float) -> float:
    return min(own / WINK_SHUT, (own - other) / WINK_LEAD)
