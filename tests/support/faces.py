"""A made-up face whose features change along known directions, for teaching without pictures."""

from dataclasses import replace

import numpy as np

from mien.face.geometry import REGIONS
from mien.recognise.switches.changes import Yardstick
from tests.support.timelines import AT_REST, FACING, observe


def change_in(*regions, seed=0, size=12.0):
    """A change of these regions' features, so many times an ordinary change."""
    yardstick = Yardstick.of(None)
    change = np.random.default_rng(seed).normal(size=yardstick.size)
    features = slice(-len(yardstick.signature), None)
    change[: features.start] = 0
    change *= np.isin(yardstick.regions, [REGIONS.index(name) for name in regions])
    whitener = yardstick.whitener(np.ones(yardstick.size, bool))
    change /= np.linalg.norm(whitener, axis=0)
    change *= size / np.linalg.norm(whitener @ change)
    return change[features].reshape(len(REGIONS), -1)


def showing(change=0.0, times=1, *, levels=AT_REST, pose=FACING, hidden=(), seed=0, fps=30):
    """Rest for 1.5 s, then go to `change`, `levels` and `pose` for 1.2 s and back, `times` over."""
    knots = np.cumsum([1.5, *[0.2, 1.2, 0.2, 1.5] * times])
    ticks = np.arange(0, knots[-1], 1 / fps)
    rest = change_in(*REGIONS, seed=100 + seed, size=30)
    noises = [change_in(*REGIONS, seed=200 + 7 * seed + each, size=0.7) for each in range(7)]
    shares = np.interp(ticks, knots, [0, *[1, 1, 0, 0] * times])
    return [
        reread(
            observe(t, _between(FACING, pose, share), _between(AT_REST, levels, share), hidden),
            features=np.float32(rest + share * change + noises[index % len(noises)]),
        )
        for index, (t, share) in enumerate(zip(ticks.tolist(), shares.tolist(), strict=True))
    ]


def reread(seen, **fields):
    return replace(seen, reading=seen.reading._replace(**fields))


def take_readings_as_they_are(monkeypatch):
    """These faces have no patch for the moves' own encoder to read."""
    monkeypatch.setattr(Yardstick.of(None), "_read", lambda reading: reading)


def _between(start, end, share):
    return type(start)(*(a + share * (b - a) for a, b in zip(start, end, strict=True)))
