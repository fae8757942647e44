"""The tree of regions, and the Gaussian mixtures on its edges (Liao and Cohen, equations 2 to 4).

Choosing one component on each of a node's edges leaves a product of Gaussians in that node's
state, which integrates in closed form. So a message is exactly a mixture with the components of
its edge, and passing it means passing their weights. A node's table holds that integral for
every choice of components.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mien.face.geometry import REGIONS

Array = Any  # numpy's or torch's: training and export share this arithmetic
NOISE = 0.3  # variance of an observed state round the true one
UNUSED = -1e4  # log weight of a component that AIC did not ask for


@dataclass(frozen=True)
class Tree:
    edges: tuple[tuple[int, int], ...]  # (child, parent), each after all the edges below it

    @property
    def size(self) -> int:
        return len(self.edges) + 1

    @property
    def root(self) -> int:
        return self.edges[-1][1]

    @cached_property
    def ends(self) -> list[list[tuple[int, int]]]:
        """For each node, its edges in rising order, and which end of each it is."""
        return [
            [(edge, pair.index(node)) for edge, pair in enumerate(self.edges) if node in pair]
            for node in range(self.size)
        ]

    def table_shape(self, node: int, components: int) -> list[int]:
        """One axis for each edge of the tree, so that tables and messages broadcast."""
        return [components if node in pair else 1 for pair in self.edges]

    def choices(self, node: int, components: int) -> np.ndarray:
        """(choices, edges, components, 2) flags: the Gaussians in each of a node's products."""
        picks = list(itertools.product(range(components), repeat=len(self.ends[node])))
        flags = np.zeros((len(picks), len(self.edges), components, 2), np.float32)
        for row, pick in enumerate(picks):
            for (edge, end), component in zip(self.ends[node], pick, strict=True):
                flags[row, edge, component, end] = 1
        return flags


FACE = Tree(
    tuple(
        (REGIONS.index(child), REGIONS.index(parent))
        for child, parent in (
            ("left_brow", "left_eye"),
            ("right_brow", "right_eye"),
            ("left_eye", "nose"),
            ("right_eye", "nose"),
            ("left_cheek", "mouth"),
            ("right_cheek", "mouth"),
            ("chin", "mouth"),
            ("nose", "mouth"),
        )
    )
)


class Potentials(NamedTuple):
    log_prior: Array  # (classes,)
    log_weight: Array  # (classes, edges, components)
    mean: Array  # (classes, edges, components, 2, dimensions): the child's, then the parent's
    variance: Array  # the same shape

    @classmethod
    def among(cls, parameters: dict[str, np.ndarray]) -> Potentials:
        """From a model's stored parameters."""
        return cls(*(parameters[name].astype(float) for name in cls._fields))


class Table(NamedTuple):
    """One node's log integrals, as a linear function of (v z^2, v z, v), where v is visibility."""

    hidden: Array  # (classes, choices)
    square: Array  # (classes, choices, dimensions)
    linear: Array
    constant: Array  # (classes, choices)
    mean: Array  # (classes, choices, dimensions): the product's, before any observation
    variance: Array


def table(potentials: Potentials, choices: Array, log: Callable[[Array], Array]) -> Table:
    """`choices` is the node's `Tree.choices`. An edge's weights go into its child's table."""
    classes, dimensions = len(potentials.log_prior), potentials.mean.shape[-1]
    picked = choices.reshape(len(choices), -1)
    means = potentials.mean.reshape(classes, -1, dimensions)
    precisions = 1 / potentials.variance.reshape(classes, -1, dimensions)
    variance = 1 / (picked @ precisions)
    mean = picked @ (precisions * means) * variance
    factors = picked @ (log(precisions / math.tau) - precisions * means**2)
    mass = (factors + mean**2 / variance + log(math.tau * variance)).sum(-1) / 2
    as_child = choices[..., 0].reshape(len(choices), -1)
    weights = potentials.log_weight.reshape(classes, -1) @ as_child.T
    spread = variance + NOISE
    constant = -(mean**2 / spread + log(math.tau * spread)).sum(-1) / 2
    return Table(mass + weights, -0.5 / spread, mean / spread, constant, mean, variance)
