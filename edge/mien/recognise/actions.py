"""Long blinks, winks, raised brows and an open mouth, each against the person's own rest."""

from __future__ import annotations

import math

import numpy as np

from mien.face.geometry import REGIONS
from mien.face.levels import Levels
from mien.face.observation import Observation
from mien.recognise.baseline import Baseline
from mien.recognise.changes import region_of
from mien.recognise.eyes import Blinks
from mien.recognise.switches import USUAL, Switchboard, to_share
from mien.recognise.talking import pace_in

LEFT_BROW, RIGHT_BROW, LEFT_EYE, RIGHT_EYE, MOUTH = map(
    REGIONS.index, ("left_brow", "right_brow", "left_eye", "right_eye", "mouth")
)
LEVEL_REGIONS = [region_of(level) for level in Levels._fields]

# The changes from rest at which each action has its usual threshold.
BROW_RAISE = 0.025  # face widths
BROW_STRESS = 0.4  # the share by which they must rise further in talk
ONE_BROW = 0.8  # how much a brow counts that rises alone
MOUTH_GAP = 0.11  # face widths
GRIN = 0.18  # the same in a smile, which parts the lips by itself
GAPE = 0.075  # the same under brows that are held up, which speech alone does not do
SHUT = 0.66  # share of the way from this person's open eye to a shut one
WINK_SHUT = 0.55
WINK_LEAD = 0.4  # of the winking eye over the other, which most people narrow too

NARROWEST_REST = 0.65  # closure; a lid that rests lower than this has nothing to signal with
UNCOVER_TIME = 0.25  # seconds after an eye was hidden in which an edge may still be crossing it
TOUCHED = 0.12  # share of an eye; a fingertip there can make one eye differ from the other
# Degrees from rest beyond which an action is not believed, and over which it fades.
ASIDE, WINK_TURN, BOWED, FADE = 25.0, 20.0, 10.0, 10.0

# Seconds.
REST_MEMORY = 10.0
PATIENCE = 30.0  # an action held this long is how the face is built
LEARN_PERIOD = 0.4
ARRIVAL = 1.5  # after it is found, in which a face may still be in a smile or a yawn
# Changes within which a level is trusted to be at rest, at the usual threshold.
CALM = np.array(Levels(0.2, 0.2, 0.012, 0.012, 0.03, 0.2, 0.2, 0.2, 0.2, 0.3, 0.1, 0.2))
# A level that falls below its rest is learned so many times as fast: slowly, or the end of a frown
# would be a raised brow. But eyes that open, and lips that relax on arrival, are believed at once.
FALLING = np.array(Levels(8, 8, 0.1, 0.1, 0.1, 1, 1, 1, 1, 1, 1, 1))
FALLING_ON_ARRIVAL = np.array(Levels(8, 8, 0.1, 0.1, 8, 8, 8, 1, 1, 1, 1, 1))
LEVEL_SWITCHES = ("long_blink", "long_blink", "brow_raise", "brow_raise", "mouth_open")


