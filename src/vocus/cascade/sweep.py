"""The kernel that scans tiles: resizes each, makes its integral images, and runs the cascade's stages.

Each stage sees only the windows that passed the one before.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from vocus.cascade.feature_values import gain
from vocus.cascade.lanes import ALL, LANES, hide_skipped, mark_wanted, repack
from vocus.cascade.program import Program, TableLayout, run_stage
from vocus.cascade.tiles import TILE_HEIGHT, TILE_WIDTH, Block, with_room
from vocus.imaging.bilinear import resize_part
from vocus.imaging.integral import SQUARES, integrate
from vocus.kernels import simd
from vocus.kernels.arrays import Array, Pixels
from vocus.kernels.jit import kernel

_LEVEL, _X, _Y, _SUM, _IN_DOUBT = range(5)  # the columns of hits


class _TileBuffers(NamedTuple):
    """Buffers for one tile."""

    pixels: Pixels
    tables: Array
    gains: Array  # of the window whose corner has the same index in the tables
    lanes: Array
    vectors: Array
    sums: Array  # of the last stage, vector after vector


@kernel
def sweep(
    gray: Pixels, levels: Array, blocks: Array, tiles: Array, nodes: Array, stages: Array, layout: TableLayout
) -> Array:
    """The windows of `blocks` within `tiles` that pass: rows of level, x, y and the last stage's sum."""
    program, work = Program(nodes, stages, layout), _allocate(layout)
    hits, found = np.empty((256, 5)), 0
    for index in range(len(tiles)):
        number, tile = tiles[index, 0], (tiles[index, 1], tiles[index, 2], tiles[index, 3], tiles[index, 4])
        level = levels[number]
        pitch = level.step * layout.stride
        mark_wanted(blocks[number], tile, work.lanes)
        count = _first_stage(gray, level, tile, program, work)
        hide_skipped(work.vectors[:count], tile[0] == 0, pitch, work.lanes)
        count = _later_stages(program, level.step, work, count)
        hits = with_room(hits, found + count * LANES)
        for hit in range(found, found + _list_hits(work, count, tile, pitch, hits[found:])):
            column, row = int(hits[hit, _X]), int(hits[hit, _Y])
            if not (hits[hit, _IN_DOUBT] and _is_skipped(gray, level, column, row, program, work)):
                hits[found, _LEVEL], hits[found, _SUM] = number, hits[hit, _SUM] if len(stages) else 0.0
                hits[found, _X], hits[found, _Y] = column * level.step, row * level.step
                found += 1
    return hits[:found]


@kernel(inline=True)
def _allocate(layout: TableLayout) -> _TileBuffers:
    plane, grid = layout.rows * layout.stride, (TILE_HEIGHT, TILE_WIDTH // LANES)
    return _TileBuffers(
        np.empty(plane, np.uint8),
        np.empty(3 * plane, np.int32),
        np.empty(plane, np.float32),
        np.empty(grid, np.int64),
        np.empty((grid[0] * grid[1], 3), np.int64),
        np.empty(TILE_HEIGHT * TILE_WIDTH, np.float64),
    )


@kernel(allocates=False)
def _first_stage(gray: Pixels, level: Any, tile: Block, program: Program, work: _TileBuffers) -> int:
    """Make the tile's tables, and run stage 0 on each vector that has a wanted lane. Returns how many."""
    layout, step, columns, rows = program.layout, level.step, tile[2] - tile[0], tile[3] - tile[1]
    width, height = (columns - 1) * step + layout.width, (rows - 1) * step + layout.height
    part, odd_start = (tile[0] * step, tile[1] * step, width, height), (step - 1) * (layout.stride // 2)
    resize_part(gray, (level.width, level.height), part, work.pixels, 1, layout.stride)
    integrate(work.pixels, height, width, layout.stride, layout.tilted, odd_start, work.tables)
    count = _list_vectors(layout, step, columns, rows, work)
    if len(program.stages):
        _judge(program, 0, step, work, count)
    return count


@kernel(inline=True, allocates=False)
def _list_vectors(layout: TableLayout, step: int, columns: int, rows: int, work: _TileBuffers) -> int:
    """List the wanted vectors in which a window has contrast, and note their gains."""
    count, area = 0, float((layout.width - 2) * (layout.height - 2))
    left, right = _column_offset(1, step, layout), _column_offset(layout.width - 1, step, layout)
    down, squares = (layout.height - 2) * layout.stride, SQUARES * layout.rows * layout.stride
    for row in range(rows):
        for start in range(0, columns, LANES):
            if work.lanes[row, start // LANES]:
                at, live = row * step * layout.stride + start, ALL
                if not layout.lbp:
                    inner = _box_sum(work.tables, at + layout.stride, left, right, down)
                    inner_squares = _box_sum(work.tables, squares + at + layout.stride, left, right, down)
                    values = gain(inner, inner_squares, area, layout.gain_limit)
                    simd.store(work.gains, at, values)
                    live = simd.bits(values > 0)
                work.vectors[count, 0], work.vectors[count, 1], work.vectors[count, 2] = at, live, live
                count += live != 0
    return count


@kernel(inline=True, allocates=False)
def _column_offset(x: int, step: int, layout: TableLayout) -> int:
    return x // step + x % step * (layout.stride // 2)


@kernel(inline=True, allocates=False)
def _box_sum(tables: Array, at: int, left: int, right: int, down: int) -> Any:
    upper = simd.load(tables, at + right, LANES) - simd.load(tables, at + left, LANES)
    return simd.load(tables, at + down + right, LANES) - simd.load(tables, at + down + left, LANES) - upper


@kernel(inline=True, allocates=False)
def _later_stages(program: Program, step: int, work: _TileBuffers, count: int) -> int:
    for stage in range(1, len(program.stages)):
        count = repack(work.vectors[:count])
        if not count:
            break
        _judge(program, stage, step, work, count)
    return count


@kernel(inline=True, allocates=False)
def _judge(program: Program, stage: int, step: int, work: _TileBuffers, count: int) -> None:
    nodes, stages, layout = program
    sums = work.sums[: len(work.sums) if stage == len(stages) - 1 else 0]
    run_stage(nodes[step - 1], stages[stage], layout.lbp, work.tables, work.gains, work.vectors[:count], sums)


@kernel(allocates=False)
def _list_hits(work: _TileBuffers, count: int, tile: Block, pitch: int, hits: Array) -> int:
    """List the passing windows by their column and row on the grid. Returns how many."""
    found = 0
    for vector in range(count):
        at, passed = work.vectors[vector, 0], work.vectors[vector, 2]
        while passed:
            lane = trailing_zeros(passed)
            row, column = divmod(at + lane, pitch)
            hits[found, _X], hits[found, _Y] = tile[0] + column, tile[1] + row
            hits[found, _SUM] = work.sums[vector * LANES + lane]
            hits[found, _IN_DOUBT] = work.lanes[row, column // LANES] >> column % LANES & 1
            passed, found = passed & (passed - 1), found + 1
    return found


@kernel(inline=True, allocates=False)
def _is_skipped(
    gray: Pixels, level: Any, column: int, row: int, program: Program, work: _TileBuffers
) -> bool:
    """Back up along the row: a window is hidden by an odd run of failures before it."""
    end = column
    while end > 0:
        start, work.lanes[0, 0] = max(end - LANES, 0), ALL
        _first_stage(gray, level, (start, row, end, row + 1), program, work)
        failed = work.vectors[0, 1] & ~work.vectors[0, 2]
        while end > start and failed >> (end - 1 - start) & 1:
            end -= 1
        if end > start:
            break
    return (column - end) % 2 == 1
