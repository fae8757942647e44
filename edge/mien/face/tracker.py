"""Black and Yacoob's tracker: the head's planar motion, and nine regions' motion relative to it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mien.face._tracker import Core
from mien.face.geometry import FACE_WIDTH, PATCH, REGION_BOXES, REGIONS, transform


class RegionModel(NamedTuple):
    rigidity: float  # its pixels' say in the head's motion, 0 to 1
    curved: bool = False  # affine motion plus curvature
    deforms: bool = True  # its outline follows more than translation


MODELS = {
    "brow": RegionModel(0.03, curved=True),
    "eye": RegionModel(0.5, deforms=False),  # or a blink would collapse it
    "nose": RegionModel(0.5),  # it stands out of the plane
    "cheek": RegionModel(1.0),
    "mouth": RegionModel(0.03, curved=True),
    "chin": RegionModel(0.03),
}
LAYOUT = [(box, *MODELS[name.split("_")[-1]]) for name, box in REGION_BOXES.items()]

# The layout of Results in ext/tracker.h.
RESULTS = np.dtype(
    [
        ("placement", "f8", (2, 3)),
        ("step", "f8", (10, 9)),
        ("motion", "f8", (10, 9)),
        ("travel", "f8", (9, 9)),
        ("shape", "f8", (9, 9)),
        ("outliers", "f8", 10),
        ("change", "f8", 10),
        ("inside", "f8", 9),
        ("patch", "u1", (PATCH, PATCH)),
    ]
)
EDGE_POINTS = 7  # along the top and the bottom of an outline, enough to show curvature


class Tracker:
    """Follows one face. Rows of ten are the head and then geometry.REGIONS; columns are
    observation.MOTION_PARAMETERS. Every array is updated in place, so copy what you keep.

    placement: (2, 3), from the patch to the frame.
    patch: (96, 96) uint8, the face at that placement. Beyond the frame its edge is repeated.
    step: (10, 9), the last frame's motion in patch pixels, about the centre of the patch or of
        the region's home box. A region's is relative to the head's.
    motion: (10, 9), the same after the paper's temporal filter, in face widths a second.
    travel: (9, 9), the regions' steps in face widths, summed with a leak of 1.5 s.
    outliers: (10,), the share of pixels that the fit leaves wrong by a tenth of the brightness.
    change: (10,), the mean difference that the head's motion and the light leave between the
        last two patches, as a share of the brightness.
    inside: (9,), the share of each region that is in the frame.
    core: the compiled tracker, for the compiled step.
    kernels: "c", "neon" or "avx2".

    >>> grey = np.random.default_rng(0).integers(0, 256, (30, 30), np.uint8)
    >>> grey = grey.repeat(8, axis=0).repeat(8, axis=1)
    >>> tracker = Tracker()
    >>> tracker.place(grey, np.array([[1, 0, 70], [0, 1, 70]]), restart=True)
    >>> tracker.track(np.roll(grey, 3, axis=1), 1 / 30, 0)
    >>> round(tracker.step[0, 0])
    3
    """

    def __init__(self, levels: int = 2, simd: bool = True) -> None:
        results = np.zeros(1, RESULTS)
        self.core = Core(LAYOUT, FACE_WIDTH, results.view(np.uint8), levels, simd)
        self._shape: np.ndarray = results["shape"][0]
        self.placement: np.ndarray = results["placement"][0]
        self.patch: np.ndarray = results["patch"][0]
        self.step: np.ndarray = results["step"][0]
        self.motion: np.ndarray = results["motion"][0]
        self.travel: np.ndarray = results["travel"][0]
        self.outliers: np.ndarray = results["outliers"][0]
        self.change: np.ndarray = results["change"][0]
        self.inside: np.ndarray = results["inside"][0]
        self.kernels = self.core.kernels

    def place(self, grey: np.ndarray, placement: np.ndarray, restart: bool = False) -> None:
        """Take the template from this frame. `restart` also forgets all motion so far."""
        matrix = np.ascontiguousarray(placement, float)
        if not np.isfinite(matrix).all():
            raise ValueError("a placement must be finite")
        self.core.place(with_adjacent_pixels(grey), matrix, restart)

    def nudge(self, correction: np.ndarray) -> None:
        """Correct the placement by a map from patch to patch, in the next frame and at no cost."""
        self.core.nudge(correction)

    def track(self, grey: np.ndarray, dt: float, hidden: int = 0) -> None:
        """Follow the face into a uint8 frame taken `dt` seconds after the last.

        Bit k of `hidden` leaves region k and the skin round it out of the head's fit, and
        zeroes its motion and travel. Its outliers and change are still measured.
        """
        self.core.track(with_adjacent_pixels(grey), dt, hidden)

    def outlines(self) -> dict[str, np.ndarray]:
        """Each region's outline, (n, 2) in frame pixels, as it has moved and bent lately."""
        points = _OUTLINES + (_BENDS @ self._shape[:, :, None]).reshape(_OUTLINES.shape)
        return dict(zip(REGIONS, transform(self.placement, points), strict=True))


def flow(parameters: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The paper's equation 10: how far points (n, 2), given from the region's centre, move."""
    a0, a1, a2, a3, a4, a5, p0, p1, c = parameters
    x, y = points.T
    planar = p0 * x + p1 * y
    u = a0 + a1 * x + a2 * y + planar * x
    v = a3 + a4 * x + a5 * y + planar * y + c * x * x
    return np.column_stack([u, v])


def _outline(box: tuple[int, int, int, int]) -> np.ndarray:
    left, top, right, bottom = np.array(box) - 0.5
    across = np.linspace(left, right, EDGE_POINTS)
    return np.column_stack([[*across, *across[::-1]], np.repeat([top, bottom], EDGE_POINTS)])


def _bends(outline: np.ndarray) -> np.ndarray:
    """How far each parameter moves each of an outline's coordinates."""
    return np.column_stack([flow(unit, outline - outline.mean(0)).ravel() for unit in np.eye(9)])


_OUTLINES = np.array([_outline(box) for box in REGION_BOXES.values()])
_BENDS = np.array([_bends(outline) for outline in _OUTLINES])


def with_adjacent_pixels(grey: np.ndarray) -> np.ndarray:
    return grey if grey.strides[-1] == 1 else np.ascontiguousarray(grey)
