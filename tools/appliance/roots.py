"""Debian roots that stand in for Raspberry Pi OS. Each is built once and kept."""

from __future__ import annotations

import shutil
import subprocess
import sys
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mien import assets

REPOSITORY = Path(__file__).resolve().parents[2]
PYTHONS = {"bookworm": "3.11", "trixie": "3.13"}
# What Raspberry Pi OS Lite has before the installer runs.
LITE = "systemd,systemd-sysv,dbus,udev,python3,python3-venv,build-essential,ca-certificates"
# What the installer and the checks ask apt for. The containers have no network.
DOWNLOADS = "python3-dev python3-numpy python3-venv mosquitto mosquitto-clients"
OFFLINE_PIP = "[global]\nno-index = true\nfind-links = /srv/wheels\n"
OPENCV_FOR_NUMPY_1 = "opencv-python-headless<4.12"


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def _kept(folder: Path, build: Callable[[Path], None]) -> Path:
    """Build under another name, so that an interrupted build is never taken for a whole one."""
    if not folder.exists():
        partial = folder.with_name(f"{folder.name}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        build(partial)
        partial.rename(folder)
    return folder


def _bootstrap(root: Path, suites: list[str], *options: str) -> None:
    mirror = output("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not mirror:
        raise SystemExit("apt lists no Debian mirror; run `apt-get update` on a Debian machine")
    access = ("http", "https", "Check-Date", "Check-Valid-Until")
    inherited = output("apt-config", "dump", "--no-empty", *(f"Acquire::{key}" for key in access))
    subprocess.run(
        ["unshare", "--mount", "mmdebstrap", *options]
        + [f"--aptopt={line}" for line in inherited.splitlines()]
        + [suites[0], str(root), *(f"deb {mirror[0]} {suite} main" for suite in suites)],
        check=True,
    )


def _pip(action: str, python: str, machine: str, *arguments: str | Path) -> None:
    platforms = [f"--platform=manylinux{tag}_{machine}" for tag in ("2014", "_2_27", "_2_28")]
    target = ["--only-binary=:all:", f"--python-version={python}", *platforms]
    output(sys.executable, "-m", "pip", action, "--quiet", *target, *arguments)


def project() -> dict[str, Any]:
    return tomllib.loads((REPOSITORY / "pyproject.toml").read_text())


def lite(cache: Path, suite: str) -> Path:
    """A bootable root. Trixie's also has cloud-init, and libcamera with its virtual camera."""
    suites, packages = [suite], LITE
    hooks = [f"apt-get install -y --download-only --no-install-recommends {DOWNLOADS}"]
    if suite == "trixie":
        suites.append("trixie-backports")
        packages += ",cloud-init,sudo,python3-prctl,python3-pil,python3-numpy"
        hooks.insert(0, "apt-get install -y -t trixie-backports python3-libcamera libcamera-ipa")
    options = ["--variant=apt", f"--include={packages}", "--skip=cleanup/apt/lists"]
    options += ["--skip=cleanup/apt/cache", "--aptopt=APT::Install-Recommends false"]
    options += [f'--customize-hook=chroot "$1" {hook}' for hook in hooks]
    return _kept(cache / suite, lambda root: _bootstrap(root, suites, *options))


def slim(cache: Path) -> Path:
    """A stand-in for the image debian:trixie-slim, whose pip finds wheels in /srv/wheels."""

    def build(root: Path) -> None:
        _bootstrap(root, ["trixie"], "--variant=minbase")
        (root / "etc/pip.conf").write_text(OFFLINE_PIP)

    return _kept(cache / "slim", build)


def wheels(cache: Path, suite: str) -> Path:
    """An index for pip inside a container, with the newest numpy there to tempt it."""

    def build(folder: Path) -> None:
        pyproject = project()
        needs = pyproject["project"]["dependencies"] + pyproject["build-system"]["requires"]
        needs += pyproject["project"]["optional-dependencies"]["preview"]
        here = (PYTHONS[suite], "x86_64", f"--dest={folder}")
        _pip("download", *here, *needs)
        _pip("download", *here, "--no-deps", OPENCV_FOR_NUMPY_1)
        for wheel in (assets.NETWORKS, assets.SAMPLES):
            output(sys.executable, *assets.PIP_DOWNLOAD, f"--dest={folder}", wheel.requirement)

    return _kept(cache / f"{suite}-wheels", build)


def picamera2(cache: Path) -> Path:
    """picamera2 and what it imports, which only Raspberry Pi's archive has as Debian packages."""

    def build(folder: Path) -> None:
        options = ("--no-deps", f"--target={folder}")
        names = ("picamera2", "videodev2", "simplejpeg", "piexif", "av", "tqdm")
        _pip("install", PYTHONS["trixie"], "x86_64", *options, *names)
        output(sys.executable, "-m", "pip", "install", "--quiet", *options, "pidng")

    return _kept(cache / "picamera2", build)


def arm64(cache: Path) -> Path:
    """Bookworm's arm64 Python and numpy, unpacked for qemu, with our dependencies in /site."""

    def build(root: Path) -> None:
        packages = "python3,python3-numpy,libpython3.11-dev,libstdc++6,libc6-dev,zlib1g"
        _bootstrap(root, ["bookworm"], "--variant=extract", "--arch=arm64", f"--include={packages}")
        needs = [*project()["project"]["dependencies"], "numpy==1.24.2"]
        _pip("install", PYTHONS["bookworm"], "aarch64", f"--target={root / 'site'}", *needs)
        for numpy in (root / "site").glob("numpy*"):  # Debian's is the one that a Pi runs
            shutil.rmtree(numpy)

    return _kept(cache / "arm64", build)


def nspawn(cache: Path) -> Path:
    """systemd-nspawn, unpacked and not installed, so that the host's systemd stays as it is."""

    def build(folder: Path) -> None:
        download = ["apt-get", "download", "systemd-container", "libsystemd-shared"]
        subprocess.run(download, check=True, cwd=folder)
        for package in folder.glob("*.deb"):
            output("dpkg", "--extract", package, folder)

    return _kept(cache / "nspawn", build)
