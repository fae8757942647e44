"""Nods and shakes: swings of the head about the neck, in one direction and without a pause."""

from __future__ import annotations

import math

from mien.events import Finding
from mien.recognise.swings import Sample, Swing, Swings, radius

MIN_SWING = 1.8  # degrees
MAX_TRANSIT = 0.9  # seconds through a swing's middle; half a hertz takes 0.5
# Degrees that the head must go back over: one clear nod, or several small ones.
LEAST_RETRACED = 6.5
TALKING_RETRACED = 9.0  # people stress words with small nods
# Looking about is slow too, so a slow gesture must be wide. So many degrees, times the square of
# the seconds from one swing to the next, do not count.
SLOWNESS = {"nod": 14.0, "shake": 25.0}
MAX_ASTRAY = 0.6  # turn about the other axis, as a share of the widest swing
ASTRAY_NOISE = 2.0  # degrees of that which an expression can feign
# The neck's pivot is about half a width behind the face, which therefore moves the way it
# turns. A smile that mimics a turn moves it less; a sway or a bump moves it more, or the other way.
NECK_RADII = (0.2, 1.7)
SWING_RADII = (0.05, 3.0)  # the same for one swing alone, which is measured less well
# A pendulum lingers at each end as long as it takes to cross. A glance stays to read something.
MAX_LINGER = 1.7
BRIEF_LINGER = 0.3  # seconds; too short to read anything
BOUT_GAP = 0.7  # seconds without a swing that end a bout
BOUT_SWING = 2.5  # degrees; smaller swings do not keep one going


class Oscillation:
    """Reports each bout of swinging about one axis once."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._swings = Swings()
        self._bout_until = -math.inf

    def retune(self, sensitivity: float, repeats: int) -> None:
        self._gain, self._repeats = 4 ** (sensitivity - 0.5), repeats

    def in_bout(self, t: float) -> bool:
        return t < self._bout_until

    def interrupt(self) -> None:
        self._swings = Swings()

    def update(self, sample: Sample, talking: bool) -> Finding | None:
        if not self._swings.add(sample) or self._swings.size < MIN_SWING:
            return None
        if self._swings.finished and self._swings.finished[-1].size < MIN_SWING:
            return None
        chain = _unbroken([*self._swings.finished, self._swings.current()])
        if len(chain) < 2 or _astray(chain) > MAX_ASTRAY:
            return None
        if chain[0].left < self._bout_until:
            if min(swing.size for swing in chain[-2:]) >= BOUT_SWING:
                self._prolong(chain)
            return None
        ampleness = self._ampleness(chain, talking)
        if ampleness < 1:
            return None
        self._prolong(chain)
        return Finding(self._name, _confidence(chain, ampleness))

    def _prolong(self, chain: list[Swing]) -> None:
        self._bout_until = chain[-1].arrived + max(BOUT_GAP, MAX_LINGER * chain[-2].transit)

    def _ampleness(self, chain: list[Swing], talking: bool) -> float:
        """1 or more if the chain, or its latest part, goes to and fro enough to be a gesture."""
        best = retraced = 0.0
        for start in reversed(range(len(chain) - 1)):
            part = before, after, *_ = chain[start:]
            slowness = SLOWNESS[self._name] * (after.middle - before.middle) ** 2
            retraced += min(before.size, after.size) - slowness
            if self._is_whole(part) and NECK_RADII[0] <= radius(part) <= NECK_RADII[1]:
                best = max(best, retraced)
        return best * self._gain / (TALKING_RETRACED if talking else LEAST_RETRACED)

    def _is_whole(self, chain: list[Swing]) -> bool:
        *earlier, middle, last = chain
        if len(chain) < 2 * self._repeats:
            return False
        if not earlier:  # down and up is a nod, but aside and back is a glance
            return self._name == "nod" and middle.angle < 0 and last.size >= 0.6 * middle.size
        return min(earlier[-1].size, last.size) >= 0.3 * middle.size


def _unbroken(swings: list[Swing]) -> list[Swing]:
    """The latest swings that are all turns of the neck, with no pause between them."""
    chain: list[Swing] = []
    for swing in reversed(swings):
        if not _is_neck_turn(swing) or (chain and not _turns_back(swing, chain[0])):
            break
        chain.insert(0, swing)
    return chain


def _is_neck_turn(swing: Swing) -> bool:
    return (
        swing.size >= MIN_SWING
        and swing.transit <= MAX_TRANSIT
        and SWING_RADII[0] <= radius([swing]) <= SWING_RADII[1]
    )


def _turns_back(before: Swing, after: Swing) -> bool:
    linger = after.left - before.arrived
    longest = max(BRIEF_LINGER, MAX_LINGER * max(before.transit, after.transit))
    return before.angle * after.angle < 0 and linger <= longest


def _astray(chain: list[Swing]) -> float:
    latest = chain[-3:]
    across = [angle for swing in latest for angle in swing.across]
    return max(max(across) - min(across) - ASTRAY_NOISE, 0) / max(swing.size for swing in latest)


def _confidence(chain: list[Swing], ampleness: float) -> float:
    """Higher for swings that keep to their axis and go further than they must."""
    return (1 - _astray(chain) / 2) * (1 - 0.2 / ampleness)
