"""Prepare a card that Raspberry Pi Imager has just written, so that first boot installs mien.

Runs on a laptop with Python 3.11 or later, and changes only the card's boot partition.
"""

from __future__ import annotations

import argparse
import fnmatch
import io
import os
import secrets
import shutil
import subprocess
import sys
import tarfile
import tempfile
from operator import attrgetter
from pathlib import Path
from typing import Any

# The python3 that comes with macOS is 3.9.
if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("mien: this needs Python 3.11 or later")

REPOSITORY = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(REPOSITORY / "edge"))  # the laptop need not have mien installed

import tomllib  # noqa: E402

from mien import assets, settings  # noqa: E402
from mien.errors import MienError  # noqa: E402
from mien.settings import reader  # noqa: E402
from mien.source.names import CAMERAS, is_camera  # noqa: E402
from mien.storage import store  # noqa: E402
from mien.validation import keys  # noqa: E402

PACKAGE = (
    *("pyproject.toml", "setup.py", "MANIFEST.in", "README.md", "LICENSE"),
    *("edge", "ext", "models", "systemd", "tools/install.sh", "tools/install_settings.py"),
)
LEFT_OUT = ("*.so", "*.pyd", "*/__pycache__", "*.egg-info", "*/.*", "ext/_*.c")
PRESEED = "rpi-preseed.toml"  # what Imager writes for a system without cloud-init
PRESEED_COMMAND = (
    "cp /boot/firmware/mien/mien-first-boot.service /etc/systemd/system/"
    " && systemctl enable --now --no-block mien-first-boot.service"
)
USE_IMAGER_2 = (
    "write Raspberry Pi OS Lite (64-bit) again with Raspberry Pi Imager 2, "
    "chosen from Imager's own list"
)


def prepare(boot: Path, options: list[str], file: Path | None = None) -> None:
    """Put the package on the card, and last the entry that has first boot install it."""
    check_card(boot)
    ours = _import_yaml().safe_load((REPOSITORY / "systemd/first-boot.yaml").read_bytes())
    files = {
        "mien.tar.gz": package(),
        "options": "".join(f"{option}\n" for option in options).encode(),
        "first-boot.sh": (REPOSITORY / "systemd/first-boot.sh").read_bytes(),
        **_asset_files(),
        **(_settings_files(file) if file else {}),
    }
    folder, entry = boot / "mien", boot / PRESEED
    if entry.is_file():
        text = _with_preseed_command(entry)
        files["mien-first-boot.service"] = ours["write_files"][0]["content"].encode()
    else:
        entry = boot / "user-data"
        text = _with_cloud_config(entry, ours)
        if not (folder / "user-data.original").exists():
            files["user-data.original"] = entry.read_bytes()
    for earlier in folder.glob("settings/*"):
        earlier.unlink(missing_ok=True)  # macOS removes a file's ._ twin with it
    (folder / "assets").mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        store(folder / name, content)
    store(entry, text.encode())


def _asset_files() -> dict[str, bytes]:
    """The pretrained files and clips, so that the Pi need not find them at their makers'."""
    files = {}
    for name in assets.WHEELS:
        try:
            fetched = assets.fetch(name, copies=[REPOSITORY / "assets"])
        except MienError as error:
            print(f"mien: warning: the Pi will have to fetch a file: {error}", file=sys.stderr)
            break
        files[f"assets/{name}"] = fetched.read_bytes()
    return files


def _settings_files(file: Path) -> dict[str, bytes]:
    """As plain UTF-8, with any password files that lie beside it."""
    names = (settings.PASSWORD_FILE, settings.CAMERA_PASSWORD_FILE)
    files = {name: file.with_name(name) for name in names if file.with_name(name).is_file()}
    files["mien.toml"] = file
    return {f"settings/{name}": reader.read_text(path).encode() for name, path in files.items()}


def _with_cloud_config(user_data: Path, ours: dict[str, list[Any]]) -> str:
    yaml, original = _import_yaml(), user_data.read_bytes()
    try:
        theirs = yaml.safe_load(original) or {}
    except yaml.YAMLError as error:
        # The error's own text would quote the file, password and all.
        line = f" at line {error.problem_mark.line + 1}" if hasattr(error, "problem_mark") else ""
        raise MienError(f"{user_data}: not valid YAML{line}; correct it") from None
    if not isinstance(theirs, dict) or original.startswith(b"#!"):
        raise MienError(f"{user_data}: not a #cloud-config file; {USE_IMAGER_2}")
    _check_customised(user_data.parent, theirs)
    merged = yaml.safe_dump(merge(theirs, ours), sort_keys=False, width=sys.maxsize)
    return f"#cloud-config\n{merged}"


