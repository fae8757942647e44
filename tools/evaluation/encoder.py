"""The encoder against its teacher, on photographs of people absent from training.

python -m tools.evaluation.encoder DATA. Each goes through the shipped search and tracking.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np

from mien.face.geometry import REGIONS
from mien.face.rotation import to_rotation
from mien.face.scene import Scene
from mien.face.settings import FaceSettings
from mien.face.tilt import tilt_of
from mien.recognise.model import Model
from tools import cores, corpus
from tools.markdown import table
from tools.training import material, measures, photographs

SHOWN = ("smile", "brow_height", "brow_down", "eye_closure")
AGES = {
    "under 20": ("0-2", "3-9", "10-19"),
    "20 to 49": ("20-29", "30-39", "40-49"),
    "50 or more": ("50-59", "60-69", "more than 70"),
}
FRONTAL = 30  # degrees, within which no region has turned out of sight
BEARD = 0.62  # the chin's brightness, as a share of the cheeks'


def _r_squared(read: np.ndarray, truth: np.ndarray, name: str) -> str:
    columns = [index for index, level in enumerate(measures.LEVELS) if level.endswith(name)]
    return f"{1 - np.mean((read - truth)[:, columns] ** 2) / truth[:, columns].var():.2f}"


def report(data: Path, cache: Path, model: Path | None, most: int) -> str:
    folder = material.cropped(data, corpus.landmarker(data), cache)
    crops = {int(crop["frame"]): crop for crop in photographs.load(folder)}
    pairs = [pair for pair in corpus.photographs(data) if pair[0].held_out]
    pairs = [pair for pair in pairs if pair[0].number in crops][:most]
    scene = Scene(FaceSettings(live_only=False), Model(model).encoder)

    def observe(grey: np.ndarray) -> list[float] | None:
        scene.reset()
        for seen in scene.update(grey, 0.0) or ():
            assert seen.reading
            return [*seen.reading.levels, *tilt_of(to_rotation(seen.pose)), *seen.hidden]
        return None

    results = cores.each(observe, [grey for _, grey in pairs])
    people = [photograph for (photograph, _), row in zip(pairs, results, strict=True) if row]
    found = np.array([crops[photograph.number] for photograph in people])
    levels, tilts, hidden = np.split(
        np.array([row for row in results if row]), [len(measures.LEVELS), -len(REGIONS)], axis=1
    )
    truth = measures.levels(found["measures"])
    bare = np.linalg.norm(found["tilt"], axis=1) < FRONTAL
    bare &= photographs.eye_brightness(found) > photographs.DARK_GLASSES
    cheeks = np.minimum(*(photographs.brightness(found, f"{s}_cheek") for s in ("left", "right")))
    groups = {"everyone": np.ones(len(people), bool)}
    groups |= {name: np.isin([p.age for p in people], ages) for name, ages in AGES.items()}
    groups |= {r: np.array([p.race == r for p in people]) for r in sorted({p.race for p in people})}
    groups["a dark chin, as with a beard"] = photographs.brightness(found, "chin") < BEARD * cheeks
    rows = [
        [
            name,
            own.sum(),
            *(_r_squared(levels[own], truth[own], level) for level in SHOWN),
            *(f"{error:.1f}°" for error in abs(tilts - found["tilt"])[own].mean(axis=0)),
            f"{hidden[own & bare].any(axis=1).mean():.1%}",
        ]
        for name, own in groups.items()
    ]
    head = ["", "faces", "smile", "brow height", "brow down", "lid", "yaw", "pitch", "flagged"]
    others = (
        f"{name} {_r_squared(levels, truth, name)}"
        for name in ("gap", "gaze_down", "jaw_open", "pucker")
    )
    return f"{table(head, rows)}\nFound {len(people)} of {len(pairs)}. R²: {', '.join(others)}"


def main() -> None:
    parser = argparse.ArgumentParser("python -m tools.evaluation.encoder", description=__doc__)
    parser.add_argument("data", type=Path, help="laid out as docs/data.md says")
    parser.add_argument("--cache", type=Path, default=Path(".cache"), help="as training left it")
    parser.add_argument("--model", type=Path, help="default: the shipped one")
    parser.add_argument("--most", type=int, default=3000, help="photographs")
    args = parser.parse_args()
    print(report(args.data, args.cache, args.model, args.most))


if __name__ == "__main__":
    main()
