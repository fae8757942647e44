"""Real programs that some tests drive."""

import os
import shutil

import pytest


def require(name):
    """The program's path. Without it the test is skipped, except in CI, which installs it."""
    path = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path
