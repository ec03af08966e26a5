"""The features of the second stage: histograms of oriented gradients, with color, over a box.

There are 22 features on an 8×8 grid. Sixteen boxes are described at once, one in each lane of a vector.
"""

from typing import Any

import numpy as np

from vocus.imaging.octaves import BLUE, GRAY, GREEN, RED, Octaves, component
from vocus.imaging.patches import sample_patches
from vocus.imaging.planes import empty_planes
from vocus.kernels import simd
from vocus.kernels.arrays import Array, Floats
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES
from vocus.top_down.appearance.colors import opponents

GRID = 8
DIRECTIONS = 12  # of the gray gradient, with its sign
SPAN = 28  # samples across the box; little of its surroundings is seen, since they change

# After the directions: bright and dark lines, four orientations of color edges, and four means.
_BRIGHT, _DARK, _COLOR_EDGES = DIRECTIONS, DIRECTIONS + 1, DIRECTIONS + 2
_LIGHT, _A, _B, _TYPICAL, FEATURES = range(_COLOR_EDGES + 4, _COLOR_EDGES + 9)
_ENERGY, _SUMS = FEATURES, FEATURES + 1  # edge energy only normalizes the others
LENGTH = GRID * GRID * FEATURES

_HALF = 2 * GRID  # blocks of 2×2 samples across
_SIDE = 2 * _HALF + 2  # with a border for gradients
_COS, _SIN = (tuple(map(np.float32, f(np.arange(6) * np.pi / 6))) for f in (np.cos, np.sin))
_BLOCK = _SUMS * LANES
_CHUNK = 32 * LANES  # boxes whose patches are held at once


def describe(octaves: Octaves, poses: Floats, typicality: Floats) -> Floats:
    """The (n, LENGTH) features of these poses, ordered by row, column and feature."""
    return _per_pose(octaves, poses, typicality, np.empty((0, LENGTH), np.float32))


def project(octaves: Octaves, poses: Floats, typicality: Floats, weights: Floats) -> Floats:
    """`describe(...) @ weights.T`, without storing the features."""
    return _per_pose(octaves, poses, typicality, weights)


