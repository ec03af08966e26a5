"""The features of the first stage: edges, contrast and color for each cell of 2×2 pixels.

They are aggregated channel features, stored as bytes. They do not depend on the target, so all targets
that search one scene share them.
"""

import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from vocus.imaging.octaves import (
    BLUE,
    GRAY,
    GREEN,
    RED,
    Layout,
    Octaves,
    block_mean,
    component,
    layout_in,
    row_of,
    rows_of,
    shape_at,
)
from vocus.kernels import simd
from vocus.kernels.arrays import Array, Floats, frozen
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES, REGISTER_LANES
from vocus.kernels.threads import parallel_map
from vocus.top_down.appearance.colors import bin_of, opponents

CELL = 2  # pixels of a level
MARGIN = 3  # repeated cells around the image, so that objects at its border are found
SHARED = 7  # four edge orientations, contrast, red-green, yellow-blue
CHANNELS = SHARED + 1  # and the color's typicality, which depends on the target
UNIT = 64.0  # stored bytes per unit of a channel
NO_COLOR = 128  # in the red-green and the yellow-blue channel

Place = tuple[int, int, int, int, int]
Runs = tuple[tuple[int, int], ...]  # of a level's rows, each as a first one and an end

_ALL_ROWS = ((0, sys.maxsize),)
_CELLS_PER_JOB = 1 << 18
_STRIP = 48  # rows of cells whose pixels are resized at a time, to be read while they are in the cache
_PAIR = 2 * REGISTER_LANES
_REACH = 2  # cells to each side over which edges and contrast are normalized
_SPAN = 2 * _REACH + 1
_MEAN = 1 / _SPAN**2
_ENERGY, _LIGHT, _SUMS = 4, 5, 6  # rows of a line of sums, after the four orientations
_NOISE = 6.0  # edge energy that counts as none
_DIAGONAL = 0.5**0.5


class Channels:
    """The cells of some levels, margins included, for each mode.

    `shared` is (modes, SHARED × cells) and `colors` holds (modes, cells) bins. `places`
    says where each level lies: its first cell, rows, columns, stride, and the level. `table` has the same
    for kernels. With `runs`, only those rows of each level are computed.
    """

    def __init__(
        self, modes: Sequence[Octaves], levels: Sequence[int], runs: Mapping[int, Runs] | None = None
    ) -> None:
        self.places, self.table, cells = _places(modes[0].layouts, modes[0].first, tuple(levels))
        self.is_gray = all(mode.is_gray for mode in modes)
        self._runs = runs or {}
        self.shared = np.empty((len(modes), SHARED * cells), np.uint8)
        self.colors = np.empty((len(modes), cells), np.uint16)

        def fill(bands: Array) -> None:
            for index, mode in enumerate(modes):
                arrays = bands, self.shared[index], self.colors[index]
                _fill_bands(mode.buffer, mode.table, mode.first, mode.is_gray, *arrays)

        parallel_map(fill, self.jobs(levels, 0, len(modes)))

    def jobs(self, levels: Iterable[int], unused_rows: int, cost: int) -> tuple[Array, ...]:
        """Cut levels into bands, as rows of a place, a top and a bottom, and group those for the threads.

        `cost` is the relative work for one cell. A usual image is one job, and so one call of a kernel.
        """
        parts = tuple((self.places[level], self._runs.get(level, _ALL_ROWS)) for level in levels)
        return _jobs(parts, unused_rows, cost, _CELLS_PER_JOB)

    def cells(self, mode: int, level: int) -> tuple[Array, Array]:
        """One mode's level as (rows, SHARED, stride) and (rows, stride)."""
        start, rows, _, stride, _ = self.places[level]
        end = start + rows * stride
        shared = self.shared[mode, SHARED * start : SHARED * end]
        return shared.reshape(rows, SHARED, stride), self.colors[mode, start:end].reshape(rows, stride)

    def windows(self, level: int, x: Array, y: Array, shape: tuple[int, int], typicality: Floats) -> Floats:
        """The (n, modes × rows × CHANNELS × columns) values of the windows with these top left cells."""
        rows = (y[:, None] + np.arange(shape[0]))[:, :, None]
        columns = (x[:, None] + np.arange(shape[1]))[:, None, :]
        values = np.empty((len(x), len(typicality), shape[0], CHANNELS, shape[1]), np.float32)
        for mode, table in enumerate(typicality):
            shared, colors = self.cells(mode, level)
            values[:, mode, :, :SHARED] = shared[rows, :, columns].transpose(0, 1, 3, 2)
            values[:, mode, :, SHARED] = table[colors[rows, columns]] * UNIT
        return values.reshape(len(x), math.prod(values.shape[1:]))


