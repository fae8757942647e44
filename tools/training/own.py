"""Tune a model's classifiers on your own labelled clips: python -m tools.training.own CLIPS OUT

CLIPS holds a folder called neutral, and one for each expression that you recorded.
"""

from __future__ import annotations

import argparse
import itertools
import logging
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from mien.errors import MienError
from mien.events import CLASSES, NEUTRAL
from mien.face.comparison import ChangeEncoder
from mien.face.observation import Observation
from mien.face.scene import Scene
from mien.face.settings import FaceSettings
from mien.package import runtime
from mien.recognise.expressions.classifier import Classifier, evidence, read_parameters
from mien.recognise.expressions.stage import look_of
from mien.recognise.model import PARTS, Model
from mien.sensor import Sensor
from mien.source.frame import Frame
from mien.tuning import ExpressionSettings, Tuning
from tools.belief.model import Potentials
from tools.replays import observed, read
from tools.runs import run_of
from tools.training import classifier_fit, save
from tools.training.classifier_fit import Examples
from tools.training.classifier_net import BeliefNet, Projection
from tools.training.encoder_net import FEATURES
from tools.training.pairs import Targets
from tools.training.strength import strengths

log = logging.getLogger(__name__)
SEED = 1
STEPS = 300
HELD_OUT = 4
LOYALTY = 1.0  # the cost of leaving the starting model, which knows the other expressions
ANY_FACE = FaceSettings(live_only=False)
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


class Watched(NamedTuple):
    path: Path
    label: int
    takes: list[list[Observation]]  # the readings of the clip, and of its mirror image


def watch(clips: list[tuple[Path, int]], model: Model) -> list[Watched]:
    scene, watched, room = Scene(ANY_FACE, model.encoder), [], MAX_FRAMES
    for path, label in clips:
        count = sum(1 for _ in itertools.islice(read(path), room + 1))
        room -= count
        if room < 0:
            raise MienError(f"{path}: the clips pass {MAX_FRAMES} frames here; give fewer")
        mirrored = (Frame(cv2.flip(image, 1), t) for image, t in read(path))
        takes = [[s for s in observed(scene, own) if s.reading] for own in (read(path), mirrored)]
        if not takes[0]:
            raise MienError(f"{path}: no face found; take this clip out")
        watched.append(Watched(path, label, takes))
        log.info("%s: %d frames of %s", path, count, CLASSES[label])
    return watched


def _columns(seen: list[Observation], label: int, stage: Classifier) -> list[np.ndarray]:
    """Evidence, visibility and Targets for each reading. The first is the rest."""
    readings = [own.reading for own in seen if own.reading]
    look = np.array([look_of(*pair) for pair in zip(seen, readings, strict=True)])
    visible = 1 - np.array([observation.hidden for observation in seen], np.float32)
    change = (look - look[0]) * visible[0, :, None]
    moves = (change[..., :FEATURES] * visible[..., None]).reshape(len(seen), -1)
    ((strength, resting),) = strengths([moves])
    moved = ~resting & (label != NEUTRAL)
    shown = np.clip((strength - 0.35) / 0.3, 0, 1) * moved
    if isinstance(stage.encoder, ChangeEncoder):
        inputs = np.array([stage.encoder.read(readings[0].image, own.image) for own in readings])
        visible = visible * visible[0]
    else:
        inputs = evidence(look, change, np.array([observation.travel for observation in seen]))
    weights = (np.float32(w) for w in (shown, moved, np.where(moved, shown, 1)))
    return [inputs, visible, np.full(len(seen), min(label, NEUTRAL - 1)), *map(np.array, weights)]


def gather(watched: list[Watched], stage: Classifier) -> Examples:
    parts = [_columns(take, clip.label, stage) for clip in watched for take in clip.takes if take]
    inputs, visible, *wanted = (
        torch.from_numpy(np.concatenate(c)) for c in zip(*parts, strict=True)
    )
    return Examples(inputs, visible, Targets(*wanted), np.zeros(len(inputs), int))


def held_out_score(watched: list[Watched], start: Path | None) -> str:
    """From a trial that leaves out the second clip of each label, and every fourth after it."""
    by_label = [[clip for clip in watched if clip.label == label] for label in range(len(CLASSES))]
    scored = [clip for own in by_label for clip in own[1::HELD_OUT]]
    taught = [clip for own in by_label for n, clip in enumerate(own) if n % HELD_OUT != 1]
    if not scored:
        return "no held-out score: that needs two clips or more in a folder"

    def right(model: Path | None) -> int:
        sensor = Sensor(Tuning(ANY_FACE, ExpressionSettings(model=model)))
        names = [run_of(sensor, read(clip.path)).name or "neutral" for clip in scored]
        return sum(name == CLASSES[clip.label] for name, clip in zip(names, scored, strict=True))

    with tempfile.TemporaryDirectory() as folder:
        retrain(taught, start, trial := Path(folder, "trial"))
        before, after = right(start), right(trial)
    return f"held-out clips named rightly: {before} of {len(scored)} before, {after} after"


def tune(examples: Examples, stored: dict[str, np.ndarray]) -> tuple[Projection, BeliefNet]:
    torch.manual_seed(SEED)
    projection = Projection(examples.scale())
    belief = BeliefNet(Potentials.among(stored))
    projection.restore(stored)
    parameters = [*projection.parameters(), *belief.parameters()]
    starts = [parameter.detach().clone() for parameter in parameters]

    def loss() -> Tensor:
        states, visible, wanted = examples.batch(projection)
        drift = sum(
            (now - start).square().sum() for now, start in zip(parameters, starts, strict=True)
        )
        return classifier_fit.tuning_loss(belief(states, visible), wanted) + LOYALTY * drift

    classifier_fit.descend(projection, belief, loss, STEPS, (2e-3, 2e-3))
    return projection, belief


def retrain(watched: list[Watched], start: Path | None, out: Path) -> None:
    model = Model(start)
    assert model.second
    with save.whole_model(out) as draft:
        for name in PARTS:
            shutil.copyfile(runtime.model_file(start, name), draft / name)
        for prefix, stage in (("", model.first), (runtime.SECOND, model.second)):
            stored = read_parameters(runtime.model_file(start, prefix + runtime.PARAMETERS))
            save.save_classifier(*tune(gather(watched, stage), stored), draft, prefix)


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
        model = Model(args.start)
        if not (model.second and isinstance(model.second.encoder, ChangeEncoder)):
            raise MienError(f"{args.start}: an earlier release wrote it; leave --start out")
        watched = watch(labelled_clips(args.clips), model)
        print(held_out_score(watched, args.start))
        retrain(watched, args.start, args.out)
    except (MienError, OSError) as error:
        raise SystemExit(f"mien: {error}") from error
    log.info("try it with: mien replay CLIP --model %s", args.out)


if __name__ == "__main__":
    main()
