"""The real installer on Bookworm: a disturbed install, crashes, upgrades, instances, removal."""

from __future__ import annotations

import shutil
import subprocess
from pathlib import Path

from mien import assets
from tools import flash
from tools.appliance import roots
from tools.appliance.container import Container, check, fresh

SOURCE = "/home/pi/my mien"
INSTALL = f"'{SOURCE}/tools/install.sh'"
RELEASE = "readlink /opt/mien/current"
SETTINGS = "cat /etc/mien/mien.toml /etc/mien/mqtt-password"
LISTENERS = r"""awk '$4 == "0A" && $2 ~ /:075B$/ { print $2 }' /proc/net/tcp"""  # on port 1883
# The clip stands in for a camera. The hook stops the frame loop and leaves other threads running.
LOOPING = """[Service]
ExecStart=
ExecStart=/opt/mien/current/bin/mien run --config /etc/mien/mien.toml --loop
Environment=PYTHONPATH=/srv/hook
"""
FREEZE_HOOK = "import signal, time\nsignal.signal(signal.SIGUSR2, lambda *_: time.sleep(3600))\n"
MAX_MEGABYTES = 250
# One package lacks what it needs, and dpkg dies while it unpacks another.
INTERRUPT_APT = """
cd /var/cache/apt/archives
dpkg --unpack python3-dev_*.deb
setsid dpkg --unpack python3-numpy_*.deb &
until compgen -G '/usr/lib/python3/dist-packages/numpy*'; do sleep 0.01; done
kill -KILL -- -$!
"""
GET_PAGE = """
import sys, urllib.request as web
print(web.build_opener(web.HTTPCookieProcessor()).open(sys.argv[1]).read())
"""
NETWORK_CAMERA = """
import itertools, pathlib, time, mien, mjpeg_camera
with mjpeg_camera.MjpegCamera() as camera, mien.Clip("/srv/smile.mp4") as clip:
    camera.login = "ada:hunter2"
    pathlib.Path("/srv/camera-url").write_text(camera.url(camera.login))
    pictures = [frame.image for frame in clip]
    for picture in itertools.cycle(pictures + [pictures[0] * 0] * 60):
        if camera.viewers:
            camera.send(picture)
        time.sleep(1 / 30)
"""


def main(cache: Path) -> None:
    with fresh(cache, "bookworm") as pi:
        _unpack_source(pi)
        shutil.copy(assets.fetch("single_face.mp4"), pi.path("/srv/smile.mp4"))
        with pi.booted():
            for step in (disturb_apt, first_install, events, crashes, second_camera, page):
                step(pi)
            upgrade(pi)
            failed_upgrades(pi)
            open_broker(pi)
        with pi.booted():
            both = "systemctl is-active mien && systemctl is-active mien@porch"
            check(pi.wait_for(both, 60), "both cameras start again after a reboot")
            uninstall(pi)


def disturb_apt(pi: Container) -> None:
    pi.run(INTERRUPT_APT)
    states = pi.run("dpkg-query -W -f '${db:Status-Status} ' python3-dev python3-numpy")
    check(states == "unpacked half-installed", "apt has been cut off", states)
    check(pi.attempt("apt-get check").returncode, "and refuses to go on")
    pi.hold_dpkg_lock(20)


def first_install(pi: Container) -> None:
    shutil.copy(Path(__file__).with_name("peak_memory.py"), pi.path("/srv"))
    peak = int(pi.run(f"umask 077; python3 /srv/peak_memory.py {INSTALL}").split()[-1])
    check(not pi.run("dpkg --audit"), "the installer waits for the lock and mends apt")
    check(peak < MAX_MEGABYTES, f"its memory peaks at {peak} MB")
    print(f"        it takes {pi.run('du -sm /opt/mien').split()[0]} MB of disk")
    check(pi.service("ActiveState") == "active", "one command installs and starts the service")
    check(pi.run(LISTENERS) == "0100007F:075B", "Mosquitto listens on loopback only")
    health = pi.run("mosquitto_sub -t mien/raspberrypi/health -C 1 -W 30")
    check("picamera2 is not installed" in health, "with no camera it stays up and says why", health)
    question = "import numpy, cv2; print(numpy.__file__, cv2.__version__)"
    versions = pi.run(f"/opt/mien/current/bin/python -c '{question}'")
    check(versions.startswith("/usr/lib/python3/"), "numpy stays the system's", versions)
    check(" 4.11." in versions, "OpenCV is the last for numpy 1", versions)
    user = pi.run(f"stat -c %u /proc/{pi.service('MainPID')}")
    check(user != "0", "the service is not root")
    check(pi.run("stat -c %a /etc/mien/mqtt-password") == "600", "only root reads the password")
    check(not pi.path(f"{SOURCE}/build").exists(), "nothing is left in the user's folder")


