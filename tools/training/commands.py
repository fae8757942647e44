"""Simulated commands, and moves that only resemble them, laid over ordinary footage."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from mien.face.levels import Levels
from mien.face.observation import Pose
from mien.face.rotation import to_rotation
from mien.recognise.switches.actions import BROW_RAISE, MOUTH_GAP
from tools.render import moves
from tools.training.traces import resampled

LIDS, BROWS, GAP, SMILES = [0, 1], [2, 3], 4, [5, 6]  # among the Levels
MIRRORED_LEVELS = [1, 0, 3, 2, 4, 6, 5, 8, 7, 9, 10, 11]
NOISE = np.array(Levels(0.035, 0.035, 0.0025, 0.0025, 0.005, 0.03, 0.03))  # in a poor picture
SIDEWAYS_ERRORS = np.array(Levels(0.004, 0.004, 0.0008, 0.0008, 0.001, 0.005, 0.005))  # a degree
YAW, PITCH, ROLL, X, Y, _ = range(6)


class Span(NamedTuple):
    name: str  # of the command, or "" for a move that is none
    start: float
    end: float
    also: tuple[str, ...] = ()  # what may rightly fire with it


def varied(rng: Generator, trace: np.ndarray, gain: float) -> np.ndarray:
    """Mirrored, at another pace and frame rate, and with moves up to `gain` times as large."""
    trace = trace.copy()
    if rng.random() < 0.5:
        trace["path"] *= (-1, 1, -1, -1, 1, 1)
        trace["levels"] = trace["levels"][:, MIRRORED_LEVELS]
        for name in ("coverage", "hidden"):
            trace[name][:, :4] = trace[name][:, [1, 0, 3, 2]]
    trace["t"] *= np.exp(rng.uniform(-0.2, 0.25))
    if rng.random() < 0.35:
        trace["is_read"][:-1] |= trace["is_read"][1:]
        trace = trace[::2]
    for name, columns in (("path", range(5)), ("levels", BROWS), ("levels", [GAP])):
        _scale(trace[name], list(columns), rng.uniform(0.8, gain))
    _scale(trace["levels"], LIDS, rng.uniform(0.9, gain**0.25))
    lead = np.diff(trace["levels"][:, LIDS])  # of one lid over the other
    trace["levels"][:, LIDS] += (lead - np.median(lead)) * [-0.5, 0.5] * rng.uniform(0, gain - 1)
    return trace


def _scale(values: np.ndarray, columns: list[int], gain: float | np.ndarray) -> None:
    middle = np.quantile(values[:, columns], 0.3 if columns == [GAP] else 0.5, axis=0)
    values[:, columns] = middle + (values[:, columns] - middle) * np.reshape(gain, (-1, 1))


def silence(rng: Generator, trace: np.ndarray, kept: np.ndarray | float = 0.0) -> None:
    """Still the lips, apart from the share that is `kept` at each time."""
    _scale(trace["levels"], [GAP], np.maximum(kept, rng.uniform(0, 0.22)))
    _scale(trace["levels"], SMILES, np.maximum(kept, rng.random()))


def steady(trace: np.ndarray, kept: np.ndarray) -> None:
    """The same for the head."""
    path = trace["path"]
    path[1:] = path[0] + np.cumsum(np.diff(path, axis=0) * kept[1:, None], axis=0)


def turn_aside(rng: Generator, trace: np.ndarray) -> None:
    yaw = trace["path"][:, YAW]
    yaw += rng.uniform(20, 45) * rng.choice([-1, 1]) - np.median(yaw)


def calm(rng: Generator, trace: np.ndarray, kept: np.ndarray) -> None:
    """As someone keeps who is about to give a command. Blinks go on."""
    silence(rng, trace, kept)
    levels = trace["levels"]
    _scale(levels, BROWS, np.maximum(kept, rng.uniform(0.1, 0.9)))
    lids = np.pad(levels[:, LIDS], ((7, 7), (0, 0)), "edge")
    slow = np.median(np.lib.stride_tricks.sliding_window_view(lids, 15, axis=0), axis=-1)
    levels[:, LIDS] -= (slow - np.median(slow, axis=0)) * (1 - kept[:, None]) * rng.uniform(0.6, 1)
    steady(trace, np.maximum(kept, min(rng.uniform(0, 1.15) ** 2, 1)))
    trace["hidden"] &= kept[:, None] > 0.5
    trace["coverage"] *= np.maximum(kept[:, None], rng.random() ** 2)


def unsettle(rng: Generator, trace: np.ndarray) -> None:
    """A face that is never still, through a tremor, chewing or a slow writhing."""
    t, size = trace["t"], rng.uniform(0.3, 1)

    def wave() -> np.ndarray:
        hertz = rng.uniform(3.5, 7) if rng.random() < 0.5 else rng.uniform(0.3, 2.5)
        rates, phases = hertz * rng.uniform(0.8, 1.2, (2, 1)), rng.uniform(0, 7, (2, 1))
        swell = size * (rng.random() < 0.55) * np.sin(2 * np.pi * rates * t + phases).mean(axis=0)
        return np.asarray(swell)

    _turn(rng, trace, np.column_stack([5 * wave() for _ in "ypr"]))
    trace["levels"][:, GAP] += 0.025 * wave()
    if rng.random() < 0.5:
        chewing = np.sin(np.pi * rng.uniform(1.5, 5) * t) ** 2 * _wander(rng, t, 0.4)
        trace["levels"][:, GAP] += rng.uniform(0.02, 0.09) * chewing
    trace["levels"][:, BROWS] += 0.008 * wave()[:, None]
    trace["is_read"][::3] = True


def dazzle(rng: Generator, trace: np.ndarray) -> None:
    """Glare or a rim on one lens, behind which the lid is misread from moment to moment."""
    t = trace["t"]
    ticks = np.arange(0, t[-1] + 1, rng.uniform(0.1, 0.5))
    errors = np.interp(t, ticks, rng.normal(0, rng.uniform(0.1, 0.25), len(ticks)))
    trace["levels"][:, rng.choice(LIDS)] += errors + rng.uniform(0, 0.2)


def film(rng: Generator, trace: np.ndarray) -> None:
    """Noise, now and then a camera that shakes, and readings as often as the lids ask for them."""
    levels, t = trace["levels"], trace["t"]
    trace["is_read"][1:] |= abs(np.diff(levels[:, LIDS], axis=0)).max(axis=1) > 0.12
    steps = np.diff(levels[:, :5] / NOISE[:5], axis=0, prepend=levels[:1, :5] / NOISE[:5])
    trace["is_read"][::3] |= abs(steps[::3]).max(axis=1) > 0.5
    levels += rng.random() * NOISE * rng.normal(size=levels.shape)
    levels[:, LIDS] = np.minimum(levels[:, LIDS], 1.03)
    if rng.random() < 0.12:
        ring = np.sin(2 * np.pi * rng.uniform(1.5, 6) * t) * rng.uniform(0.01, 0.09)
        trace["path"][:, rng.choice([X, Y, Y])] += ring


def _turn(rng: Generator, trace: np.ndarray, angles: np.ndarray) -> None:
    """About a neck, and with the errors that a turn brings to the levels."""
    neck, levels = np.array([0, rng.uniform(0.1, 0.5), rng.uniform(0.3, 0.9)]), trace["levels"]
    moving = np.flatnonzero(angles.any(axis=1))
    shifts = [(neck - to_rotation(Pose(*pose)) @ neck)[:2] for pose in angles[moving].tolist()]
    # From the side, part of a nod is read as a roll.
    slant = np.sin(np.radians(trace["path"][:, YAW])) * rng.random()
    trace["path"][:, PITCH] -= abs(slant) * angles[:, PITCH]
    trace["path"][:, ROLL] -= 0.8 * slant * angles[:, PITCH]
    trace["path"][:, :3] += angles * rng.uniform(0.7, 1.1)
    trace["path"][moving, 3:5] += np.reshape(shifts, (-1, 2))
    levels[:, BROWS] += angles[:, [PITCH]] * rng.normal(0, 0.001)
    levels[:, LIDS] += angles[:, [PITCH]] * rng.normal(-0.004, 0.008)
    levels[:, LIDS] += angles[:, [YAW]] * rng.normal(0, 0.003, 2)
    levels[:, GAP] += angles[:, PITCH] * rng.normal(0, 0.0005)
    # A face that turns aside is misread by degrees, and most near profile.
    aside = np.column_stack([angles[:, YAW], abs(angles[:, YAW])]) * rng.random()
    levels[:, :7] += aside @ rng.normal(size=(2, 7)) * SIDEWAYS_ERRORS[:7]
    trace["path"][:, [PITCH, ROLL]] += aside @ rng.normal(0, 0.22 + abs(slant).mean(), (2, 2))


def _pulse(t: np.ndarray, start: float, rise: float, seconds: float, fall: float) -> np.ndarray:
    """From 0 to 1 and back, in `seconds` altogether."""
    end = start + max(seconds, rise + fall)
    return np.asarray(
        (1 - np.cos(np.pi * np.interp(t, [start, start + rise, end - fall, end], [0, 1, 1, 0]))) / 2
    )


def _wander(rng: Generator, t: np.ndarray, size: float) -> np.ndarray:
    return np.asarray(1 + size * np.sin(rng.uniform(1, 6) * t + rng.uniform(0, 7)) * rng.random())


def _lower(trace: np.ndarray, lid: int, share: np.ndarray, closure: float | np.ndarray) -> None:
    own = trace["levels"][:, lid]
    own += share * np.maximum(closure - own, 0)


def _go_along(rng: Generator, trace: np.ndarray, share: np.ndarray, degrees: float) -> None:
    """Few people move one part of the face and keep the head quite still."""
    _turn(
        rng,
        trace,
        cv2.blur(share, (1, 7)).reshape(-1, 1) * rng.normal(0, degrees * rng.random(), 3),
    )


def long_blink(rng: Generator, trace: np.ndarray, start: float, size: float) -> Span:
    t, levels, seconds = trace["t"], trace["levels"], 0.8 + 2.6 * rng.random() ** 2
    share = _pulse(t, start, rng.uniform(0.06, 0.3), seconds, rng.uniform(0.08, 0.4))
    closure, is_squeezed = rng.triangular(0.77, 0.95, 1.02), rng.random() < 0.3
    for lid in LIDS:
        _lower(trace, lid, share, (closure + rng.normal(0, 0.02)) * _wander(rng, t, 0.04))
    levels[:, BROWS] += share[:, None] * rng.normal(0.01 - 0.03 * is_squeezed, 0.014)
    levels[:, SMILES] += share[:, None] * rng.normal(0.2 * is_squeezed, 0.12)
    _go_along(rng, trace, share, 7)
    return Span("long_blink", start, start + seconds)


def wink(rng: Generator, trace: np.ndarray, start: float, size: float) -> Span:
    t, levels, side = trace["t"], trace["levels"], int(rng.integers(2))
    seconds, rise = 0.18 + rng.random() ** 2, rng.uniform(0.04, 0.13)
    share = _pulse(t, start, rise, seconds + 0.05, rng.uniform(0.05, 0.18))
    span = Span(("wink_left", "wink_right")[side], start, start + seconds)
    if rng.random() < 0.4:  # a practised one moves nothing but the lid
        _lower(trace, side, share, rng.uniform(0.7, 1.02))
        levels[:, BROWS[side]] += share * rng.normal(0.001, 0.005)
        trace["coverage"][:, 2 + side] += share * rng.uniform(0, 0.06)
        return span
    _lower(trace, side, share, rng.triangular(0.6, 0.95, 1.03) * _wander(rng, t, 0.06))
    other = levels[:, 1 - side]
    other += share * (1 - other) * rng.triangular(-0.1, 0.1, 0.55) * _wander(rng, t, 0.3)
    drop = rng.normal(0.018, 0.014)  # of the brow
    if rng.random() < 0.5:  # both lids come down first, which shows effort
        drop = max(drop, rng.uniform(0.01, 0.04))
        both = _pulse(t, start, rise, rng.uniform(0.12, 0.3), 0.08)
        _lower(trace, 1 - side, both, rng.uniform(0.5, 1))
    effort = _pulse(t, start - rng.uniform(0, 0.2), 0.15, seconds + rng.uniform(0.1, 0.6), 0.2)
    levels[:, BROWS[side]] -= effort * drop
    levels[:, BROWS[1 - side]] += effort * rng.normal(-0.002, 0.017)
    levels[:, SMILES] += effort[:, None] * rng.normal(0.1, 0.25)
    levels[:, GAP] += effort * max(rng.normal(0, 0.05), 0)
    _go_along(rng, trace, effort, 7)
    return span


def _held(rng: Generator, t: np.ndarray, start: float, least: float) -> tuple[np.ndarray, float]:
    rise, fall = rng.uniform(0.08, 0.45, 2)
    seconds = least + (rise + fall) / 2 + 1.5 * rng.random() ** 2
    return _pulse(t, start, rise, seconds, fall) * _wander(rng, t, 0.15), start + seconds


def brow_raise(rng: Generator, trace: np.ndarray, start: float, size: float) -> Span:
    levels, (share, end) = trace["levels"], _held(rng, trace["t"], start, 0.3 * size**3)
    sides = rng.permutation([1, rng.uniform(0.8, 1) if rng.random() < 0.85 else rng.random()])
    levels[:, BROWS] += (
        np.outer(share, sides) * BROW_RAISE * rng.uniform(1.05 * size, 2.3 * size**0.5)
    )
    levels[:, LIDS] -= share[:, None] * rng.uniform(0, 0.25)
    levels[:, GAP] += share * max(rng.normal(-0.02, 0.06), 0)
    _go_along(rng, trace, share, 5)
    return Span("brow_raise", start, end, ("mouth_open",))


def mouth_open(rng: Generator, trace: np.ndarray, start: float, size: float) -> Span:
    levels, (share, end) = trace["levels"], _held(rng, trace["t"], start, 0.45 * size)
    levels[:, GAP] += share * MOUTH_GAP * size * rng.uniform(1.05, 2.8)
    levels[:, BROWS] += share[:, None] * rng.normal(0.005, 0.016)
    levels[:, SMILES] += share[:, None] * rng.normal(0.04, 0.13)
    levels[:, LIDS] += share[:, None] * rng.normal(0, 0.1)
    _go_along(rng, trace, share, 9)
    return Span("mouth_open", start, end, ("brow_raise",))


def perform(rng: Generator, trace: np.ndarray, start: float, move: moves.Move) -> Span:
    """A nod or shake, often with a word or a look to match; or a move of the head that is none."""
    t, levels = trace["t"], trace["levels"]
    ticks = start + np.arange(len(move.path)) / moves.RATE
    path = resampled(t, ticks, move.path) * (t <= ticks[-1])[:, None]
    _turn(rng, trace, path[:, :3])
    trace["path"][:, 3:] += path[:, 3:]
    end = start + min(move.seconds, max(move.first_cycle, 2 if move.gesture else 9) + 0.5)
    if move.gesture:
        for _ in range(rng.choice([0, 0, 1, 2])):
            word = _pulse(t, rng.uniform(start - 0.3, end), 0.1, rng.uniform(0.2, 0.6), 0.12)
            levels[:, GAP] += word * rng.uniform(0.01, 0.08)
        look = _pulse(t, start - rng.uniform(0, 0.5), 0.3, end - start + 0.7, 0.3)[:, None]
        levels[:, BROWS] += look * rng.normal(0, 0.007)
        levels[:, SMILES] += look * max(rng.normal(-0.1, 0.35), 0)
        levels[:, LIDS] += look * max(rng.normal(0, 0.2), -0.05)
        trace["coverage"][:, :4] += abs(path[:, :1]) * max(rng.normal(0, 0.01), 0)  # it blurs
    return Span(move.gesture if move.gesture in ("nod", "shake") else "", start, end)


def look_down(rng: Generator, trace: np.ndarray, start: float, size: float) -> Span:
    """The lids follow the eyes, and do not meet. The head may follow too."""
    t, seconds, bow = trace["t"], rng.uniform(0.8, 3), max(rng.normal(10, 12), 0)
    share = _pulse(t, start, rng.uniform(0.1, 0.7), seconds, rng.uniform(0.1, 0.5))
    closure = rng.uniform(0.62, min(0.76 + bow / 110, 0.97)) * _wander(rng, t, 0.08)
    blinks = sum(_pulse(t, start + rng.uniform(-0.1, 3), 0.07, 0.25, 0.13) for _ in "123")
    for lid in LIDS:
        _lower(trace, lid, share, closure + rng.normal(0, 0.03))
        _lower(trace, lid, np.minimum(blinks, 1), 0.95)
    head = _pulse(t, start + rng.uniform(-0.1, 0.2), 0.5, seconds, 0.4)
    _turn(rng, trace, np.outer(head, [rng.normal(0, 5), -bow, rng.normal(0, 2)]))
    return Span("", start, start + seconds)


def rub(rng: Generator, trace: np.ndarray, start: float, size: float) -> Span:
    """Something touches an eye, a brow or the mouth, and covers too little of it to hide it."""
    t, seconds, part = trace["t"], rng.uniform(0.4, 2), int(rng.integers(5))
    share = _pulse(t, start, 0.2, seconds, 0.2) * _wander(rng, t, 0.4)
    trace["coverage"][:, (2, 3, 0, 1, 7)[part]] += share * rng.uniform(0.2, 0.55)
    trace["levels"][:, part] += share * (0.6, 0.6, 0.04, 0.04, 0.14)[part] * rng.uniform(0.7, 1.2)
    return Span("", start, start + seconds)


def look_aside(rng: Generator, trace: np.ndarray, start: float, size: float) -> Span:
    """An eye of a turned head, mostly the far one, reads as shut."""
    t, seconds, yaw = trace["t"], rng.uniform(0.8, 3), rng.uniform(22, 50) * rng.choice([-1, 1])
    share = _pulse(t, start, rng.uniform(0.1, 0.6), seconds, 0.4)
    _turn(rng, trace, np.outer(share, [yaw, rng.normal(0, 5), rng.normal(0, 3)]))
    _lower(
        trace,
        int((yaw < 0) != (rng.random() < 0.3)),
        share,
        rng.uniform(0.6, 0.95) * _wander(rng, t, 0.1),
    )
    return Span("", start, start + seconds)


Act = Callable[[Generator, np.ndarray, float, float], Span]
ACTIONS: tuple[Act, ...] = (long_blink, wink, wink, wink, brow_raise, mouth_open)
DECOYS: tuple[Act, ...] = (look_down, look_down, look_aside, rub)
