"""Which windows a scan visits, cut into tiles that fit the processor's cache.

An area is a row of float64: x1 y1 x2 y2, then how many windows it reaches out from there, then the
least and the most pixels that a window may cover. It holds the windows whose center has x1 ≤ x < x2
and y1 ≤ y < y2. A block is first column, first row, last column + 1, last row + 1 of a level's grid.
"""

from typing import Any

import numpy as np

from vocus.errors import InputError
from vocus.imaging.bilinear import tap
from vocus.kernels.arrays import Array, Boxes, Mask, frozen
from vocus.kernels.jit import kernel

TILE_WIDTH, TILE_HEIGHT = 256, 128  # level pixels over which a tile's windows begin
SIZE_TOLERANCE = 1.45  # either way, between the size of an object's windows and that of its fitted box
# A cascade may frame the object otherwise than the taught boxes did. Its window is taken to be between half
# and twice as large as they are.
_FRAMING = 2.0
_ROOM = 1.3  # a smaller window lies inside the box, enlarged by this for an imperfect fit
_OFF_CENTER = 0.3  # of a larger window's side: how far its center may lie from the box's
_REACH, LEAST_PIXELS, MOST_PIXELS = 4, 5, 6  # columns of an area

Block = tuple[int, int, int, int]

EVERYWHERE = frozen(np.array([[-np.inf, -np.inf, np.inf, np.inf, 0, 0, np.inf]]))


def areas_within(boxes: Boxes) -> Array:
    """The windows of any size that are centered in `boxes`."""
    if (boxes[:, 2:] < boxes[:, :2]).any():
        raise InputError("regions must be x1 y1 x2 y2 with x1 ≤ x2 and y1 ≤ y2, not x y w h.")
    areas = EVERYWHERE.repeat(len(boxes), axis=0)
    areas[:, :4] = boxes
    return frozen(areas)


def areas_around(foci: Boxes) -> Array:
    """The windows to classify at each focus.

    A fitted box gives the expected size, and windows of that size are centered within twice its width
    and height. Smaller ones must lie inside the box, and larger ones around it. An empty box has no
    size: at each scale, windows are centered within one window of it.
    """
    areas = np.empty((3 * len(foci), EVERYWHERE.shape[1]))
    return frozen(areas[: _widen(frozen(foci), areas)])


@kernel
def _widen(foci: Boxes, areas: Array) -> int:
    count = 0
    near = SIZE_TOLERANCE * SIZE_TOLERANCE
    far = near * _FRAMING * _FRAMING
    for index in range(len(foci)):
        focus = foci[index]
        pixels = (focus[2] - focus[0]) * (focus[3] - focus[1])
        if focus[2] > focus[0] and focus[3] > focus[1]:
            _set_area(areas[count], focus, 2.0, 0.0, pixels / near, pixels * near)
            _set_area(areas[count + 1], focus, _ROOM, -0.5, pixels / far, pixels / near)
            _set_area(areas[count + 2], focus, 0.0, _OFF_CENTER, pixels * near, pixels * far)
            count += 3
        else:
            _set_area(areas[count], focus, 0.0, 1.0, 0.0, np.inf)
            count += 1
    return count


@kernel(inline=True, allocates=False)
def _set_area(area: Array, box: Array, zoom: float, reach: float, least: float, most: float) -> None:
    for axis in range(2):
        center, half = (box[axis] + box[axis + 2]) / 2, (box[axis + 2] - box[axis]) * zoom / 2
        area[axis], area[axis + 2] = center - half, center + half
    area[_REACH], area[LEAST_PIXELS], area[MOST_PIXELS] = reach, least, most


def plan(
    levels: Array, areas: Array, window: tuple[int, int], shape: tuple[int, ...]
) -> tuple[Array, Array, Mask]:
    """The blocks (levels, areas, 4), the tiles (n, 5) as level and block, and the image rows they read."""
    blocks = np.zeros((len(levels), len(areas), 4), np.int64)
    rows = np.zeros(shape[0], np.bool_)
    return blocks, _plan(levels, areas, window, shape[1], blocks, rows), rows


@kernel(inline=True)
def with_room(rows: Array, needed: int) -> Array:
    """`rows`, or a longer copy if it has fewer than `needed`."""
    if needed <= len(rows):
        return rows
    longer = np.empty((2 * needed, rows.shape[1]), rows.dtype)
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            longer[row, column] = rows[row, column]
    return longer


