"""Pure scoring of peaks and boxes against labelled boxes."""

import numpy as np

from vocus.arrays import Array, Boxes, Mask


def contains(boxes: Boxes, points: Array) -> Mask:
    """(points, boxes): whether each x y point lies in each box, borders included."""
    return np.asarray(((boxes[:, :2] <= points[:, None]) & (points[:, None] <= boxes[:, 2:])).all(2))


def areas(boxes: Boxes) -> Array:
    """The area of each box."""
    result: Array = (boxes[:, 2:] - boxes[:, :2]).prod(1)
    return result


def intersections(first: Boxes, second: Boxes) -> Array:
    """(first, second): the area that each pair of boxes shares."""
    sides = np.minimum(first[:, None, 2:], second[:, 2:]) - np.maximum(first[:, None, :2], second[:, :2])
    shared: Array = sides.clip(0).prod(2)
    return shared


def iou(first: Boxes, second: Boxes) -> Array:
    """(first, second): intersection over union of each pair of boxes."""
    shared = intersections(first, second)
    ratio: Array = shared / np.maximum(areas(first)[:, None] + areas(second) - shared, 1e-12)
    return ratio


def hit_number(peaks: Array, boxes: Boxes, ignore: Boxes) -> int:
    """The rank, from 1, of the first peak in a box, or 0 for none. Peaks in `ignore` take no rank."""
    hits = np.asarray(contains(boxes, peaks).any(1))
    hits = hits[hits | ~contains(ignore, peaks).any(1)]
    return int(hits.argmax()) + 1 if hits.any() else 0
