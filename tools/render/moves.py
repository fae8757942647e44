"""Seeded, irregular head movements, each with the gesture that it is, if any."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from tools.render.puppet import Posture

RATE = 120  # samples a second
AXES = Posture._fields
HELD = {
    "turn_left": ("yaw", 25, 45),
    "turn_right": ("yaw", -25, -45),
    "look_up": ("pitch", 18, 28),
    "look_down": ("pitch", -18, -30),
    "tilt_left": ("roll", 16, 30),
    "tilt_right": ("roll", -16, -30),
    "lean_in": ("zoom", 0.18, 0.3),
    "lean_out": ("zoom", -0.18, -0.3),
}


@dataclass(frozen=True)
class Move:
    kind: str
    path: np.ndarray  # (samples, AXES), from rest and back to it
    gesture: str | None = None
    first_cycle: float = 0.0  # seconds into the path at which a nod or shake has made one

    @property
    def seconds(self) -> float:
        return len(self.path) / RATE


def glide(stops: list[float], seconds: list[float]) -> np.ndarray:
    """From each stop to the next, on half a cosine."""
    legs = [
        start + (end - start) * (1 - np.cos(np.linspace(0, np.pi, round(time * RATE)))) / 2
        for start, end, time in zip(stops, stops[1:], seconds, strict=False)
    ]
    return np.concatenate(legs)


def along(**curves: np.ndarray) -> np.ndarray:
    path = np.zeros((len(next(iter(curves.values()))), len(AXES)))
    for axis, curve in curves.items():
        path[:, AXES.index(axis)] = curve
    return path


def still(seconds: float) -> Move:
    return Move("still", np.zeros((round(seconds * RATE), len(AXES))))


def swinging(gesture: str, hertz: float, degrees: float, rng: np.random.Generator) -> Move:
    """Two to four cycles of `degrees` to each side, no two alike."""
    swings = 2 * int(rng.integers(2, 5) if hertz > 1.5 else 2 if hertz > 0.8 else 1)
    sides = rng.choice([-1, 1]) * (-1) ** np.arange(swings)
    stops = [0, *(sides * degrees * rng.uniform(0.85, 1.15, swings)), 0]
    seconds = rng.uniform(0.85, 1.15, swings + 1) / (2 * hertz)
    seconds[[0, -1]] *= 0.7  # from and to rest is half as far
    curve = glide(stops, seconds.tolist())
    first_cycle = seconds[0] + seconds[1] + seconds[2] * (1 if swings == 2 else 0.5)
    pace = "slow" if hertz < 1 else "medium" if hertz < 2 else "quick"
    return Move(f"{pace} {gesture}", _about_neck(gesture, curve, rng), gesture, first_cycle)


def any_swinging(gesture: str, rng: np.random.Generator) -> Move:
    """From 30 degrees at half a hertz to 4 degrees at 4 Hz, with extra weight at both ends."""
    hertz = 0.5 * 8 ** float(np.clip(rng.uniform(-0.1, 1.1), 0, 1))
    return swinging(gesture, hertz, _degrees_at(hertz), rng)


def hearty(gesture: str, rng: np.random.Generator) -> Move:
    """Wide for its pace and uneven, once or many times, on a head that wanders meanwhile."""
    hertz, swings = 0.7 * 4 ** rng.random(), rng.choice([2, 2, 3, 4, 6, 10])
    degrees = rng.uniform(8, 26) / hertz**0.7 * (1.3 if gesture == "shake" else 0.8)
    sides = rng.choice([-1, 1]) * (-1) ** np.arange(swings) * rng.lognormal(0, 0.28, swings)
    stops = (degrees * (sides + rng.uniform(-0.5, 0.5))).clip(-40, 40)
    seconds = rng.uniform(0.75, 1.25, swings + 1) / (2 * hertz)
    seconds[[0, -1]] *= rng.uniform(0.6, 1, 2)
    path = _about_neck(gesture, glide([0, *stops, 0], seconds.tolist()), rng)
    t = np.arange(len(path))[:, None] / RATE
    wander = np.sin(2 * np.pi * (rng.uniform(0.1, 0.5, 3) * t + rng.random(3)))
    path[:, :3] += np.sin(np.pi * t / t[-1]) * wander * rng.normal(0, 0.4 * degrees, 3)
    return Move(f"hearty {gesture}", path, gesture, seconds.sum())


def single_nod(rng: np.random.Generator) -> Move:
    seconds = rng.uniform(0.2, 0.5) * np.array([1, rng.uniform(0.9, 1.4)])
    depth = max(10, _degrees_at(1 / seconds.sum())) * rng.uniform(1, 1.5)
    curve = glide([0, -depth, 0], seconds.tolist())
    return Move("single nod", _about_neck("nod", curve, rng), "nod", seconds.sum())


def _degrees_at(hertz: float) -> float:
    return float(30 * (4 / 30) ** math.log(2 * hertz, 8))


def _about_neck(gesture: str, curve: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """No one keeps to one axis, and the neck gives a little."""
    astray, roll = rng.uniform(-0.15, 0.15, 2)
    give = np.radians(curve) * rng.uniform(-0.15, 0.3)
    if gesture == "nod":
        return along(pitch=curve, yaw=astray * curve, roll=roll * curve / 2, y=-give)
    return along(yaw=curve, pitch=astray * curve, roll=roll * curve, x=give)


def held(gesture: str, rng: np.random.Generator) -> Move:
    axis, near, far = HELD[gesture]
    reach = near + (far - near) * rng.random()
    there, back = rng.uniform(0.35, 0.9, 2)
    curve = glide([0, reach, reach, 0], [there, rng.uniform(1.0, 1.6), back])
    return Move("held", along(**{axis: curve}), gesture)


def glance(rng: np.random.Generator) -> Move:
    """At the keyboard, or aside."""
    axis, reach = ("pitch", -rng.uniform(12, 28)) if rng.random() < 0.7 else ("yaw", 30.0)
    there, back = rng.uniform(0.25, 0.45, 2)
    curve = glide([0, reach, reach, 0], [there, rng.uniform(0.35, 0.9), back])
    return Move("glance", along(**{axis: curve}))


def sway(rng: np.random.Generator) -> Move:
    """From the hips, so the head rolls a little as it goes."""
    reach = rng.uniform(0.1, 0.5)
    curve = glide([0, reach, -reach, reach, 0], (rng.uniform(0.3, 0.8) * np.ones(4)).tolist())
    return Move("sway", along(x=curve, roll=curve * 12, y=curve**2 / 4))


def walk(rng: np.random.Generator) -> Move:
    """The head bobs with each step, and pitches against the bob to keep the gaze level."""
    across = glide([0, 0.6, -0.6, 0], [0.7, 1.2, 0.7])
    steps = np.linspace(0, 5 * 2 * math.pi, len(across))
    bob = np.sin(steps) * rng.uniform(0.05, 0.15)
    return Move("walk", along(x=across + 0.08 * np.sin(steps / 2), y=bob, pitch=bob * 12))


def bump(rng: np.random.Generator) -> Move:
    """The whole picture rings and settles."""
    t = np.arange(RATE) / RATE
    ring = np.sin(2 * np.pi * rng.uniform(2, 6) * t) * np.exp(-4 * t) * rng.uniform(0.05, 0.25)
    return Move("bump", along(**{str(rng.choice(["x", "y"])): ring}))


def look_both_ways(rng: np.random.Generator) -> Move:
    there, stay = rng.uniform(0.25, 0.6, 3), rng.uniform(0.3, 0.8, 2)
    reach = rng.uniform(15, 35) * rng.choice([-1, 1])
    seconds = [there[0], stay[0], 1.3 * there[1], stay[1], there[2]]
    return Move("both ways", along(yaw=glide([0, reach, reach, -reach, -reach, 0], seconds)))


def circle(rng: np.random.Generator) -> Move:
    angle = np.linspace(0, 2 * np.pi * rng.uniform(2, 4), round(RATE * rng.uniform(2, 4)))
    swell = np.sin(np.linspace(0, np.pi, len(angle))).clip(0) ** 0.5 * rng.uniform(5, 14)
    way = rng.choice([-1, 1]) * rng.uniform(0.75, 1.3)
    return Move("circle", along(yaw=swell * np.cos(angle), pitch=way * swell * np.sin(angle)))


def wobble(rng: np.random.Generator) -> Move:
    """From shoulder to shoulder, which from some sides looks partly like a nod."""
    curve = glide([0, 1, -1, 1, -1, 0], [rng.uniform(0.15, 0.6)] * 5) * rng.uniform(6, 14)
    return Move("wobble", along(roll=curve, pitch=curve * rng.uniform(-0.4, 0.4)))


def perform(moves: list[Move], rng: np.random.Generator) -> tuple[np.ndarray, list[float]]:
    """One path, with rests between the moves and a living head's drift; and when each starts."""
    paths, starts = [], []
    for move in moves:
        paths.append(still(rng.uniform(1.1, 1.5)).path)
        starts.append(sum(map(len, paths)) / RATE)
        paths.append(move.path)
    path = np.concatenate([*paths, still(0.8).path])
    t = np.arange(len(path))[:, None] / RATE
    for hertz in (0.13, 0.31, 0.7):
        drift = np.sin(2 * np.pi * (hertz * t + rng.random(len(AXES))))
        path += drift * (0.1, 0.1, 0.08, 0.002, 0.002, 0.001) / hertz
    return path, starts
