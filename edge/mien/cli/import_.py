"""`mien import`: take the set-up that `mien export` wrote, whole or not at all."""

from __future__ import annotations

import argparse
from pathlib import Path

from mien.replay.progress import plural
from mien.service import control, setup_file

BACKUP = "before-import.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="written by `mien export`")
    parser.add_argument(
        "--keep-aim",
        action="store_true",
        help="leave this camera's rotation, crop and zones as they are",
    )


def run(args: argparse.Namespace) -> int:
    setup, before, backup = setup_file.read(args.file), args.live.current, args.state.path / BACKUP
    setup_file.adopt(setup, args.live, backup, args.keep_aim)
    print(
        f"Took the tuned settings and {plural(len(setup.moves), 'taught move')} from {args.file}."
    )
    if setup_file.aim(args.live.current) != setup_file.aim(before):
        print("The rotation, crop or zones have changed too, so check them with `mien preview`.")
    print(f"To go back, import {backup}.")
    if control.is_answered(args.state.control):
        control.ask(args.state.control, {"command": "reload"})
    return 0
