"""The state of a face in one frame, for `--frames`, the overlay and the preview."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from mien.events import CLASSES
from mien.face.geometry import FACE_OUTLINE
from mien.face.levels import Levels
from mien.face.observation import Pose
from mien.recognise.expressions.predicates import describe, words
from mien.recognise.interpreter import Interpreter


@dataclass(frozen=True, slots=True)
class FaceReport:
    face: int
    box: tuple[float, float, float, float]  # x, y, width and height in source pixels
    outlines: dict[str, np.ndarray]  # each region's tracked outline, (n, 2) in source pixels
    pose: Pose  # NaN in profile
    levels: Levels
    occluded: tuple[str, ...]
    probabilities: dict[str, float]  # the six expressions and neutral
    expression: str | None  # of the open episode
    motion: dict[str, dict[str, float]]  # head and each region: a0 to a5, p0, p1, c, div, curl, def
    predicates: dict[str, list[str]]  # head and each region
    # For each hidden region, how like each class its inferred state is, as shares that sum to 1.
    inferred: dict[str, dict[str, float]] = field(default_factory=dict)
    held: tuple[str, ...] = ()  # gestures, actions and taught moves
    # This frame brought a new reading. Otherwise the levels are those of an earlier frame.
    fresh: bool = True
    asleep: bool = False
    facing: bool = False
    blink_rate: int | None = None


def report_face(
    interpreter: Interpreter, outlines: dict[str, np.ndarray], mirror_width: int | None, t: float
) -> FaceReport:
    """With `mirror_width`, the frames were flipped on the way in, and points are flipped back."""
    seen, expressions = interpreter.observation, interpreter.expressions
    (a, b, left), (c, d, top) = seen.placement.tolist()
    xs = [a * u + b * v + left for u, v in FACE_OUTLINE]
    ys = [c * u + d * v + top for u, v in FACE_OUTLINE]
    if mirror_width is not None:
        xs = [mirror_width - 1 - x for x in xs]
        outlines = {name: line * (-1, 1) + (mirror_width - 1, 0) for name, line in outlines.items()}
    motion = describe(seen.motion)
    return FaceReport(
        face=seen.face,
        box=(min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)),
        outlines=outlines,
        pose=seen.pose if seen.knows_pose else Pose(math.nan, math.nan, math.nan),
        levels=interpreter.reading.levels,
        occluded=seen.occluded,
        probabilities=dict(zip(CLASSES, expressions.probabilities.tolist(), strict=True)),
        expression=expressions.expression,
        motion=motion,
        predicates=words(motion),
        inferred=expressions.inferred(),
        held=interpreter.controls.switches.held,
        fresh=seen.reading is not None and seen.t == t,
        asleep=interpreter.eyes.is_asleep,
        facing=interpreter.facing.is_facing,
        blink_rate=interpreter.eyes.blink_rate,
    )
