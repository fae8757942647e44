"""Finds, in takes that each start at rest, the one change that all of them show."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from mien.face.observation import Observation
from mien.recognise.switches.changes import Yardstick

RATE = 15  # samples a second
OPENING = 0.15  # seconds at a take's start that give its rest
STEADY = 5  # samples; a change that lasts under half of them, such as a blink, is dropped
LONGEST_GAP = 0.4  # seconds for which a reading stands; after that the face was lost
CANDIDATES = 300
# Shares of a take's farthest reach along the move.
APEX, SHOWN, RELAXED = 0.75, 0.5, 0.3


def changes_in(take: Sequence[Observation], yardstick: Yardstick) -> np.ndarray:
    """(samples, measures): the steady change from the take's opening, NaN where it is hidden."""
    read = [(seen, seen.reading) for seen in take if seen.reading]
    times = np.array([seen.t for seen, _ in read]) - read[0][0].t
    ticks = np.arange(0, times[-1] + 1e-6, 1 / RATE)
    latest = np.searchsorted(times, ticks + 1e-3) - 1
    measures = np.array([yardstick.measure(seen.pose, reading) for seen, reading in read])
    measures[~np.array([yardstick.visible(seen.hidden) for seen, _ in read])] = np.nan
    measures = measures[latest[ticks - times[latest] < LONGEST_GAP]]
    changes = measures - measures[: round(OPENING * RATE)].mean(axis=0)
    padded = np.pad(changes, ((STEADY // 2,) * 2, (0, 0)), mode="edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, STEADY, axis=0)
    return np.asarray(np.sort(windows)[..., STEADY // 2])


def find_examples(takes: Sequence[np.ndarray], yardstick: Yardstick) -> list[list[np.ndarray]]:
    """For each take's changes, the change at the apex of each showing of the move."""
    whitener = yardstick.whitener(np.ones(yardstick.size, bool))
    whites = [np.nan_to_num(changes) @ whitener.T for changes in takes]
    direction = _shared_direction(whites)
    for _ in range(2):
        apexes = [white[_is_apex(white @ direction)].mean(axis=0) for white in whites]
        direction = np.mean(apexes, axis=0)
    return [
        [average(changes[bout][_is_apex(reach[bout])]) for bout in _bouts(reach)]
        for changes, reach in zip(takes, [white @ direction for white in whites], strict=True)
    ]


def average(changes: np.ndarray) -> np.ndarray:
    """The mean of the rows; NaN for a measure that is hidden in most of them."""
    seen = np.sum(~np.isnan(changes), axis=0)
    means = np.nansum(changes, axis=0) / np.maximum(seen, 1)
    return np.where(2 * seen > len(changes), means, np.nan).astype(np.float32)


def _shared_direction(whites: list[np.ndarray]) -> np.ndarray:
    """That of the sample along which the takes all go farthest."""
    samples = np.vstack(whites)
    samples = samples[:: -(-len(samples) // CANDIDATES)]
    directions = samples / (np.linalg.norm(samples, axis=1, keepdims=True) + 1e-9)
    reaches = np.array([(white @ directions.T).max(axis=0) for white in whites])
    return np.asarray(directions[np.log(np.maximum(reaches, 1e-9)).sum(axis=0).argmax()])


def _is_apex(reach: np.ndarray) -> np.ndarray:
    return np.asarray(reach >= min(APEX * reach.max(), reach.max()))


def _bouts(reach: np.ndarray) -> list[slice]:
    edges = np.flatnonzero(np.diff(reach > RELAXED * reach.max())) + 1
    runs = [slice(*ends) for ends in itertools.pairwise([0, *edges, len(reach)])]
    return [run for run in runs if reach[run].max() > SHOWN * abs(reach.max())]
