"""Being a good service: readiness, the watchdog, and a journal that spares the SD card."""

from __future__ import annotations

import logging
import os
import socket
import time
from collections import Counter
from contextlib import suppress

LINES_PER_HOUR = 20  # from any one place in the code


def notify(message: str) -> None:
    """Tell systemd something, such as READY=1. Does nothing outside a unit, and never waits."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    if address.startswith("@"):
        address = "\0" + address[1:]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
        channel.sendto(message.encode(errors="replace"), socket.MSG_DONTWAIT, address)


class Rationing(logging.Filter):
    """Keeps a flapping cable or network from writing to the card all day."""

    def __init__(self) -> None:
        super().__init__()
        self._hour_ends = time.monotonic() + 3600
        self._lines: Counter[tuple[str, int]] = Counter()

    def filter(self, record: logging.LogRecord) -> bool:
        if time.monotonic() > self._hour_ends:
            self._hour_ends = time.monotonic() + 3600
            self._lines.clear()
        place = (record.pathname, record.lineno)
        self._lines[place] += 1
        if self._lines[place] == LINES_PER_HOUR:
            record.msg = f"{record.msg} (more lines like this are left out for up to an hour)"
        return self._lines[place] <= LINES_PER_HOUR