class ActionRecogniser:
    def __init__(self, switches: Switchboard, first: Observation) -> None:
        self._switches, self._blinks = switches, Blinks(switches)
        self._baseline = Baseline(np.array(first.levels), REST_MEMORY, PATIENCE, first=1.0)
        self._rest = first.levels
        self._learned_at = self._uncovered_at = -math.inf
        self._eyes_hidden = first.hidden[LEFT_EYE], first.hidden[RIGHT_EYE]
        self._hidden: tuple[bool, ...] | None = None
        self._found_at = first.t
        self.retune()

    def retune(self) -> None:
        """A small move that a low threshold is meant to catch must not be learned as rest."""
        self._calm = CALM.copy()
        for index, name in enumerate(LEVEL_SWITCHES):
            self._calm[index] *= min(self._switches[name].threshold / USUAL, 1.0)

    def update(
        self, observation: Observation, turn: tuple[float, float], talking: float, smiling: bool
    ) -> None:
        """`turn` is the head's yaw and pitch from its rest."""
        if observation.t - self._learned_at >= LEARN_PERIOD or observation.hidden != self._hidden:
            self._learn(observation)
        self._set_eyes(observation, turn)
        switches, pace = self._switches, pace_in(talking) * _fade(math.hypot(*turn) - ASIDE)
        brows = _brow_level(*self._brows(observation))
        # People stress words with their brows. But one who holds them up may then talk.
        stress = 1 if switches["brow_raise"].is_closed else 1 + BROW_STRESS * talking
        switches.set("brow_raise", brows and brows / stress, pace)
        gap = self._gap(observation)
        needed = GRIN if smiling else GAPE if switches["brow_raise"].is_closed else MOUTH_GAP
        switches.set("mouth_open", gap and USUAL * gap / needed, pace)

    def signals(self, observation: Observation) -> dict[str, float | None]:
        """From 0 at rest to 1, or None where the region is hidden."""
        levels, rest, gap = observation.levels, self._rest, self._gap(observation)
        smile = _share(
            (levels.left_smile + levels.right_smile) / 2, (rest.left_smile + rest.right_smile) / 2
        )
        left_brow, right_brow = self._brows(observation)
        left_eye, right_eye = self._lids(observation)
        return {
            "smile": None if gap is None else to_share(smile),
            "mouth_open": to_share(gap and USUAL * gap / MOUTH_GAP),
            "left_brow": to_share(left_brow),
            "right_brow": to_share(right_brow),
            "left_eye": to_share(left_eye),
            "right_eye": to_share(right_eye),
        }

    def _learn(self, observation: Observation) -> None:
        t, hidden, baseline = observation.t, observation.hidden, self._baseline
        dt, self._learned_at = min(t - self._learned_at, 2 * LEARN_PERIOD), t
        if hidden != self._hidden:
            self._hidden, self._visible = hidden, ~np.array(hidden)[LEVEL_REGIONS]
        levels = np.array(observation.levels)
        change = baseline.change(levels, self._visible)
        is_calm = abs(change) < self._calm
        if is_calm.all():
            baseline.learn(levels, 1.0, dt, self._visible)
        else:
            falling = FALLING_ON_ARRIVAL if t < self._found_at + ARRIVAL else FALLING
            speed = np.where(is_calm | (change > 0), 1.0, falling)
            baseline.learn(levels, is_calm | (speed > 1), dt, self._visible * speed)
        self._rest = Levels(*baseline.value.tolist())

    def _brows(self, observation: Observation) -> tuple[float | None, float | None]:
        levels, rest, hidden = observation.levels, self._rest, observation.hidden
        left = (levels.left_brow_height - rest.left_brow_height) * (USUAL / BROW_RAISE)
        right = (levels.right_brow_height - rest.right_brow_height) * (USUAL / BROW_RAISE)
        return None if hidden[LEFT_BROW] else left, None if hidden[RIGHT_BROW] else right

    def _gap(self, observation: Observation) -> float | None:
        if observation.hidden[MOUTH]:
            return None
        return observation.levels.mouth_gap - self._rest.mouth_gap

    def _lids(self, observation: Observation) -> tuple[float | None, float | None]:
        levels, rest, hidden = observation.levels, self._rest, observation.hidden
        left = _share(levels.left_eye_closure, rest.left_eye_closure)
        right = _share(levels.right_eye_closure, rest.right_eye_closure)
        return None if hidden[LEFT_EYE] else left, None if hidden[RIGHT_EYE] else right

    def _set_eyes(self, observation: Observation, turn: tuple[float, float]) -> None:
        switches, rest, (yaw, pitch) = self._switches, self._rest, turn
        eyes_hidden = observation.hidden[LEFT_EYE], observation.hidden[RIGHT_EYE]
        if eyes_hidden != self._eyes_hidden:
            self._eyes_hidden, self._uncovered_at = eyes_hidden, observation.t
        left, right = self._lids(observation)
        if observation.t - self._uncovered_at < UNCOVER_TIME:
            left = right = None
        left = None if rest.left_eye_closure > NARROWEST_REST else left
        right = None if rest.right_eye_closure > NARROWEST_REST else right
        wider = right if left is None or (right is not None and right < left) else left
        upright = _fade(-pitch - BOWED)
        switches.set("long_blink", wider and USUAL * wider / SHUT, upright)
        coverage = observation.coverage
        if left is None or right is None or max(coverage[LEFT_EYE], coverage[RIGHT_EYE]) > TOUCHED:
            switches.set("wink_left", None)
            switches.set("wink_right", None)
        else:
            facing = upright * _fade(abs(yaw) - WINK_TURN)
            switches.set("wink_left", _wink_level(left, right), facing)
            switches.set("wink_right", _wink_level(right, left), facing)
        self._blinks.update(observation, left is not None, right is not None)


def _share(level: float, rest: float) -> float:
    """Of the way from rest to 1."""
    return (level - rest) / (1 - rest if rest < 0.8 else 0.2)


def _fade(degrees_too_far: float) -> float:
    return 1.0 if degrees_too_far <= 0 else max(1 - degrees_too_far / FADE, 0.0)


def _brow_level(left: float | None, right: float | None) -> float | None:
    if left is None or right is None:
        return right if left is None else left
    return max((left + right) / 2, ONE_BROW * max(left, right))


def _wink_level(own: float, other: float) -> float:
    return USUAL * min(own / WINK_SHUT, (own - other) / WINK_LEAD)
