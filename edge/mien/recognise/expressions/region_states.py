"""Links each region's state to its last one, as Liao and Cohen's conclusion proposes.

A region that is covered in mid-expression keeps its last clear state, with a weight that fades.
One that was at rest keeps nothing, since an expression may begin behind the cover at any moment.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from mien.face.geometry import REGIONS

CLEAR = 0.2  # the most of a region that may be covered in a state worth keeping


class RegionStates:
    """`values` and `weights` are the classifier's inputs. `fade` is in seconds, and may be 0."""

    def __init__(self, fade: float) -> None:
        self.values = self._kept = np.zeros((len(REGIONS), 0), np.float32)
        self.weights = self._kept_weights = np.zeros(len(REGIONS), np.float32)
        self._fade = fade

    def forget(self, dt: float) -> None:
        self._kept_weights = self._kept_weights * (self._fade and math.exp(-dt / self._fade))

    def update(
        self,
        seen: np.ndarray,
        hidden: np.ndarray,
        coverage: Sequence[float],
        dt: float,
        expressive: float,
    ) -> None:
        """`expressive` is the belief, before this reading, that the face shows an expression."""
        if max(coverage) < CLEAR and not hidden.any():
            self.values = self._kept = seen
            self.weights = np.ones(len(seen), np.float32)
            self._kept_weights = self.weights * expressive
            return
        self.forget(dt)
        clear = ~hidden & (np.array(coverage) < CLEAR)
        self._kept = np.where(clear[:, None], seen, self._kept) if self._kept.size else seen
        self._kept_weights = np.where(clear, np.float32(expressive), self._kept_weights)
        self.values = np.where(hidden[:, None], self._kept, seen)
        self.weights = np.where(hidden, self._kept_weights, np.float32(1))
