"""Settings of the recognisers."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from mien.validation import limits


@dataclass(frozen=True)
class ExpressionSettings:
    recogniser: Literal["bp", "rules"] = "bp"
    # Higher misses fewer expressions and reports more false ones.
    sensitivity: float = field(default=0.5, metadata=limits(0, 1))
    # Names from mien.events.EXPRESSIONS that are never reported.
    disabled: tuple[str, ...] = ()
    # A folder written by training; None is the shipped model.
    model: Path | None = None


@dataclass(frozen=True)
class GestureSettings:
    # Seconds that a tilt, turn, look or lean is held before it counts.
    hold: float = field(default=0.6, metadata=limits(0.1, 10))


@dataclass(frozen=True)
class ActionSettings:
    # Seconds that each is held before it counts.
    long_blink_hold: float = field(default=0.6, metadata=limits(0.3, 10))
    wink_hold: float = field(default=0.25, metadata=limits(0.1, 10))
    brow_raise_hold: float = field(default=0.25, metadata=limits(0.1, 10))
    mouth_open_hold: float = field(default=0.4, metadata=limits(0.1, 10))
