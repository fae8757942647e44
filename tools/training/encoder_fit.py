"""Train the region encoder: on the photographs first, and then on the clips as well."""

from __future__ import annotations

import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mien.events import CLASSES
from tools.training import measures, pairs
from tools.training.bank import GROUP, Bank
from tools.training.encoder_net import (
    ERROR_UNIT,
    FEATURES,
    TILT_UNIT,
    EncoderNet,
    Output,
    PerRegion,
)
from tools.training.muon import Muon

log = logging.getLogger(__name__)
PHOTOGRAPH_STEPS, CLIP_STEPS = 30_000, 4500
BATCH = 96  # photographs a step
FILMS_A_STEP, STILLS_A_STEP = 17, 8  # groups
# A filmed face is made over into someone else's, so its labels hold as changes more than as levels.
FILM_LEVELS, STILL_LEVELS = 0.2, 2.2
RATE, TUNING_RATE, WEIGHT_DECAY = 8e-3, 2e-3, 0.1
WARM_UP = 40  # steps
HIDDEN = 0.5  # a region is hidden when this share of it is covered


def field(samples: np.ndarray, name: str) -> Tensor:
    return torch.from_numpy(samples[name].copy())


def _miss(read: Tensor, truth: Tensor, beta: float = 1.0) -> Tensor:
    return functional.smooth_l1_loss(read, truth, reduction="none", beta=beta)


def _covering(logits: Tensor, covered: Tensor, is_photograph: Tensor) -> Tensor:
    """Some photographs have a real hand at the face, which no label tells of. So a region that is
    said to be bare counts for less, and least in them."""
    bare = (1 - covered) * torch.where(is_photograph, 0.25, 0.7)
    return 1.4 * (covered * functional.softplus(-logits) + bare * functional.softplus(logits))


class Student(nn.Module):
    """The encoder with its losses, and a throw-away classifier in which each region votes."""

    def __init__(self, samples: np.ndarray) -> None:
        """`samples` give the measures' usual size."""
        super().__init__()
        self.net = EncoderNet()
        self.net.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        every = field(samples, "measures").flatten(0, 1)
        self.mean, self.spread = every.mean(0)[:, None], every.std(0)[:, None] + 1e-3
        levels = torch.from_numpy(measures.levels(every.numpy()))
        self.level_mean, self.level_spread = levels.mean(0), levels.std(0)
        self.level_regions = [measures.regions(own)[0] for _, own, _ in measures.LEVELS.values()]
        self.taught = torch.from_numpy(measures.USED / measures.USED.sum(1, keepdims=True)).float()
        self.votes = nn.Sequential(
            nn.Dropout(0.1), PerRegion(2 * FEATURES, 32), nn.ReLU(), PerRegion(32, len(CLASSES))
        )
        self.prior = nn.Parameter(torch.zeros(len(CLASSES)))

    def perceiving(self, out: Output, samples: np.ndarray, grouped: bool) -> dict[str, Tensor]:
        """With `grouped`, the measures' change within a group counts too, which build leaves be."""
        covered = field(samples, "coverage").T.clamp(0, 1)
        visible = (covered < HIDDEN).float()
        is_face = (visible.sum(0) >= 2).float()[:, None]
        truth = (field(samples, "measures").transpose(0, 1) - self.mean) / self.spread
        levels = torch.from_numpy(measures.levels(samples["measures"]))
        level_miss = out.levels - (levels - self.level_mean) / self.level_spread
        weights = torch.full((len(measures.LEVELS), 1, 1), 2.7)
        weights[:2] *= 3  # the closures, on which four switches rest
        misses: dict[str, tuple[Tensor, Tensor, Tensor]] = {
            "measures": (self.net.readout(out.features) - truth, visible, 2 * self.taught[:, None]),
            "levels": (level_miss.T[..., None], visible[self.level_regions], weights),
        }
        is_photograph = field(samples, "person") < 0
        trust = torch.where(is_photograph, STILL_LEVELS, FILM_LEVELS)[:, None] if grouped else 1
        tilt_miss = _miss(out.tilt, field(samples, "tilt") / TILT_UNIT, 0.15)
        losses = {
            "cover": 5 * _covering(out.coverage, covered, is_photograph),
            "face": functional.binary_cross_entropy_with_logits(out.face, is_face),
            "place": 3 * _miss(out.error, field(samples, "error") / ERROR_UNIT, 0.5) * is_face,
            "tilt": 2 * tilt_miss * is_face * (0.3 + 0.7 * trust),
        }
        for name, (miss, seen, weight) in misses.items():
            loss = trust * _miss(miss, miss.detach() * 0)
            if grouped:
                first = miss[:, ::GROUP].repeat_interleave(GROUP, 1)
                first_seen = seen[:, ::GROUP, None].repeat_interleave(GROUP, 1)
                loss = loss + 0.6 * _miss(miss, first) * first_seen
            losses[name] = (loss * weight * seen[..., None]).sum(-1)
        return {name: loss.mean() for name, loss in losses.items()}

    def deciding(self, out: Output, samples: np.ndarray, evening: np.ndarray) -> dict[str, Tensor]:
        features = out.features.unflatten(1, (-1, GROUP))
        visible = (field(samples, "coverage") < HIDDEN).float().permute(2, 0, 1)
        now, seen = features[:, :, pairs.NOW], visible[:, :, pairs.NOW].flatten(1)
        moved = (now - features[:, :, pairs.REST]) * visible[:, :, pairs.REST, None]
        votes = self.votes(torch.cat([now, moved], -1).flatten(1, 2))
        return pairs.voting_losses(votes, seen, pairs.targets(samples, evening), self.prior)