def _per_pose(octaves: Octaves, poses: Floats, typicality: Floats, weights: Floats) -> Floats:
    out = np.empty((-(-len(poses) // LANES), len(weights) or LENGTH, LANES), np.float32)
    for start in range(0, len(poses), _CHUNK):
        patches = sample_patches(octaves, poses[start : start + _CHUNK], (SPAN, SPAN), (_SIDE, _SIDE))
        _describe(patches, typicality, weights, out[start // LANES :])
    return out.transpose(0, 2, 1).reshape(-1, out.shape[1])[: len(poses)]


@kernel
def _describe(patches: Array, typicality: Floats, weights: Floats, out: Floats) -> None:
    blocks, narrow = empty_planes(_HALF, _HALF, _BLOCK), empty_planes(_HALF, GRID, _BLOCK)
    cells, features = empty_planes(GRID, GRID, _BLOCK), empty_planes(1, LENGTH, LANES)[0]
    for batch in range(len(patches)):
        for y in range(_HALF):
            for x in range(_HALF):
                corner = ((2 * y + 1) * _SIDE + 2 * x + 1) * LANES
                _sum_block(patches[batch], corner, typicality, blocks[y, x])
        _color_edges(blocks)
        _pool(blocks, _HALF, _BLOCK, narrow)
        _pool(narrow, 1, GRID * _BLOCK, cells)
        if len(weights):
            _normalize(cells, features)
            _weigh(features, weights, out[batch])
        else:
            _normalize(cells, out[batch])


@kernel(inline=True)
def _get(values: Floats, index: int) -> Any:
    return simd.load(values, index * LANES, LANES)


@kernel(inline=True)
def _slopes(patch: Array, at: int) -> tuple[Any, Any, Any, Any, Any]:
    """The gray gradient, its length, the Laplacian and the pixel."""
    pixel = simd.load(patch, at, LANES)
    left = component(simd.load(patch, at - LANES, LANES), GRAY)
    right = component(simd.load(patch, at + LANES, LANES), GRAY)
    up = component(simd.load(patch, at - _SIDE * LANES, LANES), GRAY)
    down = component(simd.load(patch, at + _SIDE * LANES, LANES), GRAY)
    across, along = right - left, down - up
    ridge = component(pixel, GRAY) * 4 - left - right - up - down
    return across, along, simd.sqrt(across * across + along * along), ridge, pixel


@kernel(allocates=False)
def _sum_block(patch: Array, corner: int, typicality: Floats, out: Floats) -> None:
    below = corner + _SIDE * LANES
    four = (
        _slopes(patch, corner),
        _slopes(patch, corner + LANES),
        _slopes(patch, below),
        _slopes(patch, below + LANES),
    )
    zero = simd.splat(np.float32(0), LANES)
    for direction in range(DIRECTIONS // 2):
        forward = backward = zero
        for across, along, length, _, _ in four:  # a share falls to 0 at the next direction
            share, floor = across * _COS[direction] + along * _SIN[direction], length * _COS[1]
            forward += simd.maximum(share - floor, 0)
            backward -= simd.minimum(share + floor, 0)
        simd.store(out, direction * LANES, forward)
        simd.store(out, (direction + DIRECTIONS // 2) * LANES, backward)
    energy = bright = dark = red = green = blue = gray = zero
    for _, _, length, ridge, pixel in four:
        energy += length
        bright += simd.maximum(ridge, 0)
        dark -= simd.minimum(ridge, 0)
        red += component(pixel, RED)
        green += component(pixel, GREEN)
        blue += component(pixel, BLUE)
        gray += component(pixel, GRAY)
    a, b, bins = opponents(red * 0.25, green * 0.25, blue * 0.25)
    simd.store(out, _ENERGY * LANES, energy * 0.25)
    simd.store(out, _BRIGHT * LANES, bright * 0.25)
    simd.store(out, _DARK * LANES, dark * 0.25)
    simd.store(out, _LIGHT * LANES, gray * 0.25)
    simd.store(out, _A * LANES, a)
    simd.store(out, _B * LANES, b)
    simd.store(out, _TYPICAL * LANES, simd.gather(typicality, bins))


@kernel(allocates=False)
def _color_edges(blocks: Floats) -> None:
    """The strength of color change along four orientations, beyond its mean over them."""
    for y in range(_HALF):
        for x in range(_HALF):
            left, right = blocks[y, max(x - 1, 0)], blocks[y, min(x + 1, _HALF - 1)]
            up, down = blocks[max(y - 1, 0), x], blocks[min(y + 1, _HALF - 1), x]
            ax, ay = _get(right, _A) - _get(left, _A), _get(down, _A) - _get(up, _A)
            bx, by = _get(right, _B) - _get(left, _B), _get(down, _B) - _get(up, _B)
            xx, yy, xy = ax * ax + bx * bx, ay * ay + by * by, ax * ay + bx * by
            mean = (xx + yy) * 0.5
            floor = simd.sqrt(mean)
            for index, power in enumerate((xx, mean + xy, yy, mean - xy)):
                edge = simd.maximum(simd.sqrt(simd.absolute(power)) - floor, 0)
                simd.store(blocks[y, x], (_COLOR_EDGES + index) * LANES, edge)


@kernel(allocates=False)
def _pool(values: Floats, lines: int, size: int, out: Floats) -> None:
    """Halve `lines` runs of sixteen items of this `size`, with weights 1 3 3 1."""
    for line in range(lines):
        start = line * _HALF * size
        for cell in range(GRID):
            before, after = start + max(2 * cell - 1, 0) * size, start + min(2 * cell + 2, _HALF - 1) * size
            first, goal = start + 2 * cell * size, (line * GRID + cell) * size
            for at in range(0, size, LANES):
                inner = simd.load(values, first + at, LANES) + simd.load(values, first + size + at, LANES)
                outer = simd.load(values, before + at, LANES) + simd.load(values, after + at, LANES)
                simd.store(out, goal + at, simd.multiply_add(inner, 3, outer) * 0.125)


@kernel(allocates=False)
def _normalize(cells: Floats, out: Floats) -> None:
    """Discount contrast, and scale each kind of feature by how far it can be trusted."""
    energy = light = square = color = simd.splat(np.float32(0), LANES)
    share = 1 / GRID**2
    for at in range(0, GRID * GRID * _SUMS, _SUMS):
        energy += _get(cells, at + _ENERGY) * share
        light += _get(cells, at + _LIGHT) * share
        square += _get(cells, at + _LIGHT) * _get(cells, at + _LIGHT) * share
        for index in range(_COLOR_EDGES, _LIGHT):
            color += _get(cells, at + index) * share
    light_gain = 0.3 / (simd.sqrt(simd.maximum(square - light * light, 0)) + 8)
    color_gain = 1 / (color + 0.05)
    for y in range(GRID):
        for x in range(GRID):
            cell, at = cells[y, x], (y * GRID + x) * FEATURES * LANES
            gain = 2 / (_energy_around(cells, y, x) * 0.6 + energy * 0.3 + _get(cell, _ENERGY) * 0.1 + 3)
            for index in range(_COLOR_EDGES):
                simd.store(out, at + index * LANES, simd.sqrt(_get(cell, index) * gain))
            for index in range(_COLOR_EDGES, _LIGHT):
                simd.store(out, at + index * LANES, simd.sqrt(_get(cell, index) * color_gain))
            simd.store(out, at + _LIGHT * LANES, (_get(cell, _LIGHT) - light) * light_gain)
            simd.store(out, at + _A * LANES, _get(cell, _A) * 0.5)
            simd.store(out, at + _B * LANES, _get(cell, _B) * 0.5)
            simd.store(out, at + _TYPICAL * LANES, _get(cell, _TYPICAL))


@kernel(inline=True, allocates=False)
def _energy_around(cells: Floats, y: int, x: int) -> Any:
    total = simd.splat(np.float32(0), LANES)
    for row in range(y - 1, y + 2):
        for column in range(x - 1, x + 2):
            total += _get(cells[min(max(row, 0), GRID - 1), min(max(column, 0), GRID - 1)], _ENERGY)
    return total * (1 / 9)


@kernel(allocates=False)
def _weigh(features: Floats, weights: Floats, out: Floats) -> None:
    for row in range(len(weights)):
        line = weights[row]
        first = second = third = fourth = simd.splat(np.float32(0), LANES)
        for index in range(0, LENGTH, 4):
            first = simd.multiply_add(_get(features, index), line[index], first)
            second = simd.multiply_add(_get(features, index + 1), line[index + 1], second)
            third = simd.multiply_add(_get(features, index + 2), line[index + 2], third)
            fourth = simd.multiply_add(_get(features, index + 3), line[index + 3], fourth)
        simd.store(out, row * LANES, first + second + third + fourth)
