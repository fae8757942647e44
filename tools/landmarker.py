"""MediaPipe's Face Landmarker: the teacher for model labels, and the peer in benchmarks.

Its wheel needs an environment of its own (tools/requirements-peer.txt). Its runtime may report
usage, so `leave_network` comes before the import.
"""

from __future__ import annotations

import ctypes
import os
from pathlib import Path
from typing import Any

import numpy as np

CLONE_NEWUSER = 0x10000000
CLONE_NEWNET = 0x40000000


def leave_network() -> None:
    """Move this thread, and those it starts, into a network namespace with no interfaces."""
    flags = CLONE_NEWNET if os.geteuid() == 0 else CLONE_NEWNET | CLONE_NEWUSER
    if ctypes.CDLL(None, use_errno=True).unshare(flags):
        cause = os.strerror(ctypes.get_errno())
        raise SystemExit(f"cannot leave the network ({cause}); run this under `unshare -Ur`")


class Landmarker:
    """Follows one face through one clip, or with `video` off finds one in each photograph."""

    def __init__(self, task: Path, video: bool = True) -> None:
        leave_network()
        import mediapipe

        self._mediapipe = mediapipe
        vision = mediapipe.tasks.vision
        self._task = vision.FaceLandmarker.create_from_options(
            vision.FaceLandmarkerOptions(
                base_options=mediapipe.tasks.BaseOptions(model_asset_path=str(task)),
                running_mode=vision.RunningMode.VIDEO if video else vision.RunningMode.IMAGE,
                output_face_blendshapes=True,
                output_facial_transformation_matrixes=True,
            )
        )

    def detect(self, rgb: np.ndarray, milliseconds: int | None = None) -> Any:
        image = self._mediapipe.Image(self._mediapipe.ImageFormat.SRGB, rgb)
        if milliseconds is None:
            return self._task.detect(image)
        return self._task.detect_for_video(image, milliseconds)

    def close(self) -> None:
        self._task.close()
