"""Finds each feature's best threshold for a tree's node, from weighted histograms in vector registers."""

import math
from typing import Any

import numpy as np

from vocus.cascade.training.samples import CornerTable, FeatureRows, fill_values
from vocus.kernels import simd
from vocus.kernels.arrays import Floats
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES

DRAWN = 128  # samples of each class that `drawn_merits` takes; its counters hold up to 240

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


def drawn_merits(table: CornerTable, feature_rows: FeatureRows, weights: tuple[float, float]) -> Floats:
    """The merits of `best_splits` for `DRAWN` objects and as many backgrounds, with one weight a class."""
    merits = np.empty(len(feature_rows.weights), np.float32)
    work = np.empty(2 * DRAWN, np.float32), np.empty(LANES // 2, np.uint32)
    _rate(*table, *feature_rows, np.array(weights, np.float32), *work, merits)
    return merits


@kernel(allocates=False)
def _rate(
    sums: Any, gains: Floats, corners: Any, factors: Any, each: Floats, values: Floats, counts: Any, out: Any
) -> None:
    whole = each[0] * np.float32(DRAWN), each[1] * np.float32(DRAWN)
    for feature in range(len(factors)):
        fill_values(sums, gains, corners[feature], factors[feature], values)
        center, deviation = _moments(values)
        scale = np.float32((LANES - 1) / (2 * _SPREAD)) / max(deviation, _TINY)
        for side in range(2):
            _count_below(values, side * DRAWN, center, scale, counts, side * 4)
        objects, backgrounds = _as_floats(counts, 0) * each[0], _as_floats(counts, 4) * each[1]
        above = _explained(whole[0] - objects, whole[1] - backgrounds)
        out[feature] = simd.largest(_explained(objects, backgrounds) + above)


@kernel(inline=True, allocates=False)
def _count_below(values: Floats, start: int, center: Any, scale: Any, out: Any, at: int) -> None:
    """Count the samples below each of the 16 edges, as bytes of four words, in a fixed order.

    A word holds eight counters of four bits. A sample adds ones that are shifted past the edges below it.
    """
    low = high = simd.splat(np.uint32(0), LANES)
    ones = low + 0x11111111
    for index in range(start, start + DRAWN, LANES):
        place = simd.multiply_add(simd.load(values, index, LANES) - center, scale, (LANES + 1) / 2)
        passed = simd.convert(simd.minimum(simd.maximum(place, 0), LANES), np.int32)
        shift = simd.reinterpret(passed + passed, np.uint32)  # applied twice: 32 bits at once is undefined
        first = simd.minimum(shift, 16)
        low += ones << first << first
        high += ones << (shift - first) << (shift - first)
    for index, counters in enumerate((low, low >> 4, high, high >> 4)):
        out[at + index] = simd.total(counters & 0x0F0F0F0F)


@kernel(inline=True, allocates=False)
def _as_floats(counts: Any, at: int) -> Any:
    each = simd.reinterpret(simd.load(counts, at, 4), np.uint8)
    return simd.convert(simd.convert(each, np.int32), np.float32)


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


@kernel(inline=True, allocates=False)
def _moments(values: Floats) -> tuple[np.float32, np.float32]:
    first = second = simd.splat(np.float32(0), LANES)
    for start in range(0, len(values), LANES):
        vector = simd.load(values, start, LANES)
        first, second = first + vector, simd.multiply_add(vector, vector, second)
    share = np.float32(1 / len(values))
    mean = simd.total(first) * share
    return mean, np.float32(math.sqrt(max(simd.total(second) * share - mean * mean, np.float32(0))))


@kernel(inline=True, allocates=False)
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


@kernel(inline=True, allocates=False)
def _add_below(totals: Any, edges: Any, values: Floats, weights: Floats, index: int) -> Any:
    return simd.where(edges > simd.item(values, index), totals + simd.item(weights, index), totals)


@kernel(inline=True, allocates=False)
def _explained(objects: Any, backgrounds: Any) -> Any:
    """The squared error that one leaf removes, for labels of +1 and −1."""
    lead = objects - backgrounds
    return lead * lead / simd.maximum(objects + backgrounds, _TINY)
