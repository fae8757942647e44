"""Moves that no clip has, put together from parts of one person's frames.

Winks, half smiles and one raised brow teach the encoder left from right. Shut eyes, yawns, and
brows or a mouth used alone as a switch teach the classifier what is no expression.
"""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from mien.face.geometry import CENTRE, REGION_BOXES
from tools.training.crops import MARGIN, SIDE

_Y, _X = np.mgrid[:SIDE, :SIDE].astype(np.float32) - MARGIN
_UPPER = np.clip((48 - _Y) / 12, 0, 1)
_LEFT = np.clip((_X - float(CENTRE[0])) / 12 + 0.5, 0, 1)
_LEFT_EYE = np.clip(4 - 4 * np.hypot((_X - 65) / 16, (_Y - 28) / 9), 0, 1)
_RIGHT_EYE = _LEFT_EYE[:, ::-1]
EYES = np.maximum(_LEFT_EYE, _RIGHT_EYE)
_BOXES = np.array(list(REGION_BOXES.values())) + MARGIN


def blend(base: np.ndarray, other: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """A CROP that is `other` where the mask is 1."""
    mixed = np.array(base)
    x, y = np.clip(base["shape"], 0, SIDE - 1).astype(int).T
    regions = np.array([mask[top:bottom, l:r].mean() for l, top, r, bottom in _BOXES])  # noqa: E741
    regions = np.clip((regions - 0.25) * 2, 0, 1)[:, None]
    shares = {"image": mask, "shape": mask[y, x, None], "measures": regions, "travel": regions}
    for name, share in shares.items():
        mixed[name] = base[name] * (1 - share) + other[name] * share
    return mixed


def wink(rng: Generator, frame: np.ndarray, shut: np.ndarray) -> np.ndarray:
    return blend(frame, shut, _LEFT_EYE if rng.random() < 0.5 else _RIGHT_EYE)


def one_sided(rng: Generator, rest: np.ndarray, apex: np.ndarray) -> np.ndarray:
    side = _LEFT if rng.random() < 0.5 else 1 - _LEFT
    return blend(rest, apex, side * (1, _UPPER, 1 - _UPPER)[rng.integers(3)])


def switch(
    rng: Generator, label: str, rest: np.ndarray, apex: np.ndarray, shut: np.ndarray | None
) -> np.ndarray | None:
    """Part of an expression that is none by itself, if this one has such a part."""
    roll = rng.random()
    if label in ("surprise", "fear"):
        part = blend(rest, apex, _UPPER if roll < 0.4 else 1 - _UPPER)
        return part if shut is None or roll < 0.8 else blend(part, shut, EYES)  # a yawn
    if shut is None:
        return None
    squeezed = label in ("anger", "disgust") and roll < 0.6
    return blend(blend(rest, apex, _UPPER) if squeezed else rest, shut, EYES)
