"""Score switches, lasting states and presence: python -m tools.evaluation.head DATA

First train the models: python -m tools.training DATA
"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path

from tools import corpus
from tools.evaluation import blinks, cursor, lasting, poses, presence, rendered, switches, taught
from tools.replays import Sensors
from tools.training import material


def _labels(args: argparse.Namespace) -> Path:
    sets = "pedfe", "speech", "talk", "moves", "everyday", *corpus.ELSEWHERE
    return material.labels(args.data, args.task, args.cache, "tools.evaluation.label_frames", sets)


PARTS: dict[str, Callable[[argparse.Namespace, Sensors], Iterable[str]]] = {
    "switches": lambda args, sensors: switches.report(args.data, sensors, _labels(args)),
    "unseen": lambda args, sensors: switches.report_unseen(args.data, sensors),
    "gestures": lambda args, sensors: switches.report_gestures(args.data, sensors),
    "winks": lambda args, sensors: switches.report_made_winks(
        args.data, sensors, material.cropped(args.data, args.task, args.cache)
    ),
    "rendered": lambda args, sensors: rendered.report(args.data, sensors, args.clips, args.seed),
    "traces": lambda args, sensors: rendered.report(
        args.data, sensors, args.clips, args.seed, real=True
    ),
    "poses": lambda args, sensors: poses.report(args.data, sensors),
    "taught": lambda args, _: taught.report(args.data),
    "signals": lambda args, sensors: cursor.report(args.data, sensors),
    "blinks": lambda args, sensors: blinks.report(args.data, sensors, _labels(args)),
    "lasting": lambda args, sensors: lasting.report(args.data, sensors, _labels(args)),
    "dim": lambda args, _: lasting.report_dim(args.data),
    "night": lambda args, _: lasting.report_night(args.data),
    "presence": lambda args, sensors: presence.report(args.data, sensors),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="laid out as docs/data.md says")
    parser.add_argument("--task", type=Path, help="default: DATA/../peers/face_landmarker.task")
    parser.add_argument("--cache", type=Path, default=Path(".cache"), help="as training left it")
    parser.add_argument("--clips", type=int, default=40, help="how many clips to render")
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    args = parser.parse_args()
    args.task = args.task or corpus.landmarker(args.data)
    sensors = Sensors(args.cache / "folds")
    for name in args.only:
        print(f"\n## {name}\n")
        for line in PARTS[name](args, sensors):
            print(line, flush=True)


if __name__ == "__main__":
    main()
