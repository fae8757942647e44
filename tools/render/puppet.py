"""Turns a pictured head in three dimensions, on the depth of its own mesh.

The head is a solid between a front surface, which the mesh gives, and a rounded back. Rays from
a pinhole camera are marched through it, so the nose hides the far cheek as it would in life.
"""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from mien.face import geometry
from mien.face.detector import Detector, Window
from mien.face.mesh import Mesh
from mien.face.observation import Pose
from mien.face.rotation import to_pose, to_rotation

# Lengths are in face widths, from the centre of the face.
SKULL_CENTRE, SKULL_RADII = (0.0, -0.35), (0.52, 0.6)
EAR_DEPTH = 0.48
REACH = 1.2  # half the side of the square that holds the head
CAMERA_DISTANCE = 5.0  # about 70 cm
RAYS, SLICES = 72, 20


class Posture(NamedTuple):
    """Degrees of turn about the neck, then the body's shift in face widths and its nearness."""

    yaw: float = 0.0
    pitch: float = 0.0
    roll: float = 0.0
    x: float = 0.0
    y: float = 0.0
    zoom: float = 0.0  # natural logarithm of the scale


def find_mesh(grey: np.ndarray, detector: Detector, mesh: Mesh) -> np.ndarray:
    """The points of the face in the middle of a picture."""
    height, width = grey.shape
    placement = detector.detect(grey, Window(width / 2, height / 2, min(grey.shape)))[0].placement
    placement = mesh.measure(grey, placement).placement
    return mesh.measure(grey, placement).points


