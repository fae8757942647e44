"""How a face has changed from its rest: how its skin has moved, and where it has creased.

These are much the same on anyone, so a network that reads them errs in other places than one
that reads the face's look.
"""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from mien.face.geometry import PATCH, REGIONS
from mien.package import runtime

MAPS, SIDE = 6, 32
MIRRORED_SIGNS = (-1, 1, 1, 1, 1, 1)
STEPS = 40  # of a map's value in one unit
_PIXELS = np.dstack(np.meshgrid(*[np.arange(PATCH, dtype=np.float32)] * 2))
_SIDES = [[name.startswith(side) for name in REGIONS] for side in ("left", "right")]
_FIRM = np.s_[4:22, 6:26]  # of a map: the face above the lips


def change_maps(rest: np.ndarray, now: np.ndarray) -> np.ndarray:
    """From two patches to (SIDE, SIDE, MAPS) of int8: the optical flow's x and y, the growth of
    edges across and down, the change of shade that the flow leaves, and the face as it is now."""
    rest, now = _unlit(rest), _unlit(now)
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    finder.setFinestScale(0)
    pictures = (cv2.convertScaleAbs(np.maximum(200 * own - 72, 0)) for own in (now, rest))
    flow = finder.calc(*pictures, None)  # type: ignore[call-overload]
    rest = cv2.remap(rest, _PIXELS + flow, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    flow = _shrunk(flow)
    maps = (
        np.arcsinh(flow - np.median(flow[_FIRM], axis=(0, 1))),
        2 * np.log(_edges(now) / _edges(rest)),
        np.arcsinh(12 * _shrunk(now - rest)),
        3 * _shrunk(now) - 3,
    )
    return np.asarray(np.rint(STEPS * np.dstack(maps)).clip(-127, 127), np.int8)


def mended(patch: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """A half that alone is covered becomes the other's mirror image, or it would spoil the flow."""
    left, right = (hidden[own].sum() for own in _SIDES)
    if min(left, right) or max(left, right) < 2:
        return patch
    is_covered = (_PIXELS[..., 0] >= PATCH / 2) == (left > right)
    return np.where(is_covered, patch[:, ::-1], patch)


def _unlit(patch: np.ndarray) -> np.ndarray:
    picture = patch + np.float32(4)
    light = cv2.blur(cv2.blur(picture, (15, 15)), (15, 15))
    return np.asarray(cv2.GaussianBlur(picture, (3, 3), 0.6) / light)


def _edges(picture: np.ndarray) -> np.ndarray:
    slopes = [_shrunk(abs(cv2.Sobel(picture, -1, *way))) for way in ((1, 0), (0, 1))]
    return np.dstack(slopes) + 0.1


def _shrunk(plane: np.ndarray) -> np.ndarray:
    return cv2.resize(plane, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


class ChangeEncoder:
    def __init__(self, file: Path) -> None:
        self._graph = runtime.open_graph(file)

    def read(self, rest: np.ndarray, now: np.ndarray) -> np.ndarray:
        """Each region's features, as (9, n)."""
        return np.asarray(self._graph.run(["features"], {"maps": change_maps(rest, now)})[0])
