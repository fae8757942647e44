"""Moves that no clip has, put together from parts of one person's frames.

Winks, half smiles and one raised brow teach the encoder left from right. Shut eyes, yawns, and
brows or a mouth used alone as a switch teach the classifier what is no expression.
"""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from mien.face.geometry import CENTRE, FACE_WIDTH, REGION_BOXES
from tools.training import measures
from tools.training.crops import MARGIN, SHAPE_POINTS, SIDE

_Y, _X = np.mgrid[:SIDE, :SIDE].astype(np.float32) - MARGIN
_UPPER = np.clip((48 - _Y) / 12, 0, 1)
_LEFT = np.clip((_X - float(CENTRE[0])) / 12 + 0.5, 0, 1)
_LEFT_EYE = np.clip(4 - 4 * np.hypot((_X - 65) / 16, (_Y - 28) / 9), 0, 1)
_RIGHT_EYE = _LEFT_EYE[:, ::-1]
EYE_MASKS = _LEFT_EYE, _RIGHT_EYE
EYES = np.maximum(_LEFT_EYE, _RIGHT_EYE)
_BOXES = np.array(list(REGION_BOXES.values())) + MARGIN
_CORNERS = [[SHAPE_POINTS.index(point) for point in eye] for eye in measures.LIDS[:, 0]]
_EYE_ROWS = measures.regions("left_eye right_eye")
_OF_THE_LIDS = [name not in ("height", "brow_down") for name in measures.NAMES[_EYE_ROWS[0]]]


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


def with_eye(rng: Generator, base: np.ndarray, donor: np.ndarray, side: int) -> np.ndarray:
    """A CROP with another's left (0) or right (1) eye, in its own place and light."""
    (inner, outer), (from_inner, from_outer) = (
        crop["shape"][_CORNERS[side]] @ np.array([1, 1j]) for crop in (base, donor)
    )
    middle, turn = (inner + outer) / 2, (from_outer - from_inner) / (outer - inner)
    turn /= abs(turn) ** 0.5
    shift = (from_inner + from_outer) / 2 - turn * middle
    back = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    eye = cv2.warpAffine(donor["image"], back, (SIDE, SIDE), flags=flags) + np.float32(4)
    own, size = base["image"] + np.float32(4), rng.uniform(0.9, 1.3)
    x, y = _X + float(MARGIN - middle.real), _Y + float(MARGIN - middle.imag)
    mask = np.clip(3 - 3 / size * np.hypot(x / 16, y / 9.5), 0, 1)
    skin = (1 - mask) * (np.minimum(own, eye) > 12)  # and not the black round a cut-out face
    wanted, given = (cv2.blur(image * skin, (21, 21)) + 0.1 for image in (own, eye))
    eye = wanted * (eye / given) ** rng.uniform(0.55, 1.15)  # lashes show less on dark skin
    mixed, image = np.array(base), own + mask * (eye - own) - 4
    lids = _EYE_ROWS[side], np.flatnonzero(_OF_THE_LIDS)
    mixed["measures"][lids] = donor["measures"][lids]
    if measures.closure(donor["measures"]) > measures.SHUT:
        image = _shine(rng, image, x, y) if rng.random() < 0.3 else image
        if rng.random() < 0.45:
            image, drop = _squeeze(rng, image, x, y)
            for row in (side, _EYE_ROWS[side]):  # the brow's and the eye's
                mixed["measures"][row, measures.NAMES[row].index("height")] -= drop / FACE_WIDTH
    mixed["image"] = np.clip(image, 0, 255)
    return mixed


def _shine(rng: Generator, image: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A highlight on a dark, shut lid, which is easily taken for the white of an eye."""
    across = (x - rng.normal(0, 3)) / rng.uniform(1.5, 5)
    down = (y + rng.uniform(1, 6)) / rng.uniform(1.5, 4)
    socket = 1 - rng.uniform(0, 0.55) * np.exp(-((x / 12) ** 2) - ((y + 2) / 7) ** 2)
    shine = rng.uniform(0.2, 1.6) * np.exp(-(across**2) - down**2)
    return np.asarray(image * socket * (1 + shine), np.float32)


def _squeeze(
    rng: Generator, image: np.ndarray, x: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, float]:
    """The brow and the cheek close in on a shut eye. Also gives the pixels that the brow drops."""
    drop, lift = rng.uniform(0.5, 4), rng.uniform(1, 5)
    reach = np.exp(-((x / 17) ** 2) - (y / 22) ** 4)
    pull = np.where(y < 0, drop, lift) * np.tanh(y / 4) * reach + rng.uniform(0, 1.5) * reach
    creases = np.exp(-((x / 11) ** 2) - (y / rng.uniform(1.5, 4)) ** 2) * rng.uniform(0, 0.45)
    moved = cv2.remap(image, _X + MARGIN, (_Y + MARGIN + pull).astype("f4"), cv2.INTER_LINEAR)
    return moved * (1 - creases), drop


def wink(rng: Generator, rest: np.ndarray, frame: np.ndarray, shut: np.ndarray) -> np.ndarray:
    """Often the cheek, lip and brow on that side go along, as `frame` has them."""
    side = int(rng.integers(2))
    base = blend(rest, frame, abs(side - _LEFT)) if rng.random() < 0.5 else frame
    return with_eye(rng, base, shut, side)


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
