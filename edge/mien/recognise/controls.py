"""What one face does on purpose to work something: gestures, actions and taught moves."""

from __future__ import annotations

from mien.events import Finding
from mien.face.observation import Observation
from mien.recognise.actions import ActionRecogniser
from mien.recognise.gestures import GestureRecogniser
from mien.recognise.switches import Switchboard, to_share
from mien.recognise.talking import Talking
from mien.tuning import Tuning


class Controls:
    def __init__(self, tuning: Tuning, first: Observation) -> None:
        self.switches = Switchboard(tuning)
        self._gestures = GestureRecogniser(tuning.gestures, self.switches, first)
        self._start_take(first)

    def retune(self, tuning: Tuning) -> None:
        self.switches.retune(tuning)
        self._gestures.retune(tuning.gestures)

    def update(self, observation: Observation, smiling: bool = False) -> list[Finding]:
        last, findings = self._last, []
        if last is not None and observation.take != last.take:
            findings = self.switches.release()
            self._gestures.restart(observation)
            self._start_take(observation)
        self._last = observation
        self._gestures.update(observation, self.talking)
        if (
            last is None
            or observation.levels is not last.levels
            or observation.features is not last.features
            or observation.hidden != last.hidden
        ):
            self.talking.update(observation)
            self._actions.update(observation, self._gestures.turn, self.talking.level, smiling)
        return findings + self.switches.update(observation.t)

    def signals(self, observation: Observation) -> dict[str, float | None]:
        yaw, pitch, roll = self._gestures.exact_turn(observation.pose)
        levels = self._actions.signals(observation)
        return {
            "yaw": round(yaw, 2),
            "pitch": round(pitch, 2),
            "roll": round(roll, 2),
            **{name: to_share(level) for name, level in levels.items()},
            "talking": None if levels["mouth_open"] is None else to_share(self.talking.level),
        }

    def _start_take(self, first: Observation) -> None:
        self._last: Observation | None = None
        self.talking = Talking()
        self._actions = ActionRecogniser(self.switches, first)