class Puppet:
    """Draws one head `width` pixels wide, in the middle of frames of `size` (width, height)."""

    def __init__(
        self,
        points: np.ndarray,
        width: float,
        size: tuple[int, int] = (320, 288),
        neck: tuple[float, float] = (0.3, 0.65),  # the pivot: how far below the centre, and behind
    ) -> None:
        fit = geometry.fit_head(points)
        self._own_rotation = fit.rotation
        self._width, self._size = width, size
        self._middle = np.array(size) / 2
        self._neck = np.array([0.0, *neck])
        self._shrink = width / (fit.scale * geometry.FACE_WIDTH)
        self._source_centre = fit.centre
        eye_depth = points[[33, 133, 263, 362], 2].mean()
        shape = (points - (*fit.centre, eye_depth)) * self._shrink / width
        self._ticks = np.linspace(-REACH, REACH, RAYS, dtype=np.float32)
        self._outline = _outline(shape)
        self._surfaces = _surfaces(shape, self._outline, self._ticks)

    def dress(self, grey: np.ndarray) -> None:
        """Take the texture from a picture in which the head lies where its mesh did."""
        shrink = self._shrink
        if shrink < 0.7:
            grey = cv2.GaussianBlur(grey, (0, 0), 0.35 / shrink)
        shift = self._middle - shrink * self._source_centre
        affine = np.column_stack([np.eye(2) * shrink, shift])
        self.texture = cv2.warpAffine(grey, affine, self._size, borderMode=cv2.BORDER_REPLICATE)
        if not hasattr(self, "_body"):
            self._body = self._without_head(self.texture)

    def true_pose(self, posture: Posture, view: Pose) -> Pose:
        return to_pose(_turn(posture, view) @ self._own_rotation)

    def face_centre(self, posture: Posture, view: Pose) -> np.ndarray:
        """In frame pixels."""
        centre = self._neck - _turn(posture, view) @ self._neck
        nearer = CAMERA_DISTANCE / (CAMERA_DISTANCE + centre[2])
        pixels, origin = self._framing(posture)
        return np.asarray(origin + pixels * nearer * centre[:2])

    def draw(self, posture: Posture, view: Pose) -> np.ndarray:
        """One frame. `view` is the pose in which the camera sees the head at rest."""
        pixels, origin = self._framing(posture)
        turn = _turn(posture, view)
        middle = np.array([0.0, 0.0, EAR_DEPTH / 2])
        aim = turn @ (middle - self._neck) + self._neck
        hits = self._cast(turn, aim)
        step = 2 * REACH / (RAYS - 1) * pixels
        to_frame = np.column_stack([np.eye(2) * step, origin + (aim[:2] - REACH) * pixels])
        x, y, cover = (cv2.warpAffine(plane, to_frame, self._size) for plane in hits)
        head = cv2.remap(self.texture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        zoom = pixels / self._width
        affine = np.column_stack([np.eye(2) * zoom, origin - zoom * self._middle])
        body = cv2.warpAffine(self._body, affine, self._size, borderMode=cv2.BORDER_REPLICATE)
        return cv2.blendLinear(head, body, cover, 1 - cover)

    def _framing(self, posture: Posture) -> tuple[float, np.ndarray]:
        """Pixels to a face width, and where the face's centre lies when the head is not turned."""
        pixels = self._width * float(np.exp(posture.zoom))
        return pixels, self._middle + pixels * np.array([posture.x, posture.y])

    def _cast(self, turn: np.ndarray, aim: np.ndarray) -> list[np.ndarray]:
        """For each ray: the texture's x and y where it meets the head, and how surely it does."""
        x, y = np.meshgrid(self._ticks + aim[0], self._ticks + aim[1])
        start = np.dstack([x, y, np.zeros_like(x)])
        direction = np.dstack([x / CAMERA_DISTANCE, y / CAMERA_DISTANCE, np.ones_like(x)])
        start = np.moveaxis((start - self._neck) @ turn + self._neck, 2, 0).astype(np.float32)
        direction = np.moveaxis(direction @ turn, 2, 0).astype(np.float32)
        depths = np.linspace(-0.65, 0.55, SLICES, dtype=np.float32) + np.float32(aim[2])
        inside = self._inside(start[:, None] + direction[:, None] * depths[:, None, None])
        deepest = inside.max(axis=0)
        # A ray that misses takes its closest approach, which keeps the map smooth at the rim.
        first = np.maximum((inside >= np.minimum(deepest, 0)).argmax(axis=0), 1)
        before, after = (np.take_along_axis(inside, first[None] - k, 0)[0] for k in (1, 0))
        overshoot = np.clip(after / np.maximum(after - before, 1e-6), 0, 1)
        hit = start + direction * (depths[first] - overshoot * (depths[1] - depths[0]))
        # The sides and back were never pictured. They borrow from just inside the outline.
        hit[:2] *= 1 - np.clip((hit[2] - EAR_DEPTH / 2) * 0.15, 0, 0.06)
        u, v = hit[:2] * np.float32(self._width) + self._middle.astype(np.float32)[:, None, None]
        return [u, v, np.clip(0.7 + deepest * 10, 0, 1)]

    def _inside(self, samples: np.ndarray) -> np.ndarray:
        """Positive within the head, for (3, slices, rays, rays) points in its own axes."""
        x, y = ((samples[:2] + REACH) * ((RAYS - 1) / (2 * REACH))).reshape(2, -1, RAYS)
        front, back = (
            cv2.remap(surface, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            for surface in self._surfaces
        )
        z = samples[2].reshape(front.shape)
        return np.asarray(np.minimum(z - front, back - z).reshape(samples[2].shape))

    def _without_head(self, texture: np.ndarray) -> np.ndarray:
        hole = np.zeros_like(texture)
        outline = self._outline * 1.25 * self._width + self._middle
        cv2.fillConvexPoly(hole, outline.astype(np.int32), 255)
        filled = cv2.GaussianBlur(cv2.inpaint(texture, hole, 2, cv2.INPAINT_TELEA), (0, 0), 4)
        return np.where(hole, filled, texture)


def _turn(posture: Posture, view: Pose) -> np.ndarray:
    return np.asarray(to_rotation(view) @ to_rotation(Pose(*posture[:3])))


def _outline(shape: np.ndarray) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    skull = np.column_stack([np.cos(angles), np.sin(angles)]) * SKULL_RADII + SKULL_CENTRE
    return cv2.convexHull(np.vstack([skull, shape[:, :2] * 1.03]).astype(np.float32))[:, 0]


def _surfaces(shape: np.ndarray, outline: np.ndarray, ticks: np.ndarray) -> list[np.ndarray]:
    """Depth maps of the head's front and back, which cross over beyond its outline."""
    grid = np.dstack(np.meshgrid(ticks, ticks)).reshape(-1, 2)
    known = np.vstack([shape, np.column_stack([outline, np.full(len(outline), EAR_DEPTH)])])
    sites = known[:, 0] + 1j * known[:, 1]
    kernel = abs(sites[:, None] - sites) - 0.01 * np.eye(len(sites))  # smooths a little
    weights = np.linalg.solve(kernel, known[:, 2] - EAR_DEPTH)
    front = abs((grid @ (1, 1j))[:, None] - sites) @ weights + EAR_DEPTH
    within = np.array([cv2.pointPolygonTest(outline, point, True) for point in grid.tolist()])
    front = np.where(within > 0, front, EAR_DEPTH - 3 * within)
    back = EAR_DEPTH + 0.6 * np.sqrt(np.maximum(within, 0))
    return [surface.reshape(RAYS, RAYS).astype(np.float32) for surface in (front, back)]
