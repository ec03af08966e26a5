"""Feature values of many window-sized patches at once, equal to the detector's bit for bit."""

from typing import Any, NamedTuple

import numpy as np

from vocus.cascade.feature_values import corners, gains
from vocus.imaging.integral import integrals
from vocus.kernels import simd
from vocus.kernels.arrays import Array, Floats, Pixels
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES

_CHUNK = 64  # patches whose integral images are made together, within the cache


class CornerTable(NamedTuple):
    """`sums` is (corners, samples), so that one vector holds a corner of 16 samples."""

    sums: Array
    gains: Floats


class FeatureRows(NamedTuple):
    """Features as (n, 12) rows of a `CornerTable`, four per rectangle, with (n, 3) weights."""

    corners: Array
    weights: Floats

    @classmethod
    def of(cls, features: Any, window: tuple[int, int]) -> "FeatureRows":
        """From anything with `rects`, `weights` and `tilted`."""
        width, height = window
        points = corners(features.rects, features.tilted[:, None])
        rows = (features.tilted[:, None, None] * (height + 1) + points[..., 1]) * (width + 1) + points[..., 0]
        return cls(rows.reshape(-1, 12).astype(np.int32), np.array(features.weights))

    def take(self, rows: Array | slice) -> "FeatureRows":
        """The features at these positions."""
        return FeatureRows(self.corners[rows], self.weights[rows])


class Samples:
    """The integral images and gains of (n, height, width) patches."""

    def __init__(self, patches: Pixels, min_contrast: float) -> None:
        count, height, width = patches.shape
        self.gains = gains(patches, min_contrast)
        sums = np.empty((count, 2, height + 1, width + 1), np.int32)
        for start in range(0, count, _CHUNK):
            tall = integrals(patches[start : start + _CHUNK].reshape(-1, width))
            own_rows = np.lib.stride_tricks.sliding_window_view(tall, height + 1, axis=1)[:, ::height]
            sums[start : start + _CHUNK] = own_rows.transpose(1, 0, 3, 2)
        self._sums = sums.reshape(count, -1)

    def __len__(self) -> int:
        return len(self.gains)

    def table(self, rows: Array | None = None) -> CornerTable:
        """The samples at `rows`, or all, repeated from the start to fill the last vector."""
        rows = np.arange(len(self)) if rows is None else rows
        if len(rows) % LANES:
            rows = np.resize(rows, -(-len(rows) // LANES) * LANES)
        sums = _aligned_rows(self._sums.shape[1], len(rows))
        _transpose(self._sums, rows, sums)
        return CornerTable(sums, self.gains[rows])


def bytes_per_sample(window: tuple[int, int]) -> int:
    """What a patch costs in a `Samples` and its `CornerTable` together."""
    return 16 * (window[0] + 1) * (window[1] + 1)


def feature_values(table: CornerTable, feature_rows: FeatureRows) -> Floats:
    """(features, samples) values."""
    values = np.empty((len(feature_rows.weights), len(table.gains)), np.float32)
    _fill_all(*table, *feature_rows, values)
    return values


def _aligned_rows(count: int, length: int) -> Array:
    """Rows that start on cache lines, and span an odd number of them so as to spread over the cache."""
    length |= LANES
    room = np.empty(count * length + LANES, np.int32)
    start = -room.ctypes.data // room.itemsize % LANES
    return room[start : start + count * length].reshape(count, length)


@kernel
def _transpose(sums: Array, rows: Array, out: Array) -> None:
    """In blocks of 16 samples by 16 corners. Weaving four rows at a time, twice, transposes one."""
    length, block = sums.shape[1], np.empty(LANES * LANES, np.int32)
    for start in range(0, len(rows), LANES):
        for step in range(0, length, LANES):
            corner = min(step, length - LANES)
            for first in range(4):
                a, b = rows[start + first] * length + corner, rows[start + first + 4] * length + corner
                c, d = rows[start + first + 8] * length + corner, rows[start + first + 12] * length + corner
                simd.store(block, 4 * first * LANES, _woven(sums, a, b, c, d))
            for part in range(4):
                at = part * LANES
                four = _woven(block, at, at + 4 * LANES, at + 8 * LANES, at + 12 * LANES)
                goal, stride = (corner + 4 * part) * out.shape[1] + start, out.shape[1]
                simd.store(out, goal, simd.pick(four, 0, 16, 1))
                simd.store(out, goal + stride, simd.pick(four, 16, 32, 1))
                simd.store(out, goal + 2 * stride, simd.pick(four, 32, 48, 1))
                simd.store(out, goal + 3 * stride, simd.pick(four, 48, 64, 1))


@kernel(inline=True, allocates=False)
def _woven(values: Array, a: int, b: int, c: int, d: int) -> Any:
    """The vectors at four places, with their lanes taken in turn."""
    even = simd.interleave(simd.load(values, a, LANES), simd.load(values, c, LANES))
    return simd.interleave(even, simd.interleave(simd.load(values, b, LANES), simd.load(values, d, LANES)))


@kernel
def _fill_all(sums: Array, gains: Floats, corners: Array, weights: Floats, out: Floats) -> None:
    for feature in range(len(out)):
        fill_values(sums, gains, corners[feature], weights[feature], out[feature])


@kernel(inline=True, allocates=False)
def fill_values(sums: Array, gains: Floats, corners: Array, weights: Floats, out: Floats) -> None:
    """One feature's value for the first `len(out)` samples, a multiple of the vector's length."""
    first, second, third = _rows(sums, corners, 0), _rows(sums, corners, 4), _rows(sums, corners, 8)
    first_weight, second_weight, third_weight = weights[0], weights[1], weights[2]
    for at in range(0, len(out), LANES):
        value = _rectangle(sums, first, at) * first_weight + _rectangle(sums, second, at) * second_weight
        if third_weight != 0:
            value += _rectangle(sums, third, at) * third_weight
        simd.store(out, at, value * simd.load(gains, at, LANES))


@kernel(inline=True, allocates=False)
def _rows(sums: Array, corners: Array, at: int) -> tuple[int, int, int, int]:
    length = sums.shape[1]
    return corners[at] * length, corners[at + 1] * length, corners[at + 2] * length, corners[at + 3] * length


@kernel(inline=True, allocates=False)
def _rectangle(sums: Array, rows: tuple[int, int, int, int], at: int) -> Any:
    added = simd.load(sums, rows[0] + at, LANES) + simd.load(sums, rows[3] + at, LANES)
    taken = simd.load(sums, rows[1] + at, LANES) + simd.load(sums, rows[2] + at, LANES)
    return simd.convert(added - taken, np.float32)
