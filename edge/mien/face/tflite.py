"""Reads the graph of a TensorFlow Lite file. It is meant for files whose checksum is known."""

from __future__ import annotations

import struct
from typing import NamedTuple

import numpy as np

# Numbers from TensorFlow Lite's schema.fbs: those of operators and types, then of tables' fields.
OPERATORS = {
    0: "add",
    2: "concatenate",
    3: "convolve",
    4: "depthwise",
    6: "dequantize",
    17: "max_pool",
    19: "relu",
    22: "reshape",
    34: "pad",
    54: "prelu",
}
TYPES = ("<f4", "<f2", "<i4")
MODEL_CODES, MODEL_GRAPHS, MODEL_BUFFERS = 1, 2, 4
GRAPH_TENSORS, GRAPH_INPUTS, GRAPH_OUTPUTS, GRAPH_OPERATORS = range(4)
TENSOR_SHAPE, TENSOR_TYPE, TENSOR_BUFFER, TENSOR_NAME = range(4)
OPERATOR_CODE, OPERATOR_INPUTS, OPERATOR_OUTPUTS = range(3)
CODE_NUMBER = BUFFER_DATA = 0


class Operator(NamedTuple):
    kind: str
    inputs: list[int]
    output: int


class Graph(NamedTuple):
    """Tensors go by number."""

    operators: list[Operator]
    shapes: list[list[int]]
    constants: dict[int, np.ndarray]
    input: int
    outputs: dict[str, int]  # by name


class Table(NamedTuple):
    """A FlatBuffers table. A field that is absent is zero or empty."""

    file: bytes
    start: int

    def number(self, field: int, form: str) -> int:
        place = self._find(field)
        return self._read(form, place) if place else 0

    def array(self, field: int, dtype: str) -> np.ndarray:
        return np.frombuffer(self.file, dtype, *self._vector(field))

    def tables(self, field: int) -> list[Table]:
        count, first = self._vector(field)
        return [Table(self.file, self._follow(first + 4 * index)) for index in range(count)]

    def _read(self, form: str, place: int) -> int:
        return int(struct.unpack_from(f"<{form}", self.file, place)[0])

    def _follow(self, place: int) -> int:
        return place + self._read("I", place)

    def _find(self, field: int) -> int:
        index, entry = self.start - self._read("i", self.start), 4 + 2 * field
        offset = self._read("H", index + entry) if entry < self._read("H", index) else 0
        return offset and self.start + offset

    def _vector(self, field: int) -> tuple[int, int]:
        """Its length, and the place of its first item."""
        place = self._find(field)
        return (self._read("I", self._follow(place)), self._follow(place) + 4) if place else (0, 0)


def read(file: bytes) -> Graph:
    model = Table(file, int.from_bytes(file[:4], "little"))
    (graph,) = model.tables(MODEL_GRAPHS)
    kinds = [OPERATORS[code.number(CODE_NUMBER, "b")] for code in model.tables(MODEL_CODES)]
    buffers, tensors = model.tables(MODEL_BUFFERS), graph.tables(GRAPH_TENSORS)
    shapes, constants = [tensor.array(TENSOR_SHAPE, "<i4").tolist() for tensor in tensors], {}
    for number, tensor in enumerate(tensors):
        data = buffers[tensor.number(TENSOR_BUFFER, "I")].array(BUFFER_DATA, "u1")
        if data.size:
            dtype = TYPES[tensor.number(TENSOR_TYPE, "b")]
            constants[number] = data.view(dtype).reshape(shapes[number])
    operators = [
        Operator(
            kinds[operator.number(OPERATOR_CODE, "I")],
            operator.array(OPERATOR_INPUTS, "<i4").tolist(),
            operator.array(OPERATOR_OUTPUTS, "<i4").item(),
        )
        for operator in graph.tables(GRAPH_OPERATORS)
    ]
    outputs = {
        tensors[number].array(TENSOR_NAME, "u1").tobytes().decode(): number
        for number in graph.array(GRAPH_OUTPUTS, "<i4").tolist()
    }
    return Graph(operators, shapes, constants, graph.array(GRAPH_INPUTS, "<i4").item(), outputs)
