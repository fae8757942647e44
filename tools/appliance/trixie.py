"""A flashed card's files and package on Trixie, with the real picamera2. Nothing is booted."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import yaml

from mien import assets
from mien.source.clip import Clip
from tests.support.card import write_imager_card
from tools.appliance import roots
from tools.appliance.container import Container, check, fresh

HERE = Path(__file__).parent
BOOT = "/boot/firmware"
PACKAGES = "/usr/local/lib/python3.13/dist-packages"
CAMERAS = "/usr/share/libcamera/pipeline/virtual/virtual.yaml"
BUILD = f"""
apt-get install -qq --no-install-recommends python3-dev
mkdir /srv/source && tar -xzf {BOOT}/mien/mien.tar.gz -C /srv/source
python3 -m venv --system-site-packages /srv/venv
/srv/venv/bin/pip install --quiet /srv/source
/srv/venv/bin/python -m mien.assets
"""


def main(cache: Path) -> None:
    with fresh(cache, "trixie") as pi:
        add_virtual_camera(pi, cache)
        write_imager_card(pi.path(BOOT))
        roots.output(sys.executable, roots.REPOSITORY / "tools/flash.py", pi.path(BOOT))
        card(pi)
        camera(pi)


def inside(pi: Container, script: str) -> tuple[bool, str]:
    """Whether a script succeeds in the root, with no network; and what it says."""
    apart = ["unshare", "--net", "--pid", "--fork", f"--mount-proc={pi.path('/proc')}"]
    done = subprocess.run(
        [*apart, "chroot", pi.root, "bash", "-ec", f"{script}\ntrue"],
        env={"PATH": "/srv/venv/bin:/usr/sbin:/usr/bin", "HOME": "/root", "LANG": "C.UTF-8"},
        input="",
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return not done.returncode, done.stdout


def expect(pi: Container, claim: str, script: str, words: str = "") -> str:
    succeeded, said = inside(pi, script)
    check(succeeded and words in said, claim, said)
    return said


def add_virtual_camera(pi: Container, cache: Path) -> None:
    """picamera2, and one camera that shows the sample smile again and again."""
    shutil.copytree(roots.picamera2(cache), pi.path(PACKAGES), dirs_exist_ok=True)
    shutil.copy(HERE / "virtual_camera.py", pi.path(PACKAGES))
    shutil.copy(HERE / "camera_probe.py", pi.path("/srv"))
    with pi.path(f"{PACKAGES}/picamera2/__init__.py").open("a") as entry:
        entry.write("import virtual_camera\n")
    # The display library, which picamera2 imports and mien never uses.
    pi.write(f"{PACKAGES}/pykms.py", "from unittest.mock import Mock\n\nPixelFormat = Mock()\n")
    pi.path("/srv/frames").mkdir()
    with Clip(assets.fetch("single_face.mp4"), colour=True) as clip:
        pictures = [frame.image for frame in clip][::2]  # the camera shows each four times
    for number, picture in enumerate(pictures + pictures[::-1]):
        height, width = picture.shape[:2]
        margin = max(0, width - height * 4 // 3) // 2
        fitted = cv2.resize(picture[:, margin : width - margin], (640, 480))
        cv2.imwrite(str(pi.path(f"/srv/frames/{number:04}.jpg")), fitted)
    formats = [{"width": 640, "height": 480, "frame_rates": [30]}]
    virtual = {"model": "virtual", "frames": {"path": "/srv/frames"}, "supported_formats": formats}
    pi.write(CAMERAS, json.dumps({"ribbon": virtual}))


def card(pi: Container) -> None:
    first_boot = roots.REPOSITORY / "systemd/first-boot.yaml"
    for file in (first_boot, pi.path(f"{BOOT}/user-data")):
        pi.write("/srv/checked.yaml", file.read_text())
        schema = "cloud-init schema --config-file /srv/checked.yaml"
        expect(pi, f"{file.name} passes cloud-init's schema", schema)
    (unit,) = yaml.safe_load(first_boot.read_text())["write_files"]
    pi.write(unit["path"], unit["content"])
    verify = f"systemd-analyze verify --man=no --recursive-errors=no {unit['path']}"
    expect(pi, "the first-boot unit verifies", verify)
    expect(pi, "the card's package builds", BUILD)


def camera(pi: Container) -> None:
    run = "timeout --preserve-status {} mien run"
    expect(pi, "mien run sees the smile through picamera2", run.format(15), '"happiness"')
    print(expect(pi, "the camera source behaves", "python /srv/camera_probe.py"), end="")
    expect(pi, "mien doctor tries the camera", "mien doctor || true", "virtual, 640x480")
    record = "mien record /srv/new.mkv --seconds 10; mien replay /srv/new.mkv"
    expect(pi, "a recording replays with the smile in it", record, '"happiness"')
    pi.path(CAMERAS).unlink()
    expect(pi, "a missing camera is named in plain words", run.format(6), "no camera found")
