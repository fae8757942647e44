from collections.abc import Sequence

import numpy as np

class Core:
    kernels: str
    def __init__(
        self,
        regions: Sequence[tuple[tuple[int, int, int, int], float, bool, bool]],
        face_width: float,
        results: np.ndarray,
        levels: int,
        simd: bool,
    ) -> None: ...
    def place(self, grey: np.ndarray, placement: np.ndarray, restart: bool) -> None: ...
    def nudge(self, correction: np.ndarray) -> None: ...
    def track(self, grey: np.ndarray, dt: float, hidden: int) -> None: ...
