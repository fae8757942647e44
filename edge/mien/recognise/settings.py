"""Settings of the recognisers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from mien.events import ACTIONS, EXPRESSIONS, GESTURES, SWINGS
from mien.validation import choices, limits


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


@dataclass(frozen=True)
class ActionSettings:
    # Seconds that each is held before it counts.
    long_blink_hold: float = field(default=0.6, metadata=limits(0.3, 10))
    wink_hold: float = field(default=0.25, metadata=limits(0.1, 10))
    brow_raise_hold: float = field(default=0.25, metadata=limits(0.1, 10))
    mouth_open_hold: float = field(default=0.4, metadata=limits(0.1, 10))
    # Report a long blink when the eyes open again, so that falling asleep is no command.
    long_blink_on_reopening: bool = False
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
