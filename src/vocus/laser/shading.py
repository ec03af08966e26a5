"""Map range and reflectance to gray levels, keeping 0 for pixels without a return.

Range is logarithmic. Reflectance is compressed as x / (x + median), as in Reinhard's tone mapping.
"""

import math
from typing import NamedTuple

import numpy as np

from vocus.kernels.arrays import Array, Floats, Mask, Pixels
from vocus.kernels.jit import kernel
from vocus.laser.zbuffer import NEARNESS_BITS, RIM, ZBuffer

# Brightness falls by 32 levels as the distance doubles, so an object has the same contrast to its
# background near and far, in every scan.
_SPAN = (0.5, 128.0)
_DARKER = 4  # black lies at most so many times the values' spread below them

f32 = np.float32


class Gain(NamedTuple):
    """The reflectance values that become black and middle gray."""

    black: float
    gray: float

    @classmethod
    def of(cls, sample: Array) -> "Gain":
        """The median is gray on any scale. Zero is black, unless values are negative or far from it."""
        values = np.sort(sample[np.isfinite(sample)])
        low, high = (float(values[0]), float(values[-1])) if len(values) else (0.0, 0.0)
        black = min(low, 0.0) if low <= 0 or low == high else max(low - _DARKER * (high - low), 0.0)
        lit = values[values > black]
        return cls(black, float(lit[len(lit) // 2]) if len(lit) else black + 1)

    def shades(self, values: Array) -> Array:
        """(n,) uint8. Twice the median is 170 and four times 204: nothing is cut off."""
        out = np.empty(len(values), np.uint8)
        _compress(values, f32(self.black), f32(self.gray - self.black), out)
        return out


def range_span(nearness: Floats) -> tuple[float, float]:
    """The distances that are white and black: fixed, unless the median lies within a doubling of either."""
    near, far = _SPAN
    median = 1 / float(np.sort(nearness)[len(nearness) // 2]) if len(nearness) else 2 * near
    if 2 * near <= median <= far / 2:
        return near, far
    # Moving by whole doublings only adds a constant, which contrasts and cascades do not see.
    factor = 2.0 ** round(math.log2(median / math.sqrt(near * far)))
    return near * factor, far * factor


def range_planes(buffer: ZBuffer, span: tuple[float, ...], focal: float) -> tuple[Pixels, Mask, Floats]:
    """The range picture, where it has a return, and the pixels that a meter takes there."""
    picture, mask = np.empty(buffer.shape, np.uint8), np.empty(buffer.shape, np.bool_)
    pixels_per_meter = np.empty(buffer.shape, f32)
    slope = 256 / math.log2(span[1] / span[0])
    offset = slope * math.log2(span[1])
    _shade_range(buffer.keys, f32(slope), f32(offset), f32(focal), picture, mask, pixels_per_meter)
    return picture, mask, pixels_per_meter


def shade_plane(buffer: ZBuffer) -> Pixels:
    """The shades that the nearest points brought along."""
    return buffer.picture.astype(np.uint8)


@kernel
def _compress(values: Array, black: np.float32, gray: np.float32, out: Array) -> None:
    dense = np.empty(len(values), f32)
    for index in range(len(values)):  # values are often a strided column, which does not vectorize
        dense[index] = values[index]
    for index in range(len(values)):
        value = dense[index] - black
        value = value if value > 0 else f32(0)
        out[index] = np.int32(f32(255.5) - f32(254) * gray / (value + gray))


@kernel
def _shade_range(
    keys: Array,
    slope: np.float32,
    offset: np.float32,
    focal: np.float32,
    picture: Pixels,
    mask: Mask,
    pixels_per_meter: Floats,
) -> None:
    for y in range(picture.shape[0]):
        row, levels, returns, sizes = keys[RIM + y], picture[y], mask[y], pixels_per_meter[y]
        for x in range(len(levels)):
            key = np.uint32(row[x] & NEARNESS_BITS)
            fraction = f32(np.int32(key & np.uint32(0x7FFFFF))) * f32(2**-23)
            # A float's bits are its logarithm, but for this parabola; the error is under 0.01.
            octaves = (
                f32(np.int32(key)) * f32(2**-23) - f32(127) + f32(0.3466) * fraction * (f32(1) - fraction)
            )
            level = np.int32(min(max(octaves * slope + offset + f32(0.5), f32(1)), f32(255)))
            levels[x] = level if key > 0 else 0
            returns[x] = key > 0
            sizes[x] = key.view(f32) * focal
