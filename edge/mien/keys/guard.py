"""A second process that lets go of the keys if the first is killed, which no handler can."""

from __future__ import annotations

import subprocess
import sys
from collections import deque
from collections.abc import Iterable
from contextlib import suppress

from mien.keys.desktop import Desktop


class Guard:
    def __init__(self) -> None:
        # Apart from our terminal, whose closing would end it too.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        )

    def note(self, down: Iterable[str]) -> None:
        """Before a key is pressed, and after it is released."""
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.write(f"{' '.join(down)}\n".encode())

    def close(self) -> None:
        self._process.communicate()


if __name__ == "__main__":
    if left_down := "".join(deque(sys.stdin, maxlen=1)).split():
        desktop = Desktop(left_down)
        for name in reversed(left_down):
            desktop.release(name)
