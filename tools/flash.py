"""Prepare a card that Raspberry Pi Imager has just written, so that first boot installs mien.

Runs on a laptop with Python 3.11 or later, and changes only the card's boot partition.
"""

from __future__ import annotations

import argparse
import fnmatch
import io
import os
import secrets
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(REPOSITORY / "edge"))  # the laptop need not have mien installed

from mien.errors import MienError  # noqa: E402
from mien.settings.mqtt import check_name, parse_url  # noqa: E402

PACKAGE = (
    *("pyproject.toml", "README.md", "LICENSE"),
    *("edge", "ext", "models", "systemd", "tools/install.sh", "tools/install_settings.py"),
)
LEFT_OUT = ("*.so", "*.pyd", "*/__pycache__", "*.egg-info", "*/.*", "ext/_*.c")
# Git on Windows checks links out as small text files.
LINKS = {"edge/mien/models": "../../models", "edge/mien/systemd": "../../systemd"}
USE_IMAGER_2 = (
    "write Raspberry Pi OS Lite (64-bit) again with Raspberry Pi Imager 2, "
    "chosen from Imager's own list"
)


def prepare(boot: Path, options: list[str]) -> None:
    """Put the package on the card, then the cloud-init entries that install it."""
    check_card(boot)
    yaml = _import_yaml()
    user_data = boot / "user-data"
    original = user_data.read_bytes()
    try:
        theirs = yaml.safe_load(original) or {}
    except yaml.YAMLError as error:
        # The error's own text would quote the file, password and all.
        line = f" at line {error.problem_mark.line + 1}" if hasattr(error, "problem_mark") else ""
        raise MienError(f"{user_data}: not valid YAML{line}; correct it") from None
    if not isinstance(theirs, dict) or original.startswith(b"#!"):
        raise MienError(f"{user_data}: not a #cloud-config file; {USE_IMAGER_2}")
    _check_customised(boot, theirs)
    ours = yaml.safe_load((REPOSITORY / "systemd/first-boot.yaml").read_bytes())
    merged = yaml.safe_dump(merge(theirs, ours), sort_keys=False, width=sys.maxsize)

    folder = boot / "mien"
    folder.mkdir(exist_ok=True)
    _write(folder / "mien.tar.gz", package())
    _write(folder / "options", "".join(f"{option}\n" for option in options).encode())
    _write(folder / "first-boot.sh", (REPOSITORY / "systemd/first-boot.sh").read_bytes())
    if not (folder / "user-data.original").exists():
        _write(folder / "user-data.original", original)
    _write(user_data, f"#cloud-config\n{merged}".encode())


def check_card(boot: Path) -> None:
    if not ((boot / "config.txt").is_file() and (boot / "cmdline.txt").is_file()):
        raise MienError(
            f"{boot}: not a Raspberry Pi's boot partition; "
            "put the card in again after Imager has ejected it, and name the drive called bootfs"
        )
    if any((boot / kernel).exists() for kernel in ("kernel.img", "kernel7.img", "kernel7l.img")):
        raise MienError(f"{boot}: this is a 32-bit system, which mien cannot use; {USE_IMAGER_2}")
    if not (boot / "user-data").is_file():
        raise MienError(
            f"{boot}: this system has no cloud-init (Bookworm has none); {USE_IMAGER_2}, "
            "or boot this card and run tools/install.sh on the Pi"
        )
    if (boot / "mien/install.log").exists() and not (boot / "mien/mien.tar.gz").exists():
        raise MienError(
            f"{boot}: mien is already installed on this card; to upgrade it or change its "
            "settings, run tools/install.sh on the Pi"
        )


def merge(theirs: dict[str, Any], ours: dict[str, list[Any]]) -> dict[str, Any]:
    """Our entries follow theirs, and replace those from an earlier run."""

    def name(entry: Any) -> Any:
        return entry.get("path") if isinstance(entry, dict) else entry

    merged = dict(theirs)
    for key, entries in ours.items():
        existing = theirs.get(key) or []
        if not isinstance(existing, list):
            raise MienError(f"user-data: {key} is not a list; start each of its entries with '- '")
        replaced = [name(entry) for entry in entries]
        merged[key] = [entry for entry in existing if name(entry) not in replaced] + entries
    return merged


