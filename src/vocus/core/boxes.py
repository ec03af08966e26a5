"""Boxes as x1 y1 x2 y2, with their centers, sides and overlaps."""

import numpy as np

from vocus.kernels.arrays import Array, Boxes, Mask


def centers(boxes: Boxes) -> Array:
    """(n, 2): the middle of each box."""
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def sides(boxes: Boxes) -> Array:
    """(n, 2): the width and height of each box."""
    return boxes[:, 2:] - boxes[:, :2]


def around(middles: Array, sizes: Array) -> Boxes:
    """Boxes around (n, 2) points. `sizes` is (n, 2) as width and height, or (n, 1) for squares."""
    return np.hstack([middles - sizes / 2, middles + sizes / 2])


def clipped(boxes: Boxes, shape: tuple[int, ...]) -> Boxes:
    """The boxes cut to an image of this (height, width)."""
    return np.asarray(boxes.clip(0, (shape[1], shape[0]) * 2))


def contains(boxes: Boxes, points: Array) -> Mask:
    """(points, boxes): whether each x y point lies in each box, borders included."""
    return np.asarray(((boxes[:, :2] <= points[:, None]) & (points[:, None] <= boxes[:, 2:])).all(2))


def in_view(points: Array, shape: tuple[int, int], mask: Mask | None) -> Mask:
    """Which x y points lie in an image of this (height, width), and where its mask is true."""
    x, y = points[:, 0].copy(), points[:, 1].copy()  # strided columns are several times slower
    inside = (x >= 0) & (y >= 0) & (x < shape[1]) & (y < shape[0])
    if mask is not None:
        x[~inside] = y[~inside] = 0
        inside &= mask.take(y.astype(np.intp) * shape[1] + x.astype(np.intp))
    return np.asarray(inside)


def areas(boxes: Boxes) -> Array:
    """The area of each box."""
    result: Array = sides(boxes).prod(1)
    return result


def intersections(first: Boxes, second: Boxes) -> Array:
    """(first, second): the area that each pair of boxes shares."""
    common = np.minimum(first[:, None, 2:], second[:, 2:]) - np.maximum(first[:, None, :2], second[:, :2])
    shared: Array = common.clip(0).prod(2)
    return shared


def iou(first: Boxes, second: Boxes) -> Array:
    """(first, second): intersection over union of each pair of boxes."""
    shared = intersections(first, second)
    ratio: Array = shared / np.maximum(areas(first)[:, None] + areas(second) - shared, 1e-12)
    return ratio


def paired_iou(first: Boxes, second: Boxes) -> Array:
    """The intersection over union of each of the first boxes with the one in the same row of the second."""
    common = np.minimum(first[:, 2:], second[:, 2:]) - np.maximum(first[:, :2], second[:, :2])
    shared = np.maximum(common, 0).prod(1)
    return np.asarray(shared / np.maximum(areas(first) + areas(second) - shared, 1e-12))


def sizes(boxes: Boxes) -> Array:
    """The side of a square with each box's area."""
    return np.sqrt(areas(boxes))
