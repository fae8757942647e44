"""Nods and shakes: swings of the head about the neck, in one direction and without a pause."""

from __future__ import annotations

import math

from mien.events import Finding
from mien.recognise.swings import Sample, Swing, Swings

MIN_SWING = 1.8  # degrees
MIN_SPEED = 12.0  # degrees a second through a swing's middle; fidgeting is slower
MAX_TRANSIT = 0.9  # seconds; half a hertz takes 0.5
# Degrees of all the swings together: one clear nod, or several small ones.
MIN_TRAVEL = 12.0
TALKING_TRAVEL = 20.0  # people stress words with small nods
MAX_ASTRAY = 0.6  # turn about the other axis, as a share of the widest swing
# The neck's pivot is about 0.65 face widths behind the face, which therefore moves the way it
# turns. A smile that mimics a turn moves it less; a sway or a bump moves it more, or the other way.
NECK_RADII = (0.12, 2.4)
# A pendulum lingers at each end as long as it takes to cross. A glance stays to read something.
MAX_LINGER = 1.9
BRIEF_LINGER = 0.3  # seconds; too short to read anything
BOUT_GAP = 0.7  # seconds without a swing that end a bout


class Oscillation:
    """Reports each bout of swinging about one axis once."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._swings = Swings()
        self._bout_until = -math.inf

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
        least = TALKING_TRAVEL if talking else MIN_TRAVEL
        travel = sum(swing.size for swing in chain)
        going_on = chain[0].left < self._bout_until
        if not going_on and (travel < least or not self._is_gesture(chain)):
            return None
        self._bout_until = chain[-1].arrived + max(BOUT_GAP, 3 * chain[-2].transit)
        return None if going_on else Finding(self._name, _confidence(chain, travel / least))

    def _is_gesture(self, chain: list[Swing]) -> bool:
        *earlier, middle, last = chain
        if not earlier:  # down and up is a nod, but aside and back is a glance
            return self._name == "nod" and middle.angle < 0 and last.size >= 0.65 * middle.size
        return min(earlier[-1].size, last.size) >= 0.3 * middle.size


def _unbroken(swings: list[Swing]) -> list[Swing]:
    """The latest swings that are all turns of the neck, with no pause between them."""
    chain: list[Swing] = []
    for swing in reversed(swings):
        if not _is_neck_turn(swing) or (chain and _pauses(swing, chain[0])):
            break
        chain.insert(0, swing)
    return chain


def _is_neck_turn(swing: Swing) -> bool:
    return (
        swing.size >= MIN_SWING
        and swing.transit <= min(MAX_TRANSIT, 0.7 * swing.size / MIN_SPEED)
        and NECK_RADII[0] <= swing.shift / math.radians(swing.angle) <= NECK_RADII[1]
    )


def _pauses(before: Swing, after: Swing) -> bool:
    linger = after.left - before.arrived
    return linger > max(BRIEF_LINGER, MAX_LINGER * max(before.transit, after.transit))


def _astray(chain: list[Swing]) -> float:
    latest = chain[-3:]
    across = [angle for swing in latest for angle in swing.across]
    return (max(across) - min(across)) / max(swing.size for swing in latest)


def _confidence(chain: list[Swing], ampleness: float) -> float:
    """Higher for swings that keep to their axis and go further than they must."""
    return (1 - _astray(chain) / 2) * (1 - 0.2 / ampleness)
