"""The mien command in a process of its own, as a user starts it."""

import signal
import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def started(*arguments):
    # A background job ignores Ctrl-C, and would pass that on.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    command = [sys.executable, "-m", "mien", *map(str, arguments)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(stream, wanted):
    """The lines up to and with the first that holds `wanted`."""
    lines = []
    for line in stream:
        lines.append(line)
        if wanted in line:
            return lines
    raise AssertionError(f"{wanted!r} never came in {lines}")
