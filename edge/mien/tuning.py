"""Settings of the pipeline itself, which the camera and replay share."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal


def limits(low: float, high: float) -> dict[str, tuple[float, float]]:
    """Field metadata: the values that a setting accepts, ends included."""
    return {"limits": (low, high)}


@dataclass(frozen=True)
class FaceSettings:
    # How many faces to follow. Each costs about as much as the first.
    max_faces: int = field(default=1, metadata=limits(1, 4))
    # The picture is a mirror image, as from a selfie camera.
    mirrored: bool = False
    # More levels follow faster motion and cost more.
    pyramid_levels: int = field(default=2, metadata=limits(1, 4))
    simd: bool = True
    # Where the pretrained files are kept; None is the user's cache.
    asset_folder: Path | None = None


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


@dataclass(frozen=True)
class Tuning:
    face: FaceSettings = FaceSettings()
    expressions: ExpressionSettings = ExpressionSettings()
    gestures: GestureSettings = GestureSettings()
    actions: ActionSettings = ActionSettings()