def events(pi: Container) -> None:
    pi.run("rm /etc/mien/mqtt-password; systemctl restart mien")
    check(pi.service("ActiveState") == "active", "the password file may be missing")
    pi.write("/etc/systemd/system/mien.service.d/looping.conf", LOOPING)
    pi.write("/srv/hook/sitecustomize.py", FREEZE_HOOK)
    pi.run("mien-install --device desk --source /srv/smile.mp4")
    pi.check_smile("desk", "a subscriber receives the smile's begin, apex and end")
    check("happiness" not in pi.journal(), "events stay out of the journal")
    report = pi.attempt("runuser -u nobody -- mien doctor")
    check(report.returncode == 0, "mien doctor passes beside the running service", report.stdout)
    print(report.stdout)
    pi.run("systemctl stop mien")
    check(pi.service("Result") == "success", "a stop is clean", pi.journal())
    check(pi.run("mosquitto_sub -t mien/desk/status -C 1 -W 5") == "offline", "and says offline")
    pi.run("systemctl start mien")


def crashes(pi: Container) -> None:
    for signal, claim in (("KILL", "a kill"), ("USR2", "a frozen frame loop")):
        old = pi.service("MainPID")
        pi.run(f"kill -{signal} {old}")
        back = pi.wait_for(f"! test -d /proc/{old} && systemctl is-active mien", 90)
        check(back, f"the service comes back from {claim}", pi.journal())
        pi.check_smile("desk", "and publishes again")
    journal = pi.journal()
    check(
        "Watchdog timeout" in journal and "sitecustomize.py" in journal, "the stuck line is logged"
    )


def second_camera(pi: Container) -> None:
    shutil.copy(roots.REPOSITORY / "tests/support/mjpeg_camera.py", pi.path("/srv"))
    pi.write("/srv/camera.py", NETWORK_CAMERA)
    pi.run("systemd-run /opt/mien/current/bin/python /srv/camera.py")
    pi.wait_for("test -s /srv/camera-url", 60)
    first = pi.service("MainPID")
    said = pi.run('mien-install --instance porch --source "$(cat /srv/camera-url)"')
    pi.check_smile("porch", "an instance sees the smile on a network camera")
    check(pi.service("MainPID") == first, "and the first camera was not disturbed")
    said += pi.journal() + pi.run("cat /etc/mien/porch/mien.toml")
    said += pi.attempt("mosquitto_sub -t '#' -W 12").stdout
    check("hunter2" not in said, "the camera's password is in no output, log, setting or message")
    switch = "mosquitto_pub -q 1 -t mien/porch/enabled/set -m"
    pi.run(f"{switch} OFF")
    own = "grep OFF /var/lib/mien-porch/enabled && ! grep -s OFF /var/lib/mien/enabled"
    check(pi.wait_for(own, 30), "each camera has its own privacy switch", pi.journal())
    pi.run(f"{switch} ON")


def page(pi: Container) -> None:
    for name, config in (
        ("the service", ""),
        ("an instance", "--config /etc/mien/porch/mien.toml"),
    ):
        said = pi.run(f"mien preview --host 127.0.0.1 {config}")
        link = next(word for word in said.split() if word.startswith("http://"))
        pi.write("/srv/get.py", GET_PAGE)
        check("<title>" in pi.run(f"python3 /srv/get.py '{link}'"), f"{name} opens its page")
    check(pi.attempt("runuser -u nobody -- mien preview").returncode, "only root may ask for it")


