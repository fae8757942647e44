"""A flashed card's first boot on Trixie: real cloud-init, then the service on real picamera2."""

from __future__ import annotations

import json
import shutil
import sys
import time
from pathlib import Path

import cv2

from mien import assets
from mien.source.clip import Clip
from tests.support.card import write_imager_card
from tools.appliance import roots
from tools.appliance.container import Container, check, fresh

HERE = Path(__file__).parent
BOOT = "/boot/firmware"
PACKAGES = "/usr/local/lib/python3.13/dist-packages"
CAMERAS = "/usr/share/libcamera/pipeline/virtual/virtual.yaml"
LOG = f"{BOOT}/mien/install.log"
UNIT = "/etc/systemd/system/mien-first-boot.service"
ISOLATE = "[Service]\nExecStartPre=unshare --user --net true\n"
READ_THE_CARD = f"""\
datasource_list: [NoCloud]
datasource:
  NoCloud:
    seedfrom: file://{BOOT}/
network:
  config: disabled
"""


def main(cache: Path) -> None:
    with fresh(cache, "trixie") as pi:
        add_virtual_camera(pi, cache)
        write_imager_card(pi.path(BOOT))
        pi.write("/etc/cloud/cloud.cfg.d/99_card.cfg", READ_THE_CARD)
        flash = roots.REPOSITORY / "tools/flash.py"
        pi.write("/srv/mine.toml", "camera.mains_hz = 60\n")
        options = ("--open-broker", f"--settings={pi.path('/srv/mine.toml')}")
        password = roots.output(sys.executable, flash, pi.path(BOOT), *options).split()[-1]
        pi.path("/srv/wheels").rename(pi.path("/srv/unreachable"))
        with pi.booted():
            first_boot(pi, password)
            camera(pi, f"-u mien -P '{password}'")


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


def first_boot(pi: Container, password: str) -> None:
    for file in (roots.REPOSITORY / "systemd/first-boot.yaml", pi.path(f"{BOOT}/user-data")):
        pi.write("/srv/checked.yaml", file.read_text())
        verdict = pi.attempt("cloud-init schema --config-file /srv/checked.yaml")
        check(not verdict.returncode, f"{file.name} passes cloud-init's schema", verdict.stdout)
    failed = pi.wait_for(f"grep -q 'check the network and the date' {LOG}", 400)
    check(failed, "with no index the first try fails, and says so on the card", _log(pi))
    verdict = pi.attempt(f"systemd-analyze verify --man=no --recursive-errors=no {UNIT}")
    check(not verdict.returncode, "the first-boot unit verifies", verdict.stdout)
    check(pi.run("id -un ada; hostname").split() == ["ada", "kitchen"], "Imager's settings apply")
    check(pi.path("/etc/imager-ran").exists(), "and so do its own commands")
    pi.run("systemctl stop mien-first-boot")
    pi.path("/srv/unreachable").rename(pi.path("/srv/wheels"))
    pi.hold_dpkg_lock(20)
    pi.run("systemctl start mien-first-boot")
    done = pi.wait_for(f"! test -e {BOOT}/mien/first-boot.sh", 900)
    check(done and pi.service("ActiveState") == "active", "the next try installs mien", _log(pi))
    check("check the network and the date" in _log(pi), "the log still has the first try")
    check("camera.mains_hz = 60" in pi.run("mien check"), "the card's settings apply")
    leak = pi.attempt(f"grep -rlF -e '{password}' {BOOT} /var/log /var/lib/cloud").stdout
    check(not leak, "the broker's password has left the card, and is in no log", leak)


def camera(pi: Container, login: str) -> None:
    pi.check_smile("kitchen", "the sandboxed service sees the smile through picamera2", login)
    print(cost(pi))
    report = pi.attempt("mien doctor").stdout
    check("streaming" in report, "mien doctor reports on the camera that the service holds", report)
    pi.run("systemctl stop mien")
    check(pi.service("Result") == "success", "a stop is clean", pi.journal())
    print(pi.run("/opt/mien/current/bin/python /srv/camera_probe.py"))
    report = pi.attempt("mien doctor").stdout
    check("virtual, 640x480" in report, "mien doctor tries a free camera itself", report)
    replayed = pi.run("mien record /srv/new.mkv --seconds 10; mien replay /srv/new.mkv")
    check('"happiness"' in replayed, "a recording replays with the smile in it", replayed)
    pi.run(f"mv {CAMERAS} /srv/cameras.yaml; echo 'ribbon: {{location: 7}}' >{CAMERAS}")
    pi.write("/etc/systemd/system/mien.service.d/isolate.conf", ISOLATE)
    started = pi.attempt("systemctl daemon-reload; systemctl start mien")
    check(not started.returncode, "the sandbox lets libcamera isolate a module", pi.journal())
    named = pi.wait_for("systemctl show mien -p StatusText | grep 'no camera found'", 30)
    check(named, "a missing camera is named in plain words", pi.journal())
    check("libcamera says" in pi.journal(), "with libcamera's reason", pi.journal())
    # The virtual camera is listed anew only in a process where its file has once been valid.
    pi.run(f"echo 'usb: {{model: webcam}}' >{CAMERAS}; systemctl restart mien")
    pi.wait_for("systemctl show mien -p StatusText | grep 'only a USB camera'", 30)
    service = pi.service("MainPID")
    pi.run(f"cp /srv/cameras.yaml {CAMERAS}")
    pi.check_smile("kitchen", "a camera that appears later is found", login)
    check(pi.service("MainPID") == service, "with no restart")


def cost(pi: Container, seconds: int = 20) -> str:
    """The main thread is mien's. The others are libcamera's, which here also draws the frames,
    picamera2's and the broker's connections."""
    main = pi.service("MainPID")

    def nanoseconds() -> dict[str, int]:
        rows = pi.run(f"cd /proc/{main}/task; grep -H . */schedstat").splitlines()
        return {row.partition("/")[0]: int(row.partition(":")[2].split()[0]) for row in rows}

    before, started = nanoseconds(), time.monotonic()
    time.sleep(seconds)
    spent = {thread: now - before.get(thread, 0) for thread, now in nanoseconds().items()}
    scale = 1e-6 / (30 * (time.monotonic() - started))
    own, others = spent.pop(main) * scale, sum(spent.values()) * scale
    return f"ms of CPU a frame at 30 fps: {own:.2f} in mien's loop, {others:.2f} in other threads"


def _log(pi: Container) -> str:
    return pi.attempt(f"cat {LOG} || cat /var/log/cloud-init-output.log").stdout
