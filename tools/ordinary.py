"""Measure how faces ordinarily change, for taught moves: python -m tools.ordinary DATA

The features are an encoder's own, so run this after training one. It writes ordinary.npz.
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mien.face.observation import Observation
from mien.recognise import changes
from tools import corpus
from tools.evaluation.replays import Footage

COMMON = ("happiness", "surprise")  # the expressions that people make most without meaning to
MODES = 32
# Each measure also varies on its own, by so many times the variance that it showed. Without this,
# a move would rest on tiny differences that one encoder's noise can feign.
SHRINKAGE = 1.5
LEAST_SPREAD = 1e-3  # for a level that an encoder leaves at zero


def recordings(data: Path) -> list[corpus.Recording]:
    posed = [r for r in corpus.pedfe(data) if r.posed and r.label in COMMON]
    return corpus.talk(data) + posed


def fit(
    clips: Sequence[tuple[corpus.Recording, list[Observation]]],
) -> tuple[np.ndarray, np.ndarray]:
    """The main modes of the changes' second moment, and the spread that is left in each measure."""
    talk, expressions = [], []
    for recording, footage in clips:
        measures = np.array([changes.measure(seen) for seen in footage if not any(seen.hidden)])
        if len(measures) < 10:
            continue
        if recording.collection == "talk":
            talk.append(measures - np.median(measures, axis=0))
        else:
            expressions.append(measures[len(measures) // 3 :] - measures[:3].mean(axis=0))
    moment = sum(part.T @ part / len(part) for part in map(np.vstack, (talk, expressions))) / 2
    scale = np.maximum(np.sqrt(np.diag(moment)), LEAST_SPREAD)
    sizes, axes = np.linalg.eigh(moment / np.outer(scale, scale))
    modes = axes[:, -MODES:] * np.sqrt(np.maximum(sizes[-MODES:], 0))
    spreads = np.sqrt(1 + SHRINKAGE - np.sum(modes**2, axis=1))
    return (modes * scale[:, None]).astype(np.float32), (spreads * scale).astype(np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path, default=Path("models"), help="default: %(default)s")
    args = parser.parse_args()
    footage = Footage(args.model)
    modes, spreads = fit(
        [(recording, footage.of(recording)) for recording in recordings(args.data)]
    )
    np.savez(
        args.model / changes.FILE,
        modes=modes,
        spreads=spreads,
        signature=changes.signature(args.model),
    )


if __name__ == "__main__":
    main()
