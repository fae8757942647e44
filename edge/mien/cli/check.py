"""`mien check`: read a settings file, and show what it changes from the defaults."""

from __future__ import annotations

import argparse
from operator import attrgetter
from pathlib import Path

from mien import settings
from mien.errors import MienError, redact
from mien.service.player import find_clip
from mien.source.camera import is_camera
from mien.validation import keys, show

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
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="the same, as other commands take it"
    )


def run(args: argparse.Namespace) -> int:
    file = args.config or args.file
    loaded, defaults = settings.load(file), settings.Settings()
    _check_what_it_names(loaded, file)
    print("# The settings are valid. Those that differ from the defaults:")
    for key in keys(settings.Settings):
        value = attrgetter(key)(loaded)
        if value != attrgetter(key)(defaults):
            shown = "***" if key in _SECRETS else loaded.mqtt.broker if key == "mqtt.url" else value
            print(f"{key} = {redact(show(shown))}")
    return 0


def _check_what_it_names(loaded: settings.Settings, file: Path) -> None:
    for key in ("mqtt.ca_file", "expressions.model"):
        if (path := attrgetter(key)(loaded)) and not path.exists():
            raise MienError(f"{file}: {key} names {path}, which does not exist; correct the path")
    if not is_camera(loaded.camera.source):
        find_clip(loaded.camera.source, file)
