"""Layers with integer weights: how floats become them, and a sequence of them that is ready to run."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vocus.kernels.arrays import Array, Floats
from vocus.top_down.neural.convolution import BLOCK, packed_factors, packed_weights, run_layers

_FINEST_STEP = 2**-14  # of a weight; a sum then overflows only at four times the largest output


class Layer(NamedTuple):
    """A convolution's shape. A residual block's first layer `saves` its input, and its last `adds` it."""

    outputs: int
    side: int = 1
    stride: int = 1
    depthwise: bool = False
    relu: bool = False
    saves: bool = False
    adds: bool = False


class Quantized(NamedTuple):
    """(outputs, inputs) integer `weights`, and (outputs, 2) `factors`: each output's scale and bias."""

    weights: Array
    factors: Floats

    @classmethod
    def of(cls, weights: Array, biases: Array) -> "Quantized":
        """The nearest 16-bit weights, with a scale for each output."""
        steps = np.maximum(abs(weights).max(1) / 32767, _FINEST_STEP)
        integers = np.round(weights / steps[:, None]).astype(np.int16)
        return cls(integers, np.column_stack([steps, biases]).astype(np.float32))


class Sequential:
    """Layers that run one after another on int16 (images, rows, columns, channels)."""

    def __init__(self, layers: Sequence[Layer], numbers: Sequence[Quantized]) -> None:
        pairs = zip(layers, numbers, strict=True)
        weights = [packed_weights(own.weights, layer.depthwise) for layer, own in pairs]
        factors = [packed_factors(own.factors) for own in numbers]
        starts = (np.cumsum([0, *map(len, parts[:-1])]) for parts in (weights, factors))
        self._table = np.column_stack([layers, *starts]).astype(np.int64)
        self._weights, self._factors = _aligned(weights), np.concatenate(factors)

    def __call__(self, batch: Array) -> Array:
        return run_layers(batch, self._table, self._weights, self._factors)


class Matrix:
    """A linear map of int16 rows, with any number of outputs."""

    def __init__(self, numbers: Quantized) -> None:
        self._outputs = len(numbers.weights)
        padded = Quantized(*(np.pad(part, [(0, -self._outputs % BLOCK), (0, 0)]) for part in numbers))
        self._layer = Sequential([Layer(len(padded.weights))], [padded])

    def __call__(self, rows: Array) -> Array:
        return self.padded(rows)[:, : self._outputs]

    def padded(self, rows: Array) -> Array:
        """The product as a contiguous array, with some unused columns at the end."""
        return np.asarray(self._layer(rows[None, None])[0, 0])


def _aligned(parts: Sequence[Array]) -> Array:
    """Join int16 arrays at the start of a cache line, so that no vector straddles two."""
    size = sum(map(len, parts))
    room = np.empty(size + 32, np.int16)
    start = -room.ctypes.data % 64 // 2
    return np.concatenate(parts, out=room[start : start + size])
