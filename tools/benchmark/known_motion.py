"""Real faces moved by known amounts, and how far a tracker's answer is from them.

Motions are the nine parameters of Black and Yacoob's equation 10, in patch pixels.
"""

from __future__ import annotations

import functools
import itertools
from typing import NamedTuple

import cv2
import numpy as np

from mien import assets
from mien.face.geometry import CENTRE, PATCH, REGION_BOXES, REGIONS, transform
from mien.face.tracker import Tracker, flow
from mien.source.clip import Clip

Box = tuple[int, int, int, int]

INNER_FACE = (16, 12, 80, 76)
PLANAR = np.array([1, 1, 1, 1, 1, 1, 1, 1, 0])
AFFINE = np.array([1, 1, 1, 1, 1, 1, 0, 0, 0])
CURVED = np.array([1, 1, 1, 1, 1, 1, 0, 0, 1])
SURROUND = 4  # patch pixels round a region that move with it

# Frames of the sample clips, and where the mesh puts their faces.
SAMPLES = (
    ("single_face.mp4", 0, [[2.04, 0.09, 196.33], [-0.09, 2.03, 119.04]]),
    ("single_face.mp4", 60, [[2.01, 0.12, 191.8], [-0.12, 2.01, 106.51]]),
    ("WolfgangLanger_Pexels.mp4", 0, [[2.86, 0.24, 275.74], [-0.2, 2.92, 102.8]]),
)


class Face(NamedTuple):
    grey: np.ndarray
    placement: np.ndarray


@functools.cache
def sample_faces() -> tuple[Face, ...]:
    faces = []
    for name, index, placement in SAMPLES:
        with Clip(assets.fetch(name)) as clip:
            grey = next(itertools.islice(clip, index, None)).image
        faces.append(_cut_out(Face(grey, np.array(placement))))
    return tuple(faces)


def _cut_out(face: Face) -> Face:
    """Most of a frame is far from the face, and only slows the warps."""
    corners = transform(face.placement, np.array([[-20, -20], [PATCH + 20, PATCH + 20]]))
    (left, top), (right, bottom) = np.maximum(corners, 0).astype(int)
    shift = [[0, 0, left], [0, 0, top]]
    return Face(face.grey[top:bottom, left:right].copy(), face.placement - shift)


def points_of(box: Box) -> np.ndarray:
    left, top, right, bottom = box
    return np.mgrid[left:right, top:bottom].reshape(2, -1).T.astype(float)


def centre_of(box: Box) -> np.ndarray:
    return (np.add(box[:2], box[2:]) - 1) / 2


def model_of(region: str) -> np.ndarray:
    return CURVED if region == "mouth" or region.endswith("brow") else AFFINE


def random_motion(
    rng: np.random.Generator, model: np.ndarray, box: Box, furthest: float
) -> np.ndarray:
    """A motion that carries some point of the box `furthest` pixels, and none further.

    Each deformation moves the box's edge about a quarter as far as a translation does.
    """
    x, y = 2 / np.subtract(box[2:], box[:2])
    motion = rng.normal(size=9) * model * [4, x, y, 4, x, y, x * x, y * y, x * x]
    lengths = np.linalg.norm(flow(motion, points_of(box) - centre_of(box)), axis=1)
    return np.asarray(motion * furthest / lengths.max())


def carried(points: np.ndarray, motion: np.ndarray, centre: np.ndarray = CENTRE) -> np.ndarray:
    return points + flow(motion, points - centre)


def _origins(points: np.ndarray, motion: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """The points that the motion carries to these."""
    undo = np.linalg.inv(np.eye(2) + motion[:6].reshape(2, 3)[:, 1:]).T.astype(np.float32)
    origins, motion, centre = points, motion.astype(np.float32), centre.astype(np.float32)
    for _ in range(6):
        origins = origins + (points - carried(origins, motion, centre)) @ undo
    return origins


def moved(
    face: Face, head: np.ndarray, region: str | None = None, own: np.ndarray | None = None
) -> np.ndarray:
    """The next frame, after the head's motion and one region's own."""
    height, width = face.grey.shape
    pixels = points_of((0, 0, width, height))
    points = transform(cv2.invertAffineTransform(face.placement), pixels).astype(np.float32)
    points = _origins(points, head, CENTRE)
    if region is not None and own is not None:
        box = REGION_BOXES[region]
        reach = np.subtract(box[2:], box[:2]) / 2 + SURROUND
        near = np.flatnonzero((abs(points - centre_of(box)) < reach + 8).all(axis=1))
        origins = _origins(points[near], own, centre_of(box))
        within = (abs(origins - centre_of(box)) < reach).all(axis=1)
        points[near[within]] = origins[within]
    sources = transform(face.placement, points).reshape(width, height, 2).transpose(1, 0, 2)
    sources = np.ascontiguousarray(sources, np.float32)
    return cv2.remap(face.grey, sources, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def covered(grey: np.ndarray, face: Face, box: Box, rng: np.random.Generator) -> np.ndarray:
    """A copy with a box of the patch replaced by a strong, blotchy texture."""
    texture = cv2.resize(rng.integers(0, 256, (40, 40), np.uint8), grey.shape[::-1])
    left, top, right, bottom = np.array(box) - 0.5
    corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
    outline = transform(face.placement, corners).round().astype(np.int32)
    mask = cv2.fillConvexPoly(np.zeros_like(grey), outline, (1,))
    return np.where(mask, texture, grey)


def random_quarter(box: Box, rng: np.random.Generator) -> Box:
    width, height = (box[2] - box[0]) // 2, (box[3] - box[1]) // 2
    left, top = box[0] + int(rng.integers(width + 1)), box[1] + int(rng.integers(height + 1))
    return left, top, left + width, top + height


def tracked(face: Face, frame: np.ndarray, levels: int = 2, hidden: int = 0) -> Tracker:
    """A tracker that has gone from rest on the face to the frame."""
    tracker = Tracker(levels)
    tracker.place(face.grey, face.placement, restart=True)
    tracker.track(frame, 1 / 30, hidden)
    return tracker


def rms(values: np.ndarray | list[float]) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def distance(points: np.ndarray, others: np.ndarray) -> float:
    return rms(np.linalg.norm(points - others, axis=1))


def head_error(found: np.ndarray, head: np.ndarray) -> float:
    points = points_of(INNER_FACE)
    return distance(carried(points, found), carried(points, head))


def region_error(step: np.ndarray, head: np.ndarray, region: str, own: np.ndarray) -> float:
    """Between where the region's pixels went and where head and region together put them."""
    box = REGION_BOXES[region]
    points, centre = points_of(box), centre_of(box)
    found = carried(carried(points, step[1 + REGIONS.index(region)], centre), step[0])
    return distance(found, carried(carried(points, own, centre), head))
