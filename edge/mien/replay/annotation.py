"""One picture of the overlay: the frame with its regions, and a panel of what was made of it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from mien import palette
from mien.events import CLASSES, Event
from mien.replay.canvas import Canvas, shortened, text_width
from mien.replay.step import Step
from mien.report import FaceReport

HEIGHT, PANEL_WIDTH, MARGIN = 640, 380, 20
MIN_WIDTH, MAX_WIDTH = 360, 1138  # a picture from 9:16 to 16:9 fills its space
ROW = 19
EVENT_ROWS = 6
FRESH = 1.0  # seconds for which a new event stands out
PREDICATE_ORDER = (
    *("head", "left_brow", "right_brow", "left_eye", "right_eye", "mouth"),
    *("nose", "left_cheek", "right_cheek", "chin"),
)
PREDICATE_ROWS = 8
PROBABILITIES_TOP, PREDICATES_TOP, EVENTS_TOP = 108, 286, 484


def picture_width(image: np.ndarray) -> int:
    """The space to give pictures of this shape. It is even, as video needs."""
    width = HEIGHT * image.shape[1] / image.shape[0]
    return 2 * round(min(max(width, MIN_WIDTH), MAX_WIDTH) / 2)


def annotate(step: Step, recent: Sequence[Event], width: int) -> np.ndarray:
    """A BGR image, HEIGHT by `width` + PANEL_WIDTH. `recent` has the newest event last."""
    picture = Canvas(np.empty((HEIGHT, width, 3), np.uint8))
    scale, offset = _place_frame(picture, step.frame.image)
    for face in step.faces:
        _draw_face(picture, face, scale, offset)
    return np.hstack([picture.image, _panel(step, recent)])


def _place_frame(canvas: Canvas, image: np.ndarray) -> tuple[float, np.ndarray]:
    """Fit the frame in; returns the scale and offset that take its points there."""
    space, size = np.array(canvas.image.shape[1::-1]), np.array(image.shape[1::-1])
    scale = float(min(space / size))
    width, height = np.maximum(np.round(size * scale), 1).astype(int).tolist()
    left, top = ((space - (width, height)) // 2).tolist()
    method = cv2.INTER_AREA if scale < 0.7 else cv2.INTER_LINEAR
    canvas.box(0, 0, canvas.image.shape[1], HEIGHT, palette.BACKGROUND)
    fitted = cv2.resize(image, (width, height), interpolation=method)
    canvas.image[top : top + height, left : left + width] = np.atleast_3d(fitted)
    return scale, np.array([left, top]) + (scale - 1) / 2


def _draw_face(canvas: Canvas, face: FaceReport, scale: float, offset: np.ndarray) -> None:
    for region, outline in face.outlines.items():
        points, covered = outline * scale + offset, region in face.occluded
        colour = palette.COVERED if covered else palette.TRACKED
        canvas.tint(points, colour, 0.45 if covered else 0.1)
        canvas.outline(points, colour)
    corner, size = np.array(face.box[:2]) * scale + offset, np.array(face.box[2:]) * scale
    colour = palette.CLASS_COLOURS[face.expression] if face.expression else palette.TEXT
    for side in np.array([(0, 0), (1, 0), (0, 1), (1, 1)]):
        inward = (1 - 2 * side) * size.min() / 8
        bracket = corner + side * size + inward * [(1, 0), (0, 0), (0, 1)]
        canvas.outline(bracket, colour, closed=False, width=2)
    label = f"face {face.face}: {face.expression}" if face.expression else f"face {face.face}"
    x, y = max(int(corner[0]), 4), max(int(corner[1]) - 32, 4)
    canvas.pill(x, y, text_width(label) + 22, 24, colour)
    canvas.text(label, x + 11, y + 3, palette.BACKGROUND)


def _panel(step: Step, recent: Sequence[Event]) -> np.ndarray:
    canvas = Canvas(np.empty((HEIGHT, PANEL_WIDTH, 3), np.uint8))
    canvas.box(0, 0, PANEL_WIDTH, HEIGHT, palette.PANEL)
    name = shortened(Path(step.source).name, PANEL_WIDTH - 2 * MARGIN - 80, 13)
    canvas.text(name, MARGIN, 16, palette.MUTED, 13)
    canvas.text(f"{step.frame.t:.2f} s", PANEL_WIDTH - MARGIN, 16, palette.MUTED, 13, "right")
    sections = {"PROBABILITY": PROBABILITIES_TOP, "MOTION": PREDICATES_TOP, "EVENTS": EVENTS_TOP}
    for title, top in sections.items():
        canvas.box(MARGIN, top, PANEL_WIDTH - 2 * MARGIN, 1, palette.LINE)
        canvas.text(title, MARGIN, top + 9, palette.MUTED, 11)
    if step.faces:
        _draw_headline(canvas, step.faces[0])
        _draw_probabilities(canvas, step.faces[0].probabilities)
        _draw_predicates(canvas, step.faces[0])
    else:
        canvas.text("no face", MARGIN, 38, palette.MUTED, 30)
    _draw_events(canvas, recent, step.frame.t)
    return canvas.image


def _draw_headline(canvas: Canvas, face: FaceReport) -> None:
    colour = palette.CLASS_COLOURS[face.expression] if face.expression else palette.TEXT
    canvas.text(face.expression or "neutral", MARGIN, 38, colour, 30)
    for column, (axis, degrees) in enumerate(face.pose._asdict().items()):
        canvas.text(f"{axis} {round(degrees):+d}", MARGIN + 76 * column, 81, palette.MUTED, 14)
    if face.occluded:
        covered = f"{len(face.occluded)} covered"
        canvas.text(covered, PANEL_WIDTH - MARGIN, 81, palette.COVERED, 14, "right")


def _draw_probabilities(canvas: Canvas, probabilities: dict[str, float]) -> None:
    left, length = MARGIN + 88, PANEL_WIDTH - 2 * MARGIN - 136
    for row, name in enumerate(CLASSES):
        y, probability = PROBABILITIES_TOP + 31 + row * (ROW + 1), probabilities[name]
        ink = palette.TEXT if probability == max(probabilities.values()) else palette.MUTED
        canvas.text(name, MARGIN, y, ink, 14)
        canvas.pill(left, y + 5, length, 8, palette.LINE)
        if probability >= 0.005:
            canvas.pill(left, y + 5, round(length * probability), 8, palette.CLASS_COLOURS[name])
        canvas.text(f"{probability:.0%}", PANEL_WIDTH - MARGIN, y, ink, 14, "right")


def _draw_predicates(canvas: Canvas, face: FaceReport) -> None:
    """The parts that the rules read keep their rows; the others share what is left."""
    fixed, others = PREDICATE_ORDER[:6], PREDICATE_ORDER[6:]
    busy = [part for part in others if part in face.occluded or face.predicates.get(part)]
    for row, part in enumerate([*fixed, *busy][:PREDICATE_ROWS]):
        y, covered = PREDICATES_TOP + 31 + row * (ROW + 1), part in face.occluded
        words = "covered" if covered else ", ".join(face.predicates.get(part, ())) or "-"
        words = shortened(words.replace("_", " "), PANEL_WIDTH - 2 * MARGIN - 88, 13)
        canvas.text(part.replace("_", " "), MARGIN, y, palette.MUTED, 14)
        canvas.text(words, MARGIN + 88, y + 1, palette.COVERED if covered else palette.TEXT, 13)


def _draw_events(canvas: Canvas, recent: Sequence[Event], t: float) -> None:
    for row, event in enumerate(reversed(recent)):
        y = EVENTS_TOP + 31 + row * ROW
        ink = palette.TEXT if t - event.t < FRESH else palette.MUTED
        canvas.text(f"{event.t:.2f} s", MARGIN + 62, y, palette.MUTED, 14, "right")
        canvas.pill(MARGIN + 72, y + 5, 8, 8, palette.event_colour(event.kind, event.event_type))
        canvas.text(f"{event.event_type} {event.phase or ''}", MARGIN + 88, y, ink, 14)
        canvas.text(f"{event.confidence:.0%}", PANEL_WIDTH - MARGIN, y, ink, 14, "right")
