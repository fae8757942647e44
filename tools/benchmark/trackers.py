"""The tracker beside OpenCV's, and at each depth of its pyramid."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from mien.face.geometry import CENTRE, PATCH, REGION_BOXES, REGIONS
from mien.face.scene import Scene
from mien.face.settings import FaceSettings
from mien.face.tracker import Tracker
from mien.source.frame import Frame
from tools.benchmark import known_motion as known
from tools.benchmark import scenes
from tools.benchmark.known_motion import AFFINE, INNER_FACE, PLANAR, Face
from tools.markdown import table

FRAMES = 200
DISTANCES = (0.5, 1, 2, 3, 4, 5, 6, 6)  # patch pixels a frame
JUMPS = (8, 10, 12, 14) * 2
FOLLOWED = 0.3  # patch pixels
ECC_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-4)
GRID = np.mgrid[8:89:8, 8:89:8].reshape(2, -1).T.astype(np.float32)  # Lucas-Kanade's points


class Case(NamedTuple):
    face: Face
    frame: np.ndarray
    head: np.ndarray


def patch_of(grey: np.ndarray, placement: np.ndarray) -> np.ndarray:
    """Made by the tracker, so that OpenCV gets the same pixels."""
    tracker = Tracker()
    tracker.place(grey, placement)
    return tracker.patch


def ecc(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """As a motion of the head. A fit that does not converge counts as none."""
    start = np.eye(2, 3, dtype=np.float32)
    try:
        _, warp = cv2.findTransformECC(before, after, start, cv2.MOTION_AFFINE, ECC_STOP)
    except cv2.error:
        return np.zeros(9)
    linear = warp[:, :2] - np.eye(2)
    return np.append(np.column_stack([warp[:, 2] + linear @ CENTRE, linear]), [0, 0, 0])


def head_cases(model: np.ndarray, distances: tuple[float, ...], cover: bool = False) -> list[Case]:
    rng, cases = np.random.default_rng(0), []
    for face, furthest in itertools.product(known.sample_faces(), distances):
        head = known.random_motion(rng, model, INNER_FACE, furthest)
        frame, quarter = known.moved(face, head), known.random_quarter(INNER_FACE, rng)
        cases.append(Case(face, known.covered(frame, face, quarter, rng) if cover else frame, head))
    return cases


def own_errors(cases: list[Case], levels: int = 2) -> list[float]:
    return [
        known.head_error(known.tracked(f, frame, levels).step[0], head) for f, frame, head in cases
    ]


def ecc_errors(cases: list[Case]) -> list[float]:
    return [
        known.head_error(ecc(patch_of(*face), patch_of(frame, face.placement)), head)
        for face, frame, head in cases
    ]


def region_errors(depths: range) -> dict[int, list[float]]:
    rng = np.random.default_rng(0)
    errors: dict[int, list[float]] = {levels: [] for levels in depths}
    for face, region, furthest in itertools.product(known.sample_faces(), REGIONS, (1, 3, 6)):
        head = known.random_motion(rng, PLANAR, INNER_FACE, 2)
        own = known.random_motion(rng, known.model_of(region), REGION_BOXES[region], furthest)
        frame = known.moved(face, head, region, own)
        for levels in depths:
            step = known.tracked(face, frame, levels).step
            errors[levels].append(known.region_error(step, head, region, own))
    return errors


def _timed(work: Callable[..., object], *arguments: object) -> float:
    start = time.thread_time()
    work(*arguments)
    return time.thread_time() - start


def costs(frames: list[Frame], depths: range) -> dict[str | int, float]:
    """Microseconds a frame: ours by depth, OpenCV's by name. OpenCV's get their patches free."""
    (first,) = Scene(FaceSettings(live_only=False)).update(*frames[0]) or []
    placements, guide = [], known.tracked(Face(frames[0].image, first.placement), frames[0].image)
    for image, _ in frames[1:]:
        placements.append(guide.placement.copy())
        guide.track(image, 1 / 25)
    pairs = [
        (patch_of(before.image, placement), patch_of(after.image, placement))
        for (before, after), placement in zip(itertools.pairwise(frames), placements, strict=True)
    ]
    dense = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    peers: dict[str, Callable[..., object]] = {
        "ECC, one affine fit": ecc,
        f"Lucas-Kanade, {len(GRID)} points": lambda a, b: cv2.calcOpticalFlowPyrLK(
            a, b, GRID, None
        ),  # type: ignore[call-overload]
        "DIS flow, medium": lambda a, b: dense.calc(a, b, None),  # type: ignore[call-overload]
    }
    trackers = {
        n: known.tracked(Face(frames[0].image, first.placement), frames[0].image, n) for n in depths
    }
    seconds: dict[str | int, float] = dict.fromkeys([*trackers, *peers], 0.0)
    for turn in np.array_split(range(len(pairs)), 8):
        for levels, tracker in trackers.items():
            seconds[levels] += sum(_timed(tracker.track, frames[k + 1].image, 1 / 25) for k in turn)
        for name, peer in peers.items():
            seconds[name] += sum(_timed(peer, *pairs[k]) for k in turn)
    return {name: 1e6 * total / len(pairs) for name, total in seconds.items()}


def report(data: Path) -> Iterator[str]:
    depths, default = range(1, 5), FaceSettings(live_only=False).pyramid_levels
    cost = costs(list(itertools.islice(scenes.grey(scenes.talking(data)), FRAMES)), depths)
    affine = head_cases(AFFINE, DISTANCES), head_cases(AFFINE, DISTANCES, cover=True)
    errors = {default: map(own_errors, affine), "ECC, one affine fit": map(ecc_errors, affine)}
    yield table(
        [f"On a {PATCH} px patch", "µs a frame", "Times mien's", "Error, px", "A quarter covered"],
        [
            [
                "mien, head and nine regions" if name == default else name,
                f"{cost[name]:.0f}",
                f"{cost[name] / cost[default]:.1f}",
                *([f"{known.rms(own):.3f}" for own in errors.get(name, ())] or ["", ""]),
            ]
            for name in cost
            if name == default or name not in depths
        ],
    )
    near, far, regions = (
        head_cases(PLANAR, DISTANCES),
        head_cases(PLANAR, JUMPS),
        region_errors(depths),
    )
    yield table(
        ["Pyramid levels", "µs a frame", "Head error, px", "Region error, px", "Jumps followed"],
        [
            [
                levels,
                f"{cost[levels]:.0f}",
                f"{known.rms(own_errors(near, levels)):.3f}",
                f"{known.rms(regions[levels]):.3f}",
                f"{np.mean(np.less(own_errors(far, levels), FOLLOWED)):.0%}",
            ]
            for levels in depths
        ],
    )
