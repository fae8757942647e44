"""One contestant in a process of its own, which may be in the peer's environment.

It reads pictures from standard input, and answers each with a line of JSON.
"""

from __future__ import annotations

import json
import os
import struct
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from tools.landmarker import Landmarker, leave_network

HEADER = struct.Struct("dii")  # the frame's time, height and width
Look = Callable[[np.ndarray, float], object]  # true if there is a face


def mien(_: Path, faces: int = 1) -> Look:
    from mien import FaceSettings, Sensor, Tuning

    sensor = Sensor(Tuning(FaceSettings(max_faces=faces)))
    return lambda grey, t: (sensor.update(grey, t), sensor.state().faces == faces)[1]


def landmarker(task: Path) -> Look:
    peer = Landmarker(task)
    return lambda rgb, t: peer.detect(rgb, round(1000 * t)).face_landmarks


def face_mesh(_: Path) -> Look:
    leave_network()
    import mediapipe

    peer = mediapipe.solutions.face_mesh.FaceMesh()
    return lambda rgb, _: peer.process(rgb).multi_face_landmarks


CONTESTANTS: dict[str, Callable[[Path], Look]] = {
    "mien": mien,
    "mien_four": lambda task: mien(task, 4),
    "landmarker": landmarker,
    "face_mesh": face_mesh,
}


def peak_megabytes(process: int | str = "self") -> float:
    """getrusage would count the parent's memory from before the exec."""
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def serve(name: str, task: Path) -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    look, source = CONTESTANTS[name](task), sys.stdin.buffer
    for number, header in enumerate(iter(lambda: source.read(HEADER.size), b"")):
        t, *shape = HEADER.unpack(header)
        image = np.empty(shape if name.startswith("mien") else [*shape, 3], np.uint8)
        source.readinto(image)  # type: ignore[union-attr]
        start = time.process_time()
        found = look(image, t)
        end = time.process_time()
        if number % 50 == 0:  # reading it would empty the caches between every two frames
            megabytes = peak_megabytes()
        print(json.dumps([end - start, end, bool(found), megabytes]), flush=True)


if __name__ == "__main__":
    serve(sys.argv[1], Path(sys.argv[2]))
