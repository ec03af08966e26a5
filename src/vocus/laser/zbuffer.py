"""A z-buffer: it keeps the nearest of the points that fall on each pixel.

A pixel is one uint32 key: the upper 24 bits of its nearness (1 / distance) as a float32, then a
byte of shade (reflectance or one color channel).
The larger key is the nearer point and brings its shade along, and 0 is a pixel without a point.
Rows end in a margin of zeros, so that kernels can read to the side without a test.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vocus.kernels import simd
from vocus.kernels.arrays import Array, Floats, Mask
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES

NEARNESS_BITS = np.uint32(0xFFFFFF00)
SHADE_BITS = np.uint32(0xFF)
SAME_SURFACE = np.float32(1.12)  # neighbors whose distances differ by more lie on different surfaces
RIM = 4  # rows of zeros above and below


@dataclass
class ZBuffer:
    """Keys of one picture, in (RIM + height + RIM, width + margin)."""

    keys: Array
    shape: tuple[int, int]
    missed: int = 0  # points that fell outside the picture

    @classmethod
    def empty(cls, shape: tuple[int, int]) -> "ZBuffer":
        height, width = shape
        stride = (width + max(width // 32, 2 * LANES)) // LANES * LANES + 2 * LANES
        return cls(np.zeros((height + 2 * RIM, stride), np.uint32), shape)

    @property
    def picture(self) -> Array:
        """(height, width): the keys without rim and margin."""
        return self.keys[RIM:-RIM, : self.shape[1]]

    @property
    def margin(self) -> int:
        """How far a kernel may read to the side."""
        return int(self.keys.shape[1] - self.shape[1] - LANES)

    def spare(self) -> Array:
        """Working space like `keys`, with zeros in the rim and the margin only."""
        keys = np.empty_like(self.keys)
        keys[:RIM] = keys[-RIM:] = keys[:, self.shape[1] :] = 0
        return keys

    def add(self, projected: Floats, shades: Array) -> None:
        """Draw points, given as (3, n) x, y and nearness with (n,) uint8 shades."""
        self.missed += _keep_nearest(self.keys, *self.shape, projected, projected[2].view(np.uint32), shades)

    def hides(self, seen: Floats) -> Mask:
        """Which of these projected points lie well behind what their pixel shows."""
        return _hidden(self.keys, seen)

    def hide_background(self, radius: int, spare: Array) -> None:
        """Cover far points that show between the points of a nearer surface. `radius` is 1 or 2."""
        _close_over(self.keys, *self.shape, radius, spare, np.zeros(self.keys.shape[1] + LANES, np.uint32))


@kernel
def _keep_nearest(keys: Array, height: int, width: int, projected: Floats, bits: Array, shades: Array) -> int:
    xs, ys, flat = projected[0], projected[1], keys.reshape(-1)
    stride, right, bottom = np.int32(keys.shape[1]), np.float32(width), np.float32(height)
    places, entries = np.empty(len(xs), np.uint32), np.empty(len(xs), np.uint32)
    missed = np.int32(0)
    for index in range(len(xs)):  # apart from the scattered writes, so that it vectorizes
        x, y = xs[index], ys[index]
        inside = (x >= 0) & (x < right) & (y >= 0) & (y < bottom) & (bits[index] > 0)
        missed = np.int32(missed + ((bits[index] > 0) & (not inside)))
        places[index] = (np.int32(y) + np.int32(RIM)) * stride + np.int32(x) if inside else 0
        entries[index] = (bits[index] & NEARNESS_BITS) | shades[index] if inside else 0
    for index in range(len(xs)):
        flat[places[index]] = max(flat[places[index]], entries[index])
    return int(missed)


@kernel
def _hidden(keys: Array, seen: Floats) -> Mask:
    nearness, hidden = keys.view(np.float32), np.empty(seen.shape[1], np.bool_)
    for index in range(seen.shape[1]):
        shown = nearness[RIM + int(seen[1, index]), int(seen[0, index])]
        hidden[index] = shown > seen[2, index] * SAME_SURFACE
    return hidden


@kernel(inline=True, allocates=False)
def _extreme(keys: Array, middle: int, step: int, radius: int, nearest: bool) -> Any:
    """Per lane, the nearest or the farthest key within `radius` steps."""
    result = simd.load(keys, middle, LANES)
    for steps in range(1, radius + 1):
        before = simd.load(keys, middle - steps * step, LANES)
        after = simd.load(keys, middle + steps * step, LANES)
        if nearest:
            result = simd.maximum(result, simd.maximum(before, after))
        else:
            result = simd.minimum(result, simd.minimum(before, after))
    return result


@kernel(allocates=False)
def _close_over(keys: Array, height: int, width: int, radius: int, dilated: Array, line: Array) -> None:
    """Run `_close` with a constant radius, so that its inner loops are unrolled."""
    if radius == 1:
        _close(keys, height, width, 1, dilated, line)
    else:
        _close(keys, height, width, 2, dilated, line)


@kernel(inline=True, allocates=False)
def _close(keys: Array, height: int, width: int, radius: int, dilated: Array, line: Array) -> None:
    """A morphological closing, whose key is taken where it is much nearer than the pixel's own."""
    stride = keys.shape[1]
    for y in range(height + radius):  # the erosion follows the dilation closely, while the rows are cached
        row = (RIM + y) * stride
        for x in range(0, width if y < height else 0, LANES):
            simd.store(line, LANES + x, _extreme(keys, row + x, stride, radius, True))
        for x in range(0, width if y < height else 0, LANES):
            simd.store(dilated, row + x, _extreme(line, LANES + x, 1, radius, True))
        if y < radius:
            continue
        row -= radius * stride
        for x in range(0, width, LANES):
            simd.store(line, LANES + x, _extreme(dilated, row + x, stride, radius, False))
        for x in range(0, width, LANES):
            closed, own = _extreme(line, LANES + x, 1, radius, False), simd.load(keys, row + x, LANES)
            limit = simd.reinterpret(own, np.float32) * SAME_SURFACE
            hidden = (simd.reinterpret(closed, np.float32) > limit) & (own > SHADE_BITS)
            simd.store(keys, row + x, simd.where(hidden, closed, own))
