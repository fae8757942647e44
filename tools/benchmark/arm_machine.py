"""An emulated Cortex-A53 running Bookworm, whose clock counts instructions: one a nanosecond.

qemu's user mode can count only by logging each instruction, which Python's start-up outlasts.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import BinaryIO

from tools.appliance import arm64, roots

KERNEL_PACKAGE = "debian-installer-12-netboot-arm64"
KERNEL = "usr/lib/debian-installer/images/12/arm64/text/debian-installer/arm64/linux"
MACHINE = (
    *("qemu-system-aarch64", "-machine", "virt", "-cpu", "cortex-a53", "-m", "2G"),
    *("-icount", "shift=0,sleep=off", "-nic", "none", "-display", "none", "-serial", "stdio"),
    "-no-reboot",
)
LIBRARIES = "/usr/lib/aarch64-linux-gnu"
# When the first process ends the kernel panics, and that stops the machine.
BOOT = (
    "console=ttyAMA0 loglevel=0 panic=-1 mitigations=off HOME=/ MIEN_ASSETS=/job "
    f"PYTHONPATH=/job:/site LD_LIBRARY_PATH={LIBRARIES}/blas:{LIBRARIES}/lapack "
    "rdinit=/usr/bin/python3.11 -- /job/init.py"
)
INIT = """
import ctypes, os, termios, traceback
for kind, folder in (("proc", "/proc"), ("sysfs", "/sys")):  # onnxruntime looks up the processor
    os.makedirs(folder, exist_ok=True)
    ctypes.CDLL(None).mount(b"none", folder.encode(), kind.encode(), 0, None)
os.chdir("/job")
try:
    exec({program!r})
except Exception:
    traceback.print_exc()
termios.tcdrain(1)
"""


def run(cache: Path, program: str, files: list[Path]) -> str:
    """What a Python program prints. It can import mien and tools, and has `files` beside it."""
    cache.mkdir(parents=True, exist_ok=True)
    root = roots.arm64(cache)
    with tempfile.TemporaryDirectory(dir=cache, prefix="machine-") as folder:
        overlay, image = Path(folder, "overlay"), Path(folder, "initrd")
        job = overlay / "job"
        shutil.copytree(roots.REPOSITORY / "tools", job / "tools")
        arm64.cross_build(root, job)
        (job / "init.py").write_text(INIT.format(program=program))
        for file in files:
            shutil.copy(file, job)
        with image.open("wb") as archives:
            _archive(root, archives)
            _archive(overlay, archives)
        command = [*MACHINE, "-kernel", str(_kernel(cache)), "-initrd", str(image), "-append", BOOT]
        return subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True)


def _archive(folder: Path, into: BinaryIO) -> None:
    names = b"\0".join(os.fsencode(path.relative_to(folder)) for path in folder.rglob("*"))
    command = ["cpio", "--create", "--null", "--quiet", "--format=newc"]
    subprocess.run(command, input=names, cwd=folder, stdout=into, check=True)


def _kernel(cache: Path) -> Path:
    """The installer's kernel: it comes in a package that any architecture can download."""
    kernel = cache / "arm64-kernel"
    if not kernel.exists():
        with tempfile.TemporaryDirectory(dir=cache) as folder:
            download = ["apt-get", "download", KERNEL_PACKAGE]
            subprocess.run(download, cwd=folder, stdout=subprocess.DEVNULL, check=True)
            roots.output("dpkg", "--extract", *Path(folder).glob("*.deb"), folder)
            Path(folder, KERNEL).rename(kernel)
    return kernel
