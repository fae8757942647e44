"""The `mien` command. Each sub-command is a module with `add_arguments` and `run`."""

from __future__ import annotations

import argparse
import importlib
import io
import logging
import os
import signal
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from mien import settings
from mien.errors import MienError, redact
from mien.settings.mqtt import check_name, parse_url

COMMANDS = {
    "demo": "show the whole job on a sample clip, with a broker of its own",
    "replay": "run clips through the pipeline",
    "run": "the service: camera to MQTT until stopped",
    "watch": "print the events that reach the broker",
    "check": "check a settings file without starting",
    "doctor": "check camera, models, settings, broker and speed",
    "record": "save camera video for replay",
}
# These get --config, --mqtt and --device, and find the result in `args.settings`.
_WITH_SETTINGS = ("replay", "run", "watch", "doctor", "record")
BROKEN_PIPE = 141  # as a shell reports SIGPIPE, which Windows lacks
# Our arrays are tiny, so thread pools only spin and take memory.
_THREAD_POOLS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")


def main(argv: Sequence[str] | None = None) -> int:
    for name in _THREAD_POOLS:
        os.environ.setdefault(name, "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name's accent in an ASCII locale
    elif sys.stdout is None:  # started with it closed
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115
    handler = logging.StreamHandler()
    handler.setFormatter(_Redacting("mien: %(message)s"))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("mien").setLevel(logging.INFO)
    try:
        status = _run(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Python flushes standard output again on its way out, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except (MienError, OSError) as error:
        print_error(error)
        return 1
    return status


def print_error(error: object) -> None:
    """One line on standard error, less any password that was typed in the wrong place."""
    print("mien:", redact(" ".join(str(error).splitlines())), file=sys.stderr)


def settings_file(named: Path | None) -> Path | None:
    """The file that was named, else the installed one if there is one."""
    return named or (settings.INSTALLED_FILE if os.path.exists(settings.INSTALLED_FILE) else None)


def load_settings(args: argparse.Namespace) -> settings.Settings:
    loaded = settings.load(settings_file(args.config), url=args.mqtt)
    return replace(loaded, device=args.device or loaded.device)


def _run(argv: list[str]) -> int:
    parser = _Parser(prog="mien", description="A private face sensor that publishes over MQTT.")
    parser.add_argument("--version", action="version", version=f"mien {version('mien')}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    parsers = {
        name: commands.add_parser(name, help=summary, description=summary)
        for name, summary in COMMANDS.items()
    }
    if not argv or argv[0] not in COMMANDS:
        parser.parse_args(argv or ["--help"])
        parser.error("name a command")
    # Only the chosen command is imported, to keep start-up quick and memory low.
    command = importlib.import_module(f"mien.cli.{argv[0]}")
    command.add_arguments(parsers[argv[0]])
    if argv[0] in _WITH_SETTINGS:
        _add_settings_options(parsers[argv[0]])
    args = parser.parse_args(argv)
    # To the doctor, bad settings are one finding among others, so it loads them itself.
    if args.command in _WITH_SETTINGS and args.command != "doctor":
        args.settings = load_settings(args)
    return int(command.run(args))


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
