"""The classifier's examples: the banks as an encoder reads them, with the tracker's motion."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator

from mien.events import CLASSES, HAPPINESS
from mien.face.geometry import REGIONS
from mien.recognise.expressions.classifier import evidence
from tools.training import measures, pairs
from tools.training.bank import Bank
from tools.training.classifier_fit import Examples
from tools.training.encoder_fit import HIDDEN, encode
from tools.training.encoder_net import EncoderNet

FEIGNED = 2.0  # times the usual size of motion
# Degrees of tilt from rest, sideways and upward, past which a face may as well be someone else's.
NEW_VIEW = np.array([26, 19], np.float32)
HALVES, TURNS = 0.6, 0.08  # shares of the fitting examples that are used again so
EVENING = 0.6  # part of the way to even classes: in life, too, a smile is far commoner than fear
ODD_WEIGHT = 2.5  # of a neutral photograph with one of the MOVES or a wide turn, which few have
_UPPER = np.array([name.endswith(("brow", "eye")) for name in REGIONS])
# Photographs of moves that are no expression: the measure, its threshold, and the regions it moves.
MOVES = (
    ("gaze_down", "left_eye right_eye", 0.55, "left_eye right_eye left_brow right_brow"),
    ("closure", "left_eye right_eye", 0.65, "left_eye right_eye left_brow right_brow"),
    ("pucker", "mouth", 0.6, "mouth chin left_cheek right_cheek nose"),
)


class Read(NamedTuple):
    """Part of a bank, as (groups, GROUP, ...)."""

    samples: np.ndarray
    look: np.ndarray  # each region's features, and the head's tilt
    visible: np.ndarray

    @classmethod
    def of(cls, net: EncoderNet, bank: Bank, groups: np.ndarray) -> Read:
        features, coverage, tilt = (tensor.numpy() for tensor in encode(net, bank, groups))
        look = np.concatenate([features, tilt[:, :, None].repeat(len(REGIONS), 2)], -1)
        return cls(bank.samples[groups], look, np.float32(1) * (coverage < HIDDEN))

    def change(self) -> np.ndarray:
        """For every pair. A region that was never seen at rest has none."""
        moved = self.look[:, pairs.NOW] - self.look[:, pairs.REST]
        return np.asarray(moved * self.visible[:, pairs.REST, :, None])


def _sometimes(rng: Generator, shape: tuple[int, ...], chance: float) -> np.ndarray:
    sizes = (rng.random(shape) < chance) * np.minimum(rng.uniform(0, 1.5, shape), 1)
    return np.asarray(sizes[..., None, None], np.float32)


def _motion(rng: Generator, samples: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """The clips only start expressions. In a stream, motion also fades while an expression is
    held, and runs the other way when it ends; both follow from the tracker's linear leak."""
    travel, resting = samples["travel"], samples["resting"][:, pairs.NOW]
    has_moved = np.not_equal(pairs.NOW, pairs.REST)[:, None, None]
    motion = travel[:, pairs.NOW] * has_moved * (1 - _sometimes(rng, resting.shape, 0.45))
    motion -= travel[:, 2:3] * _sometimes(rng, resting.shape, 0.4) * resting[..., None, None]
    # The clips' heads are still and their light steady. Elsewhere, both feign motion.
    feigned = rng.standard_normal(motion.shape, np.float32) * usual
    return np.asarray(motion + FEIGNED * _sometimes(rng, resting.shape, 0.3) * feigned)


def _moved_regions(samples: np.ndarray) -> np.ndarray:
    moved = np.zeros((*samples.shape, len(REGIONS)), bool)
    for measure, own, threshold, regions in MOVES:
        shown = measures.read(samples["measures"], measure, own) > threshold
        moved[..., measures.regions(regions)] |= shown[..., None]
    return moved


def _with_strangers_at_rest(rng: Generator, stills: Read) -> np.ndarray:
    """A photograph has no rest of its own to show what a turn, a downward look or a pucker
    changes. So some take a stranger's rest, in those regions that the move explains."""
    change, samples = stills.change(), stills.samples[:, pairs.NOW]
    calm = np.flatnonzero(stills.samples["resting"][:, 0] & stills.visible[:, 0].all(axis=1))
    tilts = np.linalg.norm(stills.samples["tilt"][calm, 0], axis=1)
    strangers = stills.look[rng.choice(calm[tilts < 25], samples.shape), 0]
    apart = stills.look[:, pairs.NOW] - strangers
    moved = _moved_regions(samples)
    turned = np.linalg.norm(apart[..., 0, -2:] / NEW_VIEW, axis=-1) > 0.7
    chosen = rng.random(samples.shape) < 0.6
    share = rng.uniform(0.4, 1, samples.shape)[..., None, None].astype(np.float32)
    features = ((moved | turned[..., None]) & chosen[..., None])[..., None]
    change[..., :-2] = np.where(features, share * apart[..., :-2], change[..., :-2])
    change[turned & chosen, :, -2:] = apart[turned & chosen, :, -2:]
    return change


