"""The features of the first stage: edges, contrast and color for each cell of 2×2 pixels.

They are aggregated channel features, stored as bytes. They do not depend on the target, so all targets
that search one scene share them.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from vocus.imaging.octaves import BLUE, GRAY, GREEN, RED, Octaves, block_mean, component, rows_of
from vocus.kernels import simd
from vocus.kernels.arrays import Array, Floats
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES
from vocus.kernels.threads import parallel_map
from vocus.top_down.appearance.colors import opponents

CELL = 2  # pixels of a level
MARGIN = 3  # repeated cells around the image, so that objects at its border are found
SHARED = 7  # four edge orientations, contrast, red-green, yellow-blue
CHANNELS = SHARED + 1  # and the color's typicality, which depends on the target
UNIT = 64.0  # stored bytes per unit of a channel

Place = tuple[int, int, int, int, int]

_CELLS_PER_JOB = 1 << 18
_REACH = 2  # cells to each side over which edges and contrast are normalized
_SPAN = 2 * _REACH + 1
_ENERGY, _LIGHT, _SUMS = 4, 5, 6  # rows of a line of sums, after the four orientations
_NOISE = 6.0  # edge energy that counts as none
_DIAGONAL = 0.5**0.5


class Channels:
    """The cells of some levels, margins included, for each mode.

    `shared` is (modes, SHARED × cells) and `colors` holds (modes, cells) bins. `places`
    says where each level lies: its first cell, rows, columns, stride, and the level.
    """

    def __init__(self, modes: Sequence[Octaves], levels: Sequence[int]) -> None:
        self.places: dict[int, Place] = {}
        cells = 0
        for level in levels:
            height, width = modes[0].shape_at(level)
            rows, columns = (height + 1) // CELL + 2 * MARGIN, (width + 1) // CELL + 2 * MARGIN
            self.places[level] = (cells, rows, columns, (columns // LANES + 2) * LANES, level)
            cells += rows * self.places[level][3]
        self.shared = np.empty((len(modes), SHARED * cells), np.uint8)
        self.colors = np.empty((len(modes), cells), np.uint16)

        def fill(bands: Array) -> None:
            for mode, shared, colors in zip(modes, self.shared, self.colors, strict=True):
                _fill_bands(mode.buffer, mode.table, mode.first, bands, shared, colors)

        parallel_map(fill, jobs_of(self.places.values(), 0, len(modes)))

    def windows(self, level: int, x: Array, y: Array, shape: tuple[int, int], typicality: Floats) -> Floats:
        """The (n, modes × rows × CHANNELS × columns) values of the windows with these top left cells."""
        start, height, _, stride, _ = self.places[level]
        rows = (y[:, None] + np.arange(shape[0]))[:, :, None]
        columns = (x[:, None] + np.arange(shape[1]))[:, None, :]
        values = np.empty((len(x), len(typicality), shape[0], CHANNELS, shape[1]), np.float32)
        for mode, table in enumerate(typicality):
            shared, colors = level_cells(self.shared[mode], self.colors[mode], start, height, stride)
            values[:, mode, :, :SHARED] = shared[rows, :, columns].transpose(0, 1, 3, 2)
            values[:, mode, :, SHARED] = table[colors[rows, columns]] * UNIT
        return values.reshape(len(x), math.prod(values.shape[1:]))


def jobs_of(places: Iterable[Place], unused_rows: int, cost: int) -> list[Array]:
    """Cut levels into bands, as rows of a place, a top and a bottom, and group those for the threads.

    `cost` is the relative work for one cell. A usual image is one job, and so one call of a kernel.
    """
    jobs: list[list[tuple[int, ...]]] = [[]]
    room = _CELLS_PER_JOB
    for place in places:
        rows, work = place[1] - unused_rows, place[2] * cost
        step = max(_CELLS_PER_JOB // work, 32)
        for top in range(0, rows, step):
            if room <= 0:
                jobs.append([])
                room = _CELLS_PER_JOB
            jobs[-1].append((*place, top, min(top + step, rows)))
            room -= min(step, rows - top) * work
    return [np.array(job, np.int64).reshape(-1, 7) for job in jobs]


@kernel(brief=True)
def level_cells(shared: Array, colors: Array, start: int, rows: int, stride: int) -> tuple[Array, Array]:
    """One mode's level as (rows, SHARED, stride) and (rows, stride)."""
    end = start + rows * stride
    return shared[SHARED * start : SHARED * end].reshape((rows, SHARED, stride)), colors[start:end].reshape(
        (rows, stride)
    )


@kernel
def _fill_bands(buffer: Array, table: Array, first: int, bands: Array, shared: Array, colors: Array) -> None:
    for index in range(len(bands)):
        start, rows, _, stride, level, top, bottom = bands[index]
        reach = CELL * (2 * MARGIN + _REACH) + 1
        pixels, layout = rows_of(buffer, table, first, level, CELL * top - reach, CELL * bottom + reach)
        level_shared, level_colors = level_cells(shared, colors, start, rows, stride)
        _fill(pixels, layout, top, bottom, level_shared, level_colors)


@kernel
def _fill(buffer: Array, layout: Array, top: int, bottom: int, shared: Array, colors: Array) -> None:
    height, width, stride = len(shared) - 2 * MARGIN, (layout[2] + 1) // CELL, shared.shape[2]
    ring = np.zeros((_SPAN, _SUMS, stride), np.float32)
    around = np.zeros((2, stride + LANES), np.float32)
    summed = max(min(top - MARGIN, height - 1) - _REACH, 0)
    for row in range(top, bottom):
        y = min(max(row - MARGIN, 0), height - 1)
        while summed <= min(y + _REACH, height - 1):
            _sum_cells(buffer, layout, summed, width, ring[summed % _SPAN])
            summed += 1
        _sum_columns(ring, y, height, width, around)
        _normalize(ring[y % _SPAN], around, width, shared[row])
        _color_cells(buffer, layout, y, width, shared[row], colors[row])
        _repeat_margins(shared[row], colors[row], width)


