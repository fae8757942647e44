"""The ONNX graph against plain numpy, brute force and the paper's sampler; and EM."""

import itertools

import numpy as np
import onnx
import pytest

from mien.package import runtime
from mien.recognise.expressions.classifier import read_parameters
from mien.recognise.model import Model
from tools.belief import export, messages, sampler
from tools.belief.mixtures import fit_mixture, fit_potentials
from tools.belief.model import FACE, NOISE, UNUSED, Potentials, Tree

CHAIN = Tree(((0, 1), (2, 1)))


@pytest.fixture(scope="module")
def shipped():
    potentials = Potentials.among(read_parameters(runtime.model_file(None, runtime.PARAMETERS)))
    return potentials, messages.log_normalisers(FACE, potentials)


def typical_states(potentials, rng):
    """Between neutral's and one expression's, where the posterior is least certain."""
    best = potentials.log_weight.argmax(-1)
    label, share = rng.integers(6), rng.random()
    means = [
        [potentials.mean[c, edge, best[c, edge], end] for (edge, end), *_ in FACE.ends]
        for c in (label, -1)
    ]
    states = share * np.array(means[0]) + (1 - share) * np.array(means[1])
    return (states + rng.normal(0, 0.5, states.shape)).clip(-3, 3).astype(np.float32)


def test_the_graph_matches_numpy_under_all_512_masks(shipped):
    (potentials, log_k), classifier, rng = shipped, Model().first, np.random.default_rng(0)
    for mask in itertools.product((0, 1), repeat=9):
        states, visible = typical_states(potentials, rng), np.float32(mask)
        posterior, inferred = messages.infer(FACE, potentials, states, visible, log_k)
        belief = classifier.infer(states, visible)
        np.testing.assert_allclose(belief.posterior, posterior, atol=1e-3)
        np.testing.assert_allclose(belief.states, inferred, atol=1e-2)
        np.testing.assert_array_equal(classifier.posterior(states, visible), belief.posterior)


def test_what_a_hidden_region_shows_has_no_effect(shipped):
    states = typical_states(shipped[0], np.random.default_rng(1))
    visible = np.float32([1, 1, 1, 1, 1, 1, 1, 0, 0])
    spoiled = np.where(visible[:, None], states, np.float32(np.nan))
    plain, other = (Model().first.infer(own, visible) for own in (states, spoiled))
    np.testing.assert_array_equal(plain.posterior, other.posterior)
    np.testing.assert_array_equal(plain.states, other.states)


def brute_force(potentials, states, visible):
    """The joint density of three one-dimensional states, summed on a grid."""
    grid = np.linspace(-8, 8, 81)
    nodes = np.meshgrid(grid, grid, grid, indexing="ij", sparse=True)

    def gaussian(x, mean, variance):
        return np.exp(-((x - mean) ** 2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)

    joint = 0
    evidence = []
    for prior, weights, means, variances in zip(*potentials, strict=True):
        density = 1
        for edge, pair in enumerate(CHAIN.edges):
            density = density * sum(
                np.exp(weight)
                * gaussian(nodes[pair[0]], mean[0, 0], variance[0, 0])
                * gaussian(nodes[pair[1]], mean[1, 0], variance[1, 0])
                for weight, mean, variance in zip(
                    weights[edge], means[edge], variances[edge], strict=True
                )
            )
        density = density / density.sum() * np.exp(prior)
        for node in np.flatnonzero(visible):
            density = density * gaussian(states[node, 0], nodes[node], NOISE)
        evidence.append(density.sum())
        joint = joint + density
    return evidence / joint.sum(), [[(joint * x).sum() / joint.sum()] for x in nodes]


@pytest.mark.parametrize("seed", range(3))
def test_the_graph_is_exact_on_a_small_tree(seed, tmp_path):
    rng, shape = np.random.default_rng(seed), (3, 2, 2, 2, 1)
    potentials = Potentials(
        np.log(rng.dirichlet([3] * 3)),
        np.log(rng.dirichlet([3] * 2, (3, 2))),
        rng.normal(0, 1, shape),
        rng.uniform(0.3, 1.5, shape),
    )
    onnx.save(export.graph(CHAIN, potentials), tmp_path / "small.onnx")
    graph = runtime.open_graph(tmp_path / "small.onnx")
    for mask in itertools.product((0, 1), repeat=3):
        inputs = {"states": np.float32(rng.normal(0, 1, (3, 1))), "visible": np.float32(mask)}
        for ours, exact in zip(
            graph.run(None, inputs), brute_force(potentials, **inputs), strict=True
        ):
            np.testing.assert_allclose(ours, exact, atol=1e-4)


def test_the_sampler_comes_close_to_the_graph(shipped):
    (potentials, log_k), classifier, rng = shipped, Model().first, np.random.default_rng(2)
    distances = []
    for hidden in ([], [7, 8], [0, 1, 2, 3], [0, 2, 5]):
        states, visible = typical_states(potentials, rng), np.ones(9, np.float32)
        visible[hidden] = 0
        sampled = sampler.infer(FACE, potentials, states, visible, log_k, rng)
        distances.append(abs(sampled - classifier.infer(states, visible).posterior).sum() / 2)
    assert max(distances) < 0.15


def two_clusters(rng, count):
    second = rng.random(count) < 0.3
    return np.where(second[:, None], [3, 3, -2, 0], [-1, 0, 2, 0]) + rng.normal(0, 0.8, (count, 4))


def test_em_finds_the_clusters_without_reading_missing_entries():
    rng = np.random.default_rng(0)
    x, seen = two_clusters(rng, 3000), rng.random((3000, 4)) > 0.3
    mixture = fit_mixture(np.where(seen, x, np.nan), seen, 2)
    order = mixture.weight.argsort()
    np.testing.assert_allclose(mixture.weight[order], [0.3, 0.7], atol=0.03)
    np.testing.assert_allclose(mixture.mean[order], [[3, 3, -2, 0], [-1, 0, 2, 0]], atol=0.12)
    np.testing.assert_allclose(mixture.variance, 0.64, atol=0.12)


def test_aic_gives_each_class_the_components_that_it_has():
    rng = np.random.default_rng(0)
    classes = [
        (x.reshape(-1, 2, 2), np.ones((len(x), 2)), 300)
        for x in (rng.normal(0, 1, (1000, 4)), two_clusters(rng, 1000))
    ]
    potentials = fit_potentials(Tree(((0, 1),)), classes, most=3)
    assert (potentials.log_weight > UNUSED).sum(axis=(1, 2)).tolist() == [1, 2]