def descend(
    student: nn.Module,
    losses_of: Callable[[], dict[str, Tensor]],
    steps: int,
    rate: float,
    decay: float = WEIGHT_DECAY,
) -> None:
    weights: list[Tensor] = []
    others: list[Tensor] = []
    for name, parameter in student.named_parameters():
        is_hidden = name.endswith("weight") and parameter.ndim > 1 and "levels" not in name
        (weights if is_hidden else others).append(parameter)
    optimisers = [Muon(weights, decay), torch.optim.Adam(others, fused=True)]
    running: Tensor | float = 0.0
    for step in range(1, steps + 1):
        losses = losses_of()
        values = torch.stack(list(losses.values()))
        values.sum().backward()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min(step / WARM_UP, 1 - (step - 1) / steps)
            optimiser.step()
            optimiser.zero_grad()
        running = running + (values.detach() - running) / min(step, 200)
        if step % 500 == 0:
            shown = zip(losses, running.tolist(), strict=True)
            log.info("step %d: %s", step, ", ".join(f"{name} {x:.3f}" for name, x in shown))
    student.eval()


def pretrain(photographed: Path, seed: int) -> Student:
    """It has seen nobody from the clips, so every fold can start from it."""
    torch.manual_seed(seed)
    stills = Bank.load(photographed)
    student = Student(stills.samples[:10_000])
    rng, samples = np.random.default_rng(seed), stills.samples.ravel()
    patches = stills.patches.reshape(len(samples), *stills.patches.shape[2:])

    def losses() -> dict[str, Tensor]:
        rows = rng.integers(len(samples), size=BATCH)
        return student.perceiving(
            student.net(torch.from_numpy(patches[rows])), samples[rows], False
        )

    descend(student.train(), losses, PHOTOGRAPH_STEPS, RATE)
    return student


def tune(
    student: Student, photographed: Path, filmed: Path, fold: int | None, seed: int
) -> Student:
    """On the films of the other folds, with photographs so that it does not forget them."""
    torch.manual_seed(seed)
    stills, films = Bank.load(photographed), Bank.load(filmed)
    groups = np.flatnonzero(films.samples["fold"][:, 0] != fold)
    rng, evening = np.random.default_rng(seed), pairs.class_weights(films.samples[groups])
    order = iter(np.resize(rng.permutation(groups), (CLIP_STEPS, FILMS_A_STEP)))

    def losses() -> dict[str, Tensor]:
        rows = (films, next(order)), (stills, rng.integers(len(stills.samples), size=STILLS_A_STEP))
        patches = np.concatenate([bank.patches[own] for bank, own in rows])
        samples = np.concatenate([bank.samples[own] for bank, own in rows])
        out = student.net(torch.from_numpy(patches).flatten(0, 1))
        seen = student.perceiving(out, samples.ravel(), True)
        return seen | student.deciding(out, samples, evening)

    # The first layers find edges, which are the same in clips, and cost a third of the time.
    student.train().net.trunk[:2].eval().requires_grad_(False)
    descend(student, losses, CLIP_STEPS, TUNING_RATE)
    return student


@torch.no_grad()
def encode(net: EncoderNet, bank: Bank, groups: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
    """Features, coverage and tilt of part of a bank, each as (groups, GROUP, ...)."""
    parts = []
    for batch in np.array_split(groups, len(groups) // 16 + 1):
        out = net(torch.from_numpy(bank.patches[batch]).flatten(0, 1))
        parts.append((out.features.transpose(0, 1), out.coverage.T.sigmoid(), out.tilt * TILT_UNIT))
    features, coverage, tilt = (
        torch.cat(column).unflatten(0, (-1, GROUP)) for column in zip(*parts, strict=True)
    )
    return features, coverage, tilt
