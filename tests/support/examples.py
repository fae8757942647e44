"""The manual's examples, as written."""

import os
import re
import shlex
import sys
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def examples(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", (DOCS / page).read_text())


def shell_with_mien(folder):
    """An environment in which `mien`, `python` and `python3` are this interpreter's."""
    folder.mkdir()
    for name, arguments in {"mien": "-m mien", "python": "", "python3": ""}.items():
        (folder / name).write_text(
            f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {arguments} "$@"\n'
        )
        (folder / name).chmod(0o755)
    return os.environ | {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
