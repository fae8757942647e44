"""One face's expressions, by Black and Yacoob's rules (their Table 3 and section 4.3)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mien.events import EXPRESSIONS, Finding
from mien.face.geometry import REGIONS
from mien.face.observation import Observation
from mien.recognise.expressions.predicates import FEATURE_THRESHOLDS, rates_of
from mien.tuning import ExpressionSettings


class Actions(NamedTuple):
    """The movements that Table 3 names, in multiples of their thresholds.

    A negative one is the opposite movement, and a hidden feature does nothing.
    """

    brows_raising: float = 0
    brows_inward: float = 0
    inner_brows_raising: float = 0
    mouth_curving_upward: float = 0
    mouth_expansion: float = 0
    mouth_horizontal_expansion: float = 0
    mouth_vertical_expansion: float = 0
    mouth_horizontal_deformation: float = 0


def beginnings(a: Actions) -> list[float]:
    """Table 3, in the order of EXPRESSIONS, with min for "and" and max for "or".

    Each ending is its beginning reversed. A rule is satisfied above 1.
    """
    widening = max(a.mouth_expansion, a.mouth_horizontal_deformation)
    return [
        min(-a.brows_raising, a.brows_inward, -a.mouth_expansion),
        min(a.mouth_horizontal_expansion, -a.brows_raising),
        min(a.mouth_expansion, a.inner_brows_raising, a.brows_inward),
        min(a.mouth_curving_upward, widening),
        min(-a.mouth_curving_upward, a.inner_brows_raising, a.brows_inward),
        min(a.brows_raising, a.mouth_vertical_expansion),
    ]


# Each action's threshold, as a multiple of that in Table 1 for the parameter that measures it.
# They were fitted to the posed clips and speech of people in folds 0 to 2.
THRESHOLDS = Actions(
    brows_raising=2 * FEATURE_THRESHOLDS["a3"].size,
    brows_inward=0.15 * FEATURE_THRESHOLDS["a0"].size,
    inner_brows_raising=2 * FEATURE_THRESHOLDS["a3"].size,
    mouth_curving_upward=1.6 * FEATURE_THRESHOLDS["c"].size,
    mouth_expansion=0.25 * FEATURE_THRESHOLDS["div"].size,
    mouth_horizontal_expansion=0.1 * FEATURE_THRESHOLDS["def"].size,
    mouth_vertical_expansion=0.1 * FEATURE_THRESHOLDS["def"].size,
    mouth_horizontal_deformation=1.5 * FEATURE_THRESHOLDS["def"].size,
)
INNER_BROW = 0.15  # face widths from a brow's centre

# Seconds.
SMOOTHING = 0.25  # lets movements that come one after the other overlap, and evens out speech
PERSISTENCE = 0.115  # the paper's four frames at 30 fps
APEX_PAUSE = 0.2
AFTERMATH = 0.5  # after an ending, whose tail would be taken for another's beginning
LONGEST_COVER = 1.5
LONGEST_EPISODE = 30.0
LONGEST_STEP = 0.1  # that one frame can speak for
RELAXED = 0.35  # an expression too slow for its ending rule is over at this share of its extent

_BROWS = [(REGIONS.index("left_brow"), -1), (REGIONS.index("right_brow"), 1)]  # and inward's sign
_MOUTH = REGIONS.index("mouth")


def measure(observation: Observation) -> np.ndarray:
    """The Actions in one frame."""
    rows, hidden = observation.motion[1:].tolist(), observation.hidden
    brows = [
        (-b["a3"], inward * b["a0"], -b["a3"] - inward * INNER_BROW * b["a4"])
        for index, inward in _BROWS
        if not hidden[index]
        for b in [rates_of(rows[index])]
    ]
    m = rates_of(rows[_MOUTH])
    mouth = np.array([-m["c"], m["div"], m["a1"], m["a5"], m["def"]]) * (not hidden[_MOUTH])
    return np.concatenate([np.mean(brows or [(0, 0, 0)], axis=0), mouth]) / THRESHOLDS


@dataclass
class Episode:
    index: int  # in EXPRESSIONS
    began_at: float
    moved_at: float
    seen_at: float
    confidence: float
    direction: np.ndarray  # of the actions that began it
    extent: float  # how far they have gone
    peak: float
    is_reported: bool  # settled as it begins, whatever is disabled later
    ending_for: float = 0.0
    past_apex: bool = False


class RuleRecogniser:
    """One episode at a time: of two that conflict, the earlier wins."""

    def __init__(self, settings: ExpressionSettings) -> None:
        self.retune(settings)
        self._actions = np.zeros(len(THRESHOLDS))
        self._strengths = [0.0] * len(EXPRESSIONS)
        self._held_for = [0.0] * len(EXPRESSIONS)
        self._episode: Episode | None = None
        self._t: float | None = None
        self._ended_at = -math.inf

    def retune(self, settings: ExpressionSettings) -> None:
        self._gain = 2 ** (2 * settings.sensitivity - 1)
        self._disabled = settings.disabled

    def inferred(self) -> dict[str, dict[str, float]]:
        """The rules infer nothing of hidden regions."""
        return {}

    @property
    def expression(self) -> str | None:
        episode = self._episode
        return EXPRESSIONS[episode.index] if episode and episode.is_reported else None

    @property
    def probabilities(self) -> np.ndarray:
        """Scores in the order of CLASSES. They sum to 1, but are not calibrated."""
        odds = np.append(np.maximum(self._strengths, 0) ** 2 / 2, 1)
        if self._episode is None:
            return odds / odds.sum()
        scores = (1 - self._episode.confidence) * odds / odds.sum()
        scores[self._episode.index] += self._episode.confidence
        return scores

    def update(self, observation: Observation, talking: float = 0.0) -> list[Finding]:
        t = observation.t
        dt, self._t = 0.0 if self._t is None else min(t - self._t, LONGEST_STEP), t
        share = 1 - math.exp(-dt / SMOOTHING)
        self._actions += share * (self._gain * measure(observation) - self._actions)
        self._strengths = beginnings(Actions(*self._actions.tolist()))
        if self._episode:
            return self._continue(self._episode, observation, dt)
        self._held_for = [
            held + dt if strength > 1 and t - self._ended_at > AFTERMATH else 0
            for held, strength in zip(self._held_for, self._strengths, strict=True)
        ]
        return self._begin(t) if max(self._held_for) >= PERSISTENCE else []

    def finish(self) -> list[Finding]:
        findings = self._report("end")
        self._episode, self._held_for = None, [0.0] * len(EXPRESSIONS)
        return findings

    def _begin(self, t: float) -> list[Finding]:
        index = max(range(len(EXPRESSIONS)), key=lambda k: (self._held_for[k], self._strengths[k]))
        speed = float(np.linalg.norm(self._actions))
        extent, confidence = speed * self._held_for[index], _confidence(self._strengths[index])
        direction, is_reported = self._actions / speed, EXPRESSIONS[index] not in self._disabled
        self._episode = Episode(index, t, t, t, confidence, direction, extent, extent, is_reported)
        return self._report("begin")

    def _continue(self, episode: Episode, observation: Observation, dt: float) -> list[Finding]:
        t, strength = observation.t, self._strengths[episode.index]
        ending = beginnings(Actions(*(-self._actions).tolist()))[episode.index]
        episode.ending_for = episode.ending_for + dt if ending > 1 else 0
        episode.extent += float(episode.direction @ self._actions) * dt
        episode.peak = max(episode.peak, episode.extent)
        episode.confidence = max(episode.confidence, _confidence(strength))
        if strength > 1:
            episode.moved_at = t
        if not observation.hidden[_MOUTH]:  # every rule needs it
            episode.seen_at = t
        is_over = (
            episode.ending_for >= PERSISTENCE
            or episode.extent < RELAXED * episode.peak
            or t - episode.seen_at > LONGEST_COVER
            or t - episode.began_at > LONGEST_EPISODE
        )
        findings = []
        if not episode.past_apex and (is_over or t - episode.moved_at >= APEX_PAUSE):
            episode.past_apex = True
            findings += self._report("apex")
        if is_over:
            self._ended_at = t
            findings += self.finish()
        return findings

    def _report(self, phase: str) -> list[Finding]:
        """A disabled expression still has its episode, so that it is not taken for another."""
        if self._episode is None or self.expression is None:
            return []
        return [Finding(self.expression, self._episode.confidence, phase)]


def _confidence(strength: float) -> float:
    return max(strength, 0) / (1 + max(strength, 0))
