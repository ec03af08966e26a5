"""Gabor energy at 0°, 45°, 90° and 135°: how much of a bar or edge at that angle a cell has.

The filters have 7×7 taps, a round Gaussian envelope and a wavelength of four cells, and give
nothing on a flat image. Each is a product of a column and a row filter, or a sum of such products.
0° is horizontal, and 45° rises to the right.
"""

from typing import Any

import numpy as np

from vocus.imaging.planes import repeat_edges
from vocus.kernels import simd
from vocus.kernels.arrays import Floats
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES

_SIGMA = 1.4
_FREQUENCY = np.pi / 2
_GAIN = 4 / 255  # a bar gives about what it gives the intensity maps
_ROUNDING = 0.01 / 255

_OFFSETS = np.arange(-3, 4)
_GAUSSIAN = np.exp(-(_OFFSETS**2) / (2 * _SIGMA**2))
_GAUSSIAN /= _GAUSSIAN.sum()
_STRAIGHT = _GAUSSIAN * np.exp(1j * _FREQUENCY * _OFFSETS)
_STRAIGHT -= _GAUSSIAN * _STRAIGHT.sum()
_SLANTED = _GAUSSIAN * np.exp(1j * _FREQUENCY / np.sqrt(2) * _OFFSETS)
_SLANTED_MEAN = float(_SLANTED.sum().real ** 2)

# The taps from the center outward.
_BLUR, _COS, _SIN, _SLANTED_COS, _SLANTED_SIN = (
    tuple(taps[3:].tolist())
    for taps in (_GAUSSIAN, _STRAIGHT.real, _STRAIGHT.imag, _SLANTED.real, _SLANTED.imag)
)


@kernel
def add_orientations(gray: Floats, width: int, out: Floats) -> None:
    """Add the four energies of a plane to the four planes of `out`."""
    height, stride = gray.shape
    length = stride + 2 * LANES
    lines = np.zeros(5 * length, np.float32)  # one row, filtered down the columns in five ways
    for y in range(height):
        for x in range(0, stride, LANES):
            taps = _column_taps(gray, y, x)
            simd.store(lines, LANES + x, _even(taps, _BLUR))
            simd.store(lines, LANES + x + length, _even(taps, _COS))
            simd.store(lines, LANES + x + 2 * length, _odd(taps, _SIN))
            simd.store(lines, LANES + x + 3 * length, _even(taps, _SLANTED_COS))
            simd.store(lines, LANES + x + 4 * length, _odd(taps, _SLANTED_SIN))
        for start in range(LANES, len(lines), length):
            repeat_edges(lines, start, width)
        for x in range(0, stride, LANES):
            start, cell = LANES + x, y * stride + x
            cos, sin = _row_taps(lines, start + length), _row_taps(lines, start + 2 * length)
            _add_energy(out, cell, _even(cos, _BLUR), _even(sin, _BLUR))
            blurred = _row_taps(lines, start)
            _add_energy(out, cell + 2 * gray.size, _even(blurred, _COS), _odd(blurred, _SIN))
            cos, sin = _row_taps(lines, start + 3 * length), _row_taps(lines, start + 4 * length)
            cos_cos = _even(cos, _SLANTED_COS) - _even(blurred, _BLUR) * _SLANTED_MEAN
            sin_sin = _odd(sin, _SLANTED_SIN)
            cos_sin = _odd(cos, _SLANTED_SIN)
            sin_cos = _even(sin, _SLANTED_COS)
            _add_energy(out, cell + gray.size, cos_cos - sin_sin, sin_cos + cos_sin)
            _add_energy(out, cell + 3 * gray.size, cos_cos + sin_sin, sin_cos - cos_sin)


@kernel
def inhibit_across(energies: Floats, share: float) -> None:
    """Take `share` of the perpendicular map from each of the four, down to 0."""
    half = energies.size // 2
    for x in range(0, half, LANES):
        one, other = simd.load(energies, x, LANES), simd.load(energies, half + x, LANES)
        simd.store(energies, x, simd.maximum(one - other * share, 0))
        simd.store(energies, half + x, simd.maximum(other - one * share, 0))


@kernel(inline=True)
def _column_taps(gray: Floats, y: int, x: int) -> Any:
    last, stride = gray.shape[0] - 1, gray.shape[1]
    return (
        simd.load(gray, max(y - 3, 0) * stride + x, LANES),
        simd.load(gray, max(y - 2, 0) * stride + x, LANES),
        simd.load(gray, max(y - 1, 0) * stride + x, LANES),
        simd.load(gray, y * stride + x, LANES),
        simd.load(gray, min(y + 1, last) * stride + x, LANES),
        simd.load(gray, min(y + 2, last) * stride + x, LANES),
        simd.load(gray, min(y + 3, last) * stride + x, LANES),
    )


@kernel(inline=True)
def _row_taps(lines: Floats, x: int) -> Any:
    return (
        simd.load(lines, x - 3, LANES),
        simd.load(lines, x - 2, LANES),
        simd.load(lines, x - 1, LANES),
        simd.load(lines, x, LANES),
        simd.load(lines, x + 1, LANES),
        simd.load(lines, x + 2, LANES),
        simd.load(lines, x + 3, LANES),
    )


@kernel(inline=True)
def _even(values: Any, taps: Any) -> Any:
    total = simd.multiply_add(values[4] + values[2], taps[1], values[3] * taps[0])
    total = simd.multiply_add(values[5] + values[1], taps[2], total)
    return simd.multiply_add(values[6] + values[0], taps[3], total)


@kernel(inline=True)
def _odd(values: Any, taps: Any) -> Any:
    total = simd.multiply_add(values[5] - values[1], taps[2], (values[4] - values[2]) * taps[1])
    return simd.multiply_add(values[6] - values[0], taps[3], total)


@kernel(inline=True)
def _add_energy(out: Floats, cell: int, even: Any, odd: Any) -> None:
    energy = simd.multiply_add(simd.sqrt(simd.multiply_add(even, even, odd * odd)), _GAIN, -_ROUNDING)
    simd.store(out, cell, simd.load(out, cell, LANES) + simd.maximum(energy, 0))
