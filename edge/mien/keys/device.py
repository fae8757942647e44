"""The device as its messages show it. Anyone on the broker can write those, so none is trusted."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from datetime import datetime
from typing import Any

SILENCE = 2.0  # seconds without a pong, after which a device that used to answer is gone
CLOCK_PONGS = 10


class Device:
    """Times are the laptop's: `now` is monotonic, and `wall` is Unix time."""

    def __init__(self, send: Callable[[str, str], None]) -> None:
        self.send = send  # takes a topic under the device's own, and a payload
        self.aspect, self.is_mirrored = 4 / 3, False  # of its picture
        self.is_asleep = False
        self._has_company = False
        self._main_face: object = None
        self._answered_at: float | None = None
        self._lags: deque[float] = deque(maxlen=CLOCK_PONGS)  # of its clock behind ours

    def hear_state(self, state: dict[str, Any]) -> None:
        self._has_company, self.is_asleep = state.get("faces", 1) > 1, bool(state.get("asleep"))

    def hear_pong(self, pong: dict[str, Any], now: float, wall: float) -> None:
        self._lags.append(wall - _unix(pong["time"]))
        self._answered_at, self._main_face = now, pong["face"]
        if 0.01 < (aspect := pong["aspect"] or 0) < 100:
            self.aspect, self.is_mirrored = aspect, bool(pong["mirrored"])

    def is_bystander(self, face: object) -> bool:
        return self._has_company and self._main_face not in (None, face)

    def age(self, event: dict[str, Any], wall: float) -> float:
        """Seconds since its frame. The quickest pong shows best how far apart the clocks are."""
        return wall - _unix(event["time"]) - min(self._lags, default=0.0)

    def falls_silent(self, now: float) -> bool:
        """Once for each silence. One that has never answered, as a replay, cannot."""
        if self._answered_at is None or now - self._answered_at < SILENCE:
            return False
        self._answered_at = None
        return True


def _unix(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()
