"""Tiles of a large image: all of them, or those that hold the most foci, by greedy maximum coverage."""

import heapq
from collections import defaultdict
from itertools import product

import numpy as np

from vocus.core.boxes import around, centers, sides
from vocus.core.regions import Regions
from vocus.core.tiling import tile_grid
from vocus.kernels.arrays import Array, Boxes

_OVERLAP = 0.2  # between neighbors in the full grid
_MARGIN = 0.15  # room around a focus's box, on each side, for an imperfect fit
_LARGEST_OBJECT = 0.8  # of the tile's side: a larger focus counts by its middle
_BORDERS_TRIED = 32  # for each side of a tile


def all_tiles(shape: tuple[int, int], side: int) -> Boxes:
    """Overlapping tiles that cover an image of this (height, width), row by row."""
    return tile_grid(shape, (side, side), side - round(side * (1 - _OVERLAP)))[0].astype(float)


def choose_tiles(foci: Regions, shape: tuple[int, int], side: int, count: int) -> Regions:
    """Up to `count` tiles, each holding as much as it can of the foci that none before it holds.

    `foci` come best first. A tile's score is its share of their weight. Tiles lie on whole pixels
    inside the image; there are fewer than `count` when they hold every focus.
    """
    limit = np.array(shape[::-1])
    size = np.minimum(limit, side)
    room = np.minimum(sides(foci.xyxy) * (1 + 2 * _MARGIN), _LARGEST_OBJECT * size)
    boxes = around(centers(foci.xyxy), room).clip(0, np.tile(limit, 2))
    weights, neighbors = _weights(len(foci)), _neighbors(boxes, size)
    # A gain can only fall as tiles are taken, so a stale one is an upper bound.
    queue = [(-np.inf, index) for index in range(len(foci))]
    corners: list[Array] = []
    gains = []
    while queue and len(corners) < count:
        _, anchor = heapq.heappop(queue)
        if not weights[anchor]:
            continue
        held = _best_group(boxes, weights, anchor, neighbors[anchor], size)
        gain = weights[held].sum()
        if queue and gain < -queue[0][0]:
            heapq.heappush(queue, (-gain, anchor))
            continue
        middle = (boxes[held, :2].min(0) + boxes[held, 2:].max(0)) / 2
        corners.append((middle - size / 2).round().clip(0, limit - size))
        gains.append(gain)
        weights[held] = 0
    first = np.reshape(corners, (-1, 2))
    return Regions(np.hstack([first, first + size]), score=gains)


def _weights(count: int) -> Array:
    """Weights by rank, since raw scores have no common unit across methods."""
    weights = 1 / (np.arange(count) + 1 + count / 10) ** 2
    return np.asarray(weights / weights.sum())


def _neighbors(boxes: Boxes, size: Array) -> list[Array]:
    """For each box, the rising positions of those in its cell of a grid of tiles, or in the next."""
    cells = [(x, y) for x, y in (boxes[:, :2] // size).astype(int).tolist()]
    members = defaultdict(list)
    for index, cell in enumerate(cells):
        members[cell].append(index)
    steps = list(product((-1, 0, 1), repeat=2))
    near = {(x, y): np.sort([i for dx, dy in steps for i in members[x + dx, y + dy]]) for x, y in set(cells)}
    return [near[cell] for cell in cells]


def _best_group(boxes: Boxes, weights: Array, anchor: int, near: Array, size: Array) -> Array:
    """The positions of the heaviest set of boxes that fit into one tile with the anchor."""
    joint = np.maximum(boxes[near, 2:], boxes[anchor, 2:]) - np.minimum(boxes[near, :2], boxes[anchor, :2])
    near = near[(joint <= size).all(1) & (weights[near] > 0)]
    low, high = boxes[near, :2], boxes[near, 2:]
    # Some best tile has a box at its left border and one at its top.
    starts = np.minimum(low[:_BORDERS_TRIED], boxes[anchor, :2])[:, None]
    inside = (starts <= low) & (high <= starts + size + 1e-6)
    column, row = divmod(((inside[..., 0] * weights[near]) @ inside[..., 1].T).argmax(), len(starts))
    held: Array = near[inside[column, :, 0] & inside[row, :, 1]]
    return held
