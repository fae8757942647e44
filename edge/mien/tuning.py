"""Settings of the pipeline itself, which the camera and replay share."""

from __future__ import annotations

from dataclasses import dataclass, field

from mien.face.settings import FaceSettings
from mien.recognise.settings import ActionSettings, ExpressionSettings, GestureSettings
from mien.validation import normalise


@dataclass(frozen=True)
class Tuning:
    """Raises MienError for a value that the settings file would refuse."""

    face: FaceSettings = field(default_factory=FaceSettings)
    expressions: ExpressionSettings = field(default_factory=ExpressionSettings)
    gestures: GestureSettings = field(default_factory=GestureSettings)
    actions: ActionSettings = field(default_factory=ActionSettings)

    def __post_init__(self) -> None:
        normalise(self)
