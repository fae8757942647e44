"""mien as users install it: built from a clean clone, and run outside the checkout."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support.clips import smile
from tests.support.programs import require

ROOT = Path(__file__).parents[1]
BUILT_FROM = ("edge", "ext", "models", "systemd")


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(autouse=True)
def quick_builds(tmp_path, monkeypatch):
    """Optimising would take most of the time, and every other test runs the optimised build."""
    compiler = tmp_path / "cc"
    compiler.write_text('#!/bin/sh\nexec cc "$@" -O0 -g0\n')
    compiler.chmod(0o755)
    monkeypatch.setenv("CC", str(compiler))
    monkeypatch.delenv("PYTHONPATH", raising=False)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as one commit, so without what git ignores."""
    folder = tmp_path_factory.mktemp("repository")
    for name in BUILT_FROM:
        shutil.copytree(ROOT / name, folder / name, symlinks=True)
    for file in filter(Path.is_file, ROOT.iterdir()):
        if file.name != ".git":
            shutil.copy(file, folder)
    git = (require("git"), "-c", "user.name=mien", "-c", "user.email=", "-c", "commit.gpgsign=0")
    for step in ("init", "add .", "commit --no-verify --message=tree", "clean -dfx"):
        run(*git, *step.split(), cwd=folder)
    return folder


def wheel_from_sdist(repository, folder):
    run(sys.executable, "-m", "build", "--outdir", folder, repository)
    return next(folder.glob("*.whl"))


def git_url(repository, _):
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("package", [wheel_from_sdist, git_url])
def test_the_installed_package_replays_the_smile(repository, tmp_path, package):
    home = tmp_path / "venv"
    venv.create(home, symlinks=True)
    python = home / "bin/python"
    pip = (sys.executable, "-m", "pip", "--python", python)
    run(*pip, "install", "--no-deps", package(repository, tmp_path))
    # Borrow the dependencies. A folder named in a .pth file brings no editable install with it.
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("platlib"))

    lines = run(home / "bin/mien", "replay", smile(), cwd=tmp_path).splitlines()
    expressions = [event for event in map(json.loads, lines) if event["kind"] == "expression"]
    assert [(event["event_type"], event["phase"]) for event in expressions] == [
        ("happiness", phase) for phase in ("begin", "apex", "end")
    ]
    probe = "import mien.preview.page as page; page.build(); print(page.__file__)"
    assert Path(run(python, "-c", probe, cwd=tmp_path).strip()).is_relative_to(packages)
    assert (packages / "mien/systemd/mien.service").is_file()
