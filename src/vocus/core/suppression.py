"""Non-maximum suppression: of boxes that show the same object, only the best stays.

The kept boxes are entered in a spatial hash, so each box is compared only with those near it, and the time
grows with the number of boxes and no faster.
"""

import numpy as np

from vocus.kernels.arrays import Array, Boxes, Floats
from vocus.kernels.jit import kernel

NEVER = 2.0  # as `cover`: no two boxes share twice the area of one

_ROW_STEP = 40503  # odd and large, so that rows spread evenly over the buckets


def suppress(boxes: Boxes, scores: Array, overlap: float = 0.3, cover: float = 0.7) -> Array:
    """The indices, best first, of the boxes that repeat no better box that was kept.

    One box repeats another if their IoU passes `overlap`, or if they share more than `cover` of the
    smaller one's area, as a part does with its whole.
    """
    order = np.argsort(-scores, kind="stable")
    return np.asarray(order[suppressors(boxes[order], overlap, cover) == np.arange(len(order))])


def suppressors(boxes: Boxes, overlap: float, cover: float | Array, groups: Array | None = None) -> Array:
    """For boxes given best first, the index of the box that suppresses each. A kept box has its own.

    `cover` may have a value for each box, which holds when that box is the one to be suppressed.
    Boxes with the same number in `groups` never suppress each other.
    """
    return _owners(boxes, overlap, cover, groups, False)


def outside_better(boxes: Boxes) -> Array:
    """For boxes given best first, the indices of those whose center lies in no better box that was kept."""
    return np.flatnonzero(_owners(boxes, NEVER, 1.0, None, True) == np.arange(len(boxes)))


def _owners(
    boxes: Boxes, overlap: float, cover: float | Array, groups: Array | None, by_center: bool
) -> Array:
    owners, covers = np.arange(len(boxes)), np.full(len(boxes), cover, np.float64)
    groups = owners.copy() if groups is None else np.array(groups, np.int64)
    corners = np.array(boxes, np.float32, order="C")
    cells, count = _cells_of(corners)
    latest, entries = np.full(1 << count.bit_length(), -1), np.empty((count, 2), np.int64)
    _assign(corners, cells, float(overlap), covers, by_center, groups, latest, entries, owners)
    return owners


@kernel(brief=True)
def _cells_of(boxes: Floats) -> tuple[Array, int]:
    """The first and last column and row of a grid that each box touches, and the cells touched in all.

    A cell has the boxes' root mean square width and height, so they touch at most nine on average.
    """
    cells, count = np.empty((len(boxes), 4), np.int64), 0
    for axis in range(2):
        squares = 0.0
        for index in range(len(boxes)):
            squares += (np.float64(boxes[index, axis + 2]) - boxes[index, axis]) ** 2
        side = max(np.sqrt(squares / max(len(boxes), 1)), 1e-6)
        for index in range(len(boxes)):
            for end in (axis, axis + 2):
                cells[index, end] = np.floor(min(max(boxes[index, end] / side, -1e9), 1e9))
    for index in range(len(boxes)):
        count += max(cells[index, 2] - cells[index, 0] + 1, 0) * max(cells[index, 3] - cells[index, 1] + 1, 0)
    return cells, count


@kernel(allocates=False)
def _assign(
    boxes: Floats,
    cells: Array,
    overlap: float,
    covers: Array,
    by_center: bool,
    groups: Array,
    latest: Array,
    entries: Array,
    owners: Array,
) -> None:
    """Each bucket is a linked list: `latest` has its newest entry, which is a box and the entry before."""
    used, last = 0, len(latest) - 1
    for index in range(len(boxes)):
        box, owner = boxes[index], index
        rows, columns = (
            range(cells[index, 1], cells[index, 3] + 1),
            range(cells[index, 0], cells[index, 2] + 1),
        )
        for row in rows:
            for column in columns:
                entry = latest[(row * _ROW_STEP + column) & last]
                while entry >= 0:
                    other, entry = entries[entry, 0], entries[entry, 1]
                    kept = boxes[other]
                    if (other < owner and groups[other] != groups[index]) and (
                        _holds_center(kept, box) if by_center else repeats(kept, box, overlap, covers[index])
                    ):
                        owner = other
        if owner == index:
            for row in rows:
                for column in columns:
                    bucket = (row * _ROW_STEP + column) & last
                    entries[used, 0], entries[used, 1], latest[bucket] = index, latest[bucket], used
                    used += 1
        owners[index] = owner


@kernel(inline=True, allocates=False)
def _holds_center(box: Floats, other: Floats) -> bool:
    x, y = (other[0] + other[2]) / 2, (other[1] + other[3]) / 2
    return bool(box[0] <= x <= box[2] and box[1] <= y <= box[3])


@kernel(inline=True, allocates=False)
def repeats(first: Floats, second: Floats, overlap: float, cover: float) -> bool:
    """Whether two boxes show the same object, by the rule of `suppress`."""
    width = max(min(first[2], second[2]) - max(first[0], second[0]), 0)
    shared = width * max(min(first[3], second[3]) - max(first[1], second[1]), 0)
    one, other = (
        (first[2] - first[0]) * (first[3] - first[1]),
        (second[2] - second[0]) * (second[3] - second[1]),
    )
    return bool(shared > overlap * (one + other - shared) or shared > cover * min(one, other))
