"""The `mien` command. Each sub-command is a module with `add_arguments` and `run`.

This module imports next to nothing, so that `main` is there for the earliest Ctrl-C.
"""

from __future__ import annotations

import io
import os
import signal
import sys

from mien.errors import MienError, redact

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from pathlib import Path

INTERRUPTED, BROKEN_PIPE = 130, 141  # as a shell reports SIGINT and SIGPIPE
# Our arrays are tiny, so thread pools only spin and take memory.
_THREAD_POOLS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")


def main(argv: Sequence[str] | None = None) -> int:
    # A library that is interrupted while it loads reports a broken installation.
    usual = signal.getsignal(signal.SIGINT)
    guarded = argv is None and usual is signal.default_int_handler
    if guarded:
        signal.signal(signal.SIGINT, lambda *_: os._exit(INTERRUPTED))
    _prepare_process()
    try:
        from mien.cli.arguments import parse

        command = parse(list(sys.argv[1:] if argv is None else argv))
        if guarded:
            signal.signal(signal.SIGINT, usual)
        status = command()
        sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output again on its way out, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except (MienError, OSError) as error:
        print_error(error)
        return 1
    return status


def print_error(error: object) -> None:
    """One line on standard error, less any password that was typed in the wrong place."""
    print("mien:", redact(" ".join(str(error).splitlines())), file=sys.stderr)


def settings_file(named: Path | None) -> Path | None:
    """The file that was named, else the installed one if there is one."""
    from mien.settings import INSTALLED_FILE

    return named or (INSTALLED_FILE if os.path.exists(INSTALLED_FILE) else None)


def _prepare_process() -> None:
    for name in _THREAD_POOLS:
        os.environ.setdefault(name, "1")
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # started with it closed
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name's accent in an ASCII locale
