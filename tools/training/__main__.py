"""Train and export the shipped model, and the five that evaluation uses.

python -m tools.training DATA [--folds]
"""

from __future__ import annotations

import argparse
import logging
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from tools import cores, corpus, peer
from tools.training import bank, classifier_fit, crops, encoder_fit, examples, save, travel

log = logging.getLogger(__name__)
REPOSITORY = Path(__file__).resolve().parents[2]
SEED = 1
GROUPS = 56_000
ENCODER_STEPS = 9000
FOLD_STEPS = 6000  # five models at the full length would take too long
CLASSIFIER_GROUPS = 20_000
CLASSIFIER_STEPS = 1500


class Clips(NamedTuple):
    """What the bank does not hold of each clip."""

    travels: list[np.ndarray]
    posed: np.ndarray


def prepare(data: Path, task: Path, cache: Path) -> Clips:
    """Fill the cache with labels, crops and the bank."""
    log.info("model-labelling")
    command = [peer.python(cache), "-m", "tools.training.label", data, task, cache / "labels"]
    subprocess.run(list(map(str, command)), check=True, cwd=REPOSITORY)
    clips = crops.load(corpus.everything(data), cache)
    if not (cache / "bank/samples.npy").exists():
        log.info("augmenting %d clips", len(clips))
        bank.build(clips, GROUPS, SEED, cache / "bank")
    travels = cores.each(lambda clip: travel.load(clip, cache), clips)
    return Clips(travels, np.array([clip.recording.posed for clip in clips]))


def train(cache: Path, clips: Clips, left_out: int | None, folder: Path) -> None:
    log.info("training %s", folder)
    patches, samples = stored = bank.load(cache / "bank")
    groups = np.flatnonzero(samples["fold"][:, 0] != left_out)
    steps = ENCODER_STEPS if left_out is None else FOLD_STEPS
    net, objective = encoder_fit.fit(patches, samples, groups, steps, SEED)
    save.save_encoder(net, objective, folder)
    taught = examples.from_bank(net, stored, groups[:CLASSIFIER_GROUPS], *clips, SEED)
    save.save_classifier(*classifier_fit.fit(taught, CLASSIFIER_STEPS, SEED), folder)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.training", description=__doc__)
    parser.add_argument("data", type=Path, help="holds pedfe/, speech/ and portraits/")
    parser.add_argument("--task", type=Path, help="default: DATA/../peers/face_landmarker.task")
    parser.add_argument("--cache", type=Path, default=REPOSITORY / ".cache")
    parser.add_argument("--out", type=Path, default=REPOSITORY / "models")
    parser.add_argument("--folds", action="store_true", help="train CACHE/folds/ instead")
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    torch.set_num_threads(1)  # the same sums in the same order on any number of cores
    torch.set_flush_denormal(True)
    data, cache = args.data.resolve(), args.cache.resolve()
    task = (args.task or data.parent / "peers/face_landmarker.task").resolve()
    clips = prepare(data, task, cache)
    if not args.folds:
        train(cache, clips, None, args.out)
        return
    for fold in range(corpus.FOLDS):
        train(cache, clips, fold, cache / f"folds/fold{fold}")


if __name__ == "__main__":
    main()
