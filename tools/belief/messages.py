"""Belief propagation in plain numpy, one class and one message at a time.

Slow and direct, and independent of the tables: this is what the ONNX graph is checked against.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator

import numpy as np

from tools.belief.model import NOISE, Potentials, Tree


def log_gaussian(x: np.ndarray, mean: np.ndarray, variance: np.ndarray | float) -> np.ndarray:
    return np.asarray(-0.5 * ((x - mean) ** 2 / variance + np.log(math.tau * variance)).sum(-1))


def normalised(log_weights: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(log_weights - np.logaddexp.reduce(log_weights, -1, keepdims=True)))


def multiply(gaussians: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, ...]:
    """The product of Gaussians, given as means and variances: its log mass, mean and variance."""
    (mean, variance), mass = gaussians[0], np.zeros(())
    for other_mean, other_variance in gaussians[1:]:
        total = variance + other_variance
        mass = mass + log_gaussian(mean, other_mean, total)
        mean = (mean * other_variance + other_mean * variance) / total
        variance = variance * other_variance / total
    return mass, mean, variance


def _propagate(
    tree: Tree, potentials: Potentials, states: np.ndarray, visible: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each class: the integral of all potentials, and each node's expected state."""
    components = potentials.log_weight.shape[-1]

    @functools.cache
    def terms(
        node: int, towards: int | None
    ) -> list[tuple[dict[int, int], np.ndarray, np.ndarray]]:
        return list(each_term(node, towards))

    def each_term(
        node: int, towards: int | None
    ) -> Iterator[tuple[dict[int, int], np.ndarray, np.ndarray]]:
        ends = tree.ends[node]
        seen = [(states[node].astype(float), np.array(NOISE))] if visible[node] else []
        for pick in itertools.product(range(components), repeat=len(ends)):
            parts = [(slice(None), e, m, end) for (e, end), m in zip(ends, pick, strict=True)]
            mass, mean, _ = multiply(
                [(potentials.mean[part], potentials.variance[part]) for part in parts] + seen
            )
            for _, edge, component, end in parts:
                if edge != towards:
                    mass = mass + message(tree.edges[edge][1 - end], edge)[component]
            yield {edge: m for _, edge, m, _ in parts}, mass, mean

    @functools.cache
    def message(node: int, edge: int) -> list[np.ndarray]:
        """Equation 10: the log weights of the mixture that `node` sends along `edge`."""
        return [
            potentials.log_weight[:, edge, component]
            + np.logaddexp.reduce(
                [m for pick, m, _ in terms(node, edge) if pick[edge] == component]
            )
            for component in range(components)
        ]

    expected = []
    for node in range(tree.size):  # equation 11
        _, masses, means = zip(*terms(node, None), strict=True)
        expected.append(np.einsum("ck,kcd->cd", normalised(np.transpose(masses)), np.array(means)))
    return np.logaddexp.reduce(masses), np.stack(expected, axis=1)


def log_normalisers(tree: Tree, potentials: Potentials) -> np.ndarray:
    """Each class's log K: the integral with nothing observed."""
    nothing = np.zeros((tree.size, potentials.mean.shape[-1]))
    return _propagate(tree, potentials, nothing, np.zeros(tree.size))[0]


def infer(
    tree: Tree, potentials: Potentials, states: np.ndarray, visible: np.ndarray, log_k: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The class posterior and every node's expected state."""
    evidence, expected = _propagate(tree, potentials, states, visible)
    posterior = normalised(potentials.log_prior + evidence - log_k)
    return posterior, np.einsum("c,cnd->nd", posterior, expected)
