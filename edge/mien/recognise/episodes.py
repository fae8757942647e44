"""From a stream of class probabilities to episodes with a beginning, an apex and an ending."""

from __future__ import annotations

import math

from mien.events import EXPRESSIONS, HAPPINESS, Finding
from mien.recognise.settings import ExpressionSettings

# An expression gathers evidence while its probability is above a bar, and loses it below.
# At the default sensitivity:
BAR = 0.45
EVIDENCE = 0.05  # seconds of certainty that begin an episode; less certainty takes longer
# Real smiles clear a higher bar easily, and light and pose feign faint ones most often: above all
# on a face that rests in a half-smile. So the bar lies some log odds above that face's usual ones.
SMILE_RISE = 4.0
SMILE_BARS = (0.8, 0.95)  # the least and the most
USUAL_MEMORY = 8.0  # seconds
# Someone who arrives smiling has no rise to show.
ARRIVAL, ARRIVAL_BAR = 1.5, 0.66  # seconds, and the bar in them
HALF_SMILE = -1.0  # log odds at first sight, below which nobody arrived smiling
# An open episode goes on at a lower probability, and rides out a dip.
STAY = 0.15
DIP = 0.6  # seconds
APEX_RISE = 0.4  # growth in log odds that shows that an expression is still building
APEX_PAUSE = 0.25  # seconds without it
LONGEST_STEP = 0.1  # seconds that one frame can speak for


class Episodes:
    """One episode at a time: of two that conflict, the earlier wins (Black and Yacoob, 4.3)."""

    def __init__(self, settings: ExpressionSettings) -> None:
        self.retune(settings)
        self._evidence = [0.0] * len(EXPRESSIONS)
        self._open: int | None = None
        self._peak = self._peak_at = self._held_at = self._confidence = 0.0
        self._past_apex = False
        self.forget_face()

    def retune(self, settings: ExpressionSettings) -> None:
        self._caution = 1 - 2 * settings.sensitivity
        self._bars = [self._with_caution(BAR)] * len(EXPRESSIONS)
        self._needed = EVIDENCE * 2**self._caution
        self._disabled = settings.disabled

    def forget_face(self) -> None:
        """What follows may be someone else."""
        self._met_at: float | None = None
        self._usual_smile = 0.0  # log odds

    @property
    def expression(self) -> str | None:
        name = None if self._open is None else EXPRESSIONS[self._open]
        return None if name in self._disabled else name

    def update(
        self, probabilities: list[float], t: float, dt: float, steady: bool
    ) -> list[Finding]:
        """Nothing begins unless the view of the face is `steady`."""
        if self._met_at is None:
            self._met_at, self._usual_smile = t, _log_odds(probabilities[HAPPINESS])
        if self._open is not None:
            return self._continue(probabilities[self._open], t)
        step = min(dt, LONGEST_STEP)
        self._usual_smile += (
            (_log_odds(probabilities[HAPPINESS]) - self._usual_smile) * step / USUAL_MEMORY
        )
        self._bars[HAPPINESS] = self._with_caution(self._smile_bar(t - self._met_at))
        self._evidence = [
            max(evidence + (probability - bar) / (1 - bar) * step, 0) if steady else 0
            for evidence, probability, bar in zip(
                self._evidence, probabilities, self._bars, strict=False
            )
        ]
        if max(self._evidence) < self._needed:
            return []
        self._open = self._evidence.index(max(self._evidence))
        self._confidence = probabilities[self._open]
        self._peak, self._peak_at, self._held_at = _log_odds(self._confidence), t, t
        self._past_apex = False
        return self._report("begin")

    def finish(self) -> list[Finding]:
        findings = self._report("end")
        self._open, self._evidence = None, [0.0] * len(EXPRESSIONS)
        return findings

    def _smile_bar(self, known_for: float) -> float:
        if known_for < ARRIVAL and self._usual_smile > HALF_SMILE:
            return ARRIVAL_BAR
        least, most = SMILE_BARS
        return min(max(1 / (1 + math.exp(-self._usual_smile - SMILE_RISE)), least), most)

    def _with_caution(self, bar: float) -> float:
        return bar + (1 - bar) * 0.5 * self._caution

    def _continue(self, probability: float, t: float) -> list[Finding]:
        self._confidence = max(self._confidence, probability)
        if probability >= STAY:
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
