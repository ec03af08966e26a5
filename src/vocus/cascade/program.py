"""A cascade's stages as flat records of offsets into integral images, and the kernel that runs one stage.

Eight neighboring windows of a row are judged at once, as one SIMD vector, so each corner of a feature is
one contiguous load. Where windows lie two pixels apart, the integral images keep their even and odd columns
apart, which keeps those loads contiguous.
"""

from typing import Any, NamedTuple

import numpy as np

from vocus.cascade.feature_values import STAGE_MARGIN, corners, gain_limit, lbp_corners
from vocus.cascade.lanes import LANES
from vocus.cascade.stages import Stages
from vocus.cascade.tiles import TILE_HEIGHT, TILE_WIDTH
from vocus.imaging.integral import TILTED
from vocus.kernels import simd
from vocus.kernels.arrays import Array, frozen
from vocus.kernels.jit import kernel

_GROUP = 4  # vectors that are judged together, and so share each fetch of a node

NODE = np.dtype(
    [
        ("corners", np.uint32, (16,)),  # offsets into the tables
        ("weights", np.float32, (3,)),
        ("threshold", np.float32),
        ("leaves", np.float32, (2,)),
        ("children", np.int32, (2,)),  # as indices of nodes, or 0
        ("tree_end", np.int32),
        ("three_rects", np.bool_),
        ("shares_side", np.bool_),  # corners 4 and 5 are corners 0 and 1
        ("subset", np.int32, (8,)),
    ],
    align=True,
)
STAGE = np.dtype([("start", np.int64), ("end", np.int64), ("threshold", np.float64)], align=True)


class TableLayout(NamedTuple):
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
    layout: TableLayout


