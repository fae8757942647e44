"""Score gestures, actions, taught moves and presence: python -m tools.evaluation.head DATA"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path

from tools.evaluation import blinks, cursor, everyday, presence, rendered, talk, taught
from tools.replays import Sensors

PARTS: dict[str, Callable[[argparse.Namespace, Sensors], Iterable[str]]] = {
    "rendered": lambda args, sensors: rendered.report(args.data, sensors, args.clips, args.seed),
    "traces": lambda args, sensors: rendered.report(
        args.data, sensors, args.clips, args.seed, real=True
    ),
    "talk": lambda args, sensors: talk.report(args.data, sensors),
    "moves": lambda args, sensors: talk.report_moves(args.data, sensors),
    "taught": lambda args, sensors: taught.report_expressions(args.data, sensors),
    "one-sided": lambda args, sensors: taught.report_one_sided(args.data, sensors, 8, args.seed),
    "signals": lambda args, sensors: cursor.report(args.data, sensors),
    "blinks": lambda args, sensors: blinks.report(args.data, sensors, args.blink_labels),
    "everyday": lambda args, sensors: everyday.report(args.data, sensors),
    "presence": lambda args, sensors: presence.report(args.data, sensors),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--folds", type=Path, help="holds the models fold0 to fold4")
    parser.add_argument("--blink-labels", type=Path, help="from tools.evaluation.label_blinks")
    parser.add_argument("--clips", type=int, default=40, help="how many clips to render")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    args = parser.parse_args()
    if "blinks" in args.only and args.blink_labels is None:
        parser.error("blinks need --blink-labels; or name the other parts with --only")
    sensors = Sensors(args.folds)
    if args.folds is None:
        print("Without --folds, the model has seen these people in training.")
    for name in args.only:
        print(f"\n{name}")
        for line in PARTS[name](args, sensors):
            print(f"  {line}", flush=True)


if __name__ == "__main__":
    main()
