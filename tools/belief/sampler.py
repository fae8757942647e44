"""Liao and Cohen's own inference: particle messages inside a two-stage Gibbs sampler.

Sections 3.1 to 3.3. The shipped graph computes the same posterior in closed form.
"""

from __future__ import annotations

import itertools

import numpy as np
from numpy.random import Generator

from tools.belief.messages import log_gaussian, multiply, normalised
from tools.belief.model import NOISE, Potentials, Tree

SAMPLES = 100
ITERATIONS = 30

Mixture = tuple[np.ndarray, np.ndarray, np.ndarray]  # log weights, means and variances


def _choose(rng: Generator, log_weights: np.ndarray) -> np.ndarray:
    """One index for each row, by the Gumbel trick."""
    return np.asarray((log_weights + rng.gumbel(size=log_weights.shape)).argmax(-1))


def _log_terms(x: np.ndarray, mixture: Mixture) -> np.ndarray:
    log_weight, mean, variance = mixture
    return np.asarray(log_weight + log_gaussian(x[:, None], mean, variance))


def _log_density(x: np.ndarray, mixture: Mixture) -> np.ndarray:
    return np.asarray(np.logaddexp.reduce(_log_terms(x, mixture), axis=1))


def _draw_from_product(rng: Generator, mixtures: list[Mixture]) -> np.ndarray:
    picks = np.array(list(itertools.product(*(range(len(m[0])) for m in mixtures)))).T
    parts = [[array[pick] for array in m] for m, pick in zip(mixtures, picks, strict=True)]
    mass, mean, variance = multiply([(part[1], part[2]) for part in parts])
    chosen = rng.choice(len(mean), SAMPLES, p=normalised(mass + sum(part[0] for part in parts)))
    return rng.normal(mean[chosen], np.sqrt(variance[chosen]))


class _ClassModel:
    """One class's potentials, with one frame's observations."""

    def __init__(
        self, tree: Tree, potentials: Potentials, label: int, states: list[np.ndarray | None]
    ) -> None:
        self._tree, self._states = tree, states
        self._log_weight, self._mean, self._variance = (array[label] for array in potentials[1:])

    def _end(self, edge: int, end: int) -> Mixture:
        return self._log_weight[edge], self._mean[edge, :, end], self._variance[edge, :, end]

    def _particles(
        self, rng: Generator, node: int, messages: list[Mixture], own: list[Mixture]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Weighted particles of the node's observation times its incoming messages."""
        state, weights = self._states[node], np.zeros(SAMPLES)
        if state is None:  # equation 12; `own` edge keeps a leaf's proposal proper
            x = _draw_from_product(rng, messages + own)
            return x, weights - sum(_log_density(x, mixture) for mixture in own)
        x = rng.normal(state, NOISE**0.5, (SAMPLES, len(state)))  # equation 13
        return x, weights + sum(_log_density(x, message) for message in messages)

    def draw_states(self, rng: Generator, count: int) -> np.ndarray:
        """Step 2a: messages up the tree, then (count, nodes, dimensions) states down it."""
        tree, sent = self._tree, []
        inbox: list[list[Mixture]] = [[] for _ in range(tree.size)]
        for edge, (child, parent) in enumerate(tree.edges):
            x, weights = self._particles(rng, child, inbox[child], [self._end(edge, 0)])
            terms = weights[:, None] + _log_terms(x, self._end(edge, 0))
            inbox[parent].append((np.logaddexp.reduce(terms), *self._end(edge, 1)[1:]))
            sent.append((x, terms))
        x, weights = self._particles(rng, tree.root, inbox[tree.root], [])
        drawn = {tree.root: x[_choose(rng, np.tile(weights, (count, 1)))]}
        for edge, (child, parent) in reversed(list(enumerate(tree.edges))):
            (x, terms), (_, mean, variance) = sent[edge], self._end(edge, 1)
            fit = log_gaussian(drawn[parent][:, None], mean, variance)
            component = _choose(rng, fit + np.logaddexp.reduce(terms))
            drawn[child] = x[_choose(rng, terms.T[component])]
        return np.stack([drawn[node] for node in range(tree.size)], axis=1)

    def log_potential(self, x: np.ndarray) -> np.ndarray:
        """Equation 8, less K and the observation terms, which all classes share."""
        pairs = x[:, np.array(self._tree.edges)][:, :, None]
        terms = self._log_weight + log_gaussian(pairs, self._mean, self._variance).sum(-1)
        return np.asarray(np.logaddexp.reduce(terms, axis=-1).sum(-1))


def infer(
    tree: Tree,
    potentials: Potentials,
    states: np.ndarray,
    visible: np.ndarray,
    log_k: np.ndarray,
    rng: Generator,
) -> np.ndarray:
    """The class posterior: equation 9, averaged over the later half of the iterations."""
    seen = [state if flag else None for state, flag in zip(states, visible, strict=True)]
    models = [_ClassModel(tree, potentials, label, seen) for label in range(len(log_k))]
    labels, posteriors = np.arange(SAMPLES) % len(models), []
    for _ in range(ITERATIONS):
        counts = zip(*np.unique(labels, return_counts=True), strict=True)
        x = np.concatenate([models[label].draw_states(rng, count) for label, count in counts])
        joint = np.stack([model.log_potential(x) for model in models], axis=1)
        joint += potentials.log_prior - log_k
        labels = _choose(rng, joint)  # step 2b
        posteriors.append(normalised(joint).mean(axis=0))
    return np.asarray(np.mean(posteriors[ITERATIONS // 2 :], axis=0))
