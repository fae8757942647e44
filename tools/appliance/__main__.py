"""Run as root on an x86-64 Debian machine: python -m tools.appliance [CHECK]..."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from tools.appliance import arm64, image, install, roots, trixie

CHECKS = {"install": install, "trixie": trixie, "arm64": arm64, "image": image}


def main() -> None:
    summaries = "\n".join(f"  {name:12}{module.__doc__}" for name, module in CHECKS.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=summaries, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("checks", nargs="*", metavar="CHECK", help="default: all")
    parser.add_argument(
        "--cache",
        type=Path,
        default=roots.REPOSITORY / ".cache/appliance",
        help="where the roots are kept (3 GB); delete it when dependencies change",
    )
    args = parser.parse_args()
    if unknown := set(args.checks) - set(CHECKS):
        parser.error(f"no check called {unknown.pop()}")
    if os.geteuid():
        parser.error("building and booting a root needs sudo")
    args.cache.mkdir(parents=True, exist_ok=True)
    for name in args.checks or CHECKS:
        print(f"== {name}", flush=True)
        CHECKS[name].main(args.cache.resolve())


if __name__ == "__main__":
    main()
