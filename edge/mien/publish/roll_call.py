"""Noticing that two running devices have one name. No network and no clock of its own."""

from __future__ import annotations

import json
import math
import secrets

INTERVAL = 5.0  # seconds between calls, while another device answers
MEMORY = 3 * INTERVAL


class RollCall:
    """A device calls when it connects. One that hears another's call keeps calling too."""

    def __init__(self) -> None:
        self.call = json.dumps({"run": secrets.token_hex(8)})
        self._heard_at = self._called_at = -math.inf

    def clash(self, now: float) -> bool:
        return now - self._heard_at < MEMORY

    def hear(self, payload: bytes, now: float) -> None:
        if payload and payload != self.call.encode():
            self._heard_at = now

    def due(self, now: float) -> bool:
        """Whether to call now."""
        due = self.clash(now) and now - self._called_at >= INTERVAL
        if due:
            self._called_at = now
        return due
