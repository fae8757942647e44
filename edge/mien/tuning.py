"""Settings of the pipeline itself, which the camera and replay share."""

from __future__ import annotations

from dataclasses import dataclass

from mien.face.settings import FaceSettings
from mien.recognise.settings import ActionSettings, ExpressionSettings, GestureSettings


@dataclass(frozen=True)
class Tuning:
    face: FaceSettings = FaceSettings()
    expressions: ExpressionSettings = ExpressionSettings()
    gestures: GestureSettings = GestureSettings()
    actions: ActionSettings = ActionSettings()
