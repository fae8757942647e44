"""The command line, and the options and settings that the sub-commands share."""

from __future__ import annotations

import argparse
import importlib
import keyword
import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from mien import settings
from mien.cli import print_error, settings_file
from mien.errors import MienError, redact
from mien.package.release import release
from mien.service.live_settings import LiveSettings
from mien.service.state import find_state, hand_back
from mien.settings.mqtt import check_name, parse_url

COMMANDS = {
    "demo": "show the whole job on a sample clip, with a broker of its own",
    "replay": "run clips through the pipeline",
    "run": "the service: camera to MQTT until stopped",
    "watch": "print the events that reach the broker",
    "preview": "open the set-up page on the running service, for a limited time",
    "check": "check a settings file without starting",
    "doctor": "check camera, models, settings, broker and speed",
    "record": "save camera video for replay",
    "teach": "learn a move of your own, or list or remove those learned",
    "keys": "press this machine's keys, and steer its pointer, for a device's events",
    "export": "write the tuned settings and taught moves to one file",
    "import": "take the set-up in such a file, whole or not at all",
}
# These get --config, --mqtt and --device, and find the result in `args.settings` and `args.state`.
_WITH_SETTINGS = COMMANDS.keys() - {"demo", "check"}
_WITH_TAUGHT = ("replay", "run", "doctor")
# These see what the service would, with the changes made while it ran.
_BESIDE_THE_SERVICE = ("replay", "doctor", "record", "teach", "export", "import")


def parse(argv: list[str]) -> Callable[[], int]:
    """Gives the chosen command, ready to run."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Redacting("mien: %(message)s"))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("mien").setLevel(logging.INFO)
    parser = _Parser(prog="mien", description="A private face sensor that publishes over MQTT.")
    parser.add_argument("--version", action="version", version=f"mien {release()}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    parsers = {
        name: commands.add_parser(name, help=summary, description=summary)
        for name, summary in COMMANDS.items()
    }
    if not argv or (name := argv[0]) not in COMMANDS:
        parser.parse_args(argv or ["--help"])
        parser.error("name a command")
    # Only the chosen command is imported, to keep start-up quick and memory low.
    command = importlib.import_module(f"mien.cli.{name}{'_' * keyword.iskeyword(name)}")
    command.add_arguments(parsers[name])
    if name in _WITH_SETTINGS:
        _add_settings_options(parsers[name])
    if name in _WITH_TAUGHT:
        parsers[name].add_argument(
            "--taught", type=Path, metavar="FOLDER", help="also recognise the moves taught into it"
        )
    args = parser.parse_args(argv)
    return lambda: _run(command.run, args)


def load_settings(args: argparse.Namespace) -> None:
    file = settings_file(args.config)
    loaded = settings.load(file, url=args.mqtt)
    device = args.device or loaded.device
    args.state = find_state(device, file)
    folder = getattr(args, "taught", None) or loaded.taught.folder
    uses_state = not getattr(args, "untuned", False)
    if args.command in ("replay", "doctor"):  # which also work without sudo
        uses_state &= not args.state.is_shut
    elif args.command in ("export", "import") and args.state.is_shut:
        raise MienError(f"{args.state.path}: only the service and root may use it; add sudo")
    if uses_state:
        folder = folder or args.state.taught
    args.settings = replace(loaded, device=device, taught=replace(loaded.taught, folder=folder))
    if getattr(args, "taught", None):
        from mien.moves import check_folder  # which loads numpy

        check_folder(args.settings)
    args.live = None
    if args.command in _BESIDE_THE_SERVICE and uses_state:
        args.live = LiveSettings(args.settings, args.state.path)
        args.settings = args.live.current


def _run(run: Callable[[argparse.Namespace], int], args: argparse.Namespace) -> int:
    # To the doctor, bad settings are one finding among others, so it loads them itself.
    if args.command in _WITH_SETTINGS and args.command != "doctor":
        load_settings(args)
    try:
        return run(args)
    finally:
        if args.command in ("teach", "import"):
            hand_back(args.state.path)


def _add_settings_options(parser: argparse.ArgumentParser) -> None:
    options = parser.add_argument_group("settings")
    options.add_argument(
        "--config",
        type=Path,
        metavar="FILE",
        help=f"settings in TOML (default: {settings.INSTALLED_FILE}, if it exists)",
    )
    options.add_argument(
        "--mqtt",
        type=_checked(parse_url),
        metavar="URL",
        help="the broker: mqtt://[USER:PASSWORD@]HOST[:PORT], or mqtts:// for TLS",
    )
    options.add_argument(
        "--device", type=_checked(check_name), metavar="NAME", help="the device's name in topics"
    )


def _checked(check: Callable[[str], object]) -> Callable[[str], str]:
    def convert(text: str) -> str:
        try:
            check(text)
        except ValueError as error:  # left alone, argparse would quote the text
            raise argparse.ArgumentTypeError(str(error)) from None
        return text

    return convert


class _Redacting(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        print_error(f"{message} (see {self.prog} --help)")
        raise SystemExit(2)
