"""Resizes a map by bilinear interpolation, and samples a mask at the centers of a coarser grid."""

import numpy as np

from vocus.kernels.arrays import Array, Floats, Mask, frozen
from vocus.kernels.jit import kernel


def resize_map(values: Array, shape: tuple[int, ...]) -> Floats:
    """Interpolate an (h, w) map bilinearly to `shape`; both grids span the same area."""
    result = np.empty(shape[:2], np.float32)
    _resize(frozen(np.asarray(values, np.float32)), result)
    return result


def at_cell_centers(mask: Mask, shape: tuple[int, ...]) -> Mask:
    """The mask's values at the centers of a grid of this shape."""
    rows, columns = (
        (np.arange(1, 2 * n, 2) * side) // (2 * n) for n, side in zip(shape, mask.shape, strict=True)
    )
    return np.asarray(mask.take(rows, 0).take(columns, 1))


@kernel
def _resize(source: Floats, out: Floats) -> None:
    (rows, columns), (height, width) = source.shape, out.shape
    pair = np.empty((2, width), np.float32)  # two neighboring source rows, widened
    widened = -1
    for y in range(height):
        position = max((y + 0.5) * rows / height - 0.5, 0.0)
        above = int(position)
        below = min(above + 1, rows - 1)
        for row in range(max(widened + 1, above), below + 1):
            for x in range(width):
                across = max((x + 0.5) * (columns / width) - 0.5, 0.0)
                left = int(across)
                first, second = source[row, left], source[row, min(left + 1, columns - 1)]
                pair[row & 1, x] = first + np.float32(across - left) * (second - first)
            widened = row
        share, upper, lower, line = np.float32(position - above), pair[above & 1], pair[below & 1], out[y]
        for x in range(width):
            line[x] = upper[x] + share * (lower[x] - upper[x])
