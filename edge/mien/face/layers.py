"""Runs BlazeFace and the Face Mesh on grey pictures, a whole block of operators at a time.

Both are chains of one kind of block, which ext/layer.c computes in a single pass. General
runtimes make four or five passes, and take over twice the instructions on Arm.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from mien.face._layer import CompiledLayer
from mien.face.tflite import Graph

GROUP, QUAD = 8, 4  # as in ext/layer.h
BEFORE, AFTER = 1, 5  # pixels of zeros round a picture, for padding and for reading whole quads
INSIDE = np.s_[BEFORE:-AFTER, BEFORE:-AFTER]


@dataclass
class Block:
    source: int  # a tensor's number
    weights: np.ndarray  # (outputs, height, width, inputs)
    biases: np.ndarray
    depthwise: np.ndarray | None = None  # (9, inputs)
    shortcut: bool = False
    leaks: np.ndarray | float = 1.0


class Layers:
    """Fill `input`, a square of grey values, and `run`."""

    def __init__(self, graph: Graph) -> None:
        blocks, parts = _fuse(graph)
        kept = {target for output in graph.outputs.values() for target in parts[output]}
        last_reader = {block.source: target for target, block in blocks.items()}
        pictures = {graph.input: _picture(graph.shapes[graph.input][1], 1)}
        spare: dict[tuple[int, int], list[np.ndarray]] = defaultdict(list)  # warm in the cache
        sizes = {
            target: (graph.shapes[target][1], _whole(len(block.biases), GROUP))
            for target, block in blocks.items()
        }
        self._layers = []
        for target, block in blocks.items():
            size = sizes[target]
            pictures[target] = spare[size].pop() if spare[size] else _picture(*size)
            self._layers.append(_compile(block, pictures[block.source], pictures[target]))
            if last_reader[block.source] == target and block.source not in {graph.input, *kept}:
                spare[sizes[block.source]].append(pictures[block.source])
        self.input = pictures[graph.input][INSIDE][..., 0]
        self._outputs = {
            name: [pictures[k][INSIDE][..., : graph.shapes[k][3]] for k in parts[output]]
            for name, output in graph.outputs.items()
        }

    def run(self) -> dict[str, np.ndarray]:
        """The outputs by name, flattened."""
        for layer in self._layers:
            layer.run()
        return {name: np.concatenate(parts, axis=None) for name, parts in self._outputs.items()}


def _fuse(graph: Graph) -> tuple[dict[int, Block], dict[int, list[int]]]:
    """The blocks by the tensor that each writes, and which of those make up every other tensor."""
    constants, parts = dict(graph.constants), {graph.input: [graph.input]}
    filters: dict[int, list[np.ndarray]] = {}
    blocks: dict[int, Block] = {}
    for kind, inputs, output in graph.operators:
        values = [constants[k] for k in inputs if k in constants]
        sources = [part for k in inputs for part in parts.get(k, [])]
        if kind == "dequantize":
            constants[output] = values[0].astype(np.float32)
        elif kind == "convolve":
            blocks[output] = _block(sources[0], values, filters.get(inputs[0]))
            parts[output] = [output]
        elif kind == "add":  # of a block's sums and, from earlier in the graph, its source
            parts[output] = [max(sources)]
            blocks[max(sources)].shortcut = True
        else:  # pooling and padding belong to a shortcut, and follow from its block's shapes
            parts[output] = sources
        if kind == "depthwise":
            filters[output] = values
        elif kind in ("relu", "prelu"):
            blocks[sources[0]].leaks = values[0].ravel() if values else 0.0
    first = next(iter(blocks.values()))
    first.weights = first.weights.sum(axis=3, keepdims=True)  # red, green and blue are the same
    return blocks, parts


def _block(source: int, convolution: list[np.ndarray], depthwise: list[np.ndarray] | None) -> Block:
    weights, biases = convolution
    if depthwise is None:
        return Block(source, weights, biases)
    taps, offsets = depthwise
    return Block(
        source, weights, biases + (weights * offsets).sum(axis=(1, 2, 3)), taps.reshape(9, -1)
    )


def _picture(side: int, channels: int) -> np.ndarray:
    return np.zeros((BEFORE + side + AFTER, BEFORE + side + AFTER, channels), np.float32)


def _compile(block: Block, source: np.ndarray, target: np.ndarray) -> CompiledLayer:
    count, rows, columns, _ = block.weights.shape
    channels, outputs = source.shape[2], target.shape[2]
    weights = _padded(block.weights, outputs, rows, columns, channels).reshape(outputs, rows, -1)
    weights = _padded(weights, outputs, rows, _whole(columns * channels, QUAD))
    depthwise = (
        None if block.depthwise is None else _grouped(_padded(block.depthwise.T, channels, 9))
    )
    source_side, side = len(source[INSIDE]), len(target[INSIDE])
    stride = 2 if source_side == 2 * side else 1
    padding = max((side - 1) * stride + (rows if depthwise is None else 3) - source_side, 0)
    start = BEFORE - padding // 2
    return CompiledLayer(
        source[start:, start:],
        target[INSIDE],
        depthwise,
        _grouped(weights),
        _padded(block.biases, outputs),
        _padded(np.broadcast_to(block.leaks, count), outputs),
        stride,
        block.shortcut,
    )


def _whole(count: int, unit: int) -> int:
    return -(-count // unit) * unit


def _padded(values: np.ndarray, *shape: int) -> np.ndarray:
    padded = np.zeros(shape, np.float32)
    padded[tuple(map(slice, values.shape))] = values
    return padded


def _grouped(values: np.ndarray) -> np.ndarray:
    """From (channels, ...) to (groups, ..., GROUP)."""
    return np.moveaxis(values.reshape(-1, GROUP, *values.shape[1:]), 1, -1).copy()
