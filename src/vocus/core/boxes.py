"""Boxes as x1 y1 x2 y2, to and from their centers and sides."""

import numpy as np

from vocus.kernels.arrays import Array, Boxes


def centers(boxes: Boxes) -> Array:
    """(n, 2): the middle of each box."""
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def sides(boxes: Boxes) -> Array:
    """(n, 2): the width and height of each box."""
    return boxes[:, 2:] - boxes[:, :2]


def around(middles: Array, sizes: Array) -> Boxes:
    """Boxes around (n, 2) points. `sizes` is (n, 2) as width and height, or (n, 1) for squares."""
    return np.hstack([middles - sizes / 2, middles + sizes / 2])