class Pairs(NamedTuple):
    """Examples in the making, a row each."""

    look: np.ndarray
    change: np.ndarray
    motion: np.ndarray
    visible: np.ndarray
    person: np.ndarray
    label: np.ndarray  # these four are `Targets`
    naming: np.ndarray
    moved: np.ndarray
    telling: np.ndarray

    def some(self, rng: Generator, rows: np.ndarray, share: float) -> Pairs:
        rows = rows & (rng.random(len(rows)) < share)
        return Pairs(*(column[rows] for column in self))

    def as_neutral(self, rows: np.ndarray | slice = slice(None)) -> None:
        self.naming[rows] = self.moved[rows] = 0


def _halves(rng: Generator, every: Pairs) -> Pairs:
    """Surprise and fear with the upper or the lower face put back to rest, as in a switch."""
    is_open = np.isin(every.label, [CLASSES.index("surprise"), CLASSES.index("fear")])
    halves = every.some(rng, is_open & (every.naming > 0) & every.visible.all(axis=1), HALVES)
    resting = ((rng.random((len(halves.look), 1)) < 0.35) == _UPPER)[..., None]
    halves.look[..., :-2] -= halves.change[..., :-2] * resting
    halves.change[..., :-2] *= ~resting
    halves.motion[...] *= ~resting
    halves.as_neutral()
    return halves


def _turns(rng: Generator, every: Pairs, usual: np.ndarray) -> Pairs:
    """Any look at all, after a wide turn. No clip has one, yet a bowed head feigns a frown."""
    turns = every.some(rng, (every.label != HAPPINESS) | (every.moved == 0), TURNS)
    way = np.exp(1j * rng.uniform(0, 2 * np.pi, len(turns.look))) * rng.uniform(
        1, 3, len(turns.look)
    )
    turn = (np.column_stack([way.real, way.imag]) * NEW_VIEW)[:, None]
    turns.look[..., -2:] += turn - turns.change[..., -2:]
    turns.change[..., -2:] = turn
    feigned = rng.standard_normal(turns.motion.shape, np.float32) * usual
    turns.motion[...] += 2 * FEIGNED * _sometimes(rng, way.shape, 0.7) * feigned
    return turns


def gather(films: Read, stills: Read, seed: int) -> Examples:
    rng, usual = np.random.default_rng(seed), films.samples["travel"].std(axis=(0, 1))
    samples, look, visible = map(np.concatenate, zip(films, stills, strict=True))
    columns = (
        look[:, pairs.NOW],
        np.concatenate([films.change(), _with_strangers_at_rest(rng, stills)]),
        _motion(rng, samples, usual),
        visible[:, pairs.NOW],
        samples["person"][:, pairs.NOW],
    )
    wanted = pairs.targets(samples, pairs.class_weights(films.samples, EVENING))
    every = Pairs(*(c.reshape(-1, *c.shape[2:]) for c in columns), *(c.numpy() for c in wanted))
    now = samples[:, pairs.NOW].ravel()
    is_odd = _moved_regions(now).any(axis=1) | (np.linalg.norm(now["tilt"] / NEW_VIEW, axis=1) > 1)
    every.telling[is_odd & (every.person < 0) & (every.moved == 0)] *= ODD_WEIGHT
    parts = every, _halves(rng, every), _turns(rng, every, usual)
    every = Pairs(*map(np.concatenate, zip(*parts, strict=True)))
    # From a new side, change from rest says nothing. Only a smile is safe to report without it.
    is_new_view = np.linalg.norm(every.change[:, 0, -2:] / NEW_VIEW, axis=-1) > 1
    every.as_neutral(is_new_view & (every.label != HAPPINESS))
    return Examples(
        torch.from_numpy(evidence(every.look, every.change, every.motion)),
        torch.from_numpy(every.visible),
        pairs.Targets(*map(torch.from_numpy, every[-4:])),
        every.person,
    )
