"""`mien check`: read a settings file, and show what it changes from the defaults."""

from __future__ import annotations

import argparse
from operator import attrgetter
from pathlib import Path

from mien import settings
from mien.settings import reader

_SECRETS = ("mqtt.password", "preview.token")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        nargs="?",
        type=Path,
        default=settings.INSTALLED_FILE,
        metavar="FILE",
        help="settings in TOML (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> int:
    loaded, defaults = settings.load(args.file), settings.Settings()
    print("# The settings are valid. Those that differ from the defaults:")
    for key in reader.keys(settings.Settings):
        value = attrgetter(key)(loaded)
        if value != attrgetter(key)(defaults):
            shown = "***" if key in _SECRETS else loaded.mqtt.broker if key == "mqtt.url" else value
            print(f"{key} = {reader.show(shown)}")
    return 0
