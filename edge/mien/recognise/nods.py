"""Nods and shakes: swings of the head about the neck, in one direction and without a pause."""

from __future__ import annotations

import math
from itertools import pairwise

from mien.recognise.swings import MIN_SWING, Sample, Swing, Swings, radius
from mien.recognise.switches import Switchboard

MAX_TRANSIT = 0.9  # seconds through a swing's middle; half a hertz takes 0.5
# Degrees that the head must go back over: one clear nod, or several small ones.
LEAST_RETRACED = 6.5
SENSITIVITY_RANGE = 4.0  # how many times as much that is at the lowest sensitivity as the highest
# A talker's head is seldom still, and its swings are slow and stray off their axis. A gesture that
# is meant starts from stillness or else is brisk. So doubt grows with the unrest before a bout.
STILL, RESTLESS = 4.0, 14.0  # degrees a second
SILENT_DOUBT = 0.3  # the share of it that is left without talk
IDLE_SWING, IDLE_SPEED = 2.0, 35.0  # degrees, and degrees a second, that full doubt takes off
ASTRAY_DOUBT = 4.0
# Looking about is slow too, so a slow gesture must be wide. So many degrees, times the square of
# the seconds from one swing to the next, do not count.
SLOWNESS = {"nod": 14.0, "shake": 25.0}
LAST_SHARE = 0.3  # of a swing that the ones beside it must have; a single nod needs twice that
MAX_ASTRAY = 0.7  # turn about the other axis, as a share of the widest swing
ASTRAY_NOISE = 2.0  # degrees of that which an expression can feign
# The neck's pivot is about half a width behind the face, which therefore moves the way it
# turns. A smile that mimics a turn moves it less; a sway or a bump moves it more, or the other way.
NECK_RADII = (0.2, 1.7)
SWING_RADII = (0.05, 3.0)  # the same for one swing alone, which is measured less well
# A pendulum lingers at each end as long as it takes to cross. A glance stays to read something.
MAX_LINGER = {"nod": 1.7, "shake": 1.2}
BRIEF_LINGER = 0.3  # seconds; too short to read anything
LONGEST_LINGER = 0.7  # seconds; any longer is a pose, however slowly the head came to it
BOUT_GAP, BOUT_TRANSITS = 0.7, 1.7  # a bout ends after so many seconds and transits of no swing
BOUT_SWING = 2.5  # degrees; smaller swings do not keep one going


