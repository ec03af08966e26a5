"""Non-maximum suppression: of boxes that show the same object, only the best stays."""

import numpy as np

from vocus.kernels.arrays import Array, Boxes, Floats
from vocus.kernels.jit import kernel

NEVER = 2.0  # as `cover`: no two boxes share twice the area of one


def suppress(boxes: Boxes, scores: Array, overlap: float = 0.3, cover: float = 0.7) -> Array:
    """The indices, best first, of the boxes that repeat no better box that was kept.

    One box repeats another if their IoU passes `overlap`, or if they share more than `cover` of the
    smaller one's area, as a part does with its whole.
    """
    order = np.argsort(-scores, kind="stable")
    return order[suppressors(boxes[order], overlap, cover) == np.arange(len(order))]


def suppressors(boxes: Boxes, overlap: float, cover: float | Array, groups: Array | None = None) -> Array:
    """For boxes given best first, the index of the box that suppresses each. A kept box has its own.

    `cover` may have a value for each box, which holds when that box is the one to be suppressed.
    Boxes with the same number in `groups` never suppress each other. The time is close to linear in
    the number of boxes, since each is compared only with those near it from left to right.
    """
    return _owners(boxes, overlap, cover, groups, False)


def outside_better(boxes: Boxes) -> Array:
    """For boxes given best first, the indices of those whose center lies in no better box that was kept."""
    return np.flatnonzero(_owners(boxes, NEVER, 1.0, None, True) == np.arange(len(boxes)))


def _owners(
    boxes: Boxes, overlap: float, cover: float | Array, groups: Array | None, by_center: bool
) -> Array:
    corners = boxes.astype(np.float32)
    owners = np.arange(len(boxes))
    groups = owners.copy() if groups is None else np.array(groups, np.int64)
    covers = np.full(len(boxes), cover, np.float64)
    _sweep(corners, np.argsort(corners[:, 0]), float(overlap), covers, by_center, groups, owners)
    return owners


@kernel
def _sweep(
    boxes: Floats,
    by_left: Array,
    overlap: float,
    covers: Array,
    by_center: bool,
    groups: Array,
    owners: Array,
) -> None:
    count = len(boxes)
    place = np.empty(count, np.int64)
    widest, least_cover = np.float32(0), NEVER
    for index in range(count):
        place[by_left[index]] = index
        widest = max(widest, boxes[index, 2] - boxes[index, 0])
        least_cover = min(least_cover, covers[index])
    for index in range(count):
        if owners[index] != index:
            continue
        box = boxes[index]
        reach = widest if least_cover <= 1 else (box[2] - box[0]) / overlap
        near = place[index]
        while near > 0 and boxes[by_left[near - 1], 0] > box[0] - reach:
            near -= 1
        while near < count and boxes[by_left[near], 0] < box[2]:
            other = by_left[near]
            rival = other > index and owners[other] == other and groups[other] != groups[index]
            if rival and (
                _holds_center(box, boxes[other])
                if by_center
                else repeats(box, boxes[other], overlap, covers[other])
            ):
                owners[other] = index
            near += 1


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
