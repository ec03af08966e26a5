"""Finds each feature's best threshold for a tree's node, from weighted histograms in vector registers."""

from typing import Any

import numpy as np

from vocus.cascade.training.samples import CornerTable, FeatureRows, fill_values
from vocus.kernels import simd
from vocus.kernels.arrays import Floats
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES

_SPREAD = 2.5  # the first bin edges reach this many standard deviations to each side of the mean
_OFFSETS = np.arange(LANES, dtype=np.float32) - np.float32((LANES - 1) / 2)
_TINY = np.float32(1e-9)


def best_splits(
    table: CornerTable, feature_rows: FeatureRows, weights: Floats, positives: int, *, zooms: int = 0
) -> tuple[Floats, Floats]:
    """For each feature, the threshold that lowers the weighted squared error most, and by how much.

    `weights` covers the table's first samples, of which the first `positives` are objects. Values
    fall into 17 bins; each of `zooms` looks again around the best edge, with bins a sixth as wide.
    """
    thresholds, merits = np.empty((2, len(feature_rows.weights)), np.float32)
    _search(*table, *feature_rows, weights, positives, zooms, thresholds, merits)
    return thresholds, merits


@kernel
def _search(
    sums: Any,
    gains: Floats,
    corners: Any,
    factors: Floats,
    weights: Floats,
    positives: int,
    zooms: int,
    thresholds: Floats,
    merits: Floats,
) -> None:
    count = len(weights)
    values = np.empty((count + LANES - 1) // LANES * LANES, np.float32)
    objects, backgrounds = weights[:positives].sum(), weights[positives:].sum()
    offsets = simd.load(_OFFSETS, 0, LANES)
    for feature in range(len(factors)):
        fill_values(sums, gains, corners[feature], factors[feature], values)
        center, deviation = _moments(values)
        width = deviation * np.float32(2 * _SPREAD / (LANES - 1))
        for _ in range(zooms + 1):
            edges = offsets * width + center
            objects_below = _weight_below(edges, values, weights, 0, positives)
            backgrounds_below = _weight_below(edges, values, weights, positives, count)
            merit = _explained(objects_below, backgrounds_below)
            # Rounding can leave weights of opposite signs above the last sample, which would look pure.
            objects_above = simd.maximum(objects - objects_below, 0)
            merit += _explained(objects_above, simd.maximum(backgrounds - backgrounds_below, 0))
            merits[feature] = simd.largest(merit)
            # Of equally good edges, the middle one leaves the widest margin.
            best = simd.where(merit >= merits[feature], np.float32(1), np.float32(0))
            center = simd.total(edges * best) / simd.total(best)
            width /= np.float32(6)
        thresholds[feature] = center


@kernel(inline=True)
def _moments(values: Floats) -> tuple[np.float32, np.float32]:
    first = second = simd.splat(np.float32(0), LANES)
    for start in range(0, len(values), LANES):
        vector = simd.load(values, start, LANES)
        first, second = first + vector, simd.multiply_add(vector, vector, second)
    share = np.float32(1 / len(values))
    mean = simd.total(first) * share
    return mean, np.sqrt(max(simd.total(second) * share - mean * mean, np.float32(0)))


@kernel(inline=True)
def _weight_below(edges: Any, values: Floats, weights: Floats, start: int, stop: int) -> Any:
    """For each edge, the weight of the samples below it. Four sums hide the latency of adding."""
    a = b = c = d = simd.splat(np.float32(0), LANES)
    whole = stop - (stop - start) % 4
    for index in range(start, whole, 4):
        a = _add_below(a, edges, values, weights, index)
        b = _add_below(b, edges, values, weights, index + 1)
        c = _add_below(c, edges, values, weights, index + 2)
        d = _add_below(d, edges, values, weights, index + 3)
    for index in range(whole, stop):
        a = _add_below(a, edges, values, weights, index)
    return (a + b) + (c + d)


@kernel(inline=True)
def _add_below(totals: Any, edges: Any, values: Floats, weights: Floats, index: int) -> Any:
    return simd.where(edges > values[np.uint64(index)], totals + weights[np.uint64(index)], totals)


@kernel(inline=True)
def _explained(objects: Any, backgrounds: Any) -> Any:
    """The squared error that one leaf removes, for labels of +1 and −1."""
    lead = objects - backgrounds
    return lead * lead / simd.maximum(objects + backgrounds, _TINY)
