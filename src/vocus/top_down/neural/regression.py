"""Box regression as in R-CNN: shifts in units of a box's sides, and the logarithms of their change."""

import numpy as np

from vocus.core.boxes import around, centers, sides
from vocus.kernels.arrays import Array, Boxes

CHANGES = 4

_FURTHEST = 0.7


def changes_to(boxes: Boxes, goals: Boxes) -> Array:
    """(n, CHANGES): what takes each box to its goal."""
    return np.hstack([(centers(goals) - centers(boxes)) / sides(boxes), np.log(sides(goals) / sides(boxes))])


def changed(boxes: Boxes, changes: Array) -> Boxes:
    """The boxes after these changes, which are limited to what can be predicted."""
    changes, lengths = np.minimum(np.maximum(changes, -_FURTHEST), _FURTHEST), sides(boxes)
    return around(centers(boxes) + changes[:, :2] * lengths, lengths * np.exp(changes[:, 2:]))


def within(boxes: Boxes, shape: tuple[int, int]) -> Boxes:
    """The boxes cut to an image of this (height, width), and at least a pixel wide and high."""
    limit = np.array(shape[::-1])
    first = np.minimum(np.maximum(boxes[:, :2], 0), limit - 1)
    return np.hstack([first, np.maximum(np.minimum(boxes[:, 2:], limit), first + 1)])
