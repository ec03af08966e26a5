"""Scales 10- to 16-bit and float data to 8 bits, by a linear window between a black and a white level.

The window is chosen robustly, so that a glint, a dead pixel or a blank border does not take up the contrast.
It can be fitted to several samples, to give one scale to all frames of a recording or all tiles of a raster.
"""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vocus.errors import InputError
from vocus.kernels.arrays import Array, Pixels

SAMPLED_FRAMES = 16  # spread over a recording, to fit its levels
SENSOR_WHITES = (255, 1023, 4095, 16383, 65535)

_SAMPLED_ROWS = 48
# Places spread evenly over the unit square, enough for percentiles. Unlike a grid's, few share a row or a
# column, so a camera's line of telemetry counts no more than its share of the pixels.
_PLACES = np.outer((0.7548776662, 0.5698402910), np.arange(2500)) % 1
# Pixels to sample, and the share at each end that may be outliers. A quick look settles most pictures.
_LOOKS = ((64, 0.15), (2500, 0.01))
_LARGEST_FLOAT = 1e30  # fill values lie near the end of float32, but are rounded in many ways
_NOISE_SPAN = 8  # pure noise spans about five times the typical difference between neighbors


class Levels(NamedTuple):
    """The stored values that become 0 and 255."""

    black: float
    white: float


def as_bytes(values: Array, levels: Levels | None = None) -> Pixels:
    """Map numbers of any type to 0..255, by `levels` or else by their own. NaN becomes black."""
    if values.dtype == np.uint8:
        return values
    from vocus.imaging.rearrange import scaled  # loads Numba, which 8-bit images do not need

    return scaled(values, *(levels or fit_levels([values])))


def fit_levels(samples: Iterable[Array]) -> Levels:
    """One window for all of these images, each (H, W) or (H, W, C). Mark missing values as NaN.

    Black is 0, and white is the first usual maximum that holds the data: 1.0 for floats, then 255,
    1023, 4095, 16383 or 65535. Data that fit none, or would keep few gray levels, are stretched
    from their least to their greatest value. Outliers are left out, and so are clipped later.
    """
    ranges: list[tuple[float, float]] = []
    is_fractional = False
    for values in samples:
        ranges += filter(None, [_range_without_outliers(values)])
        is_fractional |= values.dtype.kind in "fb"
    if not ranges:
        raise InputError("image holds only NaN or infinity. Check the step that computed it.")
    low, high = min(low for low, _ in ranges), max(high for _, high in ranges)
    white = next((white for white in (1,) * is_fractional + SENSOR_WHITES if high <= white), None)
    if white and low >= 0:
        least_span = white / 2 if white > 255 else white / 4  # deeper data have detail to gain
        if low == high or high - low >= least_span:
            return Levels(0, white)
    return Levels(low, high if high > low else low + max(1, abs(low)))


def _range_without_outliers(values: Array) -> tuple[float, float] | None:
    low, high = float(values.min()), float(values.max())
    if not math.isfinite(high - low):
        if not (finite := values[np.isfinite(values)]).size:
            return None
        low, high = float(finite.min()), float(finite.max())
    if low >= 0 and high <= 1:
        return low, high
    for count, rare in _LOOKS:
        bottom, top = _bulk(values, low, high, count, rare)
        if 4 * (top - bottom) >= high - low:  # the bulk keeps 64 gray levels
            return low, high
    span, is_8_bit = top - bottom, low >= 0 and high <= 255 and top > 1
    if is_8_bit or not span:
        return low, high
    kept = values[is_measured(values)]
    # On an empty background, such as the night sky, the rare values are what the picture shows.
    if not _is_noise(values[:: -(-len(values) // _SAMPLED_ROWS)], span):
        kept = kept[(kept >= np.float64(bottom - span)) & (kept <= np.float64(top + span))]
    return float(kept.min()), float(kept.max())


def _bulk(values: Array, low: float, high: float, count: int, rare: float) -> tuple[float, float]:
    """The range of `count` sampled pixels, without the share `rare` at each end."""
    sample = values[_places(count, *values.shape[:2])]
    ordered = np.sort(sample[is_measured(sample)])
    # An area at the very least or greatest value is saturated or blank, as a rectified image's border is.
    between = ordered[(low < ordered) & (ordered < high)]
    ordered = between if 2 * len(between) > len(ordered) else ordered
    dropped = int(rare * len(ordered))
    return (float(ordered[dropped]), float(ordered[-1 - dropped])) if ordered.size else (low, high)


@lru_cache(maxsize=8)
def _places(count: int, height: int, width: int) -> tuple[Array, ...]:
    return tuple((_PLACES[:, :count] * [[height], [width]]).astype(np.intp))


def is_measured(values: Array) -> Array:
    """Cameras and converters mark saturated or missing pixels by the ends of the number type."""
    if values.dtype.kind == "f":
        return np.asarray(np.abs(values) < min(float(np.finfo(values.dtype).max), _LARGEST_FLOAT))
    limits = np.iinfo(values.dtype)
    return (values < limits.max) & (values > limits.min) if limits.min else values < limits.max


def _is_noise(rows: Array, span: float) -> bool:
    """Whether neighbors differ about as much as any two pixels. In a mosaic, a neighbor is two away."""
    numbers = np.where(is_measured(rows), rows, np.nan)
    steps = np.abs(numbers[:, 2:] - numbers[:, :-2])
    steps = steps[np.isfinite(steps)]
    return not steps.size or bool(span < _NOISE_SPAN * np.median(steps))
