"""Can rendered heads steer the pointer of `mien keys` onto 40 px targets, and keep it still?

A simulated user sees the pointer, moves the head by about the way that is left, waits, and looks
again. Each rendered frame goes through the sensor, and its signals through the pointer.
"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from mien import GestureSettings, Sensor, Tuning
from mien.face.detector import Detector
from mien.face.mesh import Mesh
from mien.face.observation import Pose
from mien.keys.pointer import SPAN, Head, Pointer
from tools.render.puppet import Posture, Puppet, find_mesh

WIDTH, HEIGHT, TARGET = 1920, 1080, 40
TARGETS = [complex(x, y) for y in (20, 540, 1060) for x in (20, 1280, 640, 1900)]
FPS, SIZE, NOISE = 30, (640, 480), 3.0  # the last in grey levels
AIM_ERROR, LEAST_ERROR = 0.1, 0.05  # of each move: a share of it, and degrees
LOOK_TIME, STILL_TIME, PATIENCE = 0.5, 3.0, 10.0  # seconds


class Result(NamedTuple):
    seconds: float  # until it was on the target; infinite for a miss
    wander: float  # pixels, while the head then kept still


class User:
    def __init__(self, picture: np.ndarray, rng: np.random.Generator) -> None:
        points, neck = find_mesh(picture, Detector(), Mesh()), (0.3, rng.uniform(0.5, 0.9))
        self._puppet = Puppet(points, rng.uniform(90, 130), SIZE, neck)
        self._puppet.dress(picture)
        self._view = Pose(rng.uniform(-8, 8), rng.uniform(-8, 8), 0)  # no camera is dead ahead
        self._sensor = Sensor(Tuning(gestures=GestureSettings(rest="fixed")))
        self._pointer, self._rng = Pointer((0, 0, WIDTH, HEIGHT)), rng
        self._head, self._t = 0j, 0.0  # degrees to the right and down
        for way in (6, -6):  # a head that has never moved is a poster
            self._turn(way, 0.5)
        self._turn(0, 1.5)
        self._sensor.set_rest()
        self._turn(0, 1.0)

    def aim_at(self, target: complex) -> Result:
        began = self._t
        while not _is_on(way := target - complex(*self._pointer.place)):
            if self._t - began > PATIENCE:
                return Result(np.inf, 0.0)
            degrees = way * SPAN / WIDTH
            error = complex(*self._rng.normal(0, AIM_ERROR * abs(degrees) + LEAST_ERROR, 2))
            self._turn(degrees + error, 0.25 + 0.02 * abs(degrees))
            self._turn(0, LOOK_TIME)
        seconds = self._t - began
        self._turn(0, LOOK_TIME)
        places = np.array(self._turn(0, STILL_TIME))
        has_stayed = all(_is_on(target - place) for place in places)
        return Result(seconds if has_stayed else np.inf, abs(places - places[0]).max())

    def _turn(self, by: complex, seconds: float) -> list[complex]:
        """Gives the pointer's place in each frame."""
        start, places, picture = self._head, [], None
        for share in np.linspace(0, 1, round(seconds * FPS) + 1)[1:]:
            self._head = start + by * (1 - np.cos(np.pi * share)) / 2
            self._t += 1 / FPS
            if by or picture is None:
                picture = self._puppet.draw(Posture(-self._head.real, -self._head.imag), self._view)
            grain = NOISE * self._rng.standard_normal(picture.shape, np.float32)
            gain = 0.9 + 0.06 * np.sin(self._t)
            self._sensor.update(
                cv2.addWeighted(picture, gain, grain, 1, 0, dtype=cv2.CV_8U), self._t
            )
            for face in self._sensor.signals()["faces"]:
                if face["yaw"] is not None:
                    self._pointer.follow(self._t, Head.of(face, SIZE[0] / SIZE[1], False))
            self._pointer.glide(self._t)
            places.append(complex(*self._pointer.place))
        return places


def _is_on(way: complex) -> bool:
    return max(abs(way.real), abs(way.imag)) <= TARGET / 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("portraits", nargs="+", type=Path, help="each with a face in its middle")
    rng, results = np.random.default_rng(0), []
    for path in parser.parse_args().portraits:
        user = User(np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)), rng)
        results += (own := [user.aim_at(target) for target in TARGETS])
        print(path.name, *(f"{s:.1f}s/{wander:.0f}px" for s, wander in own), flush=True)
    seconds, wander = np.array(results).T
    print(
        f"{np.isfinite(seconds).sum()} of {len(results)} targets were reached and kept, in a median"
        f" of {np.median(seconds):.1f} s. A still head then moved the pointer by at most"
        f" {wander.max():.0f} px in {STILL_TIME:g} s, and by more than 3 px on {(wander > 3).sum()}"
    )


if __name__ == "__main__":
    main()
