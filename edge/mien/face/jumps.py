"""Sudden changes of a followed face, after which it may be someone else, or a later moment."""

from __future__ import annotations

import math
from collections.abc import Sequence

from mien.face.visibility import COVERED

# A cut changes nearly every region at once, where a hand arrives by degrees.
JUMP = 0.06
JUMP_RATIO = 3.0  # over the frame before
JUMP_COVER = 4  # regions covered at once; a bare wall passes for a change of light otherwise
MEMORY = 0.4  # seconds in which a clear face after a jump means a cut


class Jumps:
    def __init__(self) -> None:
        self.latest = -math.inf
        self._unrest = 0.0

    def note_change(self, by_region: Sequence[float], t: float) -> None:
        before, self._unrest = self._unrest, sorted(by_region)[2]
        if self._unrest > max(JUMP, JUMP_RATIO * before):
            self.latest = t

    def note_new_cover(self, by_region: Sequence[float], t: float) -> None:
        """The cover of a face that was clear at its last reading."""
        if sum(share > COVERED for share in by_region) >= JUMP_COVER:
            self.latest = t

    def is_recent(self, t: float) -> bool:
        return t - self.latest < MEMORY

    def forget(self) -> None:
        self.latest = -math.inf
