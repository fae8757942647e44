"""Train the classifier: projections first, then potentials by EM, then both for the decision."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from mien.events import CLASSES, NEUTRAL
from mien.face.geometry import REGIONS
from mien.face.observation import MOTION_PARAMETERS
from mien.recognise.expressions.classifier import VIEW
from tools.belief.mixtures import fit_potentials
from tools.belief.model import FACE
from tools.training.classifier_net import STATE, BeliefNet, Projection
from tools.training.encoder_net import FEATURES, PerRegion
from tools.training.muon import Muon
from tools.training.pairs import Targets, decision_loss

PROJECTION_STEPS, BELIEF_STEPS, BATCH = 2000, 1500, 512
MOST_COMPONENTS = 3
WEIGHT_DECAY = 0.02
LIKELIHOOD_WEIGHT = 0.01  # keeps the potentials a model of the states, for inferring hidden ones
# The encoder has seen these people, so its features are cleaner here than on strangers. So each
# example is blurred by noise, moved part of the way from one face to another, and made larger or
# smaller region by region.
NOISE = torch.tensor(
    [0.6] * FEATURES + [0.5] * FEATURES + [0.25] * len(MOTION_PARAMETERS) + [0.2] * VIEW
)
OTHER_FACE, OTHER_SIZE = 0.5, 0.3

Fitted = tuple[Projection, BeliefNet]


class Examples(NamedTuple):
    evidence: Tensor  # (n, 9, inputs): `classifier.evidence`, or a change's features alone
    visible: Tensor  # (n, 9)
    wanted: Targets
    person: np.ndarray  # -1 for a photograph

    def scale(self) -> Tensor:
        return 1 / (
            self.evidence[:: len(self.person) // 20_000 + 1].square().mean(0).sqrt()[:, None] + 1e-3
        )

    def batch(self, projection: Projection) -> tuple[Tensor, Tensor, Targets]:
        """Varied states, with some more regions hidden."""
        rows = torch.randint(len(self.person), (BATCH,))
        evidence = self.evidence[rows].transpose(0, 1).contiguous()
        if (inputs := evidence.shape[-1]) > FEATURES:
            _as_on_other_faces(evidence, self.wanted.moved[rows])
        noise = NOISE[:inputs] / projection.scale * torch.randn(evidence.shape)
        states = projection(evidence + noise)
        visible = self.visible[rows].T * (torch.rand(len(REGIONS), BATCH) > 0.08)
        return states, visible, Targets(*(column[rows] for column in self.wanted))


def _as_on_other_faces(evidence: Tensor, moved: Tensor) -> None:
    look, moves = evidence[..., :FEATURES], evidence[..., FEATURES:-VIEW]  # change, then motion
    one, other = look[:, torch.multinomial(1.001 - moved, 2 * BATCH, True)].chunk(2, 1)
    growth = (OTHER_SIZE * torch.randn(len(REGIONS), BATCH, 1)).expm1()
    look += OTHER_FACE * (one - other) + growth * moves[..., :FEATURES]
    moves *= 1 + growth


def descend(
    projection: Projection,
    head: nn.Module,
    loss: Callable[[], Tensor],
    steps: int,
    rates: tuple[float, float],
) -> None:
    """`rates` are the projection's and the head's, and fall to nothing."""
    layers = projection.hidden, projection.state
    optimisers = (
        Muon([layer.weight for layer in layers], WEIGHT_DECAY),
        torch.optim.Adam([layer.bias for layer in layers], fused=True),
        torch.optim.Adam(head.parameters(), fused=True),
    )
    for step in range(steps):
        loss().backward()
        for optimiser, rate in zip(optimisers, (rates[0], *rates), strict=True):
            optimiser.param_groups[0]["lr"] = rate * (1 - step / steps)
            optimiser.step()
            optimiser.zero_grad()


def _fit_projection(examples: Examples) -> Projection:
    """States that tell the classes apart, each region on its own and all together."""
    projection, votes = Projection(examples.scale()), PerRegion(STATE, len(CLASSES))

    def loss() -> Tensor:
        states, visible, wanted = examples.batch(projection)
        own = votes(states)
        together = (own * visible[..., None]).sum(0) / 5
        alone = (decision_loss(own, wanted) * visible).mean()
        return decision_loss(together, wanted).mean() + 0.2 * alone + 0.01 * states.square().mean()

    descend(projection, votes, loss, PROJECTION_STEPS, (2e-2, 5e-3))
    return projection


@torch.no_grad()
def _fit_by_likelihood(examples: Examples, projection: Projection, most: int) -> BeliefNet:
    wanted, classes = examples.wanted, []
    label = torch.where(wanted.moved > 0, wanted.label, NEUTRAL)
    for index in range(len(CLASSES)):
        rows = torch.multinomial((label == index) * wanted.telling, 2000, replacement=True)
        states = projection(examples.evidence[rows].transpose(0, 1)).transpose(0, 1)
        people = len(np.unique(examples.person[rows.numpy()]))
        classes.append((states.double().numpy(), examples.visible[rows].numpy(), float(people)))
    return BeliefNet(fit_potentials(FACE, classes, most))


def tuning_loss(logits: Tensor, wanted: Targets) -> Tensor:
    label = torch.where(wanted.moved > 0, wanted.label, NEUTRAL)
    likelihood = logits.gather(1, label[:, None])[:, 0] * wanted.telling
    return (decision_loss(logits, wanted) - LIKELIHOOD_WEIGHT * likelihood).mean()


def fit(examples: Examples, with_control: bool) -> list[Fitted]:
    """The control comes second. It has one component on an edge, so its messages say nothing."""
    start, sizes = _fit_projection(examples), (MOST_COMPONENTS, 1)
    return [_fit_belief(examples, start, most) for most in sizes[: 1 + with_control]]


def _fit_belief(examples: Examples, start: Projection, most: int) -> Fitted:
    projection = copy.deepcopy(start)
    belief = _fit_by_likelihood(examples, projection, most)
    # Mixtures fitted edge by edge count a node once for each of its edges, and neighbouring
    # regions say much the same. Starting broad makes up for both.
    belief.log_variance.data += 2

    def loss() -> Tensor:
        states, visible, wanted = examples.batch(projection)
        return tuning_loss(belief(states, visible), wanted)

    descend(projection, belief, loss, BELIEF_STEPS, (6e-3, 2e-2))
    return projection, belief
