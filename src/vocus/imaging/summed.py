"""Upright, tilted and squared integral images, exact in wrapping 32-bit integers."""

from typing import Any

import numpy as np

from vocus import simd
from vocus.arrays import Array, Pixels
from vocus.jit import kernel
from vocus.simd import LANES


def integrals(gray: Pixels) -> Array:
    """The upright and the tilted integral image of (H, W) pixels, as int32 (2, H + 1, W + 1).

    Only the sums over rectangles inside the image have a meaning. For many windows, stack them
    into one tall image: window i then owns the rows from i × H to (i + 1) × H.
    """
    height, width = gray.shape
    stride = (width + LANES) // LANES * LANES
    pixels = np.zeros((height, stride), np.int32)
    pixels[:, 1 : width + 1] = gray
    tables = np.empty((3, height + 1, stride), np.int32)
    integrate(pixels, height, width, tables[0], tables[2])
    integrate_tilted(pixels, tables[0], height, width, np.empty(2 * (height + stride), np.int32), tables[1])
    return tables[:2, :, : width + 1]


@kernel(inline=True)
def _running_sum(values: Any) -> Any:
    lane = simd.load(_LANE_NUMBERS, 0, LANES)
    values += simd.where(lane >= 1, simd.pick(values, 15, 31, 1), 0)
    values += simd.where(lane >= 2, simd.pick(values, 14, 30, 1), 0)
    values += simd.where(lane >= 4, simd.pick(values, 12, 28, 1), 0)
    return values + simd.where(lane >= 8, simd.pick(values, 8, 24, 1), 0)


_LANE_NUMBERS = np.arange(LANES, dtype=np.int32)


@kernel
def integrate(pixels: Array, height: int, width: int, sums: Array, squares: Array) -> None:
    """Fill `sums` and `squares` from int32 `pixels`, whose image begins in column 1.

    All three have one row length, a multiple of the vector's. Column 0 of `pixels` may hold anything.
    """
    stride = pixels.shape[1]
    zero = simd.splat(np.int32(0), LANES)
    for x in range(0, width + 1, LANES):
        simd.store(sums, x, zero)
        simd.store(squares, x, zero)
    for y in range(height):
        left = left_squares = zero
        for at in range(y * stride, y * stride + width + 1, LANES):
            values = simd.load(pixels, at, LANES)
            squared = values * values
            simd.store(sums, at + stride, simd.load(sums, at, LANES) + left + _running_sum(values))
            above = simd.load(squares, at, LANES)
            simd.store(squares, at + stride, above + left_squares + _running_sum(squared))
            left += simd.total(values)
            left_squares += simd.total(squared)


@kernel
def integrate_tilted(
    pixels: Array, sums: Array, height: int, width: int, diagonals: Array, out: Array
) -> None:
    """Fill `out` from what `integrate` took and made. `diagonals` has room for 2 × (height + row length).

    The triangle above a point is the difference of the rows' running sums, added along its two sides.
    """
    stride, half = pixels.shape[1], len(diagonals) // 2
    for at in range(len(diagonals)):
        diagonals[at] = 0
    for x in range(0, width + 1, LANES):
        simd.store(out, x, simd.splat(np.int32(0), LANES))
    for y in range(height):
        for x in range(0, width + 1, LANES):
            at, rising, falling = y * stride + x, x + y, half + height + x - y
            row = simd.load(sums, at + stride, LANES) - simd.load(sums, at, LANES)
            right = simd.load(diagonals, rising, LANES) + row
            left = simd.load(diagonals, falling, LANES) + row - simd.load(pixels, at, LANES)
            simd.store(diagonals, rising, right)
            simd.store(diagonals, falling, left)
            simd.store(out, at + stride, right - left)
