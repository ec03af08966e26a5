"""Upright, tilted and squared integral images, exact in wrapping 32-bit integers."""

from typing import Any

import numpy as np

from vocus.kernels import simd
from vocus.kernels.arrays import Array, Pixels
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES

UPRIGHT, TILTED, SQUARES = range(3)  # the planes that `integrate` fills


def integrals(gray: Pixels) -> Array:
    """The upright and the tilted integral image of (H, W) pixels, as int32 (2, H + 1, W + 1).

    Only the sums over rectangles inside the image have a meaning. For many windows, stack them
    into one tall image: window i then owns the rows from i × H to (i + 1) × H.
    """
    height, width = gray.shape
    stride = (width + LANES) // LANES * LANES
    pixels = np.zeros((height, stride), np.uint8)
    pixels[:, 1 : width + 1] = gray
    tables = np.empty((3, height + 1, stride), np.int32)
    integrate(pixels.ravel(), height, width, stride, True, 0, tables.ravel())
    return tables[:SQUARES, :, : width + 1]


@kernel
def integrate(
    pixels: Pixels, height: int, width: int, stride: int, tilted: bool, odd_start: int, tables: Array
) -> None:
    """Fill the three planes of `tables` from an image that begins in column 1 of `pixels`.

    Both arrays are flat, with rows of `stride`, a multiple of the vector. Column 0 may hold anything.
    With an `odd_start`, a table's row holds its even columns first and the odd ones from there.
    """
    plane = len(tables) // 3
    above = np.zeros(4 * stride + 2 * height, np.int32)  # sums, squares, and the two diagonals
    zero = simd.splat(np.int32(0), LANES)
    for x in range(0, width + 1, LANES):
        for table in range(3):
            _put(tables, table * plane, x, odd_start, zero)
    for y in range(height):
        left, left_squares, start = zero, zero, (y + 1) * stride
        for x in range(0, width + 1, LANES):
            values = simd.convert(simd.load(pixels, y * stride + x, LANES), np.int32)
            row = left + simd.running_total(values)
            row_squares = left_squares + simd.running_total(values * values)
            left, left_squares = _last(row), _last(row_squares)
            _put(tables, UPRIGHT * plane + start, x, odd_start, _add(above, x, row))
            _put(tables, SQUARES * plane + start, x, odd_start, _add(above, stride + x, row_squares))
            if tilted:  # the triangle above a point: the rows' running sums along its two sides
                right_side = _add(above, 2 * stride + x + y, row)
                left_side = _add(above, 3 * stride + 2 * height + x - y - 1, row - values)
                _put(tables, TILTED * plane + start, x, odd_start, right_side - left_side)


@kernel(inline=True, allocates=False)
def _last(values: Any) -> Any:
    return simd.splat(simd.total(simd.pick(values, 15, 16, 1)), LANES)


@kernel(inline=True, allocates=False)
def _add(totals: Array, at: int, values: Any) -> Any:
    values += simd.load(totals, at, LANES)
    simd.store(totals, at, values)
    return values


@kernel(inline=True, allocates=False)
def _put(tables: Array, row: int, x: int, odd_start: int, values: Any) -> None:
    if odd_start:
        simd.store(tables, row + (x >> 1), simd.pick(values, 0, LANES, 2))
        simd.store(tables, row + (x >> 1) + odd_start, simd.pick(values, 1, LANES, 2))
    else:
        simd.store(tables, row + x, values)
