"""All of one face's switches, and the recognisers that work them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from mien.events import POSTURES, Finding
from mien.face._step import relative
from mien.face.observation import Observation, Pose
from mien.recognise.rest.sitting import Sitting
from mien.recognise.switches.actions import ActionRecogniser
from mien.recognise.switches.board import Switchboard
from mien.recognise.switches.changes import Move, Yardstick
from mien.recognise.switches.head import HeadRecogniser
from mien.recognise.switches.judge import JUDGED, History, Judge
from mien.recognise.switches.switch import USUAL, Switch, to_share
from mien.recognise.switches.taught import MoveRecogniser
from mien.recognise.talking import Talking, pace_in
from mien.tuning import Tuning


class Controls:
    """mien.recognise.switches.board explains `cooling` and `was_facing`."""

    def __init__(
        self,
        tuning: Tuning,
        judge: Judge,
        first: Observation,
        cooling: dict[str, float] | None = None,
        was_facing: Callable[[float], bool] = lambda t: True,
    ) -> None:
        cooling = {} if cooling is None else cooling
        self.switches = Switchboard(tuning, cooling, self._doubt_held, was_facing)
        self._judge, self._cuts = judge, first.cuts
        self._actions: ActionRecogniser | None = None
        self._moves: MoveRecogniser | None = None
        self._head = HeadRecogniser(self.switches, self._doubt, first)
        self._start_afresh()
        self.retune(tuning)

    @property
    def sitting(self) -> Sitting:
        return self._head.postures.sitting

    def retune(
        self, tuning: Tuning, moves: Sequence[Move] = (), yardstick: Yardstick | None = None
    ) -> None:
        self.switches.retune(tuning, [move.name for move in moves])
        self._head.retune(tuning.gestures)
        if self._actions:
            self._actions.retune()
        if not moves:
            self._moves = None
        elif self._moves:
            self._moves.retune(moves)
        else:
            yardstick = yardstick or Yardstick.of(tuning.expressions.model)
            self._moves = MoveRecogniser(self.switches, moves, yardstick)

    def update(self, observation: Observation) -> list[Finding]:
        t, reading, findings = observation.t, observation.reading, []
        if observation.cuts != self._cuts:
            self._cuts, findings = observation.cuts, self.switches.release()
            self._head.restart(observation)
            self._start_afresh()
        self._head.update(observation, self.history, self.talking.level)
        self.has_blinked = False
        if reading:
            self.talking.update(observation, reading)
            self._actions = self._actions or ActionRecogniser(self.switches, t, reading)
            self._actions.update(observation, reading, self.history)
            self.has_blinked = self._actions.blinks.last_at == t
            if self._moves:
                self._moves.update(observation, reading, pace_in(self.talking.level))
        elif all(observation.hidden):
            for name in self.switches.meters():
                self.switches.set(name, t, None)
        findings += self.switches.update(t)
        if findings and any(finding.event_type in POSTURES for finding in findings):
            self._head.forget_swings()
        return findings

    def signals(self, observation: Observation) -> dict[str, float | None]:
        levels = self._actions.signals() if self._actions else {}
        is_seen = levels.get("mouth_open") is not None
        levels["talking"] = to_share(self.talking.level) if is_seen else None
        if not observation.knows_pose:
            return {**dict.fromkeys(Pose._fields), **levels}
        yaw, pitch, roll = relative(observation.pose, self.sitting.rest.posture)
        return {
            "yaw": round(yaw * 100) / 100,
            "pitch": round(pitch * 100) / 100,
            "roll": round(roll * 100) / 100,
            **levels,
        }

    def _start_afresh(self) -> None:
        self.talking, self.history, self.has_blinked = Talking(), History(), False
        self._actions = None
        if self._moves:
            self._moves.restart()

    def _doubt_held(self, switch: Switch, t: float) -> str:
        return (
            self._doubt(switch.name, t, USUAL / switch.threshold) if switch.name in JUDGED else ""
        )

    def _doubt(self, name: str, t: float, ease: float) -> str:
        if self._judge.is_meant(name, self.history, t, ease):
            return ""
        return "in talk" if self.talking.level > 0 else "not crisp"
