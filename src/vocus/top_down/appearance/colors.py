"""Opponent colors, which change little with the light, and histograms of them.

The ratio of the target's histogram to the background's tells how typical each color is of the target.
"""

from typing import Any

import numpy as np

from vocus.imaging.octaves import BLUE, GREEN, RED, component
from vocus.kernels import simd
from vocus.kernels.arrays import Array, Floats
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES

_LIGHTS, _HUES = 6, 24  # bins of lightness, and along each color axis
BINS = _LIGHTS * _HUES * _HUES
_BLACK = _HUES // 2 * _HUES + _HUES // 2  # its bin

_DOUBT = 3.0  # how much more common on the target than elsewhere a color must be to count half
_UNSEEN = 1e-4  # keeps colors that were seen on neither near 0


@kernel(inline=True)
def opponents(red: Any, green: Any, blue: Any) -> tuple[Any, Any, Any]:
    """Red-green and yellow-blue within the unit disc, and the color's bin.

    Dividing by brightness discounts shadows; dividing by chroma favors hue over saturation.
    """
    a, b = red - green, simd.multiply_add(red + green, -0.5, blue) * -1.15
    gain = 1 / (simd.multiply_add(red + green + blue, 0.25, 20) + simd.sqrt(a * a + b * b))
    a, b = a * gain, b * gain
    return a, b, bin_of(simd.maximum(simd.maximum(red, green), blue), a, b)


@kernel(inline=True)
def bin_of(brightest: Any, a: Any, b: Any) -> Any:
    """The bin of a color, from its brightest component and its opponent colors."""
    light, half = simd.convert(simd.sqrt(brightest) * (_LIGHTS / 16), np.int32), _HUES / 2
    row, column = simd.convert(a * half + half, np.int32), simd.convert(b * half + half, np.int32)
    return (light * _HUES + row) * _HUES + column


@kernel(inline=True, allocates=False)
def look_up(table: Array, bins: Any, is_gray: bool) -> Any:
    """Each bin's entry. Gray has only one bin for each lightness, and choosing among those is quicker."""
    if not is_gray:
        return simd.gather(table, bins)
    entries = simd.splat(table[_BLACK], LANES)
    for light in range(1, _LIGHTS):
        entries = simd.where(bins >= light * _HUES * _HUES, table[_BLACK + light * _HUES * _HUES], entries)
    return entries


def histogram(patches: Array, weights: Array | float = 1.0) -> Array:
    """The share of packed pixels in each bin."""
    bins = np.empty(patches.size, np.int32)
    _bin(patches.reshape(-1), bins)
    counts = np.bincount(bins, np.broadcast_to(weights, patches.shape).ravel(), BINS)
    return np.asarray(counts / counts.sum())


def typicality(target: Array, background: Array) -> Floats:
    """For each bin, from 0 to 1, how strongly that color speaks for the target."""
    on, off = _smoothed(target), _smoothed(background)
    return np.asarray(on / (on + _DOUBT * off + _UNSEEN), np.float32)


def _smoothed(counts: Array) -> Array:
    light, hue = _blur(_LIGHTS, 0.8), _blur(_HUES, 1.0)
    cube = hue @ (counts / counts.sum()).reshape(_LIGHTS, _HUES, _HUES) @ hue.T
    return np.asarray(light @ cube.reshape(_LIGHTS, -1)).ravel()


def _blur(size: int, sigma: float) -> Array:
    steps = np.arange(size)
    weights = np.exp(-0.5 * ((steps[:, None] - steps) / sigma) ** 2)
    return np.asarray(weights / weights.sum(0))


@kernel(allocates=False)
def _bin(pixels: Array, bins: Array) -> None:
    for index in range(0, len(pixels), LANES):
        packed = simd.load(pixels, index, LANES)
        red, green, blue = component(packed, RED), component(packed, GREEN), component(packed, BLUE)
        simd.store(bins, index, opponents(red, green, blue)[2])
