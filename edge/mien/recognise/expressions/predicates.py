"""Black and Yacoob's mid-level predicates (their Tables 1 and 2): motion put into words.

Left and right are the person's own. Clockwise is as the camera sees it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mien.face.geometry import REGIONS

PARTS = ("head", *REGIONS)

# The paper's thresholds are in pixels a frame. These turn them into face widths a second.
PAPER_FPS = 30
PAPER_FACE_WIDTH = 180  # pixels; our estimate, for a face in the paper's 560x420 frames
_SHIFT, _SLOPE, _BEND = PAPER_FPS / PAPER_FACE_WIDTH, PAPER_FPS, PAPER_FPS * PAPER_FACE_WIDTH


class Threshold(NamedTuple):
    size: float
    below: str  # the predicate for a rate under -size
    above: str


FEATURE_THRESHOLDS = {
    "a0": Threshold(0.25 * _SHIFT, "rightward", "leftward"),
    "a3": Threshold(0.1 * _SHIFT, "upward", "downward"),
    "div": Threshold(0.02 * _SLOPE, "contraction", "expansion"),
    "def": Threshold(0.005 * _SLOPE, "vertical_deformation", "horizontal_deformation"),
    "curl": Threshold(0.005 * _SLOPE, "counterclockwise", "clockwise"),
    "c": Threshold(0.0001 * _BEND, "curving_upward", "curving_downward"),
}
HEAD_THRESHOLDS = {
    "a0": FEATURE_THRESHOLDS["a0"]._replace(size=0.5 * _SHIFT),
    "a3": FEATURE_THRESHOLDS["a3"]._replace(size=0.5 * _SHIFT),
    "div": FEATURE_THRESHOLDS["div"]._replace(size=0.01 * _SLOPE),
    "def": FEATURE_THRESHOLDS["def"]._replace(size=0.01 * _SLOPE),
    "curl": FEATURE_THRESHOLDS["curl"],
    "p0": Threshold(0.00005 * _BEND, "rotate_left", "rotate_right"),
    "p1": Threshold(0.00005 * _BEND, "rotate_forward", "rotate_backward"),
}


def describe(motion: np.ndarray) -> dict[str, dict[str, float]]:
    """Each part's parameters by name, with divergence, curl and deformation (equations 3 to 5)."""
    return {part: rates_of(row) for part, row in zip(PARTS, motion.tolist(), strict=True)}


def rates_of(parameters: list[float]) -> dict[str, float]:
    a0, a1, a2, a3, a4, a5, p0, p1, c = parameters
    rates = {"a0": a0, "a1": a1, "a2": a2, "a3": a3, "a4": a4, "a5": a5, "p0": p0, "p1": p1, "c": c}
    rates["div"], rates["curl"], rates["def"] = a1 + a5, a4 - a2, a1 - a5
    return rates


def words(described: dict[str, dict[str, float]]) -> dict[str, list[str]]:
    """What each part is doing, given `describe`'s answer."""
    return {
        part: _words(rates, HEAD_THRESHOLDS if part == "head" else FEATURE_THRESHOLDS)
        for part, rates in described.items()
    }


def _words(rates: dict[str, float], thresholds: dict[str, Threshold]) -> list[str]:
    return [
        above if rates[name] > 0 else below
        for name, (size, below, above) in thresholds.items()
        if abs(rates[name]) > size
    ]
