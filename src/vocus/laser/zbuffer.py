"""The nearest point of each pixel.

A pixel is one uint32 key: the upper 24 bits of its nearness as a float32, then a byte of shade.
The larger key is the nearer point and brings its shade along, and 0 is a pixel without a point.
Rows end in a margin of zeros, so that kernels can read to the side without a test.
"""

from dataclasses import dataclass

import numpy as np

from vocus import simd
from vocus.arrays import Array, Floats
from vocus.jit import kernel
from vocus.simd import LANES

NEARNESS_BITS = np.uint32(0xFFFFFF00)
SHADE_BITS = np.uint32(0xFF)
SAME_SURFACE = np.float32(1.12)  # neighbors whose distances differ by more lie on different surfaces
RIM = 4  # rows of zeros above and below

# Once glibc has seen a block this large freed, it keeps freed memory instead of returning it after
# every scan. The page faults of fresh buffers would double the time.
np.empty(24 << 20, np.uint8)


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

    def hidden_share(self, seen: Floats) -> float:
        """The share of these projected points that lie well behind what their pixel shows."""
        return _count_hidden(self.keys, seen) / max(seen.shape[1], 1)

    def hide_background(self, radius: int, spare: Array) -> None:
        """Cover far points that show between the points of a nearer surface."""
        _dilate(self.keys, *self.shape, radius, spare)
        _cover(self.keys, *self.shape, radius, spare)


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
def _count_hidden(keys: Array, seen: Floats) -> int:
    nearness, count = keys.view(np.float32), 0
    for index in range(seen.shape[1]):
        count += nearness[RIM + int(seen[1, index]), int(seen[0, index])] > seen[2, index] * SAME_SURFACE
    return count


@kernel
def _dilate(keys: Array, height: int, width: int, radius: int, out: Array) -> None:
    stride = keys.shape[1]
    line = np.zeros(stride + LANES, np.uint32)
    for row in range(RIM * stride, (RIM + height) * stride, stride):
        for x in range(0, width, LANES):
            nearest = simd.load(keys, row + x, LANES)
            for step in range(stride, (radius + 1) * stride, stride):
                nearest = simd.maximum(nearest, simd.load(keys, row + x - step, LANES))
                nearest = simd.maximum(nearest, simd.load(keys, row + x + step, LANES))
            simd.store(line, LANES + x, nearest)
        for x in range(0, width, LANES):
            nearest = simd.load(line, LANES + x, LANES)
            for step in range(1, radius + 1):
                nearest = simd.maximum(nearest, simd.load(line, LANES + x - step, LANES))
                nearest = simd.maximum(nearest, simd.load(line, LANES + x + step, LANES))
            simd.store(out, row + x, nearest)


@kernel
def _cover(keys: Array, height: int, width: int, radius: int, dilated: Array) -> None:
    """Erode `dilated`, which completes a closing, and take its key where that is much nearer."""
    stride = keys.shape[1]
    line = np.zeros(stride + LANES, np.uint32)
    for row in range(RIM * stride, (RIM + height) * stride, stride):
        for x in range(0, width, LANES):
            farthest = simd.load(dilated, row + x, LANES)
            for step in range(stride, (radius + 1) * stride, stride):
                farthest = simd.minimum(farthest, simd.load(dilated, row + x - step, LANES))
                farthest = simd.minimum(farthest, simd.load(dilated, row + x + step, LANES))
            simd.store(line, LANES + x, farthest)
        for x in range(0, width, LANES):
            farthest = simd.load(line, LANES + x, LANES)
            for step in range(1, radius + 1):
                farthest = simd.minimum(farthest, simd.load(line, LANES + x - step, LANES))
                farthest = simd.minimum(farthest, simd.load(line, LANES + x + step, LANES))
            own = simd.load(keys, row + x, LANES)
            limit = simd.reinterpret(own, np.float32) * SAME_SURFACE
            hidden = (simd.reinterpret(farthest, np.float32) > limit) & (own > SHADE_BITS)
            simd.store(keys, row + x, simd.where(hidden, farthest, own))
