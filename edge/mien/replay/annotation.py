"""One picture of the overlay: the frame with its regions, and a panel of what was made of it."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from functools import cache, lru_cache

import cv2
import numpy as np

from mien.events import CLASSES, Event
from mien.recognise.report import FaceReport
from mien.replay import palette
from mien.replay.canvas import SHIFT, Canvas, fixed, shortened
from mien.replay.step import Step

HEIGHT, PANEL_WIDTH, MARGIN = 480, 320, 16  # the encoder's time goes with the area
MIN_WIDTH, MAX_WIDTH = 270, 854  # a picture from 9:16 to 16:9 fills its space
RIGHT, COLUMN = PANEL_WIDTH - MARGIN, MARGIN + 72
ROW, FIRST_ROW = 15, 22
EVENT_ROWS = 6
FRESH = 1.0  # seconds for which a new event stands out
PREDICATE_ORDER = (
    *("head", "left_brow", "right_brow", "left_eye", "right_eye", "mouth"),
    *("nose", "left_cheek", "right_cheek", "chin"),
)
PREDICATE_ROWS = 8
PROBABILITIES_TOP, PREDICATES_TOP, EVENTS_TOP = 82, 215, 363
# Three points at each corner of a unit box: its corners, and the way in from them.
CORNERS = np.array([[(0, 0)], [(1, 0)], [(0, 1)], [(1, 1)]])
ARMS = (1 - 2 * CORNERS) * [(1, 0), (0, 0), (0, 1)] / 8


def blank(size: tuple[int, int]) -> np.ndarray:
    """A BGR image to annotate frames of this shape on. Its sides are even, as video needs."""
    width = 2 * round(min(max(HEIGHT * size[0] / size[1], MIN_WIDTH), MAX_WIDTH) / 2)
    return np.empty((HEIGHT, width + PANEL_WIDTH, 3), np.uint8)


def annotate(image: np.ndarray, step: Step, recent: Sequence[Event]) -> None:
    """Draws over all of `image`, from `blank`. `recent` has the newest event last."""
    width = image.shape[1] - PANEL_WIDTH
    picture = Canvas(image[:, :width], palette.BACKGROUND)
    scale, offset = _place_frame(picture, step)
    for face in step.faces:
        _draw_regions(picture, face, scale, offset)
        _draw_name(picture, face, scale, offset)
    image[:, width:] = _empty_panel()
    _draw_panel(Canvas(image[:, width:], palette.PANEL), step, recent)


def _strip(height: int) -> Canvas:
    """An empty piece of the panel."""
    canvas = Canvas(np.empty((height, PANEL_WIDTH, 3), np.uint8), palette.PANEL)
    canvas.box(0, 0, PANEL_WIDTH, height, palette.PANEL)
    return canvas


@cache
def _empty_panel() -> np.ndarray:
    panel = _strip(HEIGHT)
    sections = {"PROBABILITY": PROBABILITIES_TOP, "MOTION": PREDICATES_TOP, "EVENTS": EVENTS_TOP}
    for title, top in sections.items():
        panel.box(MARGIN, top, RIGHT - MARGIN, 1, palette.LINE)
        panel.text(title, MARGIN, top + 6, palette.MUTED, 10)
    return panel.image


def _place_frame(canvas: Canvas, step: Step) -> tuple[float, np.ndarray]:
    """Fit the frame in; returns the scale and offset that take its points there."""
    space = canvas.image
    scale = min(space.shape[1] / step.size[0], HEIGHT / step.size[1])
    width, height = (max(round(side * scale), 1) for side in step.size)
    left, top = (space.shape[1] - width) // 2, (HEIGHT - height) // 2
    if (height, width) != space.shape[:2]:
        canvas.box(0, 0, space.shape[1], HEIGHT, palette.BACKGROUND)
    image, target = step.picture.colour(), space[top : top + height, left : left + width]
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        image = cv2.resize(image, None, fx=0.5, fy=0.5)  # far quicker than INTER_AREA in one go
    cv2.resize(image, (width, height), target)
    return scale, np.array([left, top]) + (scale - 1) / 2


def _draw_regions(canvas: Canvas, face: FaceReport, scale: float, offset: np.ndarray) -> None:
    shapes = {region: fixed(line * scale + offset) for region, line in face.outlines.items()}
    for covered, colour, opacity in ((False, palette.TRACKED, 0.1), (True, palette.COVERED, 0.45)):
        if own := [shapes[region] for region in shapes if (region in face.occluded) == covered]:
            canvas.tint(own, colour, opacity)
            canvas.lines(own, colour, closed=True, width=1)
    for region in face.inferred.keys() & shapes.keys():
        name = _likeliest(face.inferred[region])
        x, y = (shapes[region].mean(axis=0).astype(int) >> SHIFT).tolist()
        canvas.label(name, x, y - 7, palette.CLASS_COLOURS[name], 10)


def _draw_name(canvas: Canvas, face: FaceReport, scale: float, offset: np.ndarray) -> None:
    corner, size = np.multiply(face.box[:2], scale) + offset, np.multiply(face.box[2:], scale)
    colour = palette.CLASS_COLOURS[face.expression] if face.expression else palette.TEXT
    brackets = fixed(corner + CORNERS * size + ARMS * size.min())
    canvas.lines(list(brackets), colour, closed=False, width=2)
    label = f"face {face.face}: {face.expression}" if face.expression else f"face {face.face}"
    middle = int(corner[0] + size[0] / 2)
    canvas.label(label, middle, int(corner[1]) - 26, colour, 13)
    if face.held:
        canvas.label(", ".join(face.held), middle, int(corner[1] + size[1]) + 6, palette.HELD, 13)


def _draw_panel(canvas: Canvas, step: Step, recent: Sequence[Event]) -> None:
    canvas.text(shortened(os.path.basename(step.source), 210), MARGIN, 10, palette.MUTED)
    seconds, _, hundredths = f"{step.t:.2f}".partition(".")  # apart, they repeat and are cached
    width = canvas.text(f".{hundredths} s", RIGHT, 10, palette.MUTED, align="right")
    canvas.text(seconds, RIGHT - width, 10, palette.MUTED, align="right")
    if step.faces:
        _draw_headline(canvas, step.faces[0])
        odds = step.faces[0].probabilities
        bars = _probabilities(tuple(round(odds[name], 2) for name in CLASSES))
        canvas.paste(bars, 0, PROBABILITIES_TOP + FIRST_ROW)
        _draw_predicates(canvas, step.faces[0])
    else:
        canvas.text("no face", MARGIN, 26, palette.MUTED, 26)
    newest_first = tuple((event, step.t - event.t < FRESH) for event in reversed(recent))
    canvas.paste(_events(newest_first), 0, EVENTS_TOP + FIRST_ROW)


def _draw_headline(canvas: Canvas, face: FaceReport) -> None:
    colour = palette.CLASS_COLOURS[face.expression] if face.expression else palette.TEXT
    canvas.text(face.expression or "neutral", MARGIN, 26, colour, 26)
    for column, (axis, degrees) in enumerate(face.pose._asdict().items()):
        angle = "?" if degrees is None or math.isnan(degrees) else f"{round(degrees):+d}"
        canvas.text(f"{axis} {angle}", MARGIN + 64 * column, 62, palette.MUTED)
    if face.occluded:
        canvas.text(f"{len(face.occluded)} covered", RIGHT, 62, palette.COVERED, align="right")


@lru_cache(maxsize=8)
def _probabilities(probabilities: tuple[float, ...]) -> np.ndarray:
    canvas, length = _strip(len(CLASSES) * ROW), RIGHT - COLUMN - 40
    for row, (name, probability) in enumerate(zip(CLASSES, probabilities, strict=True)):
        ink = palette.TEXT if probability == max(probabilities) else palette.MUTED
        y, colour = row * ROW, palette.CLASS_COLOURS[name]
        canvas.text(name, MARGIN, y, ink)
        canvas.bar(COLUMN, y + 5, length, round(length * probability), colour, palette.LINE)
        canvas.text(f"{probability:.0%}", RIGHT, y, ink, align="right")
    return canvas.image


def _draw_predicates(canvas: Canvas, face: FaceReport) -> None:
    """The parts that the rules read keep their rows; the others share what is left."""
    kept, others = PREDICATE_ORDER[:6], PREDICATE_ORDER[6:]
    busy = [part for part in others if part in face.occluded or face.predicates.get(part)]
    for row, part in enumerate([*kept, *busy][:PREDICATE_ROWS]):
        x, y = COLUMN, PREDICATES_TOP + FIRST_ROW + row * ROW
        canvas.text(part.replace("_", " "), MARGIN, y, palette.MUTED)
        if part in face.occluded:
            guess = f", inferred {_likeliest(face.inferred[part])}" if part in face.inferred else ""
            canvas.text(f"covered{guess}", x, y, palette.COVERED)
            continue
        words = face.predicates.get(part) or ["-"]
        for place, word in enumerate(words, start=1):  # one by one, they repeat and are cached
            whole = word.replace("_", " ") + ", " * (place < len(words))
            if x + 6 * len(whole) > RIGHT:
                canvas.text("...", x, y, palette.TEXT)
                break
            x += canvas.text(whole, x, y, palette.TEXT)


@lru_cache(maxsize=1)
def _events(events: tuple[tuple[Event, bool], ...]) -> np.ndarray:
    """Each comes with whether it is fresh."""
    canvas = _strip(EVENT_ROWS * ROW)
    for row, (event, fresh) in enumerate(events):
        y, ink = row * ROW, palette.TEXT if fresh else palette.MUTED
        colour = palette.event_colour(event.kind, event.event_type)
        whose = f", face {event.face}" if event.face > 1 else ""
        name = " ".join(filter(None, (event.event_type, event.phase))) + whose
        canvas.text(f"{event.t:.2f} s", COLUMN - 18, y, palette.MUTED, align="right")
        canvas.bar(COLUMN - 12, y + 5, 6, 6, colour, colour)
        canvas.text(shortened(name, RIGHT - COLUMN - 36), COLUMN, y, ink)
        canvas.text(f"{event.confidence:.0%}", RIGHT, y, ink, align="right")
    return canvas.image


def _likeliest(probabilities: dict[str, float]) -> str:
    return max(probabilities, key=probabilities.__getitem__)
