"""The folders that ship inside the package, and lie beside `edge/` in a checkout."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

PACKAGE = Path(__file__).parents[1]


def folder(name: Literal["models", "systemd"]) -> Path:
    return PACKAGE / name if (PACKAGE / name).is_dir() else PACKAGE.parents[1] / name
