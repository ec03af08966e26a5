"""The features of the second stage: histograms of oriented gradients, with color, over a box.

There are 22 features on an 8×8 grid. Sixteen boxes are described at once, one in each lane of a vector.
"""

from typing import Any

import numpy as np

from vocus.imaging.octaves import GRAY, Octaves, component
from vocus.imaging.patches import sample_patches
from vocus.kernels import simd
from vocus.kernels.arrays import Array, Floats
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES, REGISTER_LANES
from vocus.top_down.appearance.colors import bin_of, look_up, opponents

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
_COS = 0.75**0.5  # of the 30° between directions
_BLOCK = _SUMS * LANES
_ROW = GRID * FEATURES
_SHARE = 1 / GRID**2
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
        _describe(patches, octaves.is_gray, typicality, weights, out[start // LANES :])
    return out.transpose(0, 2, 1).reshape(-1, out.shape[1])[: len(poses)]


@kernel
def _describe(patches: Array, is_gray: bool, typicality: Floats, weights: Floats, out: Floats) -> None:
    """Blocks are pooled into cells row by row, so that all but the cells stay in the first cache."""
    colors, blocks = np.empty((_HALF * _HALF, 3, LANES), np.float32), np.zeros((_HALF, _BLOCK), np.float32)
    narrow, cells = np.empty((4, GRID, _BLOCK), np.float32), np.empty((GRID, GRID, _BLOCK), np.float32)
    features = np.empty((_ROW, LANES), np.float32)
    for batch in range(len(patches)):
        start = batch * _SIDE * _SIDE
        _mean_colors(patches, start, is_gray, typicality, colors)
        for y in range(_HALF):
            for x in range(_HALF):
                for lane in range(0, LANES, REGISTER_LANES):  # wider vectors would spill
                    _sum_block(patches, _corner(start, y, x) * LANES + lane, blocks, x * _BLOCK + lane)
                for index in range(3):
                    _put(blocks, x * _SUMS + _A + index, _get(colors, 3 * (y * _HALF + x) + index))
                if not is_gray:
                    _color_edges(colors, y, x, blocks)
            for x in range(GRID):
                _pool(blocks, _HALF, x, _SUMS, narrow, y % 4 * GRID + x)
            if (y > 0 and y % 2 == 0) or y == _HALF - 1:
                _pool(narrow, 4, (y - 1) // 2, GRID * _SUMS, cells, (y - 1) // 2)
        _finish(cells, features, weights, out, batch * out.shape[1])


@kernel(inline=True, allocates=False)
def _get(values: Array, index: int) -> Any:
    return simd.load(values, index * LANES, LANES)


@kernel(inline=True, allocates=False)
def _put(values: Floats, index: int, vector: Any) -> None:
    simd.store(values, index * LANES, vector)


@kernel(inline=True)
def _corner(start: int, y: int, x: int) -> int:
    """A block's top left sample."""
    return start + (2 * y + 1) * _SIDE + 2 * x + 1


@kernel(allocates=False)
def _mean_colors(patches: Array, start: int, is_gray: bool, typicality: Floats, out: Floats) -> None:
    """Each block's two opponent colors and their typicality."""
    for block in range(_HALF * _HALF):
        corner = _corner(start, block // _HALF, block % _HALF)
        red_blue = green = simd.splat(np.uint32(0), LANES)
        for offset in (0, 1, _SIDE, _SIDE + 1):
            red_blue += _get(patches, corner + offset) & 0xFF00FF
            green += _get(patches, corner + offset) & 0xFF00
        if is_gray:
            a = b = simd.splat(np.float32(0), LANES)
            bins = bin_of(_quarter(green >> 8), a, b)
        else:
            a, b, bins = opponents(
                _quarter(red_blue & 0xFFFF), _quarter(green >> 8), _quarter(red_blue >> 16)
            )
        _put(out, 3 * block, a)
        _put(out, 3 * block + 1, b)
        _put(out, 3 * block + 2, look_up(typicality, bins, is_gray))


@kernel(inline=True)
def _quarter(sums: Any) -> Any:
    return simd.convert(simd.reinterpret(sums, np.int32), np.float32) * 0.25


@kernel(inline=True, allocates=False)
def _gray(patches: Array, at: int) -> Any:
    return component(simd.load(patches, at, REGISTER_LANES), GRAY)


@kernel(inline=True, allocates=False)
def _slopes(patches: Array, at: int) -> tuple[Any, Any, Any, Any, Any]:
    """The gray gradient, its length, the Laplacian and the gray itself."""
    gray, left, right = _gray(patches, at), _gray(patches, at - LANES), _gray(patches, at + LANES)
    up, down = _gray(patches, at - _SIDE * LANES), _gray(patches, at + _SIDE * LANES)
    across, along = right - left, down - up
    length = simd.sqrt(simd.multiply_add(across, across, along * along))
    return across, along, length, gray * 4 - left - right - up - down, gray


@kernel(inline=True)
def _toward(across: Any, along: Any, direction: int) -> Any:
    """A gradient's part along one of the first six directions."""
    if direction % 3 == 0:
        return along if direction else across
    flat, steep = (_COS, 0.5) if direction in (1, 5) else (0.5, _COS)
    return simd.multiply_add(across, flat if direction < 3 else -flat, along * steep)


@kernel(allocates=False)
def _sum_block(patches: Array, corner: int, out: Floats, at: int) -> None:
    """One register of boxes. `corner` and `at` count single values, not vectors."""
    below = corner + _SIDE * LANES
    four = (
        _slopes(patches, corner),
        _slopes(patches, corner + LANES),
        _slopes(patches, below),
        _slopes(patches, below + LANES),
    )
    # Adding this zero changes nothing, so LLVM leaves it out.
    floors = zero = simd.splat(np.float32(-0.0), REGISTER_LANES)
    for _, _, length, _, _ in four:  # a share counts above its floor, which it reaches at the next direction
        floors += length * _COS
    for direction in range(DIRECTIONS // 2):
        forward = backward = zero
        for across, along, length, _, _ in four:
            share = _toward(across, along, direction)
            forward += simd.maximum(share, length * _COS)
            backward -= simd.minimum(share, length * -_COS)
        simd.store(out, at + direction * LANES, forward - floors)
        simd.store(out, at + (direction + DIRECTIONS // 2) * LANES, backward - floors)
    energy = bright = dark = light = zero
    for _, _, length, ridge, gray in four:
        energy += length
        bright += simd.maximum(ridge, 0)
        dark -= simd.minimum(ridge, 0)
        light += gray
    simd.store(out, at + _ENERGY * LANES, energy * 0.25)
    simd.store(out, at + _BRIGHT * LANES, bright * 0.25)
    simd.store(out, at + _DARK * LANES, dark * 0.25)
    simd.store(out, at + _LIGHT * LANES, light * 0.25)


@kernel(allocates=False)
def _color_edges(colors: Floats, y: int, x: int, out: Floats) -> None:
    """The strength of a block's change of color along four orientations, beyond the mean over them."""
    own = 3 * (y * _HALF + x)
    left, right = own - 3 * (x > 0), own + 3 * (x < _HALF - 1)
    up, down = own - 3 * _HALF * (y > 0), own + 3 * _HALF * (y < _HALF - 1)
    ax, ay = _get(colors, right) - _get(colors, left), _get(colors, down) - _get(colors, up)
    bx, by = _get(colors, right + 1) - _get(colors, left + 1), _get(colors, down + 1) - _get(colors, up + 1)
    xx, yy, xy = ax * ax + bx * bx, ay * ay + by * by, ax * ay + bx * by
    mean = (xx + yy) * 0.5
    floor = simd.sqrt(mean)
    for index, power in enumerate((xx, mean + xy, yy, mean - xy)):
        _put(out, x * _SUMS + _COLOR_EDGES + index, simd.maximum(simd.sqrt(simd.absolute(power)) - floor, 0))


@kernel(inline=True, allocates=False)
def _pool(ring: Floats, held: int, cell: int, size: int, out: Floats, goal: int) -> None:
    """Of sixteen items of `size` vectors, weigh the four around a cell by 1 3 3 1. The ring holds `held`."""
    before, after = max(2 * cell - 1, 0) % held * size, min(2 * cell + 2, _HALF - 1) % held * size
    first = 2 * cell % held * size
    for at in range(size):
        inner = _get(ring, first + at) + _get(ring, first + size + at)
        outer = _get(ring, before + at) + _get(ring, after + at)
        _put(out, goal * size + at, simd.multiply_add(inner, 3, outer) * 0.125)


@kernel(allocates=False)
def _finish(cells: Floats, row: Floats, weights: Floats, out: Floats, start: int) -> None:
    """Discount contrast, scale each kind of feature by how far it can be trusted, and store or weigh them."""
    energy = light = square = color = zero = simd.splat(np.float32(0), LANES)
    for at in range(0, GRID * GRID * _SUMS, _SUMS):
        own = _get(cells, at + _LIGHT)
        energy += _get(cells, at + _ENERGY) * _SHARE
        light += own * _SHARE
        square += own * own * _SHARE
        for index in range(_COLOR_EDGES, _LIGHT):
            color += _get(cells, at + index) * _SHARE
    light_gain = 0.3 / (simd.sqrt(simd.maximum(square - light * light, 0)) + 8)
    color_gain = 1 / (color + 0.05)
    for y in range(GRID):
        for x in range(GRID):
            cell, at = (y * GRID + x) * _SUMS, x * FEATURES
            gain = 2 / (
                _energy_around(cells, y, x) * 0.6 + energy * 0.3 + _get(cells, cell + _ENERGY) * 0.1 + 3
            )
            for index in range(_LIGHT):
                scale = gain if index < _COLOR_EDGES else color_gain
                _put(row, at + index, simd.sqrt(_get(cells, cell + index) * scale))
            _put(row, at + _LIGHT, (_get(cells, cell + _LIGHT) - light) * light_gain)
            for index in range(_A, FEATURES):
                _put(row, at + index, _get(cells, cell + index) * (1.0 if index == _TYPICAL else 0.5))
        for index in range(0 if len(weights) else _ROW):
            _put(out, start + y * _ROW + index, _get(row, index))
        for index in range(len(weights)):
            before = _get(out, start + index) if y else zero
            _put(out, start + index, before + _weigh(row, weights, index * LENGTH + y * _ROW))


@kernel(inline=True, allocates=False)
def _energy_around(cells: Floats, y: int, x: int) -> Any:
    total = simd.splat(np.float32(0), LANES)
    for row in range(y - 1, y + 2):
        for column in range(x - 1, x + 2):
            total += _get(
                cells, (min(max(row, 0), GRID - 1) * GRID + min(max(column, 0), GRID - 1)) * _SUMS + _ENERGY
            )
    return total * (1 / 9)


@kernel(inline=True, allocates=False)
def _weigh(features: Floats, weights: Floats, start: int) -> Any:
    """Four sums run side by side, since each must wait for its last step."""
    first = second = third = fourth = simd.splat(np.float32(0), LANES)
    for index in range(0, _ROW, 4):
        first = simd.multiply_add(_get(features, index), simd.item(weights, start + index), first)
        second = simd.multiply_add(_get(features, index + 1), simd.item(weights, start + index + 1), second)
        third = simd.multiply_add(_get(features, index + 2), simd.item(weights, start + index + 2), third)
        fourth = simd.multiply_add(_get(features, index + 3), simd.item(weights, start + index + 3), fourth)
    return first + second + third + fourth
