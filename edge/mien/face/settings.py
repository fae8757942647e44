"""Settings of finding and tracking faces."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from mien.validation import checked_by, limits

MAX_ZONES = 16

# Each is left, top, right and bottom, as shares of the picture that the source gives.
Zones = tuple[tuple[float, float, float, float], ...]


def check_zones(zones: Zones) -> None:
    if len(zones) > MAX_ZONES:
        raise ValueError(f"must hold at most {MAX_ZONES} zones, not {len(zones)}")
    for left, top, right, bottom in zones:
        if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
            raise ValueError(
                "must hold [left, top, right, bottom] in shares of the picture, from 0 to 1, "
                f"not {[left, top, right, bottom]}"
            )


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
    ignore_zones: Zones = field(default=(), metadata=checked_by(check_zones))
    only_zones: Zones = field(default=(), metadata=checked_by(check_zones))
