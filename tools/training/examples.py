"""The classifier's examples: the bank as an encoder reads it, with the tracker's motion."""

from __future__ import annotations

import numpy as np
import torch

from tools.training import pairs, travel
from tools.training.classifier_fit import Examples
from tools.training.encoder_fit import HIDDEN, encode
from tools.training.encoder_net import EncoderNet

POSED_WEIGHT = 2.0  # a deliberate expression is what people use to set something off
FEIGNED = 2.0  # times the usual size of motion


def _motion(samples: np.ndarray, travels: list[np.ndarray], seed: int) -> np.ndarray:
    """The clips only start expressions. In a stream, motion also fades while an expression is
    held, and runs the other way when it ends; both follow from the tracker's linear leak."""
    rng = np.random.default_rng(seed)
    starts = np.cumsum([0, *map(len, travels)])
    moved = np.concatenate(travels)[starts[samples["clip"]] + samples["frame"]]
    moved = np.where(samples["mirrored"][..., None, None], travel.mirror(moved), moved)
    now = samples[:, pairs.NOW]

    def sometimes(chance: float) -> np.ndarray:
        return (rng.random(now.shape) < chance) * np.minimum(rng.uniform(0, 1.5, now.shape), 1)

    kept = np.where(np.equal(pairs.NOW, pairs.REST), 0, 1 - sometimes(0.45))
    undone = sometimes(0.4) * now["resting"]
    motion = moved[:, pairs.NOW] * kept[..., None, None] - moved[:, 2:3] * undone[..., None, None]
    # The clips' heads are still and their light steady. Elsewhere, both feign motion.
    feigned = rng.standard_normal(motion.shape, np.float32) * motion.std(axis=(0, 1))
    return np.asarray(motion + FEIGNED * sometimes(0.3)[..., None, None] * feigned, np.float32)


def _balanced(wanted: pairs.Targets, posed: np.ndarray) -> pairs.Targets:
    """Each expression counts alike. Left to the raters' trust, fear would hardly count."""
    naming = wanted.naming * torch.where(torch.from_numpy(posed), POSED_WEIGHT, 1.0)
    naming /= torch.bincount(wanted.label, naming)[wanted.label]
    return wanted._replace(naming=naming * wanted.naming.sum() / naming.sum())


def from_bank(
    net: EncoderNet,
    bank: tuple[np.ndarray, np.ndarray],
    groups: np.ndarray,
    travels: list[np.ndarray],
    posed: np.ndarray,
    seed: int,
) -> Examples:
    """`travels` and `posed` have an entry for each clip."""
    samples = bank[1][groups]
    features, coverage = encode(net, bank[0], groups)
    visible, now = (coverage < HIDDEN).float(), features[:, pairs.NOW]
    change = (now - features[:, pairs.REST]) * visible[:, pairs.REST, :, None]
    motion = torch.from_numpy(_motion(samples, travels, seed))
    clip = samples["clip"][:, pairs.NOW].ravel()
    return Examples(
        torch.cat([now, change, motion], -1).flatten(0, 1),
        visible[:, pairs.NOW].flatten(0, 1),
        _balanced(pairs.targets(samples), posed[clip]),
        clip,
    )