def package() -> bytes:
    """The source that the installer builds, as a gzipped tar file."""

    def tidy(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        if any(fnmatch.fnmatch(member.name, pattern) for pattern in LEFT_OUT):
            return None
        if member.name in LINKS:
            member.type, member.linkname, member.size = tarfile.SYMTYPE, LINKS[member.name], 0
        member.uid = member.gid = 0
        member.uname = member.gname = "root"
        member.mode = 0o755 if member.isdir() or member.name.endswith(".sh") else 0o644
        return member

    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name in PACKAGE:
            archive.add(REPOSITORY / name, name, filter=tidy)
    return buffer.getvalue()


def installer_options(args: argparse.Namespace) -> list[str]:
    """Checked here, since on the Pi nobody is there to read a complaint."""
    for option, check in (("mqtt", parse_url), ("device", check_name)):
        try:
            if getattr(args, option) is not None:
                check(getattr(args, option))
        except ValueError as error:
            raise MienError(f"--{option} {error}") from None
    if args.mqtt and (broker := parse_url(args.mqtt)).username and not broker.password:
        raise MienError("--mqtt names a user and no password; use mqtt://USER:PASSWORD@HOST")
    values = {name: getattr(args, name) for name in ("mqtt", "device", "source")}
    options = [f"--{name}={value}" for name, value in values.items() if value]
    if not all(option.isprintable() for option in options):
        raise MienError("an option holds a line break or a control character; type it again")
    return options


def _check_customised(boot: Path, config: dict[str, Any]) -> None:
    if config.get("users") or config.get("user"):
        return
    if (boot / "firstrun.sh").exists():
        raise MienError(
            f"{boot}: written by Imager 1, whose user and Wi-Fi settings this system ignores; "
            f"{USE_IMAGER_2}"
        )
    print(
        "mien: warning: Imager set no user, so you cannot log in over SSH, and perhaps no Wi-Fi. "
        f"It offers neither for an image file of your own. To have them, {USE_IMAGER_2}",
        file=sys.stderr,
    )


def _write(path: Path, content: bytes) -> None:
    """Whole or not at all, even if the card is full or pulled out."""
    partial = path.with_name(f"{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _import_yaml() -> Any:
    """Borrow PyYAML for this run if the laptop lacks it, so that flashing is one command."""
    try:
        import yaml
    except ModuleNotFoundError:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", folder, "PyYAML"]
            if subprocess.run(pip, check=False).returncode:
                raise MienError("PyYAML is missing and pip cannot fetch it; install it") from None
            sys.path.append(folder)
            import yaml
    return yaml


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("boot", type=Path, help="the boot partition, such as /Volumes/bootfs or E:")
    broker = parser.add_mutually_exclusive_group()
    broker.add_argument("--mqtt", metavar="URL", help="mqtt://[USER:PASSWORD@]HOST[:PORT]")
    broker.add_argument(
        "--open-broker", action="store_true", help="open the Pi's own broker, with a new password"
    )
    parser.add_argument("--device", metavar="NAME", help="the name in topics (default: host name)")
    parser.add_argument("--source", help="the camera: pi (default), usb, or a path under /dev")
    args = parser.parse_args(argv)
    password = secrets.token_urlsafe(18)
    try:
        options = installer_options(args)
        if args.open_broker:
            options += [f"--mqtt=mqtt://mien:{password}@localhost", "--open-broker"]
        prepare(args.boot, options)
    except (MienError, OSError) as error:
        print(f"mien: {error}", file=sys.stderr)
        return 1
    print("The card is ready. Eject it and start the Pi, which needs the internet to install mien.")
    print("If mien does not appear, mien/install.log on the card says why.")
    if args.open_broker:
        print(f"The Pi's broker will be on port 1883, for the user mien with password {password}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
