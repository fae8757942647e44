"""Blinks.

A blink is told by its shape in time and not by a level, so that narrow eyes, glasses and a squint
make no difference: both lids fall within a few frames, and come up again.
"""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from mien.face.levels import Levels
from mien.recognise.switches.board import Switchboard
from mien.recognise.switches.switch import USUAL, State, confidence

CLOSING_TIME = 0.35  # seconds in which a blink's lids fall, from the reading before
LONGEST_BLINK = 0.8  # seconds from then until they are up again
FALL = 0.17  # of closure, at the usual threshold
REOPENED = 0.4  # share of the fall that is undone when a blink is over
LEAST_SYMMETRY = 0.15  # the lesser lid's fall over the greater's; a wink has less


class Lids(NamedTuple):
    t: float
    closure: float  # the mean of the two
    left: float
    right: float


@dataclass
class Closing:
    """A fall of the lids that may turn out to be a blink."""

    start: Lids
    peak: Lids

    @property
    def fall(self) -> float:
        return self.peak.closure - self.start.closure

    def is_over(self, now: Lids) -> bool:
        return now.closure <= self.peak.closure - REOPENED * self.fall

    def strength(self) -> float:
        """1 or more for a blink."""
        lesser, greater = sorted(
            (self.peak.left - self.start.left, self.peak.right - self.start.right)
        )
        if lesser < LEAST_SYMMETRY * greater:
            return 0.0
        return self.fall / FALL


class Blinks:
    def __init__(self, switches: Switchboard) -> None:
        self.last_at = -math.inf  # of a blink by the usual settings, reported or not
        self._switches = switches
        self._others = [switches[name] for name in ("long_blink", "wink_left", "wink_right")]
        self._recent: deque[Lids] = deque()
        self._closing: Closing | None = None

    def update(self, t: float, levels: Levels, has_left: bool, has_right: bool) -> None:
        """An eye that is hidden or always shut leaves the blink to the other."""
        if not (has_left or has_right):
            self._interrupt()
            return
        left, right = levels[0 if has_left else 1], levels[1 if has_right else 0]
        self._follow(Lids(t, (left + right) / 2, left, right))

    def _may_wink(self) -> bool:
        """A wink may begin with both lids down."""
        return any(other.state is State.COUNTING for other in self._others[1:])

    def _interrupt(self) -> None:
        self._recent.clear()
        self._closing = None

    def _follow(self, lids: Lids) -> None:
        closing = self._closing
        if closing is None or lids.t - closing.start.t > LONGEST_BLINK:
            self._closing = self._closing_by(lids)
        elif lids.closure >= closing.peak.closure:
            closing.peak = lids
        elif closing.is_over(lids) and not self._may_wink():
            self._interrupt()
            self._recent.append(lids)
            if any(other.closed_at > closing.start.t for other in self._others):
                return
            switch = self._switches["blink"]
            self.last_at = lids.t if closing.strength() >= 1 else self.last_at
            reach = closing.strength() * USUAL / switch.threshold
            if reach >= 1 and lids.t - closing.start.t >= switch.hold:
                self._switches.pulse("blink", lids.t, closing.start.t, confidence(reach))

    def _closing_by(self, lids: Lids) -> Closing | None:
        recent = self._recent
        recent.append(lids)
        while lids.t - recent[0].t > CLOSING_TIME:
            recent.popleft()
        start = min(recent, key=lambda earlier: earlier.closure)
        least = FALL * min(self._switches["blink"].threshold / USUAL, 1)
        if lids.closure - start.closure < least:
            return None
        t = max(own.t for own in recent if own.closure < start.closure + least / 2)
        return Closing(start._replace(t=t), lids)
