"""Pairs tracks with detections: the Hungarian method, by shortest augmenting paths in a sparse graph."""

import numpy as np

from vocus.kernels.arrays import Array
from vocus.kernels.jit import kernel


def pairs_within(centers: Array, radii: Array, points: Array) -> tuple[Array, Array]:
    """The rows of each center and each point that lie within its radius on both axes, by center."""
    order = np.argsort(points[:, 0])
    starts, stops = (np.searchsorted(points[order, 0], centers[:, 0] + side * radii) for side in (-1, 1))
    counts = stops - starts
    rows = np.arange(len(centers)).repeat(counts)
    columns = order[np.arange(len(rows)) + (stops - counts.cumsum())[rows]]
    near = abs(points[columns, 1] - centers[rows, 1]) <= radii[rows]
    return rows[near], columns[near]


def best_pairs(rows: Array, columns: Array, gains: Array) -> Array:
    """Of pairs sorted by row, the indices of those that share no row or column and gain most in sum."""
    useful = np.flatnonzero(gains > 0)
    if not len(useful):
        return useful
    starts = np.searchsorted(rows[useful], np.arange(rows[-1] + 2))
    chosen = _augment(starts, columns[useful], -gains[useful], int(columns.max()) + 1)
    return np.asarray(useful[chosen[chosen >= 0]])


@kernel(brief=True)
def _augment(starts: Array, columns: Array, costs: Array, width: int) -> Array:
    """Each row's pair, or -1. To stay single, a row takes a free column of its own, past the `width`."""
    height = len(starts) - 1
    total = width + height
    pair_of, column_of, row_of = np.full(height, -1), np.full(height, -1), np.full(total, -1)
    prices, paid, distances = np.zeros(total), np.zeros(height), np.full(total, np.inf)
    via_row, via_pair, reached = np.full(total, -1), np.full(total, -1), np.full(total, -1)
    for first in range(height):
        row, base, settled, count = first, 0.0, 0, 0  # Dijkstra: `reached` begins with the settled columns
        while row >= 0:
            for pair in range(starts[row], starts[row + 1] + 1):
                single = pair == starts[row + 1]
                column = width + row if single else columns[pair]
                distance = base + (0.0 if single else costs[pair]) - prices[column]
                if distance < distances[column] - 1e-9:
                    if distances[column] == np.inf:
                        reached[count] = column
                        count += 1
                    distances[column], via_row[column] = distance, row
                    via_pair[column] = -1 if single else pair
            for place in range(settled + 1, count):
                if distances[reached[place]] < distances[reached[settled]]:
                    reached[place], reached[settled] = reached[settled], reached[place]
            column, settled = reached[settled], settled + 1
            row = row_of[column]
            if row >= 0:
                base = distances[column] - paid[row] + prices[column]
        shortest = distances[column]
        for place in range(count):
            if place < settled:
                prices[reached[place]] += distances[reached[place]] - shortest
            distances[reached[place]] = np.inf
        while column >= 0:
            row = via_row[column]
            row_of[column], pair_of[row] = row, via_pair[column]
            paid[row] = costs[pair_of[row]] if pair_of[row] >= 0 else 0.0
            column, column_of[row] = column_of[row], column
    return pair_of
