"""What one face looks like at rest, learned while it is watched and forgotten when it leaves."""

from __future__ import annotations

import numpy as np

MEMORY = 10.0  # seconds of neutral frames that rest averages over
FIRST_LOOK = 8.0  # the seconds that a neutral first frame counts for
# A frown that outlasts any expression is how this face is built.
LONGEST_EXPRESSION = 45.0


class Rest:
    def __init__(self, features: np.ndarray, aim: np.ndarray) -> None:
        self.features = features.copy()
        self.aim = aim.copy()  # the yaw and pitch at which those were seen
        self._unseen = np.ones(len(features), bool)
        self._evidence = np.zeros(len(features))  # seconds behind each region's rest

    def meet(self, features: np.ndarray, visible: np.ndarray) -> None:
        """Until more is known, a region's first sight is its rest."""
        if self._unseen.any():
            self.features[self._unseen] = features[self._unseen]
            self._unseen &= visible == 0

    def learn(
        self, features: np.ndarray, aim: np.ndarray, visible: np.ndarray, neutral: float, dt: float
    ) -> None:
        """`neutral` is the belief that the frame shows no expression.

        A first sight that was not neutral counts for little, so that someone who arrived
        smiling has a true rest moments after relaxing.
        """
        trust = neutral**4
        first = (self._evidence == 0) * (0.1 + FIRST_LOOK * trust)
        self._evidence = np.minimum(self._evidence + visible * (first + trust * dt), MEMORY)
        share = np.minimum(visible * (trust * dt) / (self._evidence + 1e-9), 1)
        self.features += share[:, None] * (features - self.features)
        self.aim += share.max() * (aim - self.aim)
