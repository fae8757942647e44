"""From a stream of class probabilities to episodes with a beginning, an apex and an ending.

An expression is held, and the faces of speech pass. So evidence that the face is not neutral must
gather for a while, and one name must then stand out.
"""

from __future__ import annotations

import math

from mien.events import EXPRESSIONS, HAPPINESS, NEUTRAL, Finding
from mien.recognise.talking import pace_in
from mien.tuning import ExpressionSettings

# Evidence gathers while the probability of any expression is above a bar, and drains below it.
# At the default sensitivity:
BAR = 0.34
# Seconds of certainty that begin an episode; less certainty takes longer. A smile is told sooner
# than the others. Speech feigns them all for a moment, so time in talk counts for less,
# and least for those others.
SMILE_HOLD, HOLD = 0.14, 0.21
TALK_MEMORY = 4.0  # seconds; a pause in talk has its faces too
CLEAR = 0.53  # the likeliest one's share; a wrong name is worse than none
# An open episode goes on at a lower bar, unless its name is ruled out, and rides out a dip.
STAY, OWN_STAY = 0.16, 0.01
DIP = 0.5  # seconds
APEX_RISE = 0.4  # growth in log odds that shows that an expression is still building
APEX_PAUSE = 0.25  # seconds without it


class Episodes:
    """One episode at a time: of two that conflict, the earlier wins (Black and Yacoob, 4.3)."""

    def __init__(self, settings: ExpressionSettings) -> None:
        self.retune(settings)
        self._evidence = self._expressive = self._talking = 0.0
        self._open: int | None = None
        self._is_reported = False
        self._peak = self._peak_at = self._held_at = self._confidence = 0.0
        self._past_apex = False

    def retune(self, settings: ExpressionSettings) -> None:
        """An episode that is open ends as it began, reported or not."""
        caution = 1 - 2 * settings.sensitivity
        self._bar = BAR + caution * (0.7 * (1 - BAR) if caution > 0 else BAR - STAY)
        self._patience = 2**caution
        self._disabled = settings.disabled

    @property
    def is_open(self) -> bool:
        return self._open is not None

    @property
    def expression(self) -> str | None:
        return EXPRESSIONS[self._open] if self._open is not None and self._is_reported else None

    def update(
        self, probabilities: list[float], t: float, dt: float, steady: bool, talking: float = 0.0
    ) -> list[Finding]:
        """Nothing begins unless the view of the face is `steady`."""
        before, self._expressive = self._expressive, 1 - probabilities[NEUTRAL]
        self._talking = max(talking, self._talking * math.exp(-dt / TALK_MEMORY))
        if self._open is not None:
            return self._continue(probabilities[self._open], t)
        excess = ((before + self._expressive) / 2 - self._bar) / (1 - self._bar)
        likeliest = probabilities.index(max(probabilities[:NEUTRAL]))
        pace = pace_in(self._talking)
        hold, pace = (SMILE_HOLD, pace) if likeliest == HAPPINESS else (HOLD, pace**1.4)
        self._evidence = max(self._evidence + min(excess, excess * pace) * min(dt, DIP / 2), 0)
        is_clear = probabilities[likeliest] > CLEAR * self._expressive
        if self._evidence < hold * self._patience or not (is_clear and steady):
            return []
        self._open, self._is_reported = likeliest, EXPRESSIONS[likeliest] not in self._disabled
        self._confidence = probabilities[likeliest]
        self._peak, self._peak_at, self._held_at = _log_odds(self._confidence), t, t
        self._past_apex = False
        return self._report("begin")

    def finish(self) -> list[Finding]:
        findings = self._report("end")
        self._open, self._evidence = None, 0.0
        return findings

    def _continue(self, probability: float, t: float) -> list[Finding]:
        self._confidence = max(self._confidence, probability)
        if self._expressive >= STAY and probability >= OWN_STAY:
            self._held_at = t
        if _log_odds(probability) > self._peak + APEX_RISE:
            self._peak, self._peak_at = _log_odds(probability), t
        if not self._past_apex and t - self._peak_at >= APEX_PAUSE:
            self._past_apex = True
            return self._report("apex")
        return self.finish() if t - self._held_at >= DIP else []

    def _report(self, phase: str) -> list[Finding]:
        """A disabled expression still has its episode, so that it is not taken for another."""
        return [Finding(self.expression, self._confidence, phase)] if self.expression else []


def _log_odds(probability: float) -> float:
    return math.log((probability + 0.005) / (1.005 - probability))
