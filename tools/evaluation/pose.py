"""The pose's error on rendered heads that turn far: python -m tools.evaluation.pose DATA"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mien.face.detector import Detector
from mien.face.mesh import Mesh
from mien.face.observation import Pose
from mien.face.scene import Scene
from mien.face.settings import FaceSettings
from mien.recognise.model import Model
from tools import corpus
from tools.markdown import table
from tools.render import moves
from tools.render.film import FPS, film
from tools.render.puppet import Puppet, find_mesh
from tools.replays import read

STOPS = (0, 15, 30, 45, 60)  # degrees of yaw


def errors(data: Path, scene: Scene, count: int) -> Iterator[tuple[float, ...]]:
    """For each frame: the true yaw's size, the three errors, and whether the pose was known."""
    networks, portraits = (Detector(), Mesh()), corpus.portraits(data)
    turn = moves.glide([*np.repeat(STOPS, 2), 0], [0.4, 0.3] * (len(STOPS) - 1) + [0.6, 1])
    for seed, recording in enumerate(portraits[:: len(portraits) // count][:count]):
        rng, picture = np.random.default_rng(seed), next(read(recording.path)).image
        puppet = Puppet(find_mesh(picture, *networks), rng.uniform(70, 130))
        path, view = moves.along(yaw=turn * (-1) ** seed), Pose(0, rng.uniform(-10, 10), 0)
        scene.reset()
        for index, (image, truth) in enumerate(film(puppet, [picture], path, view, rng)):
            for seen in scene.update(image, index / FPS) or ():
                yield abs(truth.yaw), *abs(np.subtract(seen.pose, truth)), seen.knows_pose


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path, help="default: the shipped one")
    parser.add_argument("--clips", type=int, default=12)
    args = parser.parse_args()
    scene = Scene(FaceSettings(live_only=False), Model(args.model).encoder)
    found, rows = np.array(list(errors(args.data, scene, args.clips))), []
    for stop in STOPS:
        *angles, known = found[abs(found[:, 0] - stop) <= STOPS[1] / 2, 1:].mean(axis=0)
        rows.append([f"{stop}°", *(f"{angle:.1f}°" for angle in angles), f"{known:.0%}"])
    print(table(["True yaw, about", "Yaw's error", "Pitch's", "Roll's", "Pose known"], rows))


if __name__ == "__main__":
    main()
