"""What mien costs, beside its peers: python -m tools.benchmark DATA [PART]..."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2

from tools import corpus, peer
from tools.benchmark import arm, memory, race, service, stages, trackers, webcam
from tools.benchmark.native import ROOT

SLOW = "arm"


def _peer(args: argparse.Namespace) -> race.Peer:
    task = args.task or corpus.landmarker(args.data)
    if not task.is_file():
        raise SystemExit(f"{task}: no such file; give MediaPipe's model with --task")
    return race.Peer(peer.python(args.cache.resolve()), task.resolve())


PARTS: dict[str, Callable[[argparse.Namespace], Iterator[str]]] = {
    "peers": lambda args: race.against_peers(args.data, _peer(args)),
    "views": lambda args: race.other_views(args.data, _peer(args)),
    "service": lambda args: service.report(args.data, _peer(args)),
    "memory": lambda args: memory.report(args.data),
    "webcam": lambda args: webcam.report(args.data),
    "stages": lambda args: stages.report(args.data),
    "tracker": lambda args: trackers.report(args.data),
    "kernels": lambda args: arm.kernels(args.data),
    SLOW: lambda args: arm.pipeline(args.data, args.cache.resolve()),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA", help="holds speech/ and everyday/")
    parts_help = f"{', '.join(PARTS)}; default: all but {SLOW}, which needs root the first time"
    parser.add_argument("parts", nargs="*", metavar="PART", help=parts_help)
    parser.add_argument("--task", type=Path, help="default: DATA/../peers/face_landmarker.task")
    parser.add_argument("--cache", type=Path, default=ROOT / ".cache")
    args = parser.parse_intermixed_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"no part called {unknown.pop()}")
    if not all((args.data / name).is_dir() for name in ("speech", "everyday")):
        parser.error(f"{args.data} does not hold speech/ and everyday/")
    cv2.setNumThreads(1)
    for name in args.parts or [name for name in PARTS if name != SLOW]:
        print(f"## {name}\n", flush=True)
        for text in PARTS[name](args):
            print(text, flush=True)


if __name__ == "__main__":
    main()