def lay_out(window: tuple[int, int], stages: Stages, min_contrast: float) -> Program:
    """Turn stages whose features lie inside `window` into offsets."""
    # An odd number of cache lines per row spreads a column over all of the cache's sets.
    stride = ((TILE_WIDTH + window[0]) // simd.LANES + 1 | 1) * simd.LANES
    rows = TILE_HEIGHT + window[1]
    layout = TableLayout(
        *window, rows, stride, bool(stages.tilted.any()), stages.lbp, gain_limit(min_contrast)
    )
    bounds = np.concatenate([[0], np.cumsum(stages.tree_sizes)])[np.cumsum([0, *stages.stage_sizes])]
    table = np.zeros(len(stages), STAGE)
    table["start"], table["end"] = bounds[:-1], bounds[1:]
    table["threshold"] = stages.stage_thresholds - STAGE_MARGIN
    return Program(frozen(_nodes(stages, layout)), frozen(table), layout)


def _nodes(stages: Stages, layout: TableLayout) -> Array:
    """(2, n), for steps 1 and 2."""
    nodes, roots = np.zeros((2, len(stages.rects)), NODE), stages.roots()
    if stages.lbp:
        points, nodes["subset"] = lbp_corners(stages.rects[:, 0]), stages.subsets
    else:
        points, nodes["shares_side"] = _shared_side_first(corners(stages.rects, stages.tilted[:, None]))
        points[stages.tilted, :, 1] += TILTED * layout.rows
    x, y = points[..., 0], points[..., 1]
    for step in (1, 2):
        offsets = y * layout.stride + x // step + x % step * (layout.stride // 2)
        nodes["corners"][step - 1, :, : points.shape[1]] = offsets
    nodes["weights"], nodes["threshold"], nodes["leaves"] = stages.weights, stages.thresholds, stages.leaves
    nodes["children"] = np.where(stages.children > 0, stages.children + roots[:, None], 0)
    nodes["tree_end"] = roots + np.repeat(stages.tree_sizes, stages.tree_sizes)
    nodes["three_rects"] = stages.weights[:, 2] != 0
    return nodes


def _shared_side_first(points: Array) -> tuple[Array, Array]:
    """Reorder (n, 3, 4, 2) corners so that a side which the first two rectangles share comes first."""
    orders = np.array([[0, 1, 2, 3], [0, 2, 1, 3], [3, 2, 1, 0], [3, 1, 2, 0]])  # all keep the signs
    shared = (points[:, 0] == points[:, 1]).all(axis=-1)[:, orders[:, :2]].all(axis=-1)
    ordered = np.take_along_axis(points, orders[shared.argmax(axis=1)][:, None, :, None], axis=2)
    return ordered.reshape(-1, 12, 2), shared.any(axis=1)


@kernel(allocates=False)
def run_stage(
    nodes: Array, stage: Any, lbp: bool, tables: Array, gains: Array, vectors: Array, sums: Array
) -> None:
    """Judge `vectors`, rows of (start in the tables, live lanes, passing lanes), by filling the third.

    The stage's sums are kept unless `sums` is empty.
    """
    # Late stages have few vectors. One or two that are left over are quicker alone than in a padded group.
    last, grouped = len(vectors) - 1, (len(vectors) + _GROUP // 4) // _GROUP * _GROUP
    for first in range(0, grouped, _GROUP):
        starts = (
            vectors[first, 0],
            vectors[min(first + 1, last), 0],
            vectors[min(first + 2, last), 0],
            vectors[min(first + 3, last), 0],
        )
        _judge(nodes, stage, lbp, tables, gains, starts, vectors, first, sums)
    for first in range(grouped, len(vectors)):
        _judge(nodes, stage, lbp, tables, gains, (vectors[first, 0],), vectors, first, sums)


@kernel(inline=True, allocates=False)
def _judge(
    nodes: Array,
    stage: Any,
    lbp: bool,
    tables: Array,
    gains: Array,
    starts: Any,
    vectors: Array,
    first: int,
    sums: Array,
) -> None:
    if lbp:  # two copies of the loop, so that neither branches inside
        total = _stage_sum(nodes, stage, tables, starts, None)
    else:
        total = _stage_sum(nodes, stage, tables, starts, _load(gains, starts, 0))
    failed = simd.bits(total < stage.threshold)
    for index in range(first, min(first + len(starts), len(vectors))):
        vectors[index, 2] = vectors[index, 1] & ~(failed >> (index - first) * LANES)
    if len(sums):
        simd.store(sums, first * LANES, total)


@kernel(inline=True, allocates=False)
def _stage_sum(nodes: Array, stage: Any, tables: Array, starts: Any, gain: Any) -> Any:
    total, index = simd.convert(_load(tables, starts, 0) & 0, np.float64), stage.start
    while index < stage.end:
        node = nodes[np.uint64(index)]
        left = _goes_left(node, tables, starts, gain)
        leaf, tree_end = simd.where(left, node.leaves[0], node.leaves[1]), node.tree_end
        reached = simd.where(left, node.children[0], node.children[1])
        index += 1
        while index < tree_end:
            node = nodes[np.uint64(index)]
            left, here = _goes_left(node, tables, starts, gain), reached == index
            leaf = simd.where(here, simd.where(left, node.leaves[0], node.leaves[1]), leaf)
            reached = simd.where(here, simd.where(left, node.children[0], node.children[1]), reached)
            index += 1
        total += simd.convert(leaf, np.float64)
    return total


@kernel(inline=True, allocates=False)
def _goes_left(node: Any, tables: Array, starts: Any, gain: Any) -> Any:
    if gain is None:
        return _in_subset(node, tables, starts)
    side = _side(node, tables, starts, 0)
    value = simd.convert(side - _side(node, tables, starts, 2), np.float32) * node.weights[0]
    if not node.shares_side:
        side = _side(node, tables, starts, 4)
    value += simd.convert(side - _side(node, tables, starts, 6), np.float32) * node.weights[1]
    if node.three_rects:
        third = _side(node, tables, starts, 8) - _side(node, tables, starts, 10)
        value += simd.convert(third, np.float32) * node.weights[2]
    return value * gain < node.threshold


@kernel(inline=True, allocates=False)
def _in_subset(node: Any, tables: Array, starts: Any) -> Any:
    """Whether the LBP code, clockwise from the top-left cell, is among those that go left."""
    second, third = _spans(node, tables, starts, 4), _spans(node, tables, starts, 8)
    center = second[1] - third[1]
    top, bottom = _spans(node, tables, starts, 0), _spans(node, tables, starts, 12)
    code = _bit(top[0] - second[0], center, 128) | _bit(top[1] - second[1], center, 64)
    code |= _bit(top[2] - second[2], center, 32) | _bit(second[2] - third[2], center, 16)
    code |= _bit(third[2] - bottom[2], center, 8) | _bit(third[1] - bottom[1], center, 4)
    code |= _bit(third[0] - bottom[0], center, 2) | _bit(second[0] - third[0], center, 1)
    word = code & 0 | node.subset[0]
    for index in range(1, 8):
        word = simd.where(code >= 32 * index, node.subset[index], word)
    return (word >> (code & 31)) & 1 != 0


@kernel(inline=True, allocates=False)
def _spans(node: Any, tables: Array, starts: Any, first: int) -> Any:
    """The three sides along one line of an LBP grid."""
    return (
        _side(node, tables, starts, first),
        _side(node, tables, starts, first + 1),
        _side(node, tables, starts, first + 2),
    )


@kernel(inline=True, allocates=False)
def _bit(cell: Any, center: Any, value: int) -> Any:
    return simd.where(cell >= center, np.int32(value), 0)


@kernel(inline=True, allocates=False)
def _side(node: Any, tables: Array, starts: Any, corner: int) -> Any:
    """The tables at one corner, less at the next."""
    return _load(tables, starts, node.corners[corner]) - _load(tables, starts, node.corners[corner + 1])


@kernel(inline=True, allocates=False)
def _load(values: Array, starts: Any, offset: int) -> Any:
    """The values at one offset from each of the group's windows, as one vector."""
    first = simd.load(values, starts[0] + offset, LANES)
    if len(starts) == 1:
        return first
    two = simd.join(first, simd.load(values, starts[1] + offset, LANES))
    third, fourth = simd.load(values, starts[2] + offset, LANES), simd.load(values, starts[3] + offset, LANES)
    return simd.join(two, simd.join(third, fourth))
