"""Settings of the pipeline itself, which the camera and replay share."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from mien.events import ACTIONS, EXPRESSIONS, GESTURES, POSTURES, SWINGS
from mien.face.settings import FaceSettings
from mien.validation import checked_by, choices, limits, normalise

TAUGHT_HOLD = 0.3  # seconds


@dataclass(frozen=True)
class ExpressionSettings:
    recogniser: Literal["bp", "rules"] = "bp"
    # Higher misses fewer expressions and reports more false ones.
    sensitivity: float = field(default=0.5, metadata=limits(0, 1))
    # Those that are never reported.
    disabled: tuple[str, ...] = field(default=(), metadata=choices(EXPRESSIONS))
    # A folder written by training; None is the shipped model.
    model: Path | None = None


@dataclass(frozen=True)
class GestureSettings:
    # Seconds that a tilt, turn, look or lean is held before it counts.
    hold: float = field(default=0.6, metadata=limits(0.1, 10))
    # Higher takes smaller nods and shakes, and more of those that go with talk.
    nod_sensitivity: float = field(default=0.5, metadata=limits(0, 1))
    shake_sensitivity: float = field(default=0.5, metadata=limits(0, 1))
    # How many times the head must go there and back.
    nod_repeats: int = field(default=1, metadata=limits(1, 5))
    shake_repeats: int = field(default=1, metadata=limits(1, 5))
    # Degrees from one end of a swing to the other, under which it is no part of a nod or shake.
    least_swing: float = field(default=1.8, metadata=limits(1, 45))
    # "fixed" keeps the posture that counts as rest until another is set.
    rest: Literal["follow", "fixed"] = "follow"
    # Nods, shakes, actions and taught moves count only from a face that was facing the camera.
    only_facing: bool = False


@dataclass(frozen=True)
class ActionSettings:
    # Seconds that each is held before it counts.
    long_blink_hold: float = field(default=0.8, metadata=limits(0.3, 10))
    wink_hold: float = field(default=0.14, metadata=limits(0.1, 10))
    brow_raise_hold: float = field(default=0.25, metadata=limits(0.1, 10))
    mouth_open_hold: float = field(default=0.4, metadata=limits(0.1, 10))
    # Report a long blink when the eyes open again, so that falling asleep is no command.
    long_blink_on_reopening: bool = True
    # With that, eyes that stay shut so many seconds past the hold give nothing.
    long_blink_limit: float = field(default=3.0, metadata=limits(0.5, 60))


@dataclass(frozen=True)
class SwitchSettings:
    """One gesture, action or taught move. Its level runs from 0 at rest to 1."""

    enabled: bool = True
    threshold: float = field(default=0.5, metadata=limits(0.05, 1))
    # Seconds at the threshold before it fires. None leaves that to its section.
    hold: float | None = field(default=None, metadata=limits(0, 10))
    # Seconds after it has fired in which it does not fire again.
    cooldown: float = field(default=0.0, metadata=limits(0, 3600))


@dataclass(frozen=True)
class TaughtSettings:
    folder: Path | None = None  # written by `mien teach`
    moves: Mapping[str, SwitchSettings] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class ArmingSettings:
    # If set, the other gestures, actions and taught moves count only just after this one.
    gesture: str | None = None
    seconds: float = field(default=5.0, metadata=limits(0.5, 600))


@dataclass(frozen=True)
class CallSettings:
    # The switch that calls for help. It needs no arming, and the face need not be facing.
    gesture: str | None = None
    # Seconds for which it may wait for the broker, and then stands on the call topic.
    wait: float = field(default=600.0, metadata=limits(5, 3600))


@dataclass(frozen=True)
class SleepSettings:
    # Seconds with the eyes shut after which a face is asleep.
    after: float = field(default=30.0, metadata=limits(5, 3600))


def switch_key(name: str) -> str:
    """The section that holds a switch's settings."""
    return f"switches.{name}" if name in GESTURES + ACTIONS else f"taught.moves.{name}"


def check_switches(switches: Mapping[str, SwitchSettings]) -> None:
    for name, switch in switches.items():
        if name in SWINGS and (switch.threshold, switch.hold) != (SwitchSettings.threshold, None):
            raise ValueError(
                f"must give {name} no threshold or hold; "
                f"set {name}_sensitivity or {name}_repeats under [gestures]"
            )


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
    call: CallSettings = field(default_factory=CallSettings)
    sleep: SleepSettings = field(default_factory=SleepSettings)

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
