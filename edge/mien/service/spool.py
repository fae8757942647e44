"""Output that never holds up its writer, even into a pipe that nobody reads."""

from __future__ import annotations

import os
import queue
import threading
from collections.abc import Callable
from typing import TextIO

MAX_LINES = 10_000  # waiting; later ones are dropped


class Spool:
    """Writes to a stream's file on a thread of its own, and takes none of the stream's locks."""

    def __init__(self, stream: TextIO) -> None:
        self.dropped = 0
        self.error: OSError | None = None
        self.on_error: Callable[[], None] = lambda: None
        self._file, self._encoding = stream.fileno(), stream.encoding
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._write_all, name="spool", daemon=True)
        self._thread.start()

    def write(self, line: str) -> None:
        if self._lines.qsize() < MAX_LINES:
            self._lines.put(line)
        else:
            self.dropped += 1

    def drain(self, timeout: float) -> bool:
        """Take no more. Gives whether all that was waiting has been dealt with in that time."""
        self._lines.put(None)
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def _write_all(self) -> None:
        try:
            while (line := self._lines.get()) is not None:
                rest = line.encode(self._encoding, "backslashreplace")
                while rest:
                    rest = rest[os.write(self._file, rest) :]
        except OSError as error:
            self.error = error
            self.on_error()
