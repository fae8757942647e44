"""Nods and shakes: swings of the head about the neck, in one direction and without a pause."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import pairwise

from mien.recognise.switches.board import Switchboard
from mien.recognise.switches.swings import Sample, Swing, Swings
from mien.recognise.switches.switch import NEAR, confidence

# From a gesture's name, the time and the ease that was set, to why it is not meant, or "".
Doubt = Callable[[str, float, float], str]

# Degrees that the head must go back over: one clear nod, or several small ones.
LEAST_RETRACED = 6.5
# Looking about is slow too, so a slow gesture must be wide. So many degrees, times the square of
# the seconds from one swing to the next, do not count.
SLOWNESS = 14.0
LAST_SHARE = 0.3  # of a swing that the ones beside it must have; a single nod needs twice that
# A pendulum lingers at each end so many times as long as it takes to cross. A glance stays to look.
MAX_LINGER = {"nod": 1.7, "shake": 1.2}
# Seconds.
LONGEST_LINGER = 0.7  # at the end of a swing; any longer is a pose, and ends a bout
TREMOR_BEAT = 0.125  # from swing to swing in a tremor, which is quicker than people nod
TREMOR_MEMORY = 600.0


class Tremor:
    """Bursts of quick swings. One may be a gesture, but not those that keep coming back."""

    def __init__(self) -> None:
        self._bursts, self._seen_at = 0, -math.inf

    def note(self, swings: list[Swing]) -> None:
        t = swings[-1].middle
        if len(swings) >= 5 and _beat(swings[-5:]) < TREMOR_BEAT:
            earlier = self._bursts if t - self._seen_at < TREMOR_MEMORY else 0
            self._bursts, self._seen_at = earlier + (t - self._seen_at > LONGEST_LINGER), t

    def explains(self, chain: list[Swing]) -> bool:
        is_known = self._bursts > 1 and chain[-1].middle - self._seen_at < TREMOR_MEMORY
        return is_known and _beat(chain[-3:]) < 1.3 * TREMOR_BEAT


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
        least = 0 if self.in_bout(sample.t) else LAST_SHARE * previous.size
        if not self._chain or swings.size < least:
            return
        latest = swings.current()
        chain = [*self._chain, latest]
        if latest.size < swings.least or not _turns_back(self._name, previous, latest):
            return
        if self._tremor.explains(chain):
            return
        if chain[0].left >= self._bout_until:
            self._consider(chain, sample.t)
        elif min(previous.size, latest.size) >= LEAST_RETRACED / 3:
            self._bout_until = _end_of(chain)

    def _consider(self, chain: list[Swing], t: float) -> None:
        reach = max(self._reach(chain[start:]) for start in range(len(chain) - 1))
        if reach < NEAR:
            return
        if fault := "too small" if reach < 1 else self._doubt(self._name, t, self._ease):
            self._miss = _end_of(chain), fault, reach
            return
        self._bout_until, self._miss = _end_of(chain), None
        self._switches.pulse(self._name, t, chain[0].left, confidence(reach))

    def _reach(self, chain: list[Swing]) -> float:
        """1 or more if these swings go to and fro enough."""
        retraced = sum(
            min(one.size, other.size) - SLOWNESS * (other.middle - one.middle) ** 2
            for one, other in pairwise(chain)
        )
        return self._is_whole(chain) * self._ease * retraced / LEAST_RETRACED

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
    return chain[-1].arrived + max(LONGEST_LINGER, 2 * chain[-2].transit)


def _unbroken(name: str, swings: list[Swing]) -> list[Swing]:
    """The latest swings with no pause between them."""
    chain = swings[-1:]
    for swing in swings[-2::-1]:
        if not _turns_back(name, swing, chain[0]):
            break
        chain.insert(0, swing)
    return chain


def _turns_back(name: str, before: Swing, after: Swing) -> bool:
    transit, linger = max(before.transit, after.transit), after.left - before.arrived
    longest = min(max(LONGEST_LINGER / 2, MAX_LINGER[name] * transit), LONGEST_LINGER)
    return before.angle * after.angle < 0 and linger <= longest