def _with_preseed_command(preseed: Path) -> str:
    """Added as text, since the Pi reads only a part of TOML."""
    text = reader.read_text(preseed)
    try:
        commands = tomllib.loads(text).get("runcmd")
    except tomllib.TOMLDecodeError as error:
        raise MienError(f"{preseed}: not valid TOML ({error}); correct it") from None
    if commands is None:
        return f'{text.rstrip()}\n\n[runcmd]\nlate = ["{PRESEED_COMMAND}"]\n'
    if PRESEED_COMMAND not in str(commands):
        raise MienError(
            f'{preseed}: has commands of your own; add "{PRESEED_COMMAND}" to runcmd.late, '
            "and run this again"
        )
    return text


def check_card(boot: Path) -> None:
    if not ((boot / "config.txt").is_file() and (boot / "cmdline.txt").is_file()):
        raise MienError(
            f"{boot}: not a Raspberry Pi's boot partition; "
            "put the card in again after Imager has ejected it, and name the drive called bootfs"
        )
    if any((boot / kernel).exists() for kernel in ("kernel.img", "kernel7.img", "kernel7l.img")):
        raise MienError(f"{boot}: this is a 32-bit system, which mien cannot use; {USE_IMAGER_2}")
    if not ((boot / "user-data").is_file() or (boot / PRESEED).is_file()):
        raise MienError(
            f"{boot}: has no cloud-init or rpi-preseed file, so it is Bookworm or Imager set no "
            f"user; {USE_IMAGER_2}, and set a user. Or boot it and run tools/install.sh on the Pi"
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
    values = {name: getattr(args, name) for name in ("mqtt", "device", "source")}
    values = {name: value for name, value in values.items() if value is not None}
    for name, value in values.items():
        if not value or value.startswith("--"):
            raise MienError(f"--{name} needs a value")
        if not value.isprintable():
            raise MienError(f"--{name} holds a line break or a control character; type it again")
    if args.source and not is_camera(args.source):
        raise MienError(f'--source "{args.source}" is not a camera; use {CAMERAS}')
    if args.settings:
        _check_names_no_files(args.settings)
    broker = _rehearse(values, args.settings).mqtt.broker
    if broker.username and not broker.password:
        raise MienError("the broker has a user and no password; use mqtt://USER:PASSWORD@HOST")
    return [f"--{name}={value}" for name, value in values.items()]


def _check_names_no_files(file: Path) -> None:
    """The Pi will not have the laptop's."""
    loaded = settings.load(file)
    for key in keys(settings.Settings):
        if isinstance(attrgetter(key)(loaded), Path):
            raise MienError(
                f"{file}: {key} names a file, which the Pi will not have; "
                "remove it, and set it on the Pi afterwards"
            )
    if not is_camera(loaded.camera.source):
        raise MienError(f"{file}: camera.source is not a camera; use {CAMERAS}")


def _rehearse(values: dict[str, str], file: Path | None) -> settings.Settings:
    """Have the installer's own code write the settings, in a temporary folder."""
    with tempfile.TemporaryDirectory() as folder:
        trial = Path(shutil.copyfile(REPOSITORY / "systemd/mien.toml", Path(folder, "mien.toml")))
        names = {"URL": "mqtt", "DEVICE": "device", "SOURCE": "source"}
        given = {name: values.get(option, "") for name, option in names.items()}
        given |= {"FILE": str(file or ""), "PYTHONPATH": str(REPOSITORY / "edge")}
        result = subprocess.run(
            [sys.executable, "-Xutf8", REPOSITORY / "tools/install_settings.py", "apply", trial],
            env=os.environ | given,
            input="",  # so that it asks for no password
            capture_output=True,
            encoding="utf-8",
        )
        if result.returncode:
            problem = result.stderr.strip().removeprefix("mien: ")
            raise MienError(problem.replace(str(trial), str(file)))
        return settings.load(trial)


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
    parser.add_argument("--source", help=f"the camera: {CAMERAS} (default: pi)")
    parser.add_argument(
        "--settings", type=Path, metavar="FILE", help="a mien.toml; the other options override it"
    )
    args = parser.parse_args(argv)
    password = secrets.token_urlsafe(18)
    try:
        options = installer_options(args)
        if args.open_broker:
            options += [f"--mqtt=mqtt://mien:{password}@localhost", "--open-broker"]
        prepare(args.boot, options, args.settings)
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
