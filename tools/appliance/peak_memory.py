"""Run a command, and print the most megabytes that it and its children held at one time.

Pages that processes share count once for each, so the figure errs high.
"""

from __future__ import annotations

import os
import subprocess
import sys
import time
from pathlib import Path


def resident(pid: int) -> int:
    """Bytes, of a process and all below it."""
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        lists = [task.read_text() for task in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:  # it has just ended
        return 0
    children = map(int, "".join(lists).split())
    return pages * os.sysconf("SC_PAGE_SIZE") + sum(map(resident, children))


def main() -> int:
    process, peak = subprocess.Popen(sys.argv[1:]), 0
    while process.poll() is None:
        peak = max(peak, resident(process.pid))
        time.sleep(0.05)
    print(round(peak / 1e6))
    return process.returncode


if __name__ == "__main__":
    sys.exit(main())
