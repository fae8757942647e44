"""The classifier's examples: the bank as an encoder reads it, with the tracker's motion."""

from __future__ import annotations

import numpy as np
import torch

from tools.training import pairs, travel
from tools.training.classifier_fit import Examples
from tools.training.encoder_fit import HIDDEN, encode
from tools.training.encoder_net import EncoderNet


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
    return np.asarray(motion, np.float32)


def from_bank(
    net: EncoderNet,
    bank: tuple[np.ndarray, np.ndarray],
    groups: np.ndarray,
    travels: list[np.ndarray],
    seed: int,
) -> Examples:
    samples = bank[1][groups]
    features, coverage = encode(net, bank[0], groups)
    visible, now = (coverage < HIDDEN).float(), features[:, pairs.NOW]
    change = (now - features[:, pairs.REST]) * visible[:, pairs.REST, :, None]
    motion = torch.from_numpy(_motion(samples, travels, seed))
    return Examples(
        torch.cat([now, change, motion], -1).flatten(0, 1),
        visible[:, pairs.NOW].flatten(0, 1),
        pairs.targets(samples),
        samples["clip"][:, pairs.NOW].ravel(),
    )
