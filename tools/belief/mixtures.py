"""Pair potentials by EM with missing data (Ghahramani and Jordan), sized by AIC."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tools.belief.messages import normalised
from tools.belief.model import NOISE, UNUSED, Potentials, Tree

ITERATIONS = 30
MIN_VARIANCE = NOISE + 0.1  # of observations, so that true states keep some spread


class Mixture(NamedTuple):
    weight: np.ndarray  # (components,)
    mean: np.ndarray  # (components, dimensions)
    variance: np.ndarray
    log_likelihood: float  # of one sample, on average

    def aic(self, independent_samples: float) -> float:
        parameters = self.weight.size - 1 + 2 * self.mean.size
        return 2 * parameters - 2 * self.log_likelihood * independent_samples


def fit_mixture(x: np.ndarray, seen: np.ndarray, components: int) -> Mixture:
    """`seen` flags the entries of `x` that were observed; the rest are not read."""
    x = np.where(seen, x, 0)
    seen = seen.astype(float)
    centred = (x - x.sum(0) / np.maximum(seen.sum(0), 1)) * seen
    along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
    share = np.eye(components)[along.argsort().argsort() * components // len(x)]
    for _ in range(ITERATIONS):
        count = share.T @ seen + 1e-6
        weight, mean = share.mean(0) + 1e-9, share.T @ x / count
        variance = np.maximum(share.T @ x**2 / count - mean**2, MIN_VARIANCE)
        log_joint = np.log(weight) - 0.5 * (
            x**2 @ (1 / variance).T
            - 2 * x @ (mean / variance).T
            + seen @ (mean**2 / variance + np.log(math.tau * variance)).T
        )
        share = normalised(log_joint)
    return Mixture(weight, mean, variance, float(np.logaddexp.reduce(log_joint, 1).mean()))


def fit_potentials(
    tree: Tree, classes: list[tuple[np.ndarray, np.ndarray, float]], most: int
) -> Potentials:
    """Each class is its states (n, nodes, d), their visibility (n, nodes), and the number of
    filmed people behind them. AIC counts people, since one person's frames are much alike."""
    dimensions = classes[0][0].shape[-1]
    log_weight = np.full((len(classes), len(tree.edges), most), UNUSED)
    mean = np.zeros((*log_weight.shape, 2, dimensions))
    variance = np.ones_like(mean)
    for label, (states, visible, people) in enumerate(classes):
        for edge, pair in enumerate(tree.edges):
            x = states[:, pair].reshape(len(states), -1)
            seen = visible[:, pair].repeat(dimensions, axis=1) > 0
            fits = [fit_mixture(x, seen, components) for components in range(1, most + 1)]
            best = fits[int(np.argmin([fit.aic(people) for fit in fits]))]
            used = label, edge, slice(len(best.weight))
            log_weight[used] = np.log(best.weight)
            mean[used] = best.mean.reshape(-1, 2, dimensions)
            variance[used] = best.variance.reshape(-1, 2, dimensions) - NOISE
    used_slots = slice((log_weight > UNUSED).sum(axis=-1).max())
    arrays = (array[:, :, used_slots] for array in (log_weight, mean, variance))
    return Potentials(np.zeros(len(classes)), *arrays)