@kernel(inline=True)
def _row(layout: Array, y: int) -> Any:
    return layout[0] + min(max(y, 0), layout[1] - 1) * layout[3]


@kernel(inline=True)
def _edges(across: Any, down: Any) -> tuple[Any, Any, Any, Any]:
    """A gradient's share in four orientations; each falls to 0 at its neighbors' angles."""
    floor = simd.sqrt(across * across + down * down) * _DIAGONAL
    return (
        simd.maximum(simd.absolute(across) - floor, 0),
        simd.maximum(simd.absolute(across + down) * _DIAGONAL - floor, 0),
        simd.maximum(simd.absolute(down) - floor, 0),
        simd.maximum(simd.absolute(across - down) * _DIAGONAL - floor, 0),
    )


@kernel(inline=True)
def _gray(buffer: Array, index: int) -> Any:
    return component(simd.load(buffer, index, 32), GRAY)


@kernel(inline=True)
def _pairs(values: Any) -> Any:
    return simd.pick(values, 0, 32, 2) + simd.pick(values, 1, 32, 2)


@kernel(allocates=False)
def _sum_cells(buffer: Array, layout: Array, y: int, width: int, sums: Floats) -> None:
    above, upper = _row(layout, 2 * y - 1), _row(layout, 2 * y)
    lower, below = _row(layout, 2 * y + 1), _row(layout, 2 * y + 2)
    stride = sums.shape[1]
    for cell in range(0, width, LANES):
        x = CELL * cell
        high, low = _gray(buffer, upper + x), _gray(buffer, lower + x)
        first = _edges(
            _gray(buffer, upper + x + 1) - _gray(buffer, upper + x - 1), low - _gray(buffer, above + x)
        )
        second = _edges(
            _gray(buffer, lower + x + 1) - _gray(buffer, lower + x - 1), _gray(buffer, below + x) - high
        )
        energy = simd.splat(np.float32(0), LANES)
        for orientation in range(4):
            edge = _pairs(first[orientation] + second[orientation])
            simd.store(sums, orientation * stride + cell, edge)
            energy += edge
        simd.store(sums, _ENERGY * stride + cell, energy)
        simd.store(sums, _LIGHT * stride + cell, _pairs(high + low) * 0.25)


@kernel(allocates=False)
def _sum_columns(ring: Floats, y: int, height: int, width: int, around: Floats) -> None:
    stride = ring.shape[2]
    for kind in range(2):
        line = around[kind]
        for offset in range(-_REACH, _REACH + 1):
            start = (min(max(y + offset, 0), height - 1) % _SPAN * _SUMS + _ENERGY + kind) * stride
            for x in range(0, width, LANES):
                value = simd.load(ring, start + x, LANES)
                if offset > -_REACH:
                    value += simd.load(line, _REACH + x, LANES)
                simd.store(line, _REACH + x, value)
        for x in range(_REACH):
            line[x], line[_REACH + width + x] = line[_REACH], line[_REACH + width - 1]


@kernel(inline=True)
def _byte(value: Any, zero: int) -> Any:
    clamped = simd.minimum(simd.maximum(value * UNIT + (zero + 0.5), 0), 255)
    return simd.convert(simd.convert(clamped, np.int32), np.uint8)


@kernel(allocates=False)
def _normalize(sums: Floats, around: Floats, width: int, out: Array) -> None:
    stride = sums.shape[1]
    for x in range(0, width, LANES):
        energy = light = simd.splat(np.float32(0), LANES)
        for offset in range(_SPAN):
            energy += simd.load(around[0], x + offset, LANES)
            light += simd.load(around[1], x + offset, LANES)
        gain = 1 / (energy * (1 / _SPAN**2) + _NOISE)
        for orientation in range(4):
            edge = simd.sqrt(simd.load(sums, orientation * stride + x, LANES) * gain)
            simd.store(out, orientation * stride + MARGIN + x, _byte(edge, 0))
        contrast = simd.load(sums, _LIGHT * stride + x, LANES) - light * (1 / _SPAN**2)
        simd.store(out, 4 * stride + MARGIN + x, _byte(contrast * gain * 0.4, 128))


@kernel(allocates=False)
def _color_cells(buffer: Array, layout: Array, y: int, width: int, out: Array, colors: Array) -> None:
    upper, lower, stride = _row(layout, 2 * y), _row(layout, 2 * y + 1), len(colors)
    for x in range(0, width, LANES):
        mean = block_mean(simd.load(buffer, upper + CELL * x, 32), simd.load(buffer, lower + CELL * x, 32))
        a, b, bins = opponents(component(mean, RED), component(mean, GREEN), component(mean, BLUE))
        simd.store(out, 5 * stride + MARGIN + x, _byte(a * 2, 128))
        simd.store(out, 6 * stride + MARGIN + x, _byte(b * 2, 128))
        simd.store(colors, MARGIN + x, simd.convert(bins, np.uint16))


@kernel(allocates=False)
def _repeat_margins(shared: Array, colors: Array, width: int) -> None:
    end = MARGIN + width
    for x in range(MARGIN):
        colors[x], colors[end + x] = colors[MARGIN], colors[end - 1]
        for line in range(SHARED):
            shared[line, x], shared[line, end + x] = shared[line, MARGIN], shared[line, end - 1]
