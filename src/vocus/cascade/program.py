"""A cascade's stages laid out for tiles, and the kernel that runs one stage.

Sixteen neighboring windows of a row make a vector, so each corner of a feature is one contiguous
load. Where the grid steps by two, the tables keep even and odd columns apart to the same end.
"""

from typing import Any, NamedTuple

import numpy as np

from vocus import simd
from vocus.arrays import Array, frozen
from vocus.cascade.features import STAGE_MARGIN, corners, gain_limit, lbp_corners
from vocus.cascade.stages import Stages
from vocus.cascade.tiles import TILE_HEIGHT, TILE_WIDTH
from vocus.imaging.summed import TILTED
from vocus.jit import kernel
from vocus.simd import LANES

NODE = np.dtype(
    [
        ("corners", np.uint32, (2, 16)),  # offsets into the tables, for steps 1 and 2
        ("weights", np.float32, (3,)),
        ("threshold", np.float32),
        ("leaves", np.float32, (2,)),
        ("children", np.int32, (2,)),  # as indices of nodes, or 0
        ("tree_end", np.int32),
        ("three_rects", np.int32),
        ("subset", np.int32, (8,)),
    ],
    align=True,
)
STAGE = np.dtype([("start", np.int64), ("end", np.int64), ("threshold", np.float64)], align=True)


class Layout(NamedTuple):
    """The sizes and switches that a scan needs beside nodes and stages."""

    width: int  # of the window
    height: int
    rows: int  # of a tile's tables
    stride: int
    tilted: bool
    lbp: bool
    gain_limit: float


class Program(NamedTuple):
    """What the kernels know of a cascade."""

    nodes: Array
    stages: Array
    layout: Layout


def lay_out(window: tuple[int, int], stages: Stages, min_contrast: float) -> Program:
    """Turn stages whose features lie inside `window` into offsets."""
    # An odd number of cache lines per row spreads a column over all of the cache's sets.
    stride = ((TILE_WIDTH + window[0]) // LANES + 1 | 1) * LANES
    rows = TILE_HEIGHT + window[1]
    layout = Layout(*window, rows, stride, bool(stages.tilted.any()), stages.lbp, gain_limit(min_contrast))
    bounds = np.concatenate([[0], np.cumsum(stages.tree_sizes)])[np.cumsum([0, *stages.stage_sizes])]
    table = np.zeros(len(stages), STAGE)
    table["start"], table["end"] = bounds[:-1], bounds[1:]
    table["threshold"] = stages.stage_thresholds - STAGE_MARGIN
    return Program(frozen(_nodes(stages, rows, stride)), frozen(table), layout)


def _nodes(stages: Stages, rows: int, stride: int) -> Array:
    nodes, roots = np.zeros(len(stages.rects), NODE), stages.roots()
    if stages.lbp:
        points, planes = lbp_corners(stages.rects[:, 0]), np.zeros(len(nodes), np.int64)
        nodes["subset"] = stages.subsets
    else:
        points = corners(stages.rects, stages.tilted[:, None]).reshape(-1, 12, 2)
        planes = stages.tilted * TILTED
    for step in (1, 2):
        x, y = points[..., 0], points[..., 1] + planes[:, None] * rows
        nodes["corners"][:, step - 1, : x.shape[1]] = table_offset(x, y, step, stride)
    nodes["weights"], nodes["threshold"], nodes["leaves"] = stages.weights, stages.thresholds, stages.leaves
    nodes["children"] = np.where(stages.children > 0, stages.children + roots[:, None], 0)
    nodes["tree_end"] = roots + np.repeat(stages.tree_sizes, stages.tree_sizes)
    nodes["three_rects"] = stages.weights[:, 2] != 0
    return nodes


def table_offset(x: Any, y: Any, step: int, stride: int) -> Any:
    """Where a point of a window lies in the tables, from the window's own corner."""
    return y * stride + x // step + x % step * (stride // 2)


@kernel(exact=True)
def run_stage(
    nodes: Array, stage: Any, lbp: bool, step: int, tables: Array, gains: Array, vectors: Array, sums: Array
) -> None:
    """Judge `vectors`, rows of (start in the tables, live lanes, passing lanes), by filling the third.

    The stage's sums are kept unless `sums` is empty.
    """
    for index in range(len(vectors)):
        at, live = vectors[index, 0], vectors[index, 1]
        if live:
            total = _stage_sum(
                nodes, stage.start, stage.end, lbp, step, tables, at, simd.load(gains, at, LANES)
            )
            live &= ~simd.bits(total < stage.threshold)
            if len(sums):
                simd.store(sums, index * LANES, total)
        vectors[index, 2] = live


@kernel(exact=True, inline=True)
def _stage_sum(
    nodes: Array, start: int, end: int, lbp: bool, step: int, tables: Array, at: int, gain: Any
) -> Any:
    total = simd.splat(0.0, LANES)
    root = start
    while root < end:
        node = nodes[np.uint64(root)]
        left = _goes_left(node, lbp, step, tables, at, gain)
        leaf, tree_end = simd.where(left, node.leaves[0], node.leaves[1]), node.tree_end
        root += 1
        if root < tree_end:
            reached = simd.where(left, node.children[0], node.children[1])
            while root < tree_end:
                node = nodes[np.uint64(root)]
                left, here = _goes_left(node, lbp, step, tables, at, gain), reached == root
                leaf = simd.where(here, simd.where(left, node.leaves[0], node.leaves[1]), leaf)
                reached = simd.where(here, simd.where(left, node.children[0], node.children[1]), reached)
                root += 1
        total += simd.convert(leaf, np.float64)
    return total


@kernel(exact=True, inline=True)
def _goes_left(node: Any, lbp: bool, step: int, tables: Array, at: int, gain: Any) -> Any:
    side = np.uint64(step - 1)
    if lbp:
        return _in_subset(node, side, tables, at)
    value = _as_float(_rect_sum(node, side, tables, at, 0, 1, 2, 3)) * node.weights[0]
    value += _as_float(_rect_sum(node, side, tables, at, 4, 5, 6, 7)) * node.weights[1]
    if node.three_rects:
        value += _as_float(_rect_sum(node, side, tables, at, 8, 9, 10, 11)) * node.weights[2]
    return value * gain < node.threshold


@kernel(exact=True, inline=True)
def _as_float(sums: Any) -> Any:
    return simd.convert(sums, np.float32)


@kernel(inline=True)
def _rect_sum(node: Any, side: Any, tables: Array, at: int, a: int, b: int, c: int, d: int) -> Any:
    return (
        simd.load(tables, at + node.corners[side, a], LANES)
        - simd.load(tables, at + node.corners[side, b], LANES)
        - simd.load(tables, at + node.corners[side, c], LANES)
        + simd.load(tables, at + node.corners[side, d], LANES)
    )


@kernel(inline=True)
def _in_subset(node: Any, side: Any, tables: Array, at: int) -> Any:
    center, code = _rect_sum(node, side, tables, at, 5, 6, 9, 10), simd.splat(np.int32(0), LANES)
    for corner in (0, 1, 2, 6, 10, 9, 8, 4):  # of the outer cells, clockwise
        cell = _rect_sum(node, side, tables, at, corner, corner + 1, corner + 4, corner + 5)
        code = code + code + simd.where(cell >= center, np.int32(1), 0)
    word = simd.splat(node.subset[0], LANES)
    for index in range(1, 8):
        word = simd.where(code >= 32 * index, node.subset[index], word)
    return (word >> (code & 31)) & 1 != 0
