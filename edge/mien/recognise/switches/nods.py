"""Nods and shakes: swings of the head about the neck, in one direction and without a pause."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import pairwise

from mien.recognise.switches.board import Switchboard
from mien.recognise.switches.swings import Sample, Swing, Swings, radius
from mien.recognise.switches.switch import NEAR

# From a gesture's name, the time and the ease that was set, to why it is not meant, or "".
Doubt = Callable[[str, float, float], str]

MAX_TRANSIT = 0.9  # seconds through a swing's middle; half a hertz takes 0.5
# Degrees that the head must go back over: one clear nod, or several small ones.
LEAST_RETRACED = 6.5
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
# Seconds from swing to swing in a tremor, which is quicker than people nod; that may pass for the
# same; and for which a burst is remembered.
TREMOR_BEAT, LIKE_TREMOR, TREMOR_MEMORY = 0.125, 0.16, 600.0


class Tremor:
    """Bursts of quick swings. One may be a gesture, but not those that keep coming back."""

    def __init__(self) -> None:
        self._bursts, self._seen_at = 0, -math.inf

    def note(self, swings: list[Swing]) -> None:
        t = swings[-1].middle
        if len(swings) >= 5 and _beat(swings[-5:]) < TREMOR_BEAT:
            earlier = self._bursts if t - self._seen_at < TREMOR_MEMORY else 0
            self._bursts, self._seen_at = earlier + (t - self._seen_at > BOUT_GAP), t

    def explains(self, chain: list[Swing]) -> bool:
        is_known = self._bursts > 1 and chain[-1].middle - self._seen_at < TREMOR_MEMORY
        return is_known and _beat(chain[-3:]) < LIKE_TREMOR


class Oscillation:
    """Reports each bout of swinging about one axis once."""

    def __init__(self, name: str, switches: Switchboard, doubt: Doubt) -> None:
        self._name, self._switches, self._doubt = name, switches, doubt
        self._swings, self._tremor = Swings(0.0), Tremor()
        self._bout_until = -math.inf
        self._previous: Swing | None = None  # the latest finished swing
        self._chain: list[Swing] = []  # the unbroken swings that end with it
        self._miss: tuple[float, str, float] | None = None  # when it is over, why, and its reach

    def retune(self, sensitivity: float, repeats: int, least_swing: float) -> None:
        self._ease, self._least_swings = 4 ** (sensitivity - 0.5), 2 * repeats
        self._swings.least = least_swing

    def in_bout(self, t: float) -> bool:
        return t < self._bout_until

    def interrupt(self) -> None:
        self._swings = Swings(self._swings.least)

    def update(self, sample: Sample) -> None:
        if self._miss and sample.t > self._miss[0]:
            self._switches.miss(self._name, *self._miss[1:])
            self._miss = None
        swings = self._swings
        if not swings.add(sample) or swings.size < swings.least or not swings.finished:
            return
        previous = swings.finished[-1]
        if previous is not self._previous:
            finished = list(swings.finished)
            self._previous, self._chain = previous, _unbroken(self._name, finished)
            self._tremor.note(finished)
        # Most swings cannot complete a gesture, which is quickly seen.
        least = BOUT_SWING if self.in_bout(sample.t) else LAST_SHARE * previous.size
        if not self._chain or swings.size < least:
            return
        latest = swings.current()
        chain = [*self._chain, latest]
        is_chained = (
            latest.size >= swings.least
            and _is_neck_turn(latest)
            and _turns_back(self._name, previous, latest)
        )
        if not is_chained or _astray(chain) > MAX_ASTRAY or self._tremor.explains(chain):
            return
        if chain[0].left >= self._bout_until:
            self._consider(chain, sample.t)
        elif min(previous.size, latest.size) >= BOUT_SWING:
            self._bout_until = _end_of(chain)

    def _consider(self, chain: list[Swing], t: float) -> None:
        reach = max(self._reach(chain[start:]) for start in range(len(chain) - 1))
        if reach < NEAR:
            return
        if fault := "too small" if reach < 1 else self._doubt(self._name, t, self._ease):
            self._miss = _end_of(chain), fault, reach
            return
        self._bout_until, self._miss = _end_of(chain), None
        self._switches.pulse(self._name, t, chain[0].left, _confidence(chain, reach))

    def _reach(self, chain: list[Swing]) -> float:
        """1 or more if these swings go to and fro enough."""
        if not (self._is_whole(chain) and NECK_RADII[0] <= radius(chain) <= NECK_RADII[1]):
            return 0.0
        retraced = sum(
            min(before.size, after.size)
            - SLOWNESS[self._name] * (after.middle - before.middle) ** 2
            for before, after in pairwise(chain)
        )
        return self._ease * retraced / LEAST_RETRACED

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


def _beat(swings: list[Swing]) -> float:
    return (swings[-1].middle - swings[0].middle) / (len(swings) - 1)


def _end_of(chain: list[Swing]) -> float:
    return chain[-1].arrived + max(BOUT_GAP, BOUT_TRANSITS * chain[-2].transit)


def _unbroken(name: str, swings: list[Swing]) -> list[Swing]:
    """The latest swings that are all turns of the neck, with no pause between them."""
    chain: list[Swing] = []
    for swing in reversed(swings):
        if not _is_neck_turn(swing) or (chain and not _turns_back(name, swing, chain[0])):
            break
        chain.insert(0, swing)
    return chain


def _is_neck_turn(swing: Swing) -> bool:
    return swing.transit <= MAX_TRANSIT and SWING_RADII[0] <= radius([swing]) <= SWING_RADII[1]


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
