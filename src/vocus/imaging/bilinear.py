"""Bilinear resizing in 8-bit fixed point, equal to OpenCV's INTER_LINEAR_EXACT."""

import numpy as np

from vocus.kernels import simd
from vocus.kernels.arrays import Array, Pixels, as_int64
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES

_WIDE = 2 * LANES


@kernel(inline=True)
def tap(index: int, size: int, source_size: int) -> tuple[int, int]:
    """The first of the two source pixels that make pixel `index`, and the second's weight of 256."""
    position = min(max(1.0 / (size / source_size) * (index + 0.5) - 0.5, 0.0), source_size - 1.0)
    first = int(position)
    return first, int(np.rint((position - first) * 256))


@kernel
def resize_part(
    gray: Pixels, size: tuple[int, int], part: tuple[int, int, int, int], out: Pixels, at: int, pitch: int
) -> None:
    """Compute only `part` (x y w h) of `gray` resized to `size`, into the flat `out` from `at`.

    Rows are `pitch` apart, and each may spill over by less than a vector.
    """
    (x, y, width, height), (rows, columns) = part, gray.shape
    padded, start = (width + LANES - 1) // LANES * LANES, tap(x, size[0], columns)[0]
    firsts, weights = np.empty(padded, np.uint32), np.empty(padded, np.uint32)
    for column in range(padded):
        first, weights[column] = tap(x + column, size[0], columns)
        firsts[column] = first - start
    span = as_int64(firsts[padded - 1]) + 2
    blend, pairs = np.empty(span + _WIDE, np.uint16), np.empty(2 * padded, np.uint16)
    for row in range(height):
        first, weight = tap(y + row, size[1], rows)
        _blend_rows(gray, first, min(first + 1, rows - 1), weight, start, span, blend)
        _blend_columns(blend, firsts, weights, pairs, out, at + row * pitch)


@kernel(inline=True, allocates=False)
def _blend_rows(gray: Pixels, upper: int, lower: int, weight: int, start: int, span: int, out: Array) -> None:
    columns = gray.shape[1]
    if lower * columns + start + span + _WIDE > gray.size:  # a vector would reach past the image
        for x in range(min(span, columns - start)):
            out[x] = gray[upper, start + x] * (256 - weight) + gray[lower, start + x] * weight
        return
    for x in range(0, span, _WIDE):
        above = simd.convert(simd.load(gray, upper * columns + start + x, _WIDE), np.uint16)
        below = simd.convert(simd.load(gray, lower * columns + start + x, _WIDE), np.uint16)
        simd.store(out, x, above * (256 - weight) + below * weight)


@kernel(inline=True, allocates=False)
def _blend_columns(line: Array, firsts: Array, weights: Array, pairs: Array, out: Pixels, at: int) -> None:
    for start in range(0, len(firsts), LANES):
        for lane in range(LANES):  # one load fetches both neighbors
            simd.store(pairs, 2 * (start + lane), simd.load(line, firsts[np.uint64(start + lane)], 2))
    for start in range(0, len(firsts), LANES):
        both = simd.reinterpret(simd.load(pairs, 2 * start, _WIDE), np.uint32)
        left, right = both & 0xFFFF, both >> 16
        value = (left << 8) + (right - left) * simd.load(weights, start, LANES)
        simd.store(out, at + start, simd.convert((value + 32768) >> 16, np.uint8))
