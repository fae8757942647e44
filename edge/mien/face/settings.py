"""Settings of finding and tracking faces."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from mien.errors import MienError
from mien.validation import limits

MAX_ZONES = 16

# Each is left, top, right and bottom, as shares of the picture that the source gives.
Zones = tuple[tuple[float, ...], ...]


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
    # A face counts once it has moved against its background or changed shape.
    live_only: bool = True
    # Who is followed when there are too many faces. "nearest" keeps looking, which costs more.
    prefer: Literal["first", "nearest"] = "first"
    # A face counts if its centre is in no ignored zone and, if there are any, in an only zone.
    ignore_zones: Zones = ()
    only_zones: Zones = ()


def check_zones(zones: Sequence[Sequence[float]]) -> None:
    """Raises ValueError with a message that goes on from the setting's name."""
    if len(zones) > MAX_ZONES:
        raise ValueError(f"must hold at most {MAX_ZONES} zones, not {len(zones)}")
    for zone in zones:
        if not isinstance(zone, Sequence) or len(zone) != 4:
            raise ValueError("must hold zones like [[0.6, 0, 1, 0.5]]: left, top, right and bottom")
        left, top, right, bottom = zone
        if not all(0 <= edge <= 1 for edge in zone):
            raise ValueError(f"must be in shares of the picture, from 0 to 1, not {list(zone)}")
        if left >= right or top >= bottom:
            raise ValueError(f"must have left before right and top before bottom, not {list(zone)}")


def check(settings: FaceSettings) -> None:
    """For settings that were made in Python, and so passed no file's checks."""
    for name in ("ignore_zones", "only_zones"):
        try:
            check_zones(getattr(settings, name))
        except ValueError as error:
            raise MienError(f"face.{name} {error}") from None
