"""The kernel that scans tiles: resize, integrate, then stage after stage on the windows still alive."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from vocus import simd
from vocus.arrays import Array, Pixels
from vocus.cascade.features import gain
from vocus.cascade.program import Layout, run_stage
from vocus.cascade.tiles import TILE_HEIGHT, TILE_WIDTH, with_room
from vocus.imaging.bilinear import resize_part
from vocus.imaging.summed import SQUARES, integrate
from vocus.jit import kernel
from vocus.simd import LANES

_ALL = (1 << LANES) - 1
_EVEN = 0x55555555
_ROW = TILE_WIDTH // LANES  # vectors
_CAPACITY = _ROW * TILE_HEIGHT

Block = tuple[int, int, int, int]


@kernel(exact=True)
def sweep(
    gray: Pixels, levels: Array, blocks: Array, tiles: Array, nodes: Array, stages: Array, layout: Layout
) -> Array:
    """The windows of `blocks` within `tiles` that pass: rows of level, x, y and the last stage's sum."""
    pixels = np.empty(layout.rows * layout.stride, np.uint8)
    tables = _aligned(3 * layout.rows * layout.stride)
    gains = np.empty(layout.rows * layout.stride, np.float32)
    vectors, sums = np.empty((_CAPACITY, 3), np.int64), np.empty(_CAPACITY * LANES)
    work = (pixels, tables, gains, vectors, sums)
    lanes = np.empty((TILE_HEIGHT, _ROW), np.int64)
    hits, found = np.empty((256, 5)), 0
    for index in range(len(tiles)):
        number, tile = tiles[index, 0], (tiles[index, 1], tiles[index, 2], tiles[index, 3], tiles[index, 4])
        level, before = levels[number], found
        _mark_wanted(blocks[number], tile, lanes)
        count = _first_stage(gray, level, tile, lanes, nodes, stages, layout, work)
        _hide_skipped(vectors[:count], tile[0] == 0, level.step * layout.stride, lanes)
        for stage in range(1, len(stages)):
            count = _repack(vectors[:count])
            kept = sums if stage == len(stages) - 1 else sums[:0]
            run_stage(nodes[level.step - 1], stages[stage], layout.lbp, tables, gains, vectors[:count], kept)
        for vector in range(count):
            hits = with_room(hits, found + LANES)
            found = _add_hits(
                vectors, sums, vector, number, tile, level.step * layout.stride, lanes, hits, found
            )
        last, found = found, before
        for hit in range(before, last):
            column, row = int(hits[hit, 1]), int(hits[hit, 2])
            if not (
                hits[hit, 4] and _is_skipped(gray, level, column, row, lanes, nodes, stages, layout, work)
            ):
                hits[found, 0], hits[found, 3] = number, hits[hit, 3] if len(stages) else 0.0
                hits[found, 1], hits[found, 2] = column * level.step, row * level.step
                found += 1
    return hits[:found]


@kernel
def _aligned(size: int) -> Array:
    """Room for int32 values that begins at a cache line."""
    room = np.empty(size + LANES, np.int32)
    start = -np.int64(room.ctypes.data) // 4 % LANES
    return room[start : start + size]


