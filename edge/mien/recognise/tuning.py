"""Settings of the pipeline itself, which the camera and replay share."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from mien.events import ACTIONS, GESTURES, POSTURES
from mien.face.settings import FaceSettings
from mien.recognise.settings import (
    ActionSettings,
    ArmingSettings,
    ExpressionSettings,
    GestureSettings,
    SwitchSettings,
    TaughtSettings,
    check_switches,
)
from mien.validation import checked_by, choices, normalise

TAUGHT_HOLD = 0.3  # seconds


@dataclass(frozen=True)
class Tuning:
    """Raises MienError for a value that the settings file would refuse."""

    face: FaceSettings = field(default_factory=FaceSettings)
    expressions: ExpressionSettings = field(default_factory=ExpressionSettings)
    gestures: GestureSettings = field(default_factory=GestureSettings)
    actions: ActionSettings = field(default_factory=ActionSettings)
    switches: Mapping[str, SwitchSettings] = field(
        default_factory=dict,
        hash=False,
        metadata=choices(GESTURES + ACTIONS) | checked_by(check_switches),
    )
    taught: TaughtSettings = field(default_factory=TaughtSettings)
    arming: ArmingSettings = field(default_factory=ArmingSettings)

    def __post_init__(self) -> None:
        normalise(self)

    def switch(self, name: str) -> SwitchSettings:
        """The settings of a gesture, action or taught move, with its hold filled in."""
        own = self.switches.get(name) or self.taught.moves.get(name) or SwitchSettings()
        return own if own.hold is not None else replace(own, hold=self._usual_hold(name))

    def _usual_hold(self, name: str) -> float:
        if name in POSTURES:
            return self.gestures.hold
        actions = self.actions
        holds = {
            "long_blink": actions.long_blink_hold,
            "wink_left": actions.wink_hold,
            "wink_right": actions.wink_hold,
            "brow_raise": actions.brow_raise_hold,
            "mouth_open": actions.mouth_open_hold,
        }
        return holds.get(name, 0.0 if name in GESTURES + ACTIONS else TAUGHT_HOLD)