@kernel
def _plan(
    levels: Array, areas: Array, window: tuple[int, int], width: int, blocks: Array, rows: Mask
) -> Array:
    tiles, count = np.empty((64, 5), np.int64), 0
    extents = np.empty((width, 2), np.int64)
    for index in range(len(levels)):
        level = levels[index]
        top, bottom = _find_blocks(level, areas, width, len(rows), blocks[index])
        bands = -((top - bottom) // (TILE_HEIGHT // level.step))
        for band in range(bands):
            first, last = top + (bottom - top) * band // bands, top + (bottom - top) * (band + 1) // bands
            left, right = _find_extents(blocks[index], first, last, extents)
            while left < right:
                tiles = with_room(tiles, count + 1)
                tiles[count, 0] = index
                left = _cut_tile(extents, left, right, level.step, window[0], tiles[count])
                _mark_rows(level, tiles[count], window[1], rows)
                count += 1
    return tiles[:count]


@kernel(inline=True, allocates=False)
def _find_blocks(level: Any, areas: Array, width: int, height: int, blocks: Array) -> tuple[int, int]:
    """Put each area on the level's grid, and return the rows that they span."""
    top, bottom = level.rows, 0
    for index in range(len(areas)):
        area, block = areas[index], blocks[index]
        if area[LEAST_PIXELS] <= level.box_width * level.box_height <= area[MOST_PIXELS]:
            for edge in range(4):
                size, count, end = (
                    (level.box_height, level.rows, height)
                    if edge & 1
                    else (level.box_width, level.columns, width)
                )
                bound = area[edge] + area[_REACH] * (size if edge >= 2 else -size)
                block[edge] = _first_centered_from(bound, level, size, count, end)
            if block[0] < block[2] and block[1] < block[3]:
                top, bottom = min(top, block[1]), max(bottom, block[3])
    return top, bottom


@kernel(inline=True, allocates=False)
def _first_centered_from(bound: float, level: Any, size: int, count: int, end: int) -> int:
    """The first of `count` windows along an axis whose center is at `bound` or past it."""
    # Boxes are rounded and cut at the image's end, which moves a center by less than two pixels.
    first = int(min(max((bound - size / 2 - 2) / (level.step * level.scale), 0), count))
    while first < count:
        start = float(np.rint(np.float32(first * level.step) * level.scale))
        if (start + min(start + size, end)) / 2 >= bound:
            break
        first += 1
    return first


@kernel(inline=True, allocates=False)
def _find_extents(blocks: Array, first: int, last: int, extents: Array) -> tuple[int, int]:
    """For each column, the rows wanted between `first` and `last`. Returns the columns that they span."""
    left, right = len(extents), 0
    for block in range(len(blocks)):
        if max(blocks[block, 1], first) < min(blocks[block, 3], last) and blocks[block, 0] < blocks[block, 2]:
            left, right = min(left, blocks[block, 0]), max(right, blocks[block, 2])
    for column in range(left, right):
        extents[column, 0], extents[column, 1] = last, first
    for block in range(len(blocks)):
        top, bottom = max(blocks[block, 1], first), min(blocks[block, 3], last)
        for column in range(blocks[block, 0], blocks[block, 2] if top < bottom else 0):
            extents[column, 0] = min(extents[column, 0], top)
            extents[column, 1] = max(extents[column, 1], bottom)
    return left, right


@kernel(inline=True, allocates=False)
def _cut_tile(extents: Array, left: int, right: int, step: int, gap: int, tile: Array) -> int:
    """Take wanted columns from `left` up to a tile's width or a `gap` in pixels. Returns the next one."""
    top, bottom, end, column = extents[left, 0], extents[left, 1], left, left
    while column < right:
        if extents[column, 0] < extents[column, 1]:
            if (column - left) * step >= TILE_WIDTH or (column - end) * step > gap:
                break
            top, bottom, end = min(top, extents[column, 0]), max(bottom, extents[column, 1]), column + 1
        column += 1
    tile[1], tile[2], tile[3], tile[4] = left, top, end, bottom
    return column


@kernel(inline=True, allocates=False)
def _mark_rows(level: Any, tile: Array, window_height: int, rows: Mask) -> None:
    first = tap(tile[2] * level.step, level.height, len(rows))[0]
    last = tap((tile[4] - 1) * level.step + window_height - 1, level.height, len(rows))[0] + 1
    marked = rows[first : last + 1]
    for row in range(len(marked)):
        marked[row] = True
