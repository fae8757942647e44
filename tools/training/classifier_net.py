"""The classifier as a trainable network: state projections, and the unrolled upward messages."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn

from mien.recognise.expressions.classifier import PROJECTION, STATE_LIMIT
from tools.belief.model import FACE, UNUSED, Potentials, table
from tools.training.encoder_net import PerRegion

STATE, WIDTH = 6, 64  # numbers a region, and on the way to them
MIN_VARIANCE = 0.1


class Projection(nn.Module):
    """`mien.recognise.expressions.classifier.Classifier.states`, over (9, batch, n)."""

    def __init__(self, scale: Tensor) -> None:
        super().__init__()
        self.scale = scale  # (9, 1, n), to bring every input to about unit size
        self.hidden, self.state = PerRegion(scale.shape[-1], WIDTH), PerRegion(WIDTH, STATE)

    def forward(self, evidence: Tensor) -> Tensor:
        return STATE_LIMIT * self.state(self.hidden(evidence * self.scale).relu()).tanh()

    def _tensors(self) -> dict[str, Tensor]:
        layers = (self.hidden.weight, self.hidden.bias, self.state.weight, self.state.bias)
        return {name: layer.data for name, layer in zip(PROJECTION, layers, strict=True)}

    def arrays(self) -> dict[str, np.ndarray]:
        tensors = self._tensors()
        tensors["hidden_weight"] = tensors["hidden_weight"] * self.scale.transpose(1, 2)
        return {name: tensor.numpy() for name, tensor in tensors.items()}

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.from_numpy(arrays[name]))
        self.hidden.weight.data /= self.scale.transpose(1, 2)


class BeliefNet(nn.Module):
    def __init__(self, start: Potentials) -> None:
        super().__init__()
        log_prior, log_weight, mean, variance = (
            torch.tensor(a, dtype=torch.float32) for a in start
        )
        self.log_prior, self.log_weight = nn.Parameter(log_prior), nn.Parameter(log_weight)
        self.mean = nn.Parameter(mean)
        self.log_variance = nn.Parameter((variance - MIN_VARIANCE).clamp_min(0.05).log())
        self._unused = log_weight < UNUSED / 2
        components = log_weight.shape[-1]
        self._choices = [torch.from_numpy(FACE.choices(n, components)) for n in range(FACE.size)]
        self._shapes = [FACE.table_shape(node, components) for node in range(FACE.size)]

    def potentials(self) -> Potentials:
        log_weight = self.log_weight.masked_fill(self._unused, UNUSED).log_softmax(-1)
        variance = self.log_variance.exp() + MIN_VARIANCE
        return Potentials(self.log_prior.log_softmax(0), log_weight, self.mean, variance)

    def forward(self, states: Tensor, visible: Tensor) -> Tensor:
        """log P(states, class) as (batch, classes), from (9, batch, STATE) and (9, batch)."""
        potentials = self.potentials()
        terms = torch.cat([states**2, states, torch.ones_like(states[..., :1])], -1)
        terms = nn.functional.pad(terms * visible[..., None], (0, 0, 0, 1))  # a blind row gives K
        beliefs = []
        for node, shape in enumerate(self._shapes):
            own = table(potentials, self._choices[node], torch.log)
            slopes = torch.cat([own.square, own.linear, own.constant[..., None]], -1)
            belief = slopes @ terms[node].T + own.hidden[..., None]
            beliefs.append(belief.view(len(belief), *shape, -1))
        for edge, (child, parent) in enumerate(FACE.edges):
            below = [1 + other for other, _ in FACE.ends[child] if other != edge]
            message = beliefs[child].logsumexp(below, True) if below else beliefs[child]
            beliefs[parent] = beliefs[parent] + message
        evidence = beliefs[FACE.root].flatten(1, -2).logsumexp(1).T
        return evidence[:-1] - evidence[-1] + potentials.log_prior
