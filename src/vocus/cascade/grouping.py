"""Merges neighboring hits into detections, with the results of OpenCV's `groupRectangles`.

It uses union-find over sorted boxes, so the time is close to linear in their number. Unlike non-maximum
suppression, it averages the boxes of a group and counts them.
"""

import numpy as np

from vocus.kernels.arrays import Array
from vocus.kernels.jit import kernel

_EPS = 0.2


def group(boxes: Array, margins: Array, min_neighbors: int) -> tuple[Array, Array]:
    """Merge int64 (n, 4) hits, as x y w h with x, y ≥ 0, and score them.

    A score is the number of hits in the group plus m / (1 + m), for the largest of their `margins`.
    With `min_neighbors` 0, every hit stays as it is.
    """
    counts = np.ones(len(boxes), np.int64)
    if min_neighbors > 0 and len(boxes):
        order = np.lexsort(boxes.T)
        boxes, counts, margins = _merge(boxes[order], margins[order], min_neighbors)
        order = np.lexsort(boxes.T[:2])
        kept = order[_are_outermost(boxes[order], counts[order])]
        boxes, counts, margins = boxes[kept], counts[kept], margins[kept]
    return boxes, counts + margins / (1 + margins)


@kernel
def _merge(boxes: Array, margins: Array, min_neighbors: int) -> tuple[Array, Array, Array]:
    """The mean box, size and best margin of each large enough group of boxes sorted by h, w, y, x."""
    parents = _link(boxes)
    sums, counts, best = np.zeros(boxes.shape, np.int64), np.zeros(len(boxes), np.int64), np.zeros(len(boxes))
    for index in range(len(boxes)):
        root = _root(parents, index)
        counts[root] += 1
        best[root] = max(best[root], margins[index])
        for side in range(4):
            sums[root, side] += boxes[index, side]
    kept = 0
    for root in range(len(boxes)):
        if counts[root] > min_neighbors:
            share = np.float32(1) / np.float32(counts[root])
            for side in range(4):
                sums[kept, side] = np.rint(np.float32(sums[root, side]) * share)
            counts[kept], best[kept] = counts[root], best[root]
            kept += 1
    return sums[:kept], counts[:kept], best[:kept]


@kernel(inline=True)
def _link(boxes: Array) -> Array:
    """Join the boxes whose four edges are all near each other's, as a forest of parents."""
    parents = np.empty(len(boxes), np.int64)
    size_ends = np.empty(len(boxes), np.int64)  # where the boxes of the same size end
    run_ends = np.empty(len(boxes), np.int64)  # where those that are already joined along the row end
    for index in range(len(boxes) - 1, -1, -1):
        parents[index], size_ends[index], run_ends[index] = index, index + 1, index + 1
        if (
            index + 1 < len(boxes)
            and boxes[index, 2] == boxes[index + 1, 2]
            and boxes[index, 3] == boxes[index + 1, 3]
        ):
            size_ends[index] = size_ends[index + 1]
            gap = boxes[index + 1, 0] - boxes[index, 0]
            if boxes[index, 1] == boxes[index + 1, 1] and gap <= _tolerance(boxes[index, 2], boxes[index, 3]):
                parents[index], run_ends[index] = parents[index + 1], run_ends[index + 1]
    for index in range(len(boxes)):
        x, y, width, height = boxes[index, 0], boxes[index, 1], boxes[index, 2], boxes[index, 3]
        start = run_ends[index]
        while start < len(boxes) and boxes[start, 3] - height <= 2 * _tolerance(width, height):
            end, wider, taller = size_ends[start], boxes[start, 2] - width, boxes[start, 3] - height
            near = _tolerance(min(width, boxes[start, 2]), height)
            left, right = x - near - min(wider, 0), x + near - max(wider, 0)
            other = _next_inside(boxes, start, end, left, y - near, right, y + near - taller)
            while other < end:
                parents[_root(parents, index)] = _root(parents, other)
                other = _next_inside(boxes, run_ends[other], end, left, y - near, right, y + near - taller)
            start = end
    return parents


@kernel(inline=True)
def _tolerance(width: int, height: int) -> int:
    return int(_EPS * (width + height) * 0.5)


@kernel(inline=True)
def _root(parents: Array, index: int) -> int:
    while parents[index] != index:
        parents[index] = parents[parents[index]]
        index = parents[index]
    return index


@kernel
def _next_inside(boxes: Array, start: int, end: int, left: int, top: int, right: int, bottom: int) -> int:
    """The first of the boxes from `start`, sorted by y and x, whose corner is within the bounds; or `end`."""
    while start < end and boxes[start, 1] <= bottom:
        x, y = boxes[start, 0], boxes[start, 1]
        if y >= top and left <= x <= right:
            return start
        row, low, high = max(top, y + (x > right)), start + 1, end
        while low < high:
            middle = (low + high) >> 1
            if boxes[middle, 1] < row or (boxes[middle, 1] == row and boxes[middle, 0] < left):
                low = middle + 1
            else:
                high = middle
        start = low
    return end


@kernel
def _are_outermost(boxes: Array, counts: Array) -> Array:
    """False for the groups, sorted by y and x, that lie inside a stronger one."""
    kept = np.ones(len(boxes), np.bool_)
    for outer in range(len(boxes)):
        across, down = int(np.rint(boxes[outer, 2] * _EPS)), int(np.rint(boxes[outer, 3] * _EPS))
        left, right = boxes[outer, 0] - across, boxes[outer, 0] + boxes[outer, 2] + across
        top, bottom = boxes[outer, 1] - down, boxes[outer, 1] + boxes[outer, 3] + down
        inner = _next_inside(boxes, 0, len(boxes), left, top, right, bottom)
        while inner < len(boxes):
            inside = (
                boxes[inner, 0] + boxes[inner, 2] <= right and boxes[inner, 1] + boxes[inner, 3] <= bottom
            )
            if inside and inner != outer and (counts[outer] > max(3, counts[inner]) or counts[inner] < 3):
                kept[inner] = False
            inner = _next_inside(boxes, inner + 1, len(boxes), left, top, right, bottom)
    return kept