def upgrade(pi: Container) -> None:
    pi.run("sed -i 's/^#sensitivity = .*/sensitivity = 0.55 # mine/' /etc/mien/mien.toml")
    settings = pi.run(SETTINGS)
    pi.run(f"""sed -i 's/^version = .*/version = "99.0"/' '{SOURCE}/pyproject.toml'; {INSTALL}""")
    check(pi.run("mien --version") == "mien 99.0", "running it again upgrades")
    check("99.0" in pi.run("mosquitto_sub -t mien/desk/health -C 1 -W 30"), "the service too")
    check("99.0" in pi.run("mosquitto_sub -t mien/porch/health -C 1 -W 30"), "and the instance")
    check(pi.run(SETTINGS) == settings, "the settings are kept")
    check(len(pi.run("ls /opt/mien/releases").split()) == 1, "the old version is cleared away")


def failed_upgrades(pi: Container) -> None:
    before = pi.run(f"{RELEASE}; ls /opt/mien/releases; {SETTINGS}")
    for claim, damage, undisturbed in (
        ("a bad option", "mien-install --mqtt mqtt://elsewhere --open-broker", True),
        ("a failed build", f"echo broken >'{SOURCE}/ext/_tracker.pyx'; {INSTALL}", True),
        (
            "a version that dies on starting",
            f"echo 'raise SystemExit(1)' >'{SOURCE}/edge/mien/cli/run.py'; {INSTALL} --device new",
            False,
        ),
    ):
        _unpack_source(pi)
        old = pi.service("MainPID")
        result = pi.attempt(damage)
        check(result.returncode and "nothing was changed" in result.stdout, f"{claim} is reported")
        after = pi.run(f"{RELEASE}; ls /opt/mien/releases; {SETTINGS}")
        check(after == before, "the old version and its settings stay", result.stdout)
        check(
            (pi.service("MainPID") == old) == undisturbed, "restarted only if it had been stopped"
        )
    pi.check_smile("desk", "the old version publishes")


def open_broker(pi: Container) -> None:
    said = pi.run("mien-install --open-broker")
    password = pi.run("cat /etc/mien/mqtt-password")
    check(pi.run(LISTENERS) == "00000000:075B", "--open-broker listens on the network")
    for login in ("", "-u mien -P wrong"):
        refusal = pi.attempt(f"mosquitto_sub {login} -t '#' -C 1 -W 5").stdout
        check("not authorised" in refusal, f"{login or 'no login'} is refused", refusal)
    pi.check_smile("desk", "the new password receives events", f"-u mien -P '{password}'")
    pi.check_smile("porch", "from the instance too", f"-u mien -P '{password}'")
    public = said + pi.journal() + pi.run("cat /etc/mien/mien.toml")
    check(password not in public, "the password is not in the output, journal or settings")
    pi.run(
        "mosquitto_passwd -b /etc/mosquitto/mien.passwd other secret; mien-install --open-broker"
    )
    check(pi.run("cat /etc/mien/mqtt-password") == password, "a second run keeps the password")
    pi.check_smile("desk", "and other people's logins", "-u other -P secret")


def uninstall(pi: Container) -> None:
    leftovers = "find /etc /opt /usr/local /var/lib /var/tmp -name '*mien*' -prune"
    pi.run("mien-install --instance porch --uninstall")
    states = pi.attempt("systemctl is-active mien mien@porch").stdout.split()
    check(states == ["active", "inactive"], "an instance is removed by itself")
    pi.run("mien-install --instance porch; mien-install --uninstall")
    check(pi.attempt("systemctl is-active mien@porch").returncode, "or with the rest")
    check(pi.service("LoadState") == "not-found", "--uninstall removes the service")
    check(pi.run(LISTENERS) == "0100007F:075B", "and closes the broker")
    check(pi.path("/etc/mien/mien.toml").exists(), "and keeps the settings")
    pi.run(f"{INSTALL} --purge")
    check(not pi.run(leftovers), "--purge leaves nothing", pi.run(leftovers))


def _unpack_source(pi: Container) -> None:
    pi.path(SOURCE).mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "-xz", "-C", pi.path(SOURCE)], input=flash.package(), check=True)
