"""Muon (Jordan and others, 2024): momentum, with each layer's update made orthogonal.

torch's own takes only single matrices, and works in bfloat16, which most processors emulate.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
QUINTIC = (3.4445, -4.775, 2.0315)  # drives singular values towards 1 in five rounds


def _orthogonal(matrices: Tensor) -> Tensor:
    if matrices.shape[-2] > matrices.shape[-1]:
        return _orthogonal(matrices.mT).mT
    a, b, c = QUINTIC
    x = matrices / (matrices.norm(dim=(-2, -1), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = a * x + (b * gram + c * gram @ gram) @ x
    return x


class Muon(torch.optim.Optimizer):
    """For convolutions, matrices and stacks of matrices. Its rate means what AdamW's does."""

    def __init__(self, weights: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(weights, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            if weight.grad is None:
                continue
            average = self.state[weight].setdefault("average", torch.zeros_like(weight))
            update = weight.grad.lerp(average.lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM)
            update = _orthogonal(update.flatten(1) if weight.ndim == 4 else update)
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            size = 0.2 * max(update.shape[-2:]) ** 0.5
            weight.sub_(update.reshape(weight.shape), alpha=group["lr"] * size)
