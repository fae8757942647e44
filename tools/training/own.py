"""Tune a model's classifier on your own labelled clips: python -m tools.training.own CLIPS OUT

CLIPS holds a folder called neutral, and one for each expression that you recorded.
"""

from __future__ import annotations

import argparse
import itertools
import logging
import shutil
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from mien import runtime
from mien.errors import MienError
from mien.events import CLASSES, NEUTRAL
from mien.face.observation import Observation
from mien.face.scene import Scene
from mien.face.settings import FaceSettings
from mien.recognise.classifier import read_parameters
from mien.source.clip import Clip
from tools.belief.model import Potentials
from tools.training import classifier_fit, save
from tools.training.classifier_fit import Examples
from tools.training.classifier_net import BeliefNet, Projection
from tools.training.pairs import Targets
from tools.training.strength import strengths

log = logging.getLogger(__name__)
SEED = 1
STEPS = 300
LOYALTY = 1.0  # the cost of leaving the starting model, which knows the other expressions
MAX_CLIPS, MAX_FRAMES = 2000, 200_000  # in all


def labelled_clips(folder: Path) -> list[tuple[Path, int]]:
    if not folder.is_dir():
        raise MienError(f"{folder}: no such folder")
    clips = []
    for own in _entries(folder):
        if own.is_dir() and own.name.lower() not in CLASSES:
            raise MienError(f"{own}: not a label; name each folder one of {', '.join(CLASSES)}")
        if own.is_dir():
            label = CLASSES.index(own.name.lower())
            clips += [(path, label) for path in _entries(own) if path.suffix != ".pts"]
    labels = {label for _, label in clips}
    if NEUTRAL not in labels or len(labels) < 2:
        raise MienError(
            f"{folder}: needs clips in neutral/ and in at least one expression's folder"
        )
    if len(clips) > MAX_CLIPS:
        raise MienError(f"{folder}: {len(clips)} clips; give {MAX_CLIPS} at most")
    return clips


def _entries(folder: Path) -> list[Path]:
    """Without what file managers leave behind."""
    litter = ("thumbs.db", "desktop.ini")
    return sorted(p for p in folder.iterdir() if p.name[0] != "." and p.name.lower() not in litter)


def _observe(scene: Scene, path: Path, mirrored: bool) -> Iterator[Observation]:
    scene.reset()
    with Clip(path) as clip:
        for image, t in clip:
            faces = scene.update(cv2.flip(image, 1) if mirrored else image, t)
            if faces and not all(faces[0].hidden):
                yield faces[0]


def _columns(seen: list[Observation], label: int) -> list[np.ndarray]:
    """Evidence, visibility and Targets for each frame. The first frame is the rest."""
    features = np.array([observation.features for observation in seen])
    visible = 1 - np.array([observation.hidden for observation in seen], np.float32)
    change = (features - features[0]) * visible[0, :, None]
    ((strength, resting),) = strengths([(change * visible[..., None]).reshape(len(seen), -1)])
    moved = ~resting & (label != NEUTRAL)
    shown = np.clip((strength - 0.35) / 0.3, 0, 1) * moved
    evidence = np.concatenate([features, change, [o.travel for o in seen]], -1, dtype=np.float32)
    weights = (np.float32(w) for w in (shown, moved, np.where(moved, shown, 1)))
    return [evidence, visible, np.full(len(seen), min(label, NEUTRAL - 1)), *map(np.array, weights)]


def gather(clips: list[tuple[Path, int]], model: Path | None) -> Examples:
    scene, parts, room = Scene(FaceSettings(), model), [], 2 * MAX_FRAMES
    for (path, label), mirrored in itertools.product(clips, (False, True)):
        seen = list(itertools.islice(_observe(scene, path, mirrored), room + 1))
        room -= len(seen)
        if room < 0:
            raise MienError(f"{path}: the clips pass {MAX_FRAMES} frames here; give fewer")
        if not seen:
            raise MienError(f"{path}: no face found; take this clip out")
        parts.append(_columns(seen, label))
        if mirrored:
            log.info("%s: %d frames of %s", path, len(seen), CLASSES[label])
    evidence, visible, *wanted = (
        torch.from_numpy(np.concatenate(c)) for c in zip(*parts, strict=True)
    )
    clip = np.repeat(np.arange(len(parts)), [len(part[0]) for part in parts])
    return Examples(evidence, visible, Targets(*wanted), clip)


def tune(examples: Examples, model: Path | None) -> tuple[Projection, BeliefNet]:
    torch.manual_seed(SEED)
    stored = read_parameters(model)
    projection, belief = Projection(examples.scale()), BeliefNet(Potentials.among(stored))
    projection.restore(stored)
    parameters = [*projection.parameters(), *belief.parameters()]
    starts = [parameter.detach().clone() for parameter in parameters]

    def loss() -> Tensor:
        states, visible, wanted = examples.batch(projection)
        drift = sum(
            (now - start).square().sum() for now, start in zip(parameters, starts, strict=True)
        )
        return classifier_fit.tuning_loss(belief(states, visible), wanted) + LOYALTY * drift

    classifier_fit.descend(parameters, loss, STEPS, 2e-3)
    return projection, belief


def main() -> None:
    parser = argparse.ArgumentParser("python -m tools.training.own", description=__doc__)
    parser.add_argument("clips", type=Path, metavar="CLIPS")
    parser.add_argument("out", type=Path, metavar="OUT", help="a new folder for the model")
    parser.add_argument("--start", type=Path, help="a model's folder; default: the shipped one")
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    torch.set_num_threads(1)
    try:
        if args.out.exists():
            raise MienError(f"{args.out}: already there; name a new folder")
        tuned = tune(gather(labelled_clips(args.clips), args.start), args.start)
        args.out.mkdir(parents=True)
        shutil.copy(runtime.model_file(args.start, runtime.ENCODER), args.out)
        save.save_classifier(*tuned, args.out)
    except (MienError, OSError) as error:
        raise SystemExit(f"mien: {error}") from error
    log.info("try it with: mien replay CLIP --model %s", args.out)


if __name__ == "__main__":
    main()
