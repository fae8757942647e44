import numpy as np

class CompiledLayer:
    def __init__(
        self,
        source: np.ndarray,
        target: np.ndarray,
        depthwise: np.ndarray | None,
        weights: np.ndarray,
        biases: np.ndarray,
        leaks: np.ndarray,
        stride: int,
        shortcut: bool,
    ) -> None: ...
    def run(self) -> None: ...
