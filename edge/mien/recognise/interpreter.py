"""All the recognisers that watch one face."""

from __future__ import annotations

from collections.abc import Sequence

from mien.events import Finding
from mien.face.observation import Observation
from mien.recognise.expressions.recogniser import ExpressionRecogniser
from mien.recognise.expressions.rules import RuleRecogniser
from mien.recognise.lasting import Eyes, Facing
from mien.recognise.model import Model
from mien.recognise.switches.changes import Move
from mien.recognise.switches.controls import Controls
from mien.tuning import Tuning


class Interpreter:
    """`observation` and `reading` are the latest. `cooling` holds when each switch last fired."""

    def __init__(
        self,
        tuning: Tuning,
        model: Model,
        first: Observation,
        moves: Sequence[Move],
        cooling: dict[str, float],
    ) -> None:
        assert first.reading
        self.observation, self.reading = first, first.reading
        self.facing, self.eyes = Facing(first), Eyes(tuning.sleep.after)
        self.controls = Controls(tuning, model.judge, first, cooling, self.facing.was_facing)
        self.expressions = (
            RuleRecogniser(tuning.expressions)
            if tuning.expressions.recogniser == "rules"
            else ExpressionRecogniser(tuning.expressions, model.first, model.second)
        )
        self.retune(tuning, moves)

    def retune(self, tuning: Tuning, moves: Sequence[Move]) -> None:
        self.expressions.retune(tuning.expressions)
        self.controls.retune(tuning, moves)
        self.eyes.after = tuning.sleep.after

    def update(self, observation: Observation) -> list[Finding]:
        self.observation, controls = observation, self.controls
        self.facing.update(observation)
        commands = controls.update(observation)
        if reading := observation.reading:
            self.reading = reading
            self.eyes.update(observation, reading, controls.has_blinked)
            controls.switches.is_asleep = self.eyes.is_fast_asleep
        return self.expressions.update(observation, controls.talking.level) + commands

    def finish(self) -> list[Finding]:
        return self.expressions.finish() + self.controls.switches.release()
