"""sRGB to gray and to the a and b of CIE Lab, under D65."""

from typing import Any

import numpy as np

from vocus.kernels import simd
from vocus.kernels.arrays import Floats
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES

_TOE = 0.04045 * 255  # sRGB is linear below this value


def _fit_gamma() -> tuple[float, ...]:
    """A polynomial, highest power first, within 0.00002 of sRGB's curve from the toe up."""
    values = np.linspace(_TOE / 255, 1, 64)
    return tuple(np.polyfit(values, ((values + 0.055) / 1.055) ** 2.4, 6).tolist())


_GAMMA = _fit_gamma()


@kernel
def rgb_to_gray_a_b(planes: Floats) -> None:
    """Turn R, G and B planes from 0 to 255 into luma, a + 128 and b + 128, in place."""
    size = planes[0].size
    for x in range(0, size, LANES):
        red, green = simd.load(planes, x, LANES), simd.load(planes, size + x, LANES)
        blue = simd.load(planes, 2 * size + x, LANES)
        simd.store(planes, x, red * 0.299 + green * 0.587 + blue * 0.114)
        base = _linear(green)
        red, blue = _linear(red) - base, _linear(blue) - base  # so that gray has no color, exactly
        y = _compress(base + red * 0.212671 + blue * 0.072169)
        a = _compress(base + red * 0.433953 + blue * 0.189828) - y
        b = y - _compress(base + red * 0.017758 + blue * 0.872766)
        simd.store(planes, size + x, simd.multiply_add(a, 500, 128))
        simd.store(planes, 2 * size + x, simd.multiply_add(b, 200, 128))


@kernel(inline=True)
def _linear(encoded: Any) -> Any:
    value = encoded * (1 / 255)
    curve = simd.multiply_add(value, _GAMMA[0], _GAMMA[1])
    for coefficient in _GAMMA[2:]:
        curve = simd.multiply_add(curve, value, coefficient)
    return simd.where(encoded > _TOE, curve, value * (1 / 12.92))


@kernel(inline=True)
def _compress(value: Any) -> Any:
    """Lab's cube root: a guess at its inverse from the float's bits, and two Newton steps."""
    exponent = simd.convert(simd.reinterpret(value, np.int32), np.float32)
    inverse = simd.reinterpret(
        simd.convert(simd.multiply_add(exponent, -1 / 3, 0x54A21D2A), np.int32), np.float32
    )
    third = value * (-1 / 3)
    for _ in range(2):
        inverse *= simd.multiply_add(inverse * inverse, inverse * third, 4 / 3)
    return simd.where(value > 0.008856, value * inverse * inverse, simd.multiply_add(value, 7.787, 16 / 116))