@lru_cache(maxsize=64)
def _places(
    layouts: tuple[Layout, ...], first: int, levels: tuple[int, ...]
) -> tuple[Mapping[int, Place], Array, int]:
    """Where each level lies, and the cells of all."""
    places, cells = {}, 0
    for level in levels:
        height, width = shape_at(layouts, first, level)
        rows, columns = (height + 1) // CELL + 2 * MARGIN, (width + 1) // CELL + 2 * MARGIN
        places[level] = (cells, rows, columns, (columns // LANES + 2) * LANES, level)
        cells += rows * places[level][3]
    return places, frozen(np.array([*places.values()], np.int64).reshape(-1, 5)), cells


@lru_cache(maxsize=128)
def _jobs(parts: tuple[tuple[Place, Runs], ...], unused_rows: int, cost: int, size: int) -> tuple[Array, ...]:
    jobs: list[list[tuple[int, ...]]] = [[]]
    room = size
    for place, (first, last) in ((place, run) for place, runs in parts for run in runs):
        end, work = min(last, place[1]) - unused_rows, place[2] * cost
        step = max(size // work, 32)
        for top in range(max(first, 0), end, step):
            if room <= 0:
                jobs.append([])
                room = size
            jobs[-1].append((*place, top, min(top + step, end)))
            room -= min(step, end - top) * work
    return tuple(frozen(np.array(job, np.int64).reshape(-1, 7)) for job in jobs)


@kernel(inline=True, allocates=False)
def band_in(bands: Array, index: int) -> tuple[int, int, int, int, int, int, int]:
    """A row of a job."""
    band = bands[index]
    return band[0], band[1], band[2], band[3], band[4], band[5], band[6]


@kernel
def _fill_bands(
    buffer: Array, table: Array, first: int, is_gray: bool, bands: Array, shared: Array, colors: Array
) -> None:
    for index in range(len(bands)):
        start, rows, columns, stride, level, top, bottom = band_in(bands, index)
        ring, around = np.empty((_SPAN, _SUMS, stride), np.float32), np.zeros((2, stride + LANES), np.float32)
        height, width = rows - 2 * MARGIN, columns - 2 * MARGIN
        summed = max(min(top - MARGIN, height - 1) - _REACH, 0)
        grays, split = np.zeros((8, stride + LANES), np.float32), CELL * summed - 1
        pixels, layout, ready = buffer, layout_in(table, 0), top
        for row in range(top, bottom):
            y, at = min(max(row - MARGIN, 0), height - 1), start + row * stride
            if row == ready:
                ready = min(row + _STRIP, bottom)
                last = min(max(ready - 1 - MARGIN, 0) + _REACH, height - 1)
                pixels, layout = rows_of(
                    buffer, table, first, level, CELL * min(summed, y) - 1, CELL * last + 3
                )
            while summed <= min(y + _REACH, height - 1):
                while split <= CELL * summed + 2:
                    _split_grays(pixels, layout, split, width, grays)
                    split += 1
                _sum_cells(grays, summed, width, ring)
                summed += 1
            _sum_columns(ring, y, height, width, around)
            _normalize(ring, y, around, width, shared, SHARED * at + MARGIN)
            if is_gray:
                _gray_cells(ring, y, width, shared, colors, at)
            else:
                _color_cells(pixels, layout, y, width, stride, shared, colors, at)
            _repeat_margins(shared, colors, at, width, stride)


@kernel(inline=True)
def _edges(across: Any, down: Any) -> tuple[Any, Any, Any, Any, Any]:
    """A gradient's part along four orientations, and last the floor above which each counts.

    A part reaches the floor at its neighbors' angles, and is kept from falling below it.
    """
    floor = simd.sqrt(simd.multiply_add(across, across, down * down)) * _DIAGONAL
    return (
        simd.maximum(simd.absolute(across), floor),
        simd.maximum(simd.absolute(across + down) * _DIAGONAL, floor),
        simd.maximum(simd.absolute(down), floor),
        simd.maximum(simd.absolute(across - down) * _DIAGONAL, floor),
        floor,
    )


@kernel(allocates=False)
def _split_grays(buffer: Array, layout: Layout, y: int, width: int, grays: Floats) -> None:
    """Put a row's even and odd pixels into the ring of the latest four rows, with one more at each end."""
    start, (even, odd) = row_of(layout, y), _gray_lines(grays, y)
    simd.store(grays, odd - 1, component(simd.load(buffer, start - 1, 1), GRAY))
    for cell in range(0, width + 1, REGISTER_LANES):
        pixels = simd.load(buffer, start + CELL * cell, _PAIR)
        simd.store(grays, even + cell, component(simd.pick(pixels, 0, _PAIR, 2), GRAY))
        simd.store(grays, odd + cell, component(simd.pick(pixels, 1, _PAIR, 2), GRAY))


@kernel(inline=True, allocates=False)
def _gray_lines(grays: Floats, y: int) -> tuple[int, int]:
    even = 2 * (y & 3) * grays.shape[1]
    return even, even + grays.shape[1] + LANES


@kernel(inline=True, allocates=False)
def _get(grays: Floats, at: int) -> Any:
    return simd.load(grays, at, REGISTER_LANES)


@kernel(inline=True, allocates=False)
def _line(ring: Floats, y: int, kind: int) -> int:
    """Where one kind of a row's sums starts in the ring of the latest rows."""
    return int((y % _SPAN * _SUMS + kind) * ring.shape[2])


@kernel(allocates=False)
def _sum_cells(grays: Floats, y: int, width: int, ring: Floats) -> None:
    above, upper = _gray_lines(grays, 2 * y - 1), _gray_lines(grays, 2 * y)
    lower, below = _gray_lines(grays, 2 * y + 1), _gray_lines(grays, 2 * y + 2)
    start, stride = _line(ring, y, 0), ring.shape[2]
    for cell in range(0, width + -width % LANES, REGISTER_LANES):  # wider vectors would spill
        a, b = _get(grays, upper[0] + cell), _get(grays, upper[1] + cell)  # a cell is a b over c d
        c, d = _get(grays, lower[0] + cell), _get(grays, lower[1] + cell)
        at_a = _edges(b - _get(grays, upper[1] + cell - 1), c - _get(grays, above[0] + cell))
        at_c = _edges(d - _get(grays, lower[1] + cell - 1), _get(grays, below[0] + cell) - a)
        at_b = _edges(_get(grays, upper[0] + cell + 1) - a, d - _get(grays, above[1] + cell))
        at_d = _edges(_get(grays, lower[0] + cell + 1) - c, _get(grays, below[1] + cell) - b)
        floors = (at_a[4] + at_c[4]) + (at_b[4] + at_d[4])
        energy = simd.splat(np.float32(-0.0), REGISTER_LANES)
        for orientation in range(4):
            edge = (at_a[orientation] + at_c[orientation]) + (at_b[orientation] + at_d[orientation]) - floors
            simd.store(ring, start + orientation * stride + cell, edge)
            energy += edge
        simd.store(ring, start + _ENERGY * stride + cell, energy)
        simd.store(ring, start + _LIGHT * stride + cell, (a + b + c + d) * 0.25)


@kernel(allocates=False)
def _sum_columns(ring: Floats, y: int, height: int, width: int, around: Floats) -> None:
    for kind in range(2):
        for x in range(0, width, LANES):
            total = simd.splat(np.float32(0), LANES)
            for offset in range(-_REACH, _REACH + 1):
                row = min(max(y + offset, 0), height - 1)
                total += simd.load(ring, _line(ring, row, _ENERGY + kind) + x, LANES)
            simd.store(around, kind * around.shape[1] + _REACH + x, total)
        for x in range(_REACH):
            around[kind, x], around[kind, _REACH + width + x] = (
                around[kind, _REACH],
                around[kind, _REACH + width - 1],
            )


@kernel(inline=True)
def _byte(value: Any, zero: int) -> Any:
    whole = simd.convert(simd.multiply_add(value, UNIT, zero + 0.5), np.int32)
    return simd.convert(simd.minimum(simd.maximum(whole, 0), 255), np.uint8)  # one saturating instruction


@kernel(allocates=False)
def _normalize(ring: Floats, y: int, around: Floats, width: int, out: Array, at: int) -> None:
    start, stride = _line(ring, y, 0), ring.shape[2]
    for x in range(0, width, LANES):
        energy = light = simd.splat(np.float32(0), LANES)
        for offset in range(_SPAN):
            energy += simd.load(around, x + offset, LANES)
            light += simd.load(around, stride + LANES + x + offset, LANES)
        gain = 1 / (energy * _MEAN + _NOISE)
        for orientation in range(4):
            edge = simd.sqrt(simd.load(ring, start + orientation * stride + x, LANES) * gain)
            simd.store(out, at + orientation * stride + x, _byte(edge, 0))
        contrast = simd.load(ring, start + _LIGHT * stride + x, LANES) - light * _MEAN
        simd.store(out, at + 4 * stride + x, _byte(contrast * gain * 0.4, 128))


@kernel(allocates=False)
def _color_cells(
    buffer: Array, layout: Layout, y: int, width: int, stride: int, out: Array, colors: Array, at: int
) -> None:
    upper, lower = row_of(layout, 2 * y), row_of(layout, 2 * y + 1)
    for x in range(0, width, LANES):
        mean = block_mean(simd.load(buffer, upper + CELL * x, 32), simd.load(buffer, lower + CELL * x, 32))
        a, b, bins = opponents(component(mean, RED), component(mean, GREEN), component(mean, BLUE))
        simd.store(out, SHARED * at + 5 * stride + MARGIN + x, _byte(a * 2, NO_COLOR))
        simd.store(out, SHARED * at + 6 * stride + MARGIN + x, _byte(b * 2, NO_COLOR))
        simd.store(colors, at + MARGIN + x, simd.convert(bins, np.uint16))


@kernel(allocates=False)
def _gray_cells(ring: Floats, y: int, width: int, out: Array, colors: Array, at: int) -> None:
    """What `_color_cells` gives for a gray image, from the mean light that the ring has already."""
    stride, zero = ring.shape[2], simd.splat(np.float32(0), LANES)
    for x in range(0, width, LANES):
        gray = simd.convert(simd.load(ring, _line(ring, y, _LIGHT) + x, LANES) + 0.5, np.int32)
        for channel in (5, 6):
            simd.store(out, SHARED * at + channel * stride + MARGIN + x, _byte(zero, NO_COLOR))
        bins = bin_of(simd.convert(gray, np.float32), zero, zero)
        simd.store(colors, at + MARGIN + x, simd.convert(bins, np.uint16))


@kernel(allocates=False)
def _repeat_margins(shared: Array, colors: Array, at: int, width: int, stride: int) -> None:
    _repeat_ends(colors, at, width)
    for line in range(SHARED):
        _repeat_ends(shared, SHARED * at + line * stride, width)


@kernel(inline=True, allocates=False)
def _repeat_ends(cells: Array, at: int, width: int) -> None:
    simd.store(cells, at, simd.splat(cells[at + MARGIN], MARGIN))
    simd.store(cells, at + MARGIN + width, simd.splat(cells[at + MARGIN + width - 1], MARGIN))
