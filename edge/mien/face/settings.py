"""Settings of finding and tracking faces."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from mien.validation import limits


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
