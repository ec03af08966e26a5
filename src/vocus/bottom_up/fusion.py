"""Adds maps up, each weighted by its uniqueness, so that one with a single peak counts most.

The weighting is the papers' W(X) = X / √m, where m is the number of the map's high peaks.
"""

import math

import numpy as np

from vocus.kernels import simd
from vocus.kernels.arrays import Floats
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES

_NEARLY_EMPTY = 1e-3  # a quarter of a gray level, over all scales and radii
_GROUPS = (0, 2, 6, 10)  # where the features of each conspicuity map begin and end
FAINT = 0.1  # a map this weak, about 5 gray levels, is scaled to half the range: noise stays small


@kernel
def fill_conspicuities(
    features: Floats, ignored: int, allowed: Floats, threshold: float, equalize: bool, out: Floats
) -> Floats:
    """Sum each group of features by uniqueness, without the one at index `ignored`, if any.

    Returns the uniqueness weights of the sums.
    """
    peaks, weights = np.zeros(_GROUPS[-1], np.float32), np.zeros(_GROUPS[-1], np.float32)
    sum_peak, sum_weights = np.zeros(1, np.float32), np.zeros(len(_GROUPS) - 1, np.float32)
    uniqueness(features, 1.0, allowed, threshold, peaks, weights)
    if ignored >= 0:
        weights[ignored] = 0
    for index in range(len(out)):
        start, stop, total = _GROUPS[index], _GROUPS[index + 1], out[index : index + 1]
        peak = weighted_sum(features[start:stop], weights[start:stop], out.shape[2], total)
        strongest = 0.0
        for feature in range(start, stop):
            strongest = max(strongest, peaks[feature])
        goal = strongest / (strongest + FAINT) if equalize else strongest
        uniqueness(total, goal / peak if peak else 0.0, allowed, threshold, sum_peak, sum_weights[index:])
    return sum_weights


@kernel
def uniqueness(
    maps: Floats, gain: float, allowed: Floats, threshold: float, peaks: Floats, weights: Floats
) -> None:
    """Multiply each map by `gain` and `allowed`; note its maximum, and its weight 1 / √m.

    m counts the local maxima above `threshold` times the maximum. A nearly empty map weighs 0.
    """
    count, height, stride = maps.shape
    length = stride + LANES
    framed = np.zeros((height + 2) * length + 2 * LANES, np.float32)
    for index in range(count):
        highest = simd.splat(np.float32(0), LANES)
        for y in range(height):
            for x in range(0, stride, LANES):
                cell = (index * height + y) * stride + x
                value = simd.load(maps, cell, LANES) * (simd.load(allowed, y * stride + x, LANES) * gain)
                simd.store(maps, cell, value)
                simd.store(framed, (y + 1) * length + LANES + x, value)
                highest = simd.maximum(value, highest)
        peak = simd.largest(highest)
        peaks[index], weights[index] = peak, 0
        if peak > _NEARLY_EMPTY:
            weights[index] = 1 / math.sqrt(_count_maxima(framed, length, threshold * peak))


@kernel(inline=True)
def _count_maxima(framed: Floats, length: int, least: float) -> int:
    """A tie goes to the earlier cell, so that a plateau counts once."""
    counts = simd.splat(np.int32(0), LANES)
    for cell in range(length + LANES, len(framed) - length - LANES, LANES):
        value = simd.load(framed, cell, LANES)
        if simd.bits(value > least):
            earlier = simd.maximum(simd.load(framed, cell - 1, LANES), least)
            later = simd.load(framed, cell + 1, LANES)
            for offset in range(length - 1, length + 2):
                earlier = simd.maximum(simd.load(framed, cell - offset, LANES), earlier)
                later = simd.maximum(simd.load(framed, cell + offset, LANES), later)
            counts += simd.where((value > earlier) & (value >= later), np.int32(1), 0)
    return simd.total(counts)  # type: ignore[no-any-return]


@kernel
def weighted_sum(maps: Floats, gains: Floats, out_stride: int, out: Floats) -> float:
    """Write the sum of the maps times their gains, clipped at 0, and return its maximum.

    Row y starts at `out.flat[y * out_stride]`. Whole vectors are written, so dense rows need
    `LANES` values to spare at the end.
    """
    count, height, stride = maps.shape
    highest = zero = simd.splat(np.float32(0), LANES)
    for y in range(height):
        for x in range(0, stride, LANES):
            total = zero
            for index in range(count):
                total = simd.multiply_add(
                    simd.load(maps, (index * height + y) * stride + x, LANES), gains[index], total
                )
            simd.store(out, y * out_stride + x, simd.maximum(total, 0))
            highest = simd.maximum(total, highest)
    return simd.largest(highest)  # type: ignore[no-any-return]
