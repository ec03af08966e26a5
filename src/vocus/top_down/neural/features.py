"""Feature vectors from the network's maps: one for each cell of an image, or one for a whole crop.

Each map's part of a vector is scaled to a fixed length, so that no map outweighs the others.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from vocus.kernels import simd
from vocus.kernels.arrays import Array, Floats
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES
from vocus.top_down.neural.convolution import rounded

STRIDES, CHANNELS = (8, 16, 32), (32, 64, 96)  # of the network's maps

UNIT = 2**14  # the length of a vector
CELL = STRIDES[0]
CELL_LENGTH = sum(CHANNELS)

_GRIDS = (4, 4, 2)  # the side of the grid over which each map of a crop is averaged
_CELL_UNIT = UNIT / len(CHANNELS) ** 0.5
_MIDDLE = 0.25  # the deviation of the Gaussian that pools a crop's middle, as a share of its side
_CROP_GAINS = UNIT * np.array([0.7, 1, 1]) / np.sqrt(2 * (0.7**2 + 2))  # the finest map generalizes least

CROP_LENGTH = sum((grid**2 + 1) * channels for grid, channels in zip(_GRIDS, CHANNELS, strict=True))


def cell_features(maps: Sequence[Array]) -> Array:
    """int16 (images, rows, columns, CELL_LENGTH) on the finest map's grid. It changes the maps."""
    out, start = np.empty((*maps[0].shape[:3], CELL_LENGTH), np.int16), 0
    for own, stride in zip(maps, STRIDES, strict=True):
        _normalize(own.reshape(-1, own.shape[3]), _CELL_UNIT)
        _enlarge(own, CELL / stride, out, start)
        start += own.shape[3]
    return out


def crop_features(maps: Sequence[Array]) -> Array:
    """int16 (crops, CROP_LENGTH): each map's means over a grid and over its middle. It changes the maps."""
    parts = []
    for own, grid, gain in zip(maps, _GRIDS, _CROP_GAINS, strict=True):
        _normalize(own.reshape(-1, own.shape[3]), _CELL_UNIT)
        for weights in _pooling(own.shape[1], grid):
            pooled = np.empty((len(own), len(weights) * own.shape[3]), np.int16)
            _pool(own, weights, pooled)
            _normalize(pooled, gain)
            parts.append(pooled)
    return np.hstack(parts)


@cache
def _pooling(side: int, grid: int) -> tuple[Floats, Floats]:
    """The weight of each of a square map's cells in each part of the grid, and in the middle."""
    edges, cells = np.linspace(0, side, grid + 1)[:, None], np.arange(side)
    shares = (np.minimum(edges[1:], cells + 1) - np.maximum(edges[:-1], cells)).clip(0)
    bell = np.exp(-((((cells[None] + 0.5) / side - 0.5) / _MIDDLE) ** 2) / 2)
    parts, middle = (np.kron(rows, rows) / rows[0].sum() ** 2 for rows in (shares, bell))
    return parts.astype(np.float32), middle.astype(np.float32)


@kernel(allocates=False)
def _pool(maps: Array, weights: Floats, out: Array) -> None:
    (parts, cells), channels = weights.shape, maps.shape[3]
    for row in range(len(maps) * parts):
        for channel in range(0, channels, 2 * LANES):
            total = simd.splat(np.float32(0), 32)
            for cell in range(cells):
                if weights[row % parts, cell] > 0:
                    seen = simd.load(maps, (row // parts * cells + cell) * channels + channel, 32)
                    total += simd.convert(seen, np.float32) * weights[row % parts, cell]
            simd.store(out, row * channels + channel, rounded(total))


@kernel(allocates=False)
def _normalize(rows: Array, length: float) -> None:
    for start in range(0, rows.size, rows.shape[1]):
        squares = simd.splat(np.float32(1), LANES)
        for at in range(start, start + rows.shape[1], LANES):
            values = simd.convert(simd.load(rows, at, LANES), np.float32)
            squares += values * values
        gain = np.float32(length) / np.sqrt(simd.total(squares))
        for at in range(start, start + rows.shape[1], LANES):
            simd.store(rows, at, rounded(simd.convert(simd.load(rows, at, LANES), np.float32) * gain))


@kernel(allocates=False)
def _enlarge(maps: Array, step: float, out: Array, start: int) -> None:
    """Bilinear. The network's strides keep the first cell in its place, so the grids share their origin."""
    images, rows, columns, channels = maps.shape
    for image in range(images):
        for y in range(out.shape[1]):
            row = int(y * step)
            down, below = np.float32(y * step - row), (row + 1 < rows) * columns * channels
            for x in range(out.shape[2]):
                column = int(x * step)
                across, right = np.float32(x * step - column), (column + 1 < columns) * channels
                source = ((image * rows + row) * columns + column) * channels
                for at in range(source, source + channels, LANES):
                    upper = _between(maps, at, right, across)
                    lower = _between(maps, at + below, right, across)
                    simd.store(out, start + at - source, rounded(upper + (lower - upper) * down))
                start += out.shape[3]


@kernel(inline=True, allocates=False)
def _between(maps: Array, at: int, distance: int, share: np.float32) -> Any:
    first = simd.convert(simd.load(maps, at, LANES), np.float32)
    return first + (simd.convert(simd.load(maps, at + distance, LANES), np.float32) - first) * share
