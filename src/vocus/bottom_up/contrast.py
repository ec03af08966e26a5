"""Center-surround contrast of intensity and color, from integral images.

A surround is the mean of the square around a cell, as far as it lies in the image: four look-ups,
whatever its radius. The integrals hold fixed-point values and may wrap around, so differences
stay exact on a map of any size.
"""

from typing import Any

import numpy as np

from vocus.kernels import simd
from vocus.kernels.arrays import Array, Floats
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES

_STEPS = 64  # per gray level
_ROUNDING = 0.02  # gray levels of contrast that a flat image may show
PROTOTYPES = ((0, 127), (127, 0), (255, 127), (127, 255))  # green, blue, red and yellow, as a and b


@kernel
def color_nearness(planes: Floats, prototype: tuple[int, int], out: Floats) -> None:
    """255 minus the distance of each cell's a and b, planes 1 and 2, from a prototype's."""
    for x in range(0, out.size, LANES):
        a = simd.load(planes, out.size + x, LANES) - prototype[0]
        b = simd.load(planes, 2 * out.size + x, LANES) - prototype[1]
        simd.store(out, x, 255 - simd.sqrt(simd.multiply_add(a, a, b * b)))


@kernel
def add_contrast(plane: Floats, width: int, radii: Array, gain: float, out: Floats) -> None:
    """Add each radius's on-center contrast to `out[0]`, and the off-center one to any `out[1]`."""
    height, stride = plane.shape
    margin = 0
    for radius in radii:
        margin = max(margin, (radius // LANES + 1) * LANES)
    sums = _integral(plane, width, margin)
    shares = _column_shares(radii, width, stride)
    for y in range(height):
        for index in range(len(radii)):
            radius = radii[index]
            top, bottom = max(y - radius, 0), min(y + radius + 1, height)
            share = np.float32(1) / np.float32(_STEPS * (bottom - top))
            above, below = top * sums.shape[1] + margin, bottom * sums.shape[1] + margin
            for x in range(0, stride, LANES):
                left, right, cell = x - radius - 1, x + radius, y * stride + x
                total = simd.load(sums, below + right, LANES) - simd.load(sums, below + left, LANES)
                total -= simd.load(sums, above + right, LANES) - simd.load(sums, above + left, LANES)
                surround = simd.convert(total, np.float32) * (
                    simd.load(shares, index * stride + x, LANES) * share
                )
                contrast = simd.load(plane, cell, LANES) - surround
                _add_positive(out, cell, contrast, gain)
                if len(out) > 1:
                    _add_positive(out, cell + plane.size, 0 - contrast, gain)


@kernel(inline=True)
def _add_positive(out: Floats, cell: int, contrast: Any, gain: float) -> None:
    clipped = simd.maximum(contrast - _ROUNDING, 0)
    simd.store(out, cell, simd.multiply_add(clipped, gain / 255, simd.load(out, cell, LANES)))


@kernel
def _column_shares(radii: Array, width: int, stride: int) -> Floats:
    """For each radius and x, one over the number of columns in the surround."""
    shares = np.empty((len(radii), stride), np.float32)
    for index in range(len(radii)):
        for x in range(0, stride, LANES):
            center = simd.running_total(simd.splat(np.int32(1), LANES)) + (x - 1)
            columns = simd.minimum(center + radii[index] + 1, width) - simd.maximum(center - radii[index], 0)
            simd.store(shares, index * stride + x, 1 / simd.convert(simd.maximum(columns, 1), np.float32))
    return shares


@kernel
def _integral(plane: Floats, width: int, margin: int) -> Array:
    """`sums[y + 1, margin + x]` adds up the cells up to x and y; the margins continue it flat."""
    height, stride = plane.shape
    length = stride + 2 * margin
    sums = np.empty((height + 1, length), np.int32)
    zero = simd.splat(np.int32(0), LANES)
    lanes = simd.running_total(zero + 1)
    for x in range(0, length, LANES):
        simd.store(sums, x, zero)
    for y in range(height):
        before = zero
        above = y * length + margin
        for x in range(-margin, 0, LANES):
            simd.store(sums, above + length + x, zero)
        for x in range(0, stride, LANES):
            steps = simd.convert(
                simd.multiply_add(simd.load(plane, y * stride + x, LANES), _STEPS, 0.5), np.int32
            )
            running = simd.running_total(simd.where(lanes <= width - x, steps, 0))
            simd.store(sums, above + length + x, simd.load(sums, above + x, LANES) + running + before)
            before += simd.total(simd.pick(running, 15, 16, 1))
        for x in range(stride, stride + margin, LANES):
            simd.store(sums, above + length + x, simd.load(sums, above + x, LANES) + before)
    return sums
