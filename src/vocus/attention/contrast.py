"""Center-surround contrast of intensity and color, from integral images.

A surround is the mean of the square around a cell, as far as it lies in the image: four look-ups,
whatever its radius. The integrals hold fixed-point values and may wrap around, so differences
stay exact on a map of any size.
"""

import numpy as np

from vocus import simd
from vocus.arrays import Array, Floats
from vocus.jit import kernel
from vocus.simd import LANES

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
    shares = np.empty(stride, np.float32)  # one over the columns in each surround
    for radius in radii:
        for x in range(stride):
            shares[x] = np.float32(1) / np.float32(max(min(x + radius + 1, width) - max(x - radius, 0), 1))
        for y in range(height):
            top, bottom = max(y - radius, 0), min(y + radius + 1, height)
            share = np.float32(1 / (_STEPS * (bottom - top)))
            above, below = top * sums.shape[1] + margin, bottom * sums.shape[1] + margin
            for x in range(0, stride, LANES):
                left, right, cell = x - radius - 1, x + radius, y * stride + x
                total = simd.load(sums, below + right, LANES) - simd.load(sums, below + left, LANES)
                total -= simd.load(sums, above + right, LANES) - simd.load(sums, above + left, LANES)
                surround = simd.convert(total, np.float32) * (simd.load(shares, x, LANES) * share)
                contrast = simd.load(plane, cell, LANES) - surround
                for _ in range(len(out)):
                    clipped = simd.maximum(contrast - _ROUNDING, 0)
                    simd.store(out, cell, simd.multiply_add(clipped, gain / 255, simd.load(out, cell, LANES)))
                    cell, contrast = cell + plane.size, 0 - contrast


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
        for x in range(-margin, stride + margin, LANES):
            row = before
            if 0 <= x < stride:
                steps = simd.convert(
                    simd.multiply_add(simd.load(plane, y * stride + x, LANES), _STEPS, 0.5), np.int32
                )
                running = simd.running_total(simd.where(lanes <= width - x, steps, 0))
                row += running
                before += simd.total(simd.pick(running, 15, 16, 1))
            cell = y * length + margin + x
            simd.store(sums, cell + length, simd.load(sums, cell, LANES) + row)
    return sums
