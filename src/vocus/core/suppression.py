"""Non-maximum suppression: of boxes that show the same object, only the best stays.

The kept boxes are entered in a spatial hash, so each box is compared only with those near it, and the time
grows with the number of boxes and no faster.
"""

import math
from typing import Any

import numpy as np

from vocus.kernels import simd
from vocus.kernels.arrays import Array, Boxes, Floats
from vocus.kernels.jit import kernel

NEVER = 2.0  # as `cover`: no two boxes share twice the area of one

_ROW_STEP = 40503  # odd and large, so that rows spread evenly over the buckets


def suppress(
    boxes: Boxes, scores: Array, overlap: float = 0.3, cover: float = 0.7, groups: Array | None = None
) -> Array:
    """The indices, best first, of the boxes that repeat no better box that was kept.

    One box repeats another if their IoU passes `overlap`, or if they share more than `cover` of the
    smaller one's area, as a part does with its whole. Boxes with the same number in `groups` never do.
    """
    order = (-scores).argsort(kind="stable")
    groups = None if groups is None else groups.take(order)
    return order.take(_kept_and_owners(boxes.take(order, 0), overlap, cover, groups, False)[0])


def suppressors(boxes: Boxes, overlap: float, cover: float | Array, groups: Array | None = None) -> Array:
    """For boxes given best first, the index of the box that suppresses each. A kept box has its own.

    `cover` may have a value for each box, which holds when that box is the one to be suppressed.
    Boxes with the same number in `groups` never suppress each other.
    """
    return _kept_and_owners(boxes, overlap, cover, groups, False)[1]


def outside_better(boxes: Boxes) -> Array:
    """For boxes given best first, the indices of those whose center lies in no better box that was kept."""
    return _kept_and_owners(boxes, NEVER, 1.0, None, True)[0]


def _kept_and_owners(
    boxes: Boxes, overlap: float, cover: float | Array, groups: Array | None, by_center: bool
) -> tuple[Array, Array]:
    covers, kept, owners = (
        np.empty(len(boxes)),
        np.empty(len(boxes), np.int64),
        np.empty(len(boxes), np.int64),
    )
    covers[:] = cover
    groups = np.arange(len(boxes), dtype=np.int64) if groups is None else np.array(groups, np.int64)
    count = _assign(
        np.array(boxes, np.float32, order="C"), float(overlap), covers, by_center, groups, kept, owners
    )
    return kept[:count], owners


@kernel(allocates=False)
def _place(boxes: Floats, cells: Array) -> int:
    """Note the first and last column and row of a grid that each box touches, and count the cells touched.

    A cell has the boxes' root mean square width and height, so they touch at most nine on average.
    """
    for axis in range(2):
        squares = 0.0
        for index in range(len(boxes)):
            length = np.float64(boxes[index, axis + 2]) - boxes[index, axis]
            squares += length * length
        side = max(math.sqrt(squares / max(len(boxes), 1)), 1e-6)
        for index in range(len(boxes)):
            for end in range(axis, 4, 2):
                cells[index, end] = math.floor(min(max(boxes[index, end] / side, -1e9), 1e9))
    count = 0
    for index in range(len(boxes)):
        count += max(cells[index, 2] - cells[index, 0] + 1, 0) * max(cells[index, 3] - cells[index, 1] + 1, 0)
    return count


@kernel
def _assign(
    boxes: Floats, overlap: float, covers: Array, by_center: bool, groups: Array, kept: Array, owners: Array
) -> int:
    """Fill `owners`, and list the boxes that are their own in `kept`. Returns how many those are."""
    cells = np.empty((len(boxes), 4), np.int64)
    room, buckets = _place(boxes, cells), 1
    while buckets <= room:
        buckets *= 2
    # Each bucket is a linked list: `latest` has its newest entry, which is a box and the entry before, or 0.
    latest, entries = np.zeros(buckets, np.int64), np.empty((room + 1, 2), np.int64)
    used = count = 0
    for index in range(len(boxes)):
        box, owner = _corners(boxes, index), index
        left, top, right, bottom = _corners(cells, index)
        for row in range(top, bottom + 1):
            for column in range(left, right + 1):
                entry = latest[(row * _ROW_STEP + column) & (buckets - 1)]
                while entry:
                    other, entry = simd.item(entries, 2 * entry), simd.item(entries, 2 * entry + 1)
                    better = _corners(boxes, other)
                    same = (
                        _holds_center(better, box)
                        if by_center
                        else repeats(better, box, overlap, covers[index])
                    )
                    if same & (other < owner) & (simd.item(groups, other) != groups[index]):
                        owner = other
        owners[index] = owner
        if owner == index:
            kept[count] = index
            count += 1
            for row in range(top, bottom + 1):
                for column in range(left, right + 1):
                    bucket, used = (row * _ROW_STEP + column) & (buckets - 1), used + 1
                    entries[used, 0], entries[used, 1], latest[bucket] = index, latest[bucket], used
    return count


@kernel(inline=True, allocates=False)
def _corners(boxes: Array, index: int) -> Any:
    at = 4 * index
    return simd.item(boxes, at), simd.item(boxes, at + 1), simd.item(boxes, at + 2), simd.item(boxes, at + 3)


@kernel(inline=True, allocates=False)
def _holds_center(box: Floats, other: Floats) -> bool:
    x, y = (other[0] + other[2]) / 2, (other[1] + other[3]) / 2
    return bool((box[0] <= x) & (x <= box[2]) & (box[1] <= y) & (y <= box[3]))


@kernel(inline=True, allocates=False)
def repeats(first: Floats, second: Floats, overlap: float, cover: float) -> bool:
    """Whether two boxes show the same object, by the rule of `suppress`."""
    width = max(min(first[2], second[2]) - max(first[0], second[0]), 0)
    shared = width * max(min(first[3], second[3]) - max(first[1], second[1]), 0)
    one, other = (
        (first[2] - first[0]) * (first[3] - first[1]),
        (second[2] - second[0]) * (second[3] - second[1]),
    )
    return bool((shared > overlap * (one + other - shared)) | (shared > cover * min(one, other)))
