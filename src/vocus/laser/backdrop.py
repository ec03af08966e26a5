"""Continue a picture smoothly into its holes, so that their edges make no contrast."""

import numpy as np

from vocus.arrays import Floats, Mask, Pixels, frozen
from vocus.jit import kernel

_CELL = 8

f32 = np.float32


def fill_holes(plane: Pixels, known: Mask) -> Pixels:
    """A copy of a gray or RGB plane whose unknown pixels blend the known ones around them."""
    if plane.ndim == 3:
        return np.dstack([fill_holes(frozen(plane[..., channel]), known) for channel in range(3)])
    height, width = plane.shape
    levels = [np.zeros((2, -(-height // _CELL), -(-width // _CELL)), f32)]  # weighted values, and weights
    _sum_cells(plane, known.view(np.uint8), levels[0])
    while levels[-1][0].size > 1:
        levels.append(_halve(levels[-1]))
    values = levels[-1][0] / np.maximum(levels[-1][1], f32(1e-9))
    for level in reversed(levels[:-1]):
        values = _refine(level, values)
    out = np.empty_like(plane)
    _paste(plane, known, values, out)
    return out


@kernel
def _sum_cells(plane: Pixels, known: Pixels, cells: Floats) -> None:
    height, width = plane.shape
    sums, counts = np.empty(cells.shape[2] * _CELL, np.uint16), np.empty(cells.shape[2] * _CELL, np.uint16)
    for row in range(cells.shape[1]):
        for x in range(len(sums)):
            sums[x] = counts[x] = 0
        for y in range(row * _CELL, min((row + 1) * _CELL, height)):
            values, flags = plane[y], known[y]
            for x in range(width):
                sums[x] += values[x] * flags[x]
                counts[x] += flags[x]
        for column in range(cells.shape[2]):
            total = count = 0
            for x in range(_CELL):
                total += sums[column * _CELL + x]
                count += counts[column * _CELL + x]
            weight = f32(1) / f32(max(count, _CELL * _CELL // 2))  # half a cell of pixels is trusted fully
            cells[0, row, column], cells[1, row, column] = total * weight, count * weight


@kernel
def _halve(cells: Floats) -> Floats:
    _, height, width = cells.shape
    out = np.zeros((2, (height + 1) // 2, (width + 1) // 2), f32)
    for y in range(height):
        for x in range(width):
            out[0, y >> 1, x >> 1] += cells[0, y, x]
            out[1, y >> 1, x >> 1] += cells[1, y, x]
    for y in range(out.shape[1]):
        for x in range(out.shape[2]):
            excess = max(out[1, y, x], f32(1))
            out[0, y, x] /= excess
            out[1, y, x] /= excess
    return out


@kernel(inline=True)
def _neighbors(index: int, factor: int, count: int) -> tuple[int, int, np.float32]:
    """The two coarse samples around a fine one, and the second's weight."""
    position = max((f32(index) + f32(0.5)) / f32(factor) - f32(0.5), f32(0))
    first = int(position)
    return first, min(first + 1, count - 1), f32(position - f32(first))


@kernel
def _refine(cells: Floats, coarse: Floats) -> Floats:
    """A level's values: its own as far as they are known, and the coarser level's for the rest."""
    out = np.empty(cells.shape[1:], f32)
    for y in range(out.shape[0]):
        top, bottom, down = _neighbors(y, 2, coarse.shape[0])
        for x in range(out.shape[1]):
            out[y, x] = cells[0, y, x]
            if cells[1, y, x] < 0.999:
                left, right, across = _neighbors(x, 2, coarse.shape[1])
                upper = coarse[top, left] + (coarse[top, right] - coarse[top, left]) * across
                lower = coarse[bottom, left] + (coarse[bottom, right] - coarse[bottom, left]) * across
                out[y, x] += (f32(1) - cells[1, y, x]) * (upper + (lower - upper) * down)
    return out


@kernel
def _paste(plane: Pixels, known: Mask, cells: Floats, out: Pixels) -> None:
    rows, columns = cells.shape
    wide = np.empty((rows, (columns + 1) * _CELL), f32)  # stretched along x, and half a cell to the right
    for row in range(rows):
        for column in range(columns + 1):
            left, right = cells[row, max(column - 1, 0)], cells[row, min(column, columns - 1)]
            span = wide[row, column * _CELL :]
            for x in range(_CELL):
                span[x] = left + (right - left) * f32((x + 0.5) / _CELL)
    for y in range(plane.shape[0]):
        top, bottom, down = _neighbors(y, _CELL, rows)
        upper, lower = wide[top, _CELL // 2 :], wide[bottom, _CELL // 2 :]
        values, flags, filled = plane[y], known[y], out[y]
        for x in range(len(values)):
            blend = np.uint8(np.int32(upper[x] + (lower[x] - upper[x]) * down + f32(0.5)))
            value = values[x]
            filled[x] = value if flags[x] else blend