@kernel(allocates=False)
def _mark_wanted(blocks: Array, tile: Block, lanes: Array) -> None:
    for row in range(tile[3] - tile[1]):
        for vector in range(_ROW):
            lanes[row, vector] = 0
    for block in range(len(blocks)):
        left, right = max(blocks[block, 0], tile[0]) - tile[0], min(blocks[block, 2], tile[2]) - tile[0]
        top, bottom = max(blocks[block, 1], tile[1]) - tile[1], min(blocks[block, 3], tile[3]) - tile[1]
        for start in range(left // LANES * LANES, right, LANES):
            wanted = (_ALL << max(left - start, 0)) & ((1 << min(right - start, LANES)) - 1)
            for row in range(top, bottom):
                lanes[row, start // LANES] |= wanted


@kernel(exact=True)
def _first_stage(
    gray: Pixels,
    level: Any,
    tile: Block,
    lanes: Array,
    nodes: Array,
    stages: Array,
    layout: Layout,
    work: Any,
) -> int:
    """Make the tile's tables, and run stage 0 on each vector that has a wanted lane. Returns how many."""
    pixels, tables, gains, vectors, sums = work
    step, columns, rows = level.step, tile[2] - tile[0], tile[3] - tile[1]
    width, height = (columns - 1) * step + layout.width, (rows - 1) * step + layout.height
    resize_part(
        gray,
        (level.width, level.height),
        (tile[0] * step, tile[1] * step, width, height),
        pixels,
        np.int64(1),
        layout.stride,
    )
    integrate(pixels, height, width, layout.stride, layout.tilted, (step - 1) * (layout.stride // 2), tables)
    count, area = 0, float((layout.width - 2) * (layout.height - 2))
    left, right = _column_offset(1, step, layout), _column_offset(layout.width - 1, step, layout)
    down, squares = (layout.height - 2) * layout.stride, SQUARES * layout.rows * layout.stride
    for row in range(rows):
        for start in range(0, columns, LANES):
            if lanes[row, start // LANES]:
                at, live = row * step * layout.stride + start, _ALL
                if not layout.lbp:
                    inner = _box_sum(tables, at + layout.stride, left, right, down)
                    inner_squares = _box_sum(tables, squares + at + layout.stride, left, right, down)
                    values = gain(inner, inner_squares, area, layout.gain_limit)
                    simd.store(gains, at, values)
                    live = simd.bits(values > 0)
                vectors[count, 0], vectors[count, 1], vectors[count, 2] = at, live, live
                count += live != 0
    if len(stages):
        kept = sums if len(stages) == 1 else sums[:0]
        run_stage(nodes[step - 1], stages[0], layout.lbp, tables, gains, vectors[:count], kept)
    return count


@kernel(inline=True, allocates=False)
def _column_offset(x: int, step: int, layout: Layout) -> int:
    return x // step + x % step * (layout.stride // 2)


@kernel(inline=True, allocates=False)
def _box_sum(tables: Array, at: int, left: int, right: int, down: int) -> Any:
    upper = simd.load(tables, at + right, LANES) - simd.load(tables, at + left, LANES)
    return simd.load(tables, at + down + right, LANES) - simd.load(tables, at + down + left, LANES) - upper


@kernel(allocates=False)
def _hide_skipped(vectors: Array, at_border: bool, pitch: int, lanes: Array) -> None:
    """OpenCV's skip rule: a visited window that fails stage 0 hides the next one in its row.

    Where a row is entered in the middle, only the first window that does not fail depends on what
    came before. It stays alive for now, and `lanes` changes from the wanted lanes to those in doubt.
    """
    expected, carry, unsure, row = -1, 0, False, 0
    for index in range(len(vectors)):
        at, passed = vectors[index, 0], vectors[index, 2]
        if at != expected:
            row = at // pitch
            carry, unsure = 0, not (at_border and at == row * pitch)
        failed = vectors[index, 1] & ~passed
        others = _ALL & ~failed
        doubt = others & -others if unsure else 0
        failed &= ~carry
        from_even = failed & ~(failed + (failed & ~(failed << 1) & _EVEN))  # runs that begin in an even lane
        hidden = carry | (from_even << 1) & ~_EVEN | ((failed ^ from_even) << 1) & _EVEN
        place = (at - row * pitch) // LANES
        vectors[index, 2] = passed & lanes[row, place] & (doubt | ~hidden)
        lanes[row, place] = doubt
        expected, carry, unsure = at + LANES, hidden >> LANES, unsure and not others


@kernel(exact=True, inline=True)
def _is_skipped(
    gray: Pixels,
    level: Any,
    column: int,
    row: int,
    lanes: Array,
    nodes: Array,
    stages: Array,
    layout: Layout,
    work: Any,
) -> bool:
    """Back up along the row: a window is hidden by an odd run of failures before it."""
    end, vectors = column, work[3]
    while end > 0:
        start, lanes[0, 0] = max(end - LANES, 0), _ALL
        _first_stage(gray, level, (start, row, end, row + 1), lanes, nodes, stages, layout, work)
        failed = vectors[0, 1] & ~vectors[0, 2]
        while end > start and failed >> (end - 1 - start) & 1:
            end -= 1
        if end > start:
            break
    return (column - end) % 2 == 1


@kernel(allocates=False)
def _repack(vectors: Array) -> int:
    """Cover the passing windows with as few vectors as possible, each beginning at a live window."""
    count, last = 0, -LANES
    for index in range(len(vectors)):
        at, live = vectors[index, 0], vectors[index, 2]
        shift = last + LANES - at
        if shift > 0:
            vectors[count - 1, 1] |= (live << (LANES - shift)) & _ALL
            live = live >> shift << shift
        if live:
            first = trailing_zeros(live)
            last = at + first
            vectors[count, 0], vectors[count, 1] = last, live >> first
            count += 1
    return count


@kernel(inline=True, allocates=False)
def _add_hits(
    vectors: Array,
    sums: Array,
    vector: int,
    level: int,
    tile: Block,
    pitch: int,
    doubts: Array,
    hits: Array,
    found: int,
) -> int:
    """Append a vector's passing windows as column, row, sum and whether the skip rule is in doubt."""
    at, passed = vectors[vector, 0], vectors[vector, 2]
    while passed:
        lane = trailing_zeros(passed)
        row, column = divmod(at + lane, pitch)
        hits[found, 1], hits[found, 2], hits[found, 3] = (
            tile[0] + column,
            tile[1] + row,
            sums[vector * LANES + lane],
        )
        hits[found, 4] = doubts[row, column // LANES] >> column % LANES & 1
        passed &= passed - 1
        found += 1
    return found
