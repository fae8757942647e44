"""`mien export`: write the tuned settings and the taught moves to one file."""

from __future__ import annotations

import argparse
from pathlib import Path

from mien.errors import MienError
from mien.replay.progress import plural
from mien.service import setup_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="such as my-setup.json")


def run(args: argparse.Namespace) -> int:
    setup = setup_file.gather(args.live)
    if problems := setup.problems:
        raise MienError(f"nothing was written, as it would not be whole: {problems[0]}")
    setup_file.write(args.file, setup)
    print(f"Wrote the tuned settings and {plural(len(setup.moves), 'taught move')} to {args.file}.")
    if left := setup_file.left_behind(args.settings):
        print(f"Only a settings file can set these, so copy them by hand: {', '.join(left)}.")
    return 0
