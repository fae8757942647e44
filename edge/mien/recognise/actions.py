"""Blinks, winks, raised brows and an open mouth, each against the person's own rest."""

from __future__ import annotations

from mien.events import Finding
from mien.face import geometry
from mien.face.observation import Observation
from mien.recognise.eyes import Eyes
from mien.recognise.holds import Hold, RestLevel
from mien.recognise.settings import ActionSettings

LEFT_BROW, RIGHT_BROW, MOUTH = map(geometry.REGIONS.index, ("left_brow", "right_brow", "mouth"))
MAX_STEP = 0.25  # seconds; a longer gap between frames counts as this towards a hold
BROW_RAISE = 0.025  # face widths above rest
MOUTH_GAP = 0.11  # face widths more than at rest
GRIN = 0.18  # the same in a smile, which parts the lips by itself
GAPE = 0.075  # the same under brows that are held up, which speech alone does not do


class ActionRecogniser:
    def __init__(self, settings: ActionSettings) -> None:
        self._eyes = Eyes(settings)
        self._brow_rests = (RestLevel(), RestLevel())
        self._mouth_rest = RestLevel(highest=0.03)
        self._brow_raise = Hold("brow_raise", settings.brow_raise_hold)
        self._mouth_open = Hold("mouth_open", settings.mouth_open_hold)
        self._t: float | None = None

    def update(self, observation: Observation, smiling: bool = False) -> list[Finding]:
        dt = 0.0 if self._t is None else min(observation.t - self._t, MAX_STEP)
        self._t = observation.t
        findings = (
            self._eyes.update(observation, dt),
            self._brow_raise.update(self._brow_reach(observation, dt), dt),
            self._mouth_open.update(self._mouth_reach(observation, dt, smiling), dt),
        )
        return [finding for finding in findings if finding]

    def _brow_reach(self, observation: Observation, dt: float) -> float | None:
        levels = observation.levels
        heights = (levels.left_brow_height, levels.right_brow_height)
        raised = [
            rest.excess(height, dt)
            for rest, height, region in zip(
                self._brow_rests, heights, (LEFT_BROW, RIGHT_BROW), strict=True
            )
            if not observation.hidden[region]
        ]
        return sum(raised) / len(raised) / BROW_RAISE if raised else None

    def _mouth_reach(self, observation: Observation, dt: float, smiling: bool) -> float | None:
        if observation.hidden[MOUTH]:
            return None
        gap = self._mouth_rest.excess(observation.levels.mouth_gap, dt)
        return gap / (GRIN if smiling else GAPE if self._brow_raise.fired else MOUTH_GAP)
