"""Belief propagation as an ONNX graph: every message of the tree, up and then down, unrolled."""

from __future__ import annotations

import itertools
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


def _observe(
    op: _Builder, tables: list[Table], shapes: list[list[int]]
) -> tuple[list[str], str, str]:
    """Each node's table for this observation; the masked states; and visibility as a column."""
    seen = op("Reshape", "visible", [-1, 1])
    states = op("Where", op("Cast", seen, to=onnx.TensorProto.BOOL), "states", np.zeros(1))
    rows = op.split(
        op("Concat", op("Mul", states, states), states, seen, axis=1), [1] * len(tables), 0
    )
    beliefs = []
    for row, node, shape in zip(rows, tables, shapes, strict=True):
        slopes = np.concatenate([node.square, node.linear, node.constant[..., None]], axis=-1)
        flat = op("Gemm", row, slopes.reshape(node.hidden.size, -1).T, node.hidden.ravel())
        beliefs.append(op("Reshape", flat, shape))
    return beliefs, states, seen


def _pass_messages(op: _Builder, tree: Tree, beliefs: list[str]) -> None:
    """In the log domain, where taking a message out of a belief is a subtraction."""

    def onto(node: int, edge: int) -> str:
        others = [1 + other for other, _ in tree.ends[node] if other != edge]
        return op("ReduceLogSumExp", beliefs[node], axes=others) if others else beliefs[node]

    upward = []
    for edge, (child, parent) in enumerate(tree.edges):
        upward.append(onto(child, edge))
        beliefs[parent] = op("Add", beliefs[parent], upward[edge])
    for edge, (child, parent) in reversed(list(enumerate(tree.edges))):
        downward = op("Sub", onto(parent, edge), upward[edge])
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
    return op("Sum", mean, op("Mul", gain, states), op("Mul", pull, seen), name="inferred")


def graph(tree: Tree, potentials: Potentials) -> onnx.ModelProto:
    """States and visibility in; class posterior and inferred states out."""
    potentials = Potentials(*(np.asarray(array, float) for array in potentials))
    classes, _, components, _, dimensions = potentials.mean.shape
    tables = [table(potentials, tree.choices(n, components), np.log) for n in range(tree.size)]
    shapes = [[classes, *tree.table_shape(node, components)] for node in range(tree.size)]
    op = _Builder()
    beliefs, states, seen = _observe(op, tables, shapes)
    _pass_messages(op, tree, beliefs)
    flat = [op("Flatten", belief) for belief in beliefs]
    evidence = op("ReduceLogSumExp", flat[tree.root], axes=[1])
    offset = potentials.log_prior - log_normalisers(tree, potentials)
    logits = op("Add", evidence, offset[:, None])
    posterior = op("Softmax", logits, axis=0)
    op("Reshape", posterior, [-1], name="posterior")
    weights = op("Mul", op("Exp", op("Sub", op("Concat", *flat, axis=1), evidence)), posterior)
    _expected_states(op, tables, weights, states, seen)

    def port(name: str, *shape: int) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)

    inputs = [port("states", tree.size, dimensions), port("visible", tree.size)]
    outputs = [port("posterior", classes), port("inferred", tree.size, dimensions)]
    body = helper.make_graph(op.nodes, "belief_propagation", inputs, outputs, op.constants)
    return helper.make_model(
        body, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION
    )
