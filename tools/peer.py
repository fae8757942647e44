"""The environment that runs MediaPipe, whose wheel needs other versions of numpy and OpenCV."""

from __future__ import annotations

import subprocess
import venv
from pathlib import Path

REQUIREMENTS = Path(__file__).with_name("requirements-peer.txt")


def python(cache: Path) -> Path:
    """The environment's interpreter, set up in `cache` on first use."""
    folder = cache / "peer"
    interpreter, ready = folder / "bin/python", folder / "ready"
    if not ready.exists():
        venv.create(folder, with_pip=True)
        subprocess.run([interpreter, "-m", "pip", "install", "-qr", REQUIREMENTS], check=True)
        ready.touch()
    return interpreter
