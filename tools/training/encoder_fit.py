"""Train the region encoder: to read the teacher's measures, see occluders, and tell expressions."""

from __future__ import annotations

import logging

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mien.events import CLASSES
from mien.face.geometry import REGIONS
from tools.training import measures, pairs
from tools.training.bank import GROUP
from tools.training.encoder_net import ERROR_UNIT, FEATURES, EncoderNet, PerRegion
from tools.training.muon import Muon

log = logging.getLogger(__name__)
GROUPS_A_STEP = 16
RATE, WEIGHT_DECAY = 1e-2, 0.15
WARM_UP = 40  # steps
HIDDEN = 0.5  # a region is hidden when this share of it is covered


def field(samples: np.ndarray, name: str) -> Tensor:
    return torch.from_numpy(samples[name].copy())


class Objective(nn.Module):
    """The losses, with a throw-away classifier in which each visible region votes."""

    def __init__(self, samples: np.ndarray) -> None:
        super().__init__()
        every = field(samples[:5000], "measures").flatten(0, 1)
        self.mean, self.spread = every.mean(0)[:, None], every.std(0)[:, None] + 1e-6
        self.taught = torch.from_numpy(measures.USED / measures.USED.sum(1, keepdims=True)).float()
        self.taught[measures.LEVEL_REGIONS, 0] += torch.tensor([1, 1, 0.4, 0.4, 0.3])
        self.votes = nn.Sequential(
            nn.Dropout(0.1), PerRegion(2 * FEATURES, 32), nn.ReLU(), PerRegion(32, len(CLASSES))
        )
        self.prior = nn.Parameter(torch.zeros(len(CLASSES)))

    def vote(self, features: Tensor, visible: Tensor) -> tuple[Tensor, Tensor]:
        """Each region's logits for every pair, and whether the region may vote."""
        grouped, seen = features.unflatten(1, (-1, GROUP)), visible.unflatten(1, (-1, GROUP))
        now = grouped[:, :, pairs.NOW]
        moved = (now - grouped[:, :, pairs.REST]) * seen[:, :, pairs.REST, None]
        votes = self.votes(torch.cat([now, moved], -1).flatten(1, 2))
        return votes, seen[:, :, pairs.NOW].flatten(1)

    def combine(self, votes: Tensor, seen: Tensor) -> Tensor:
        return (votes * seen[..., None]).sum(0) / (seen.sum(0)[:, None] + 1) * 1.6 + self.prior

    def _measuring(self, read: Tensor, samples: np.ndarray, visible: Tensor) -> Tensor:
        """Both the measures and their change within a group, which does not depend on build."""
        truth = (field(samples, "measures").flatten(0, 1).transpose(0, 1) - self.mean) / self.spread
        miss, seen = (read - truth).unflatten(1, (-1, GROUP)), visible.unflatten(1, (-1, GROUP))
        change = (miss - miss[:, :, :1]) * seen[:, :, :1, None]
        loss = sum(functional.smooth_l1_loss(x, x * 0, reduction="none") for x in (miss, change))
        return (loss * self.taught[:, None, None] * seen[..., None]).sum(-1).mean()

    def forward(self, net: EncoderNet, patches: Tensor, samples: np.ndarray) -> dict[str, Tensor]:
        features, coverage, error = net(patches)
        covered = field(samples, "coverage").flatten(0, 1).T.clamp(0, 1)
        visible = (covered < HIDDEN).float()
        true_error = field(samples, "error").flatten(0, 1)
        aligning = functional.smooth_l1_loss(
            error / ERROR_UNIT, true_error / ERROR_UNIT, reduction="none", beta=0.5
        )
        wanted = pairs.targets(samples)
        votes, seen = self.vote(features, visible)
        kept = seen * (torch.rand_like(seen) > 0.15)
        return {
            "covering": 4 * functional.binary_cross_entropy_with_logits(coverage, covered),
            "aligning": 3 * (aligning * (visible.sum(0) >= 2)[:, None]).mean(),
            "measuring": 2.5 * self._measuring(net.readout(features), samples, visible),
            "deciding": 0.7 * pairs.decision_loss(self.combine(votes, kept), wanted).mean(),
            "voting": 0.7 * (pairs.decision_loss(votes, wanted) * seen).mean(),
        }


def _optimisers(model: nn.Module) -> list[torch.optim.Optimizer]:
    weights: list[Tensor] = []
    others: list[Tensor] = []
    for name, parameter in model.named_parameters():
        (weights if name.endswith("weight") and parameter.ndim > 1 else others).append(parameter)
    return [Muon(weights, WEIGHT_DECAY), torch.optim.Adam(others, fused=True)]


def fit(
    patches: np.ndarray, samples: np.ndarray, groups: np.ndarray, steps: int, seed: int
) -> tuple[EncoderNet, Objective]:
    """Train on the bank's `groups`."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    net, objective = EncoderNet(), Objective(samples[groups])
    net.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimisers = _optimisers(nn.ModuleList([net, objective]))
    epochs = steps * GROUPS_A_STEP // len(groups) + 1
    order = np.concatenate([rng.permutation(groups) for _ in range(epochs)])
    running = torch.zeros(5)
    for step, batch in enumerate(order[: steps * GROUPS_A_STEP].reshape(steps, -1), 1):
        losses = objective(net, torch.from_numpy(patches[batch]).flatten(0, 1), samples[batch])
        values = torch.stack(list(losses.values()))
        values.sum().backward()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = RATE * min(step / WARM_UP, 1 - (step - 1) / steps)
            optimiser.step()
            optimiser.zero_grad()
        running += (values.detach() - running) / min(step, 200)
        if step % 1000 == 0:
            log.info(
                "step %d: %s",
                step,
                dict(zip(losses, running.double().numpy().round(3).tolist(), strict=True)),
            )
    return net.eval(), objective.eval()


@torch.no_grad()
def encode(net: EncoderNet, patches: np.ndarray, groups: np.ndarray) -> tuple[Tensor, Tensor]:
    """Features (groups, GROUP, 9, FEATURES) and coverage (groups, GROUP, 9) of part of a bank."""
    features, coverage = [], []
    for batch in np.array_split(groups, len(groups) // 32 + 1):
        read, logits, _ = net(torch.from_numpy(patches[batch]).flatten(0, 1))
        features.append(read.transpose(0, 1).reshape(-1, GROUP, len(REGIONS), FEATURES))
        coverage.append(logits.T.sigmoid().reshape(-1, GROUP, len(REGIONS)))
    return torch.cat(features), torch.cat(coverage)
