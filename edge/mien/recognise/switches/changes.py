"""How a face has changed from its rest, measured against the ways that faces ordinarily change.

A face's measures are its named levels, its pose and the encoder's features. Talk, smiles and looks
about move some mixtures of them a long way, and others hardly at all. The yardstick shrinks the
former, so that what is left of a change is what sets it apart.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from mien.face.encoder import Encoder
from mien.face.geometry import PATCH, REGIONS
from mien.face.levels import LEVEL_REGIONS, Levels
from mien.face.observation import Pose
from mien.face.reading import Reading
from mien.package import runtime

NAMED = (*Levels._fields, *Pose._fields)  # the measures that mean the same in every encoder
SAME_ENCODER = 0.95  # correlation of signatures; a copy with rounded weights is the same encoder


@dataclass(frozen=True, eq=False)
class Move:
    name: str
    change: np.ndarray  # of each measure from rest, or NaN where that is not known
    likeness: float  # the cosine that one showing of the move has with the others
    # Changes in the footage without the move that came nearest to it, one a row.
    avoid: np.ndarray
    is_portable: bool = False  # the named measures alone tell it, so it outlives its encoder


class Yardstick:
    """An ordinary change is a mixture of `modes`, plus `spreads` in each measure alone.

    `read` gives a reading by the encoder whose features those are, and `signature` tells that
    encoder from any other.
    """

    def __init__(
        self,
        modes: np.ndarray,
        spreads: np.ndarray,
        signature: np.ndarray,
        read: Callable[[Reading], Reading],
    ) -> None:
        self.signature, self.size, self._read = signature, len(spreads), read
        # The pose has a place after the regions, and is hidden only when all of them are.
        count = len(REGIONS)
        named = [*LEVEL_REGIONS, *[count] * len(Pose._fields)]
        self.regions = np.append(named, np.repeat(range(count), len(signature) // count))
        self._ordinary = modes.astype(float) @ modes.T + np.diag(spreads**2)
        self._whitener = lru_cache(maxsize=16)(self._make_whitener)

    @staticmethod
    @cache
    def of(model: Path | None) -> Yardstick:
        """Moves have an encoder of their own that is never retrained, so that none is lost in an
        upgrade. A folder of format 2 may have brought its own."""
        files = [runtime.model_file(None, name) for name in ("moves.npz", "moves.onnx")]
        if model and (model / "ordinary.npz").is_file():
            files = [runtime.model_file(model, name) for name in ("ordinary.npz", runtime.ENCODER)]
        encoder = Encoder(files[1])
        with np.load(files[0]) as stored:
            modes, spreads = stored["modes"], stored["spreads"]
        return Yardstick(modes, spreads, _signature(encoder), encoder.read_again)

    def measure(self, pose: Pose, reading: Reading) -> np.ndarray:
        own = self._read(reading)
        return np.concatenate((np.array((*own.levels, *pose), np.float32), own.features.ravel()))

    def recognises(self, signature: np.ndarray) -> bool:
        """Whether features from the encoder with this signature can be measured."""
        own = self.signature
        least = SAME_ENCODER * np.linalg.norm(own) * np.linalg.norm(signature)
        return own.shape == signature.shape and bool(own @ signature > least)

    def visible(self, hidden: tuple[bool, ...]) -> np.ndarray:
        return ~np.array((*hidden, all(hidden)))[self.regions]

    def whitener(self, usable: np.ndarray) -> np.ndarray:
        """Takes a change to units in which ordinary ones are about 1 along every axis."""
        return self._whitener(usable.tobytes())

    def _make_whitener(self, usable: bytes) -> np.ndarray:
        kept = np.flatnonzero(np.frombuffer(usable, bool))
        whitener = np.zeros((len(kept), self.size), np.float32)
        whitener[:, kept] = np.linalg.inv(np.linalg.cholesky(self._ordinary[np.ix_(kept, kept)]))
        return whitener


def _signature(encoder: Encoder) -> np.ndarray:
    """How its features differ between two test cards."""
    y, x = np.mgrid[:PATCH, :PATCH]
    cards = [128 + 60 * np.sin(x / a + y / 9) * np.cos(y / b) for a, b in ((5, 3), (-11, 7))]
    one, other = (encoder.read(card.astype(np.uint8)).features for card in cards)
    return np.asarray((one - other).ravel())
