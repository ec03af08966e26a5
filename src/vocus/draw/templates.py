"""Draws a template of gradient histograms (HOG) as strokes, one for each cell and direction."""

import numpy as np
from PIL import Image, ImageDraw

from vocus.draw.overlays import colored
from vocus.kernels.arrays import Floats, Pixels

_SIDE, _FINE = 240, 3  # drawn larger and then reduced, since Pillow's lines have hard edges


def draw_template(weights: Floats, aspect: float = 1.0) -> Pixels:
    """Draw (rows, columns, directions) weights of gradients, which turn clockwise through 360°.

    Each cell shows the edges that speak for the target, brighter with their weight. `aspect` is the
    object's width over its height.
    """
    rows, columns, directions = weights.shape
    strengths = weights.reshape(rows, columns, 2, -1).max(2).clip(0)  # an edge has two gradients
    strengths /= max(float(strengths.max()), 1e-12)
    width, height = (max(round(_SIDE * min(share, 1)), 8) * _FINE for share in (aspect, 1 / aspect))
    cell = np.array([width / columns, height / rows])
    levels = Image.new("L", (width, height))
    pen = ImageDraw.Draw(levels)
    for row, column, turn in zip(*np.unravel_index(strengths.argsort(None), strengths.shape), strict=True):
        angle, center = 2 * np.pi * turn / directions, cell * (column + 0.5, row + 0.5)
        half = cell * 0.46 * (-np.sin(angle), np.cos(angle))
        pen.line([*center - half, *center + half], round(255 * strengths[row, column, turn]), 2 * _FINE)
    return np.asarray(colored(levels).reduce(_FINE))
