"""Score gestures, pose, actions and presence: python -m tools.evaluation.head DATA"""

from __future__ import annotations

import argparse
from pathlib import Path

from tools.evaluation import blinks, everyday, presence, rendered
from tools.evaluation.replays import Sensors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--folds", type=Path, help="holds the models fold0 to fold4")
    parser.add_argument("--blink-labels", type=Path, help="from tools.evaluation.label_blinks")
    parser.add_argument("--clips", type=int, default=40, help="how many clips to render")
    parser.add_argument("--seed", type=int, default=1)
    parts = {
        "rendered": lambda: rendered.report(args.data, sensors, args.clips, args.seed),
        "blinks": lambda: blinks.report(args.data, sensors, args.blink_labels),
        "everyday": lambda: everyday.report(args.data, sensors),
        "presence": lambda: presence.report(args.data, sensors),
    }
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    if "blinks" in args.only and args.blink_labels is None:
        parser.error("blinks need --blink-labels; or name the other parts with --only")
    sensors = Sensors(args.folds)
    if args.folds is None:
        print("Without --folds, the model has seen these people in training.")
    for name in args.only:
        print(f"\n{name}")
        for line in parts[name]():
            print(f"  {line}", flush=True)


if __name__ == "__main__":
    main()
