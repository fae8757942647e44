"""Liao and Cohen's classifier: a state for each region, then belief propagation between them."""

from __future__ import annotations

import zipfile
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.errors import MienError
from mien.face.comparison import ChangeEncoder
from mien.face.encoder import Encoder
from mien.face.reading import Reading
from mien.package import runtime

PROJECTION = ("hidden_weight", "hidden_bias", "state_weight", "state_bias")
STATE_LIMIT = 3.0
VIEW = 4  # inputs that all regions share: the head's tilt, and its change from rest


class Belief(NamedTuple):
    posterior: np.ndarray  # by events.CLASSES
    states: np.ndarray  # (9, n): the regions' expected states, hidden ones included


def read_parameters(file: Path) -> dict[str, np.ndarray]:
    """The projections and pair potentials that training left beside the graph."""
    try:
        with np.load(file) as archive:
            parameters = dict(archive)
        version = int(parameters["format"])
    except (OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile) as error:
        raise MienError(f"{file}: not a classifier's parameters; {runtime.CURE}") from error
    if version > runtime.MODEL_FORMAT:
        raise MienError(f"{file}: written in format {version} by a later mien; upgrade mien")
    return _from_format_1(parameters) if version == 1 else parameters


def _from_format_1(parameters: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Such a model gives no weight to the head's tilt, and has no memory of a hidden region."""
    weight = np.pad(parameters["hidden_weight"], ((0, 0), (0, VIEW), (0, 0)))
    return {**parameters, "hidden_weight": weight, "fade": np.zeros(())}


def evidence(look: np.ndarray, change: np.ndarray, travel: np.ndarray) -> np.ndarray:
    """What the projections take, as (..., 9, n).

    `look` is each region's features followed by the head's tilt, and `change` is how far that
    is from rest. `travel` is each region's recent motion.
    """
    parts = look[..., :-2], change[..., :-2], travel, look[..., -2:], change[..., -2:]
    return np.concatenate(parts, axis=-1, dtype=np.float32)


class Classifier:
    """`encoder` gives its features, unless they are those that every reading has."""

    def __init__(
        self,
        parameters: dict[str, np.ndarray],
        graph: Path,
        encoder: Encoder | ChangeEncoder | None = None,
    ) -> None:
        self._projection = [parameters[name] for name in PROJECTION]
        self.fade = float(parameters["fade"])  # seconds in which a hidden region is forgotten
        self._graph = runtime.open_graph(graph)
        self.encoder = encoder

    def read(self, reading: Reading) -> Reading:
        return self.encoder.read_again(reading) if isinstance(self.encoder, Encoder) else reading

    def states(self, evidence: np.ndarray) -> np.ndarray:
        """Each region's `evidence`, projected small."""
        hidden_weight, hidden_bias, state_weight, state_bias = self._projection
        hidden = np.maximum(evidence[:, None] @ hidden_weight + hidden_bias, 0)
        return np.asarray(STATE_LIMIT * np.tanh(hidden @ state_weight + state_bias)[:, 0])

    def infer(self, states: np.ndarray, visible: np.ndarray) -> Belief:
        """`visible` is nine float32 weights. The state of a region at 0 has no effect."""
        inputs = {"states": states, "visible": visible}
        return Belief(*self._graph.run(["posterior", "inferred"], inputs))

    def posterior(self, states: np.ndarray, visible: np.ndarray) -> np.ndarray:
        """`infer`'s posterior alone, at less than half the cost."""
        inputs = {"states": states, "visible": visible, "descend": np.array(False)}
        return np.asarray(self._graph.run(["posterior"], inputs)[0])

    def likeness(self, states: np.ndarray, visible: np.ndarray) -> np.ndarray:
        """The posterior if all classes were equally common. One region cannot outweigh neutral."""
        odds = self.posterior(states, visible) / self._prior
        return np.asarray(odds / odds.sum())

    @cached_property
    def _prior(self) -> np.ndarray:
        regions, _, size = self._projection[2].shape
        return self.posterior(np.zeros((regions, size), np.float32), np.zeros(regions, np.float32))
