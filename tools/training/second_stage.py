"""Train the second look, which reads how a face has changed from its rest."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from mien.events import CLASSES
from mien.face import comparison
from mien.face.geometry import MIRRORED_REGIONS
from tools import cores
from tools.training import classifier_fit, pairs
from tools.training.bank import Bank
from tools.training.classifier_fit import Examples
from tools.training.encoder_fit import HIDDEN, descend
from tools.training.encoder_net import FEATURES, PerRegion, by_region, convolution

WIDTH, CHANNELS = 32, 32
STEPS, BATCH, RATE, WEIGHT_DECAY = 6000, 96, 6e-3, 0.3
UNNAMED = 0.25  # the share that is kept of pairs with no expression to name, which are most
TELLING = 0.25  # the weight of telling an expression from neutral; the first stage does that well
OTHER_SIZE = 0.25  # spread of the logarithm by which a change is made larger or smaller


class Changes(NamedTuple):
    """Pairs of a bank's frames, a row each."""

    maps: Tensor
    visible: Tensor  # in both frames
    person: Tensor
    fold: Tensor
    label: Tensor  # these four are `Targets`
    naming: Tensor
    moved: Tensor
    telling: Tensor

    @classmethod
    def of(cls, filmed: Path, seed: int) -> Changes:
        bank = Bank.load(filmed)
        samples = bank.samples.copy()
        samples["posed"] = True  # genuine clips count as much here
        wanted = pairs.targets(samples, pairs.class_weights(samples))
        chances = np.where(wanted.naming > 0, 1, UNNAMED)
        rows = np.flatnonzero(np.random.default_rng(seed).random(len(chances)) < chances)
        wanted = wanted._replace(telling=wanted.telling / torch.tensor(chances).float())
        groups, pair = np.divmod(rows, len(pairs.PAIRS))
        slots = groups[:, None], pairs.PAIRS[pair]

        def maps_of(part: np.ndarray) -> np.ndarray:
            both = bank.patches[slots[0][part], slots[1][part]]
            return np.array([comparison.change_maps(rest, now) for now, rest in both])

        maps = np.concatenate(cores.each(maps_of, np.array_split(np.arange(len(rows)), 64)))
        visible = np.float32(1) * (samples["coverage"][slots].max(axis=1) < HIDDEN)
        columns = maps, visible, samples["person"][groups, 0], samples["fold"][groups, 0]
        return cls(*map(torch.from_numpy, columns), *(column[rows] for column in wanted))

    def targets(self, rows: Tensor) -> pairs.Targets:
        return pairs.Targets(*(column[rows] for column in self[-4:]))


class ChangeNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            convolution(comparison.MAPS, WIDTH, 3, 2),
            convolution(WIDTH, WIDTH, 3, 1, 1),
            convolution(WIDTH, 2 * WIDTH, 3, 2),
            convolution(2 * WIDTH, CHANNELS, 1, 1),
        )
        self.regions = PerRegion(6 * CHANNELS, FEATURES)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def features(self, maps: Tensor) -> Tensor:
        """(9, batch, FEATURES)."""
        return self.regions(
            by_region(self.trunk, maps.permute(0, 3, 1, 2) / comparison.STEPS)
        ).relu()

    def forward(self, maps: Tensor) -> Tensor:
        return self.features(maps[None].float())[:, 0]


def fit(
    changes: Changes, fold: int | None, seed: int
) -> tuple[ChangeNet, list[classifier_fit.Fitted]]:
    torch.manual_seed(seed)
    rows = torch.from_numpy(np.flatnonzero(changes.fold.numpy() != fold))
    net = _fit_encoder(changes, rows)
    return net, classifier_fit.fit(_examples(net, changes, rows), with_control=fold is not None)


def _fit_encoder(changes: Changes, rows: Tensor) -> ChangeNet:
    """From those `rows`, with a throw-away classifier in which each region votes."""
    net, votes = ChangeNet(), nn.Sequential(nn.Dropout(0.2), PerRegion(FEATURES, len(CLASSES)))

    def losses() -> dict[str, Tensor]:
        chosen = rows[torch.randint(len(rows), (BATCH,))]
        maps, visible = changes.maps[chosen].float(), changes.visible[chosen]
        maps[::2] = maps[::2].flip(2) * torch.tensor(comparison.MIRRORED_SIGNS)
        visible[::2] = visible[::2, MIRRORED_REGIONS]
        maps[..., :-1] *= (OTHER_SIZE * torch.randn(BATCH, 1, 1, 1)).exp()
        wanted = changes.targets(chosen)
        wanted.telling.mul_(TELLING)
        return pairs.voting_losses(votes(net.features(maps)), visible.T, wanted, 0)

    descend(nn.ModuleList([net, votes]).train(), losses, STEPS, RATE, WEIGHT_DECAY)
    return net


@torch.no_grad()
def _examples(net: ChangeNet, changes: Changes, rows: Tensor) -> Examples:
    features = torch.cat([net.features(changes.maps[own].float()) for own in rows.split(256)], 1)
    people = changes.person[rows].numpy()
    return Examples(features.transpose(0, 1), changes.visible[rows], changes.targets(rows), people)
