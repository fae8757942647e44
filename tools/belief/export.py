"""Belief propagation as an ONNX graph: every message of the tree, up and then down, unrolled."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tools.belief.messages import log_normalisers
from tools.belief.model import NOISE, Potentials, Table, Tree, table

OPSET = 17
IR_VERSION = 8


class _Builder:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._numbers = itertools.count()

    def _name(self, value: str | np.ndarray | list[int]) -> str:
        if isinstance(value, str):
            return value
        array = np.array(value, np.int64 if isinstance(value, list) else np.float32)
        self.constants.append(numpy_helper.from_array(array, f"constant_{next(self._numbers)}"))
        return self.constants[-1].name

    def __call__(self, op: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        name = name or f"{op.lower()}_{next(self._numbers)}"
        self.nodes.append(helper.make_node(op, list(map(self._name, inputs)), [name], **attributes))
        return name

    def split(self, value: str, sizes: list[int], axis: int) -> list[str]:
        names = [f"part_{next(self._numbers)}" for _ in sizes]
        self.nodes.append(helper.make_node("Split", [value, self._name(sizes)], names, axis=axis))
        return names

    def branch(self, first: int, result: str, shape: Sequence[int]) -> onnx.GraphProto:
        """Moves the nodes from `first` on into a graph of their own."""
        self.nodes, own = self.nodes[:first], self.nodes[first:]
        return helper.make_graph(own, result, [], [_port(result, shape)])


def _port(name: str, shape: Sequence[int]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)


def _observe(
    op: _Builder, tables: list[Table], shapes: list[list[int]]
) -> tuple[list[str], str, str]:
    """Each node's table for this observation; the weighed states; and visibility as a column."""
    seen = op("Reshape", "visible", [-1, 1])
    states = op("Where", op("Cast", seen, to=onnx.TensorProto.BOOL), "states", np.zeros(1))
    weighed = op("Mul", states, seen)
    terms = op("Concat", op("Mul", weighed, states), weighed, seen, axis=1)
    rows = op.split(terms, [1] * len(tables), 0)
    beliefs = []
    for row, node, shape in zip(rows, tables, shapes, strict=True):
        slopes = np.concatenate([node.square, node.linear, node.constant[..., None]], axis=-1)
        flat = op("Gemm", row, slopes.reshape(node.hidden.size, -1).T, node.hidden.ravel())
        beliefs.append(op("Reshape", flat, shape))
    return beliefs, weighed, seen


def _onto(op: _Builder, tree: Tree, belief: str, node: int, edge: int) -> str:
    others = [1 + other for other, _ in tree.ends[node] if other != edge]
    return op("ReduceLogSumExp", belief, axes=others) if others else belief


def _pass_up(op: _Builder, tree: Tree, beliefs: list[str]) -> list[str]:
    """Updates the beliefs, and returns each edge's message."""
    upward = []
    for edge, (child, parent) in enumerate(tree.edges):
        upward.append(_onto(op, tree, beliefs[child], child, edge))
        beliefs[parent] = op("Add", beliefs[parent], upward[edge])
    return upward


def _pass_down(op: _Builder, tree: Tree, beliefs: list[str], upward: list[str]) -> None:
    """In the log domain, where taking a message out of a belief is a subtraction."""
    for edge, (child, parent) in reversed(list(enumerate(tree.edges))):
        downward = op("Sub", _onto(op, tree, beliefs[parent], parent, edge), upward[edge])
        beliefs[child] = op("Add", beliefs[child], downward)


def _expected_states(
    op: _Builder, tables: list[Table], weights: str, states: str, seen: str
) -> str:
    """Given its components, a node's state lies between their mean and its observation."""
    blocks = []
    for index, node in enumerate(tables):
        gain = node.variance / (node.variance + NOISE)
        block = np.zeros((*node.hidden.shape, 3, len(tables), gain.shape[-1]))
        block[:, :, :, index] = np.stack([node.mean, gain, -gain * node.mean], axis=2)
        blocks.append(block)
    matrix = np.concatenate(blocks, axis=1)
    averages = op("MatMul", op("Reshape", weights, [-1]), matrix.reshape(-1, matrix[0, 0].size))
    mean, gain, pull = op.split(
        op("Reshape", averages, [3 * len(tables), -1]), [len(tables)] * 3, 0
    )
    return op("Sum", mean, op("Mul", gain, states), op("Mul", pull, seen))


def graph(tree: Tree, potentials: Potentials) -> onnx.ModelProto:
    """States and visibility in; class posterior and inferred states out.

    A visibility between 0 and 1 raises that region's likelihood to its power: a fading memory.
    The posterior needs only the upward messages. Setting the optional input `descend` to false
    spares the downward ones, which are most of the work, and gives no inferred states.
    """
    potentials = Potentials(*(np.asarray(array, float) for array in potentials))
    classes, _, components, _, dimensions = potentials.mean.shape
    tables = [table(potentials, tree.choices(n, components), np.log) for n in range(tree.size)]
    shapes = [[classes, *tree.table_shape(node, components)] for node in range(tree.size)]
    op = _Builder()
    beliefs, states, seen = _observe(op, tables, shapes)
    upward = _pass_up(op, tree, beliefs)
    evidence = op("ReduceLogSumExp", op("Flatten", beliefs[tree.root]), axes=[1])
    offset = potentials.log_prior - log_normalisers(tree, potentials)
    posterior = op("Softmax", op("Add", evidence, offset[:, None]), axis=0)
    op("Reshape", posterior, [-1], name="posterior")

    always = len(op.nodes)
    _pass_down(op, tree, beliefs, upward)
    flat = op("Concat", *(op("Flatten", belief) for belief in beliefs), axis=1)
    weights = op("Mul", op("Exp", op("Sub", flat, evidence)), posterior)
    shape = tree.size, dimensions
    descent = op.branch(always, _expected_states(op, tables, weights, states, seen), shape)
    spared = op.branch(always, op("Identity", states), shape)
    op("If", "descend", name="inferred", then_branch=descent, else_branch=spared)

    descend = helper.make_tensor_value_info("descend", onnx.TensorProto.BOOL, [])
    op.constants.append(numpy_helper.from_array(np.array(True), "descend"))
    inputs = [_port("states", shape), _port("visible", [tree.size]), descend]
    outputs = [_port("posterior", [classes]), _port("inferred", shape)]
    body = helper.make_graph(op.nodes, "belief_propagation", inputs, outputs, op.constants)
    return helper.make_model(
        body, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION
    )
