"""A throwaway copy of a root, booted with systemd as PID 1 and no network but its own loopback."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tools.appliance import roots

CGROUPS = Path("/sys/fs/cgroup")


def check(passed: object, claim: str, detail: object = "") -> None:
    if not passed:
        raise SystemExit(f"FAILED  {claim}\n{detail}")
    print(f"ok      {claim}", flush=True)


class Container:
    def __init__(self, root: Path, cache: Path) -> None:
        self.root = root
        self._cache = cache
        self._init = 0

    def path(self, inside: str) -> Path:
        return self.root / inside.lstrip("/")

    def write(self, inside: str, text: str) -> None:
        self.path(inside).parent.mkdir(parents=True, exist_ok=True)
        self.path(inside).write_text(text)

    def attempt(self, script: str) -> subprocess.CompletedProcess[str]:
        """Run a bash script as a unit of the container's own systemd."""
        self.write("/root/step.sh", f"set -euo pipefail\n{script}\n")
        enter = ["nsenter", "--all", f"--target={self._init}"]
        unit = ["systemd-run", "--quiet", "--pipe", "--wait", "--collect", "bash", "/root/step.sh"]
        return subprocess.run(
            enter + unit, input="", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    def run(self, script: str) -> str:
        result = self.attempt(script)
        if result.returncode:
            raise SystemExit(f"FAILED  {script}\n{result.stdout}\n{self.journal()}")
        return result.stdout.strip()

    def wait_for(self, script: str, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while self.attempt(script).returncode:
            if time.monotonic() > deadline:
                return False
            time.sleep(1)
        return True

    def hold_dpkg_lock(self, seconds: int) -> None:
        """As an unattended upgrade does, from now on."""
        script = "import fcntl, time; fcntl.lockf(lock := open('/var/lib/dpkg/lock-frontend', 'w'),"
        script += f" fcntl.LOCK_EX); open('/run/locked', 'w'); time.sleep({seconds})"
        self.run(f'systemd-run python3 -c "{script}"')
        check(self.wait_for("rm /run/locked", 300), "another program holds dpkg's lock")

    def journal(self) -> str:
        return self.attempt("journalctl --unit 'mien*' --no-pager --output cat").stdout

    def service(self, name: str) -> str:
        return self.run(f"systemctl show mien --value --property {name}")

    def check_smile(self, device: str, claim: str, login: str = "") -> None:
        """A subscriber receives one whole episode of happiness."""
        subscriber = f"mosquitto_sub {login} -t mien/{device}/expression -C 6 -W 90 2>/dev/null"
        events: list[dict[str, Any]] = [
            json.loads(line) for line in self.attempt(subscriber).stdout.splitlines()
        ]
        episodes: dict[str, list[str]] = {}
        for event in events:
            if event["event_type"] == "happiness":
                episodes.setdefault(event["episode"], []).append(event["phase"])
        whole = ["begin", "apex", "end"] in episodes.values()
        check(whole, claim, "" if whole else f"{events}\n{self.journal()}")

    @contextlib.contextmanager
    def booted(self) -> Iterator[None]:
        tools = roots.nspawn(self._cache)
        libraries = next(tools.glob("usr/lib/*/systemd"))
        with _own_cgroups() as groups, (self._cache / "console.log").open("w") as console:
            join = "".join(f'echo $$ >"{group}/cgroup.procs"; ' for group in groups)
            # A private /run keeps nspawn's bookkeeping off the host.
            start = f'{join}mount -t tmpfs tmpfs /run; LD_LIBRARY_PATH="$0" exec "$@"'
            command = ["unshare", "--mount", "sh", "-ec", start, str(libraries)]
            command += [f"{tools}/usr/bin/systemd-nspawn", f"--directory={self.root}", "--boot"]
            command += ["--private-network", "--register=no", "--keep-unit", "--machine=pi"]
            command += ["--link-journal=no", "--resolv-conf=off", "--console=read-only"]
            command += ["--private-users=identity"]  # its root has no power over the host's kernel
            environment = {"PATH": os.environ["PATH"], "SYSTEMD_NSPAWN_UNIFIED_HIERARCHY": "1"}
            nspawn = subprocess.Popen(
                command, env=environment, stdin=subprocess.DEVNULL, stdout=console, stderr=console
            )
            try:
                self._init = _find_init(nspawn)
                check(self.wait_for("true", 90), "the container has booted", console.name)
                yield
            finally:
                nspawn.terminate()  # an orderly shutdown
                try:
                    nspawn.wait(60)
                except subprocess.TimeoutExpired:
                    os.kill(self._init or nspawn.pid, signal.SIGKILL)
                    nspawn.wait()


@contextlib.contextmanager
def fresh(cache: Path, suite: str) -> Iterator[Container]:
    """A container that is not yet booted, whose pip finds wheels in a folder."""
    with tempfile.TemporaryDirectory(dir=cache, prefix="run-") as folder:
        container = Container(Path(folder, "root"), cache)
        roots.output("cp", "-a", roots.lite(cache, suite), container.root)
        shutil.copytree(roots.wheels(cache, suite), container.path("/srv/wheels"))
        container.write("/etc/pip.conf", roots.OFFLINE_PIP)
        container.write("/etc/apt/apt.conf.d/offline", 'Acquire::Retries "0";\n')
        container.write("/etc/hostname", "raspberrypi\n")
        container.write("/etc/hosts", "127.0.0.1 localhost raspberrypi\n")
        container.write("/etc/resolv.conf", "")
        yield container


def _find_init(nspawn: subprocess.Popen[bytes]) -> int:
    """The host's number for the container's PID 1."""
    while nspawn.poll() is None:
        with contextlib.suppress(OSError):
            children = Path(f"/proc/{nspawn.pid}/task/{nspawn.pid}/children").read_text().split()
            for child in children:
                if Path(f"/proc/{child}/comm").read_text().strip() == "systemd":
                    return int(child)
        time.sleep(0.2)
    raise SystemExit("systemd-nspawn stopped; see console.log in the cache")


@contextlib.contextmanager
def _own_cgroups() -> Iterator[list[Path]]:
    """New control groups below ours, in the hierarchies that systemd uses."""
    hybrid = (CGROUPS / "unified").is_dir()
    mounts = {"": CGROUPS / "unified" if hybrid else CGROUPS, "name=systemd": CGROUPS / "systemd"}
    memberships = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().split())
    groups = [
        mounts[name] / ours.lstrip("/") / f"mien-check-{os.getpid()}"
        for _, name, ours in memberships
        if name in mounts
    ]
    for group in groups:
        group.mkdir()
    try:
        yield groups
    finally:
        for group in groups:
            for folder, _, _ in os.walk(group, topdown=False):
                os.rmdir(folder)
