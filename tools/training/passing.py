"""Footage with a hand or a card wandering over the face, which makes the pose and levels jump."""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

from mien.face import geometry
from mien.face.network import cut, similarity
from mien.source.frame import Frame
from tools.training import occluders

SECONDS, ARRIVAL = 9.0, 1.5  # in all, and before the cover comes


def passed_over(
    rng: Generator, frames: list[Frame], placement: np.ndarray, hands: list[np.ndarray]
) -> Iterator[Frame]:
    """The face at `placement` goes on to and fro, or keeps still once it has shown life."""
    first, step = frames[0].image, frames[-1].t / (len(frames) - 1)
    shape = occluders.real_hand(rng, hands) if rng.random() < 0.5 else occluders.slab(rng, [first])
    cover = occluders.soften(rng, *shape)
    cover[..., 0] *= cut(first, placement, geometry.PATCH)[30:75, 28:68].mean()
    zoom, reach = rng.uniform(1, 2), rng.uniform(20, 90, 2)
    rates, phases = rng.uniform(0.4, 3, 2), rng.uniform(0, 7, 2)
    last = len(frames) - 1 if rng.random() < 0.35 else min(round(1 / step), len(frames) - 1)
    is_still, centre = last < len(frames) - 1, complex(*geometry.CENTRE)
    for tick in range(round(SECONDS / step)):
        t = tick * step
        index = min(tick, last - tick % 2) if is_still else last - abs(tick % (2 * last) - last)
        x, y = np.sin(rates * t + phases) * reach + (0, 50 + 250 * max(ARRIVAL - t, 0))
        to_frame = geometry.compose(placement, similarity(zoom, centre, centre + complex(x, y)))
        shade, opacity = cv2.split(cv2.warpAffine(cover, to_frame, first.shape[::-1]))
        image = cv2.blendLinear(
            frames[index].image, cv2.convertScaleAbs(shade), 1 - opacity, opacity
        )
        yield Frame(image, t)
