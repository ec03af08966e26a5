"""Bilinear resizing in 8-bit fixed point, equal to OpenCV's INTER_LINEAR_EXACT."""

import numpy as np

from vocus.arrays import Pixels, frozen
from vocus.jit import kernel


def resize(gray: Pixels, width: int, height: int) -> Pixels:
    """Resize (H, W) pixels to (height, width)."""
    out = np.empty((height, width), np.uint8)
    if out.size:
        resize_part(frozen(gray), (width, height), (0, 0, width, height), out, 0)
    return out


@kernel(exact=True, inline=True)
def tap(index: int, size: int, source_size: int) -> tuple[int, int]:
    """The first of the two source pixels that make pixel `index`, and the second's weight of 256."""
    position = min(max(1.0 / (size / source_size) * (index + 0.5) - 0.5, 0.0), source_size - 1.0)
    first = int(position)
    return first, int(np.rint((position - first) * 256))


@kernel
def resize_part(
    gray: Pixels, size: tuple[int, int], part: tuple[int, int, int, int], out: Pixels, indent: int
) -> None:
    """Compute only `part` (x y w h) of `gray` resized to `size`, into `out` from column `indent`."""
    x, y, width, height = part
    start = tap(x, size[0], gray.shape[1])[0]
    firsts, weights = np.empty(width, np.uint32), np.empty(width, np.uint32)
    for column in range(width):
        first, weights[column] = tap(x + column, size[0], gray.shape[1])
        firsts[column] = first - start
    blend = np.zeros(int(firsts[width - 1]) + 2, np.uint16)
    for row in range(height):
        first, weight = tap(y + row, size[1], len(gray))
        upper, lower = gray[first, start:], gray[min(first + 1, len(gray) - 1), start:]
        for column in range(min(len(blend), len(upper))):
            blend[column] = upper[column] * (256 - weight) + lower[column] * weight
        line = out[row, indent:]
        for column in range(width):
            left, right = np.int32(blend[firsts[column]]), np.int32(blend[np.uint32(firsts[column] + 1)])
            line[column] = np.int32((left << 8) + (right - left) * weights[column] + 32768) >> 16
