"""Examples for a classifier: a frame, the frame taken as its rest, and what to answer."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mien.events import HAPPINESS, NEUTRAL

# Slots of a bank group, as (now, rest). Besides the plain case: a rest from another day;
# relaxing after arriving with an expression; and arriving, at rest or not.
PAIRS = np.array([(2, 0), (3, 0), (4, 0), (1, 0), (3, 1), (0, 1), (0, 2), (1, 1), (4, 4)])
NOW, REST = PAIRS.T.tolist()
PAIR_WEIGHTS = np.array([1, 1, 1, 0.8, 0.5, 0.4, 0.4, 0.4, 0.4], np.float32)
POSED_WEIGHT = 2.0  # a deliberate expression is what people use to set something off
# Against neutral. Talk and resting faces come near a smile, and seldom near the others.
SMILE_WEIGHT, OTHERS_WEIGHT = 0.7, 2.0
_NEEDED = ["label", "resting", "strength", "trust", "posed", "sure", "person"]


class Targets(NamedTuple):
    label: Tensor  # the clip's expression
    naming: Tensor  # weight of naming it among the six
    moved: Tensor  # 1 where the frame shows it, 0 where the frame is neutral
    telling: Tensor  # weight of telling that


def _trust(samples: np.ndarray) -> np.ndarray:
    by_raters = 0.3 + 0.7 * samples["trust"] ** 1.5
    return np.asarray(by_raters * np.where(samples["posed"], 1, 1 / POSED_WEIGHT))


def class_weights(samples: np.ndarray, power: float = 1.0) -> np.ndarray:
    """What evens the six expressions. Raters often miss fear, so this comes after their trust."""
    shown = samples[~samples["resting"] & (samples["strength"] > 0.5)]
    counts = np.bincount(shown["label"], _trust(shown) * shown["sure"], NEUTRAL + 1)
    return np.append((counts[:NEUTRAL].mean() / np.maximum(counts[:NEUTRAL], 1)) ** power, 0)


def targets(samples: np.ndarray, evening: np.ndarray) -> Targets:
    """For every pair of every group in `samples`, flattened. `evening` is `class_weights`."""
    now, rest = (samples[_NEEDED][:, slots] for slots in (NOW, REST))
    expressive = (now["label"] != NEUTRAL) & ~now["resting"]
    trust = _trust(now)
    strength = np.clip((now["strength"] - 0.2) / 0.5, 0, 1) * expressive
    # A face that has not moved may simply be built that way, unless it is smiling.
    unmoved = (rest["strength"] > 0.5) & (rest["label"] != NEUTRAL) & (now["label"] != HAPPINESS)
    shown = np.clip((now["strength"] - 0.35) / 0.3, 0, 1) * trust * ~unmoved
    shown *= np.where(now["label"] == HAPPINESS, SMILE_WEIGHT, OTHERS_WEIGHT)
    weight = now["sure"] * PAIR_WEIGHTS
    naming = strength * trust * evening[now["label"]] * np.where(now["person"] < 0, 0.3, 1)
    return Targets(
        torch.from_numpy(np.minimum(now["label"], NEUTRAL - 1).astype(np.int64).ravel()),
        *(
            torch.from_numpy(array.astype(np.float32).ravel())
            for array in (naming * weight, expressive, np.where(expressive, shown, 1) * weight)
        ),
    )


def decision_loss(logits: Tensor, wanted: Targets, smoothing: float = 0.05) -> Tensor:
    """Name the expression among the six, and tell it from neutral. Logits are (..., n, 7)."""
    six = logits[..., :NEUTRAL]
    total = six.logsumexp(-1)
    named = six.gather(-1, wanted.label.expand(six.shape[:-1])[..., None])[..., 0]
    naming = total - (1 - smoothing) * named - smoothing * six.mean(-1)
    odds = total - logits[..., NEUTRAL]
    telling = torch.nn.functional.softplus(odds) - odds * wanted.moved
    return (naming * wanted.naming + telling * wanted.telling) / PAIR_WEIGHTS.mean()


def voting_losses(
    votes: Tensor, seen: Tensor, wanted: Targets, prior: Tensor | float
) -> dict[str, Tensor]:
    """Of each region that is `seen`, and of most of them together. Votes are (9, n, 7)."""
    kept = seen * (torch.rand_like(seen) > 0.15)
    together = (votes * kept[..., None]).sum(0) / (kept.sum(0)[:, None] + 1) * 1.6 + prior
    return {
        "decision": 2.5 * decision_loss(together, wanted).mean(),
        "votes": 2 * (decision_loss(votes, wanted) * seen).mean(),
    }
