"""The installer's functions, one at a time."""

import subprocess
from pathlib import Path

from tests.support.programs import require

INSTALLER = Path(__file__).parents[2] / "tools/install.sh"


def call_installer(script):
    command = [require("bash"), "-c", f'source "$1"; {script}', "test", INSTALLER]
    return subprocess.run(command, capture_output=True, text=True)
