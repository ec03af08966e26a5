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

_SHIFT, _GAINS = np.outer(_MEAN, (0, 0, 0, 1)), ONE / _DEVIATION[:, None]
_NEUTRAL = np.eye(3, 4)
_USUAL_CONTRAST, _NOISE = 0.9 * ONE, 0.08 * ONE  # standard deviations
_SAMPLED = 5  # every so many vectors of pixels give the contrast
_SQUARE, _TWO_ROWS = LANES * LANES, 2 * LANES


def patches_of(octaves: Octaves, poses: Array, shape: tuple[int, int]) -> Array:
    """`sample_patches` for poses that give the whole patch's extent."""
    return sample_patches(octaves, poses, shape[::-1], shape)


def as_input(patches: Array, count: int, tones: Array = _NEUTRAL, evening: float = 0.0) -> Array:
    """The first `count` patches as int16 (count, rows, columns, 4), with a fourth channel of zeros.

    A patch must have a multiple of 16 pixels. `tones` change the colors first, as one (3, 4) affine map or
    one for each. `evening`, from 0 to 1, is how far each patch's contrast is brought to the usual one,
    which helps in haze, dusk and water.
    """
    matrices = np.empty((count, 3, 4), np.float32)
    matrices[:] = (tones - _SHIFT) * _GAINS
    out = np.empty((count, *patches.shape[1:3], 4), np.int16)
    _convert(patches, matrices, float(evening), out)
    return out


def resized_input(octaves: Octaves, window: Array, shape: tuple[int, int]) -> Array:
    """One box of the image as a batch of one, of a `shape` whose rows are a multiple of 16."""
    left, top, right, bottom = window
    height = (bottom - top) / LANES  # patches are sampled sixteen at a time, so it is cut into strips
    strips = np.full((LANES, 5), ((left + right) / 2, top + height / 2, right - left, height, 0), float)
    strips[:, 1] += height * np.arange(LANES)
    return as_input(patches_of(octaves, strips, (shape[0] // LANES, shape[1])), LANES).reshape(1, *shape, 4)


@kernel
def _convert(patches: Array, matrices: Floats, evening: float, out: Array) -> None:
    area = patches.shape[1] * patches.shape[2]
    apart, scratch = np.empty(LANES * (area + LANES), np.uint32), np.empty(2 * _SQUARE, np.uint32)
    for index in range(len(out)):
        if index % LANES == 0:
            _take_apart(patches, index * area, area, scratch, apart)
        pixels, matrix = apart[index % LANES * (area + LANES) :], matrices[index]
        if evening:
            _even_out(pixels, area, evening, matrix)
        first, second, third = _row(matrix, 0), _row(matrix, 1), _row(matrix, 2)
        for at in range(0, area, LANES):
            some = simd.load(pixels, at, LANES)
            red, green = rounded(_channel(some, first)), rounded(_channel(some, second))
            blue = rounded(_channel(some, third))
            whole = simd.interleave(simd.interleave(red, blue), simd.interleave(green, green & 0))
            simd.store(out, 4 * (index * area + at), whole)


@kernel(allocates=False)
def _take_apart(patches: Array, start: int, area: int, scratch: Array, out: Array) -> None:
    """From a patch in each lane to one after another. Four perfect shuffles transpose 16 by 16 pixels."""
    for at in range(0, area, LANES):
        _shuffle(patches, start + at * LANES, scratch, 0, LANES)
        _shuffle(scratch, 0, scratch, _SQUARE, LANES)
        _shuffle(scratch, _SQUARE, scratch, 0, LANES)
        _shuffle(scratch, 0, out, at, area + LANES)


@kernel(inline=True, allocates=False)
def _shuffle(source: Array, start: int, out: Array, goal: int, step: int) -> None:
    for row in range(LANES // 2):
        at = start + row * LANES
        both = simd.interleave(simd.load(source, at, LANES), simd.load(source, at + _SQUARE // 2, LANES))
        simd.store(out, goal + 2 * row * step, simd.pick(both, 0, LANES, 1))
        simd.store(out, goal + (2 * row + 1) * step, simd.pick(both, LANES, _TWO_ROWS, 1))


@kernel(allocates=False)
def _even_out(pixels: Array, area: int, evening: float, matrix: Floats) -> None:
    """Change a patch's `matrix` so that it scales the colors about their mean."""
    variance, count = 0.0, LANES * len(range(0, area, _SAMPLED * LANES))
    means = (0.0, 0.0, 0.0)
    for row in range(3):
        total = squares = simd.splat(np.float32(0), LANES)
        for at in range(0, area, _SAMPLED * LANES):
            value = _channel(simd.load(pixels, at, LANES), _row(matrix, row))
            total, squares = total + value, squares + value * value
        mean = np.float64(simd.total(total)) / count
        means, variance = (
            (means[1], means[2], mean),
            variance + max(simd.total(squares) / count - mean * mean, 0) / 3,
        )
    gain = (_USUAL_CONTRAST / (np.sqrt(variance) + _NOISE)) ** evening
    for row in range(3):
        for column in range(4):
            matrix[row, column] *= gain
        matrix[row, 3] += means[row] * (1 - gain)


@kernel(inline=True, allocates=False)
def _row(matrix: Floats, row: int) -> tuple[Any, Any, Any, Any]:
    return matrix[row, 0], matrix[row, 1], matrix[row, 2], matrix[row, 3]


@kernel(inline=True)
def _channel(pixels: Any, row: tuple[Any, Any, Any, Any]) -> Any:
    value = simd.multiply_add(component(pixels, RED), row[0], row[3])
    value = simd.multiply_add(component(pixels, GREEN), row[1], value)
    return simd.multiply_add(component(pixels, BLUE), row[2], value)
