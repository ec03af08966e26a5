"""The network's input: patches of an image, warped to one size, as normalized 16-bit color."""

from typing import Any

import numpy as np

from vocus.imaging.octaves import BLUE, GREEN, RED, Octaves, component
from vocus.imaging.patches import sample_patches
from vocus.kernels import simd
from vocus.kernels.arrays import Array, Floats
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES
from vocus.top_down.neural.convolution import rounded
from vocus.top_down.neural.trunk import ONE

# As in the network's training on ImageNet.
_MEAN, _DEVIATION = np.array([123.7, 116.3, 103.5]), np.array([58.4, 57.1, 57.4])

_NEUTRAL = np.eye(3, 4)
_USUAL_CONTRAST, _NOISE = 0.9 * ONE, 0.08 * ONE  # standard deviations
_SAMPLED = 3  # every so many rows and columns give the contrast


def patches_of(octaves: Octaves, poses: Array, shape: tuple[int, int]) -> Array:
    """`sample_patches` for poses that give the whole patch's extent."""
    return sample_patches(octaves, poses, shape[::-1], shape)


def as_input(patches: Array, count: int, tones: Array = _NEUTRAL, evening: float = 0.0) -> Array:
    """The first `count` patches as int16 (count, rows, columns, 4), with a fourth channel of zeros.

    `tones` change the colors first, as one (3, 4) affine map or one for each. `evening`, from 0 to 1,
    is how far each patch's contrast is brought to the usual one, which helps in haze, dusk and water.
    """
    matrices = np.zeros((len(patches) * LANES, 3, 4), np.float32)
    matrices[:count] = (tones - np.outer(_MEAN, (0, 0, 0, 1))) * (ONE / _DEVIATION[:, None])
    by_lane = np.ascontiguousarray(matrices.reshape(-1, LANES, 3, 4).transpose(0, 2, 3, 1))
    if evening:
        means, variances = np.empty((2, len(patches), 3, LANES), np.float32)
        _measure(patches, by_lane, means, variances)
        gains = (_USUAL_CONTRAST / (np.sqrt(variances.mean(1, keepdims=True)) + _NOISE)) ** evening
        by_lane *= gains[:, None]
        by_lane[:, :, 3] += means * (1 - gains)
    out = np.empty((count, *patches.shape[1:3]), np.int64)
    _convert(patches, by_lane, out)
    return out[..., None].view(np.int16)


def resized_input(octaves: Octaves, window: Array, shape: tuple[int, int]) -> Array:
    """One box of the image as a batch of one, of a `shape` whose rows are a multiple of 16."""
    left, top, right, bottom = window
    height = (bottom - top) / LANES  # patches are sampled sixteen at a time, so it is cut into strips
    strips = np.full((LANES, 5), ((left + right) / 2, top + height / 2, right - left, height, 0), float)
    strips[:, 1] += height * np.arange(LANES)
    return as_input(patches_of(octaves, strips, (shape[0] // LANES, shape[1])), LANES).reshape(1, *shape, 4)


@kernel
def _convert(patches: Array, matrices: Floats, out: Array) -> None:
    batches, rows, columns, _ = patches.shape
    line = np.empty((columns, LANES), np.int64)
    for batch in range(batches):
        for y in range(rows):
            for x in range(columns):
                pixels = simd.load(patches, ((batch * rows + y) * columns + x) * LANES, LANES)
                red = rounded(_channel(pixels, matrices, 3 * batch))
                green = rounded(_channel(pixels, matrices, 3 * batch + 1))
                blue = rounded(_channel(pixels, matrices, 3 * batch + 2))
                whole = simd.interleave(simd.interleave(red, blue), simd.interleave(green, green & 0))
                simd.store(line, x * LANES, simd.reinterpret(whole, np.int64))
            for lane in range(min(LANES, len(out) - batch * LANES)):
                for x in range(np.uint64(columns)):  # unsigned: no test for negative indices
                    out[batch * LANES + lane, y, x] = line[x, lane]


@kernel(allocates=False)
def _measure(patches: Array, matrices: Floats, means: Floats, variances: Floats) -> None:
    batches, rows, columns, _ = patches.shape
    for row in range(3 * batches):
        total = squares = simd.splat(np.float32(0), LANES)
        count = 0
        for y in range(1, rows, _SAMPLED):
            for x in range(1, columns, _SAMPLED):
                pixels = simd.load(patches, ((row // 3 * rows + y) * columns + x) * LANES, LANES)
                value = _channel(pixels, matrices, row)
                total, squares, count = total + value, squares + value * value, count + 1
        simd.store(means, row * LANES, total / count)
        simd.store(variances, row * LANES, simd.maximum(squares - total * total / count, 0) / count)


@kernel(inline=True, allocates=False)
def _channel(pixels: Any, matrices: Floats, row: int) -> Any:
    at = 4 * row * LANES
    value = simd.load(matrices, at + 3 * LANES, LANES)
    value = simd.multiply_add(component(pixels, RED), simd.load(matrices, at, LANES), value)
    value = simd.multiply_add(component(pixels, GREEN), simd.load(matrices, at + LANES, LANES), value)
    return simd.multiply_add(component(pixels, BLUE), simd.load(matrices, at + 2 * LANES, LANES), value)
