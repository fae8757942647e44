from collections.abc import Sequence

import numpy as np

class ReliefFit:
    def __init__(
        self,
        planar: Sequence[np.ndarray],
        causes: Sequence[np.ndarray],
        spreads: Sequence[np.ndarray],
        prior: Sequence[float],
        misfit: float,
    ) -> None: ...
    def fit(self, step: np.ndarray, hidden: tuple[bool, ...]) -> list[float]: ...