class Oscillation:
    """Reports each bout of swinging about one axis once."""

    def __init__(self, name: str, switches: Switchboard) -> None:
        self._name, self._switches = name, switches
        self._swings = Swings()
        self._bout_until = -math.inf
        self._previous: Swing | None = None  # the latest finished swing
        self._chain: list[Swing] = []  # the unbroken swings that end with it
        self._least_size = 0.0

    def retune(self, sensitivity: float, repeats: int) -> None:
        self._gain, self._least_swings = SENSITIVITY_RANGE ** (sensitivity - 0.5), 2 * repeats
        self._needed = LEAST_RETRACED / self._gain

    def in_bout(self, t: float) -> bool:
        return t < self._bout_until

    def interrupt(self) -> None:
        self._swings = Swings()

    def update(self, sample: Sample, talking: float) -> None:
        swings = self._swings
        if not swings.add(sample) or swings.size < MIN_SWING or not swings.finished:
            return
        previous = swings.finished[-1]
        # Most swings cannot complete a gesture, which is quickly seen.
        least = BOUT_SWING if self.in_bout(sample.t) else LAST_SHARE * previous.size
        if swings.size < least:
            return
        if (
            previous.size < MIN_SWING
            or sample.t - previous.arrived > LONGEST_LINGER + 2 * MAX_TRANSIT
        ):
            return
        if previous is not self._previous:
            self._previous, self._chain = previous, _unbroken(self._name, list(swings.finished))
            self._least_size = self._least_to_reach(talking)
        if not self._chain or (swings.size < self._least_size and not self.in_bout(sample.t)):
            return
        latest = swings.current()
        if not (_is_neck_turn(latest) and _turns_back(self._name, previous, latest)):
            return
        chain = [*self._chain, latest]
        if _astray(chain) > MAX_ASTRAY:
            return
        if chain[0].left < self._bout_until:
            if min(swing.size for swing in chain[-2:]) >= BOUT_SWING:
                self._prolong(chain)
            return
        reach = max(self._reach(chain[start:], talking) for start in range(len(chain) - 1))
        if reach >= 1:
            self._prolong(chain)
            self._switches.pulse(self._name, _confidence(chain, reach), sample.t)

    def _prolong(self, chain: list[Swing]) -> None:
        self._bout_until = chain[-1].arrived + max(BOUT_GAP, BOUT_TRANSITS * chain[-2].transit)

    def _least_to_reach(self, talking: float) -> float:
        """Degrees that the next swing needs at least. Until then it is not worth measuring."""
        least = math.inf
        for start in range(len(self._chain)):
            chain = self._chain[start:]
            sizes = _doubted(chain, self._doubt(chain, talking))
            missing = self._needed - sum(map(min, pairwise(sizes)))
            least = min(least, missing if missing <= sizes[-1] else math.inf)
        return least

    def _doubt(self, chain: list[Swing], talking: float) -> float:
        restless = min(max((chain[0].unrest - STILL) / (RESTLESS - STILL), 0.0), 1.0)
        return restless * (SILENT_DOUBT + (1 - SILENT_DOUBT) * talking) / self._gain

    def _reach(self, chain: list[Swing], talking: float) -> float:
        """1 or more if these swings go to and fro enough to be meant."""
        if not self._is_whole(chain):
            return 0.0
        doubt, needed = self._doubt(chain, talking), self._needed
        slowness = sum((after.middle - before.middle) ** 2 for before, after in pairwise(chain))
        retraced = sum(map(min, pairwise(_doubted(chain, doubt)))) - SLOWNESS[self._name] * slowness
        if retraced < needed or not NECK_RADII[0] <= radius(chain) <= NECK_RADII[1]:
            return 0.0
        return retraced / needed / (1 + ASTRAY_DOUBT * doubt * _astray(chain))

    def _is_whole(self, chain: list[Swing]) -> bool:
        if len(chain) < self._least_swings:
            return False
        *earlier, middle, last = chain
        if not earlier:  # down and up is a nod, but aside and back is a glance
            return (
                self._name == "nod"
                and middle.angle < 0
                and last.size >= 2 * LAST_SHARE * middle.size
            )
        return min(earlier[-1].size, last.size) >= LAST_SHARE * middle.size


def _doubted(chain: list[Swing], doubt: float) -> list[float]:
    """The swings' sizes, less what a restless head does anyway."""
    return [max(s.size - doubt * (IDLE_SWING + IDLE_SPEED * s.transit), 0.0) for s in chain]


def _unbroken(name: str, swings: list[Swing]) -> list[Swing]:
    """The latest swings that are all turns of the neck, with no pause between them."""
    chain: list[Swing] = []
    for swing in reversed(swings):
        if not _is_neck_turn(swing) or (chain and not _turns_back(name, swing, chain[0])):
            break
        chain.insert(0, swing)
    return chain


def _is_neck_turn(swing: Swing) -> bool:
    return (
        swing.size >= MIN_SWING
        and swing.transit <= MAX_TRANSIT
        and SWING_RADII[0] <= radius([swing]) <= SWING_RADII[1]
    )


def _turns_back(name: str, before: Swing, after: Swing) -> bool:
    linger = after.left - before.arrived
    longest = max(BRIEF_LINGER, MAX_LINGER[name] * max(before.transit, after.transit))
    return before.angle * after.angle < 0 and linger <= min(longest, LONGEST_LINGER)


def _astray(chain: list[Swing]) -> float:
    latest = chain[-3:]
    across = [angle for swing in latest for angle in swing.across]
    return max(max(across) - min(across) - ASTRAY_NOISE, 0) / max(swing.size for swing in latest)


def _confidence(chain: list[Swing], reach: float) -> float:
    """Higher for swings that keep to their axis and go further than they must."""
    return (1 - _astray(chain) / 2) * (1 - 0.2 / reach)
