"""What a face is like at rest, learned while it is watched and forgotten when it leaves."""

from __future__ import annotations

import numpy as np

# Seconds.
MEMORY = 10.0  # of trusted samples that a rest averages over
PATIENCE = 30.0  # a move that is held this long is how the face is built
PERIOD = 0.19  # between the samples that are worth learning from


class Baseline:
    """A running mean of trusted samples, of any shape.

    It averages over `memory` seconds. The first sample counts for `first` seconds, times its
    trust, so that someone who arrives in mid-expression has a true rest moments after relaxing.
    What stays distrusted for `patience` seconds is how this face is built, and is learned too.
    """

    def __init__(
        self, sample: np.ndarray, first: float, memory: float = MEMORY, patience: float = PATIENCE
    ) -> None:
        self.value = np.array(sample)
        self._memory, self._patience, self._first = memory, patience, first
        self._seconds: np.ndarray | float = 0.0  # of evidence behind each value
        self._distrusted: np.ndarray | float = 0.0  # seconds
        self._unseen: np.ndarray | None = np.ones(self.value.shape, bool)

    def change(self, sample: np.ndarray, visible: np.ndarray) -> np.ndarray:
        """The sample less the rest. A value that was hidden at first rests as it is first seen."""
        if self._unseen is not None:
            self.value[self._unseen] = sample[self._unseen]
            self._unseen &= ~visible
            self._unseen = self._unseen if self._unseen.any() else None
        return np.asarray(sample - self.value)

    def learn(
        self,
        sample: np.ndarray,
        trust: np.ndarray | float,
        dt: float,
        visible: np.ndarray | float = 1.0,
    ) -> None:
        """`trust` is the belief that the sample is at rest. It and `visible` broadcast on it."""
        self._distrusted = (self._distrusted + dt) * (trust < 0.5)
        trust = np.maximum(trust, self._distrusted > self._patience)
        is_new = self._seconds == 0
        weight = visible * (trust * dt + is_new * (0.1 + self._first * trust))
        self._seconds = np.minimum(self._seconds + weight, self._memory)
        self.value += np.minimum(weight / (self._seconds + 1e-9), 1) * (sample - self.value)
