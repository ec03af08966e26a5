"""Convolution layers in 16-bit fixed point, on batches laid out as (images, rows, columns, channels).

x86 processors multiply and add two pairs of 16-bit integers in the time of one float, so this is up to twice
as fast as float32. Products add up exactly in 32 bits, and each layer rounds once.
"""

from typing import Any

import numpy as np

from vocus.kernels import simd
from vocus.kernels.arrays import Array, Floats, as_int64
from vocus.kernels.jit import kernel

# Channels and pixels whose sums are held in registers together.
BLOCK, _PIXELS = (32 if simd.REGISTER_LANES == 16 else 16), 6

# The columns of a table of layers. The last two say where its numbers start in the packed arrays.
OUTPUTS, SIDE, STRIDE, DEPTHWISE, RELU, SAVES, ADDS, WEIGHTS, FACTORS = range(9)

_TILE = 8 * _PIXELS  # pixels that use a block's weights while those are in the cache
_HALF, _PAIRS = BLOCK // 2, 2 * BLOCK
_LARGEST = 32767


def packed_weights(weights: Array, depthwise: bool) -> Array:
    """(outputs, inputs) integers, flat and in the order in which the kernels read them.

    The processor's instruction adds the products of neighbors. A depthwise layer must keep neighboring
    channels apart, so each of its weights is paired with a zero.
    """
    if depthwise:
        by_tap = weights.reshape(-1, BLOCK, weights.shape[1]).transpose(0, 2, 1)[:, :, None]
        return np.ravel(by_tap * (np.arange(BLOCK) % 2 == [[0], [1]]))
    pairs = np.ascontiguousarray(weights, np.int16).view(np.int32)
    return np.ravel(pairs.reshape(-1, BLOCK, pairs.shape[1]).transpose(0, 2, 1)).view(np.int16)


def packed_factors(factors: Floats) -> Floats:
    """Each output's scale and bias, from (outputs, 2) to the kernels' order."""
    return np.ravel(factors.reshape(-1, BLOCK, 2).transpose(0, 2, 1))


@kernel
def run_layers(batch: Array, layers: Array, weights: Array, factors: Floats) -> Array:
    """Pass a batch through the layers of a table."""
    saved = batch
    for index in range(len(layers)):
        layer = layers[index]
        if layer[SAVES]:
            saved = batch
        images, height, width, inputs = batch.shape
        rows, columns = -(-height // layer[STRIDE]), -(-width // layer[STRIDE])
        out = np.empty((images, rows, columns, layer[OUTPUTS]), np.int16)
        own, scales = weights[layer[WEIGHTS] :], factors[layer[FACTORS] :]
        if layer[DEPTHWISE]:
            _depthwise(batch, layer, own, scales, out)
        elif layer[SIDE] == 1:
            _multiply(batch, images * rows * columns, inputs, layer, own, scales, saved, out, as_int64(0))
        else:
            _spatial(batch, layer, own, scales, out)
        batch = out
    return batch


@kernel(allocates=False)
def _multiply(
    batch: Array,
    pixels: int,
    inputs: int,
    layer: Array,
    weights: Array,
    factors: Floats,
    saved: Array,
    out: Array,
    first: int,
) -> None:
    """A matrix product, which fills `out` from its pixel `first` on."""
    outputs, floor = layer[OUTPUTS], np.float32(0 if layer[RELU] else -_LARGEST)
    for tile in range(0, pixels, _TILE):
        for block in range(0, outputs, BLOCK):
            for pixel in range(tile, min(tile + _TILE, pixels), _PIXELS):
                a = b = c = d = e = f = simd.splat(np.int32(0), BLOCK)
                start, last = pixel * inputs, (pixels - 1) * inputs  # the last pixel stands in for any beyond
                for pair in range(0, inputs, 2):
                    row = simd.load(weights, block * inputs + pair * BLOCK, _PAIRS)
                    a += _dot(row, _repeated_pair(batch, pair + start))
                    b += _dot(row, _repeated_pair(batch, pair + min(start + inputs, last)))
                    c += _dot(row, _repeated_pair(batch, pair + min(start + 2 * inputs, last)))
                    d += _dot(row, _repeated_pair(batch, pair + min(start + 3 * inputs, last)))
                    e += _dot(row, _repeated_pair(batch, pair + min(start + 4 * inputs, last)))
                    f += _dot(row, _repeated_pair(batch, pair + min(start + 5 * inputs, last)))
                for total in (a, b, c, d, e, f):
                    at = (first + min(pixel, pixels - 1)) * outputs + block
                    result = _scaled(total, factors, block)
                    if layer[ADDS]:
                        result += simd.convert(simd.load(saved, at, BLOCK), np.float32)
                    simd.store(out, at, rounded(simd.maximum(result, floor)))
                    pixel += 1


@kernel
def _spatial(batch: Array, layer: Array, weights: Array, factors: Floats, out: Array) -> None:
    """A 3×3 convolution of stride 2: line up some pixels' neighborhoods, then multiply (im2col)."""
    images, height, width, channels = batch.shape
    lined_up = np.empty((1, _TILE + 1, 9, channels), np.int16)
    done, count = as_int64(0), as_int64(0)
    for image in range(images):
        for y in range(-1, height - 1, 2):
            for x in range(-1, width - 1, 2):
                source, goal = ((image * height + y) * width + x) * channels, 9 * count * channels
                if y >= 0 and x >= 0 and y + 3 <= height and x + 3 < width:
                    for row in range(3):
                        _copy_three(
                            batch, source + row * width * channels, lined_up, goal + 3 * row * channels
                        )
                else:
                    for tap in range(9):
                        row, column = y + tap // 3, x + tap % 3
                        inside = np.int16(-((row >= 0) & (row < height) & (column >= 0) & (column < width)))
                        at = source + (tap // 3 * width + tap % 3) * channels if inside else 0
                        for part in range(0, channels, 4):
                            simd.store(
                                lined_up,
                                goal + tap * channels + part,
                                simd.load(batch, at + part, 4) & inside,
                            )
                count += 1
                if count == _TILE or (done + count) * layer[OUTPUTS] == out.size:
                    _multiply(lined_up, count, 9 * channels, layer, weights, factors, out, out, done)
                    done, count = done + count, as_int64(0)


@kernel(inline=True, allocates=False)
def _copy_three(batch: Array, source: int, out: Array, goal: int) -> None:
    """Copy three neighboring pixels of the picture, with a fourth to fill a vector, or of 32 channels."""
    if batch.shape[3] == 4:
        simd.store(out, goal, simd.load(batch, source, 16))
    else:
        simd.store(out, goal, simd.load(batch, source, 96))


@kernel(allocates=False)
def _depthwise(batch: Array, layer: Array, weights: Array, factors: Floats, out: Array) -> None:
    """Each channel by its own filter."""
    images, height, width, channels = batch.shape
    side, stride = layer[SIDE], layer[STRIDE]
    floor, reach, at = np.float32(0 if layer[RELU] else -_LARGEST), side // 2, 0
    for image in range(images):
        for y in range(-reach, height - reach, stride):
            for x in range(-reach, width - reach, stride):
                for block in range(0, channels, 2 * BLOCK):
                    other = min(block + BLOCK, channels - BLOCK)  # two blocks at once keep the processor busy
                    first = second = simd.splat(np.int32(0), BLOCK)
                    for row in range(max(-y, 0), min(height - y, side)):
                        for column in range(max(-x, 0), min(width - x, side)):
                            pixel = ((image * height + y + row) * width + x + column) * channels
                            own = (row * side + column) * _PAIRS
                            first += _apart(batch, pixel + block, weights, own + 2 * side * side * block)
                            second += _apart(batch, pixel + other, weights, own + 2 * side * side * other)
                    for total, start in ((first, block), (second, other)):
                        total = simd.interleave(
                            simd.pick(total, 0, _HALF, 1), simd.pick(total, _HALF, BLOCK, 1)
                        )
                        simd.store(
                            out, at + start, rounded(simd.maximum(_scaled(total, factors, start), floor))
                        )
                at += channels


@kernel(inline=True, allocates=False)
def _apart(batch: Array, at: int, weights: Array, own: int) -> Any:
    """A block of channels times their weights: first the even ones, then the odd ones."""
    seen = simd.load(batch, at, BLOCK)
    return _dot(simd.load(weights, own, _PAIRS), simd.join(seen, seen))


@kernel(inline=True)
def rounded(values: Any) -> Any:
    """A vector of floats from −32767 up, as the nearest 16-bit integers."""
    shifted = simd.minimum(values, _LARGEST) + np.float32(1.5 * 2**23)  # leaves the integer in the low bits
    return simd.convert(simd.reinterpret(shifted, np.int32), np.int16)


@kernel(inline=True, allocates=False)
def _repeated_pair(batch: Array, at: int) -> Any:
    pair = simd.total(simd.reinterpret(simd.load(batch, at, 2), np.int32))
    return simd.reinterpret(simd.splat(pair, BLOCK), np.int16)


@kernel(inline=True)
def _dot(first: Any, second: Any) -> Any:
    """The sums of neighboring products. On x86, LLVM makes this one instruction for each register."""
    products = simd.convert(first, np.int32) * simd.convert(second, np.int32)
    return simd.pick(products, 0, _PAIRS, 2) + simd.pick(products, 1, _PAIRS, 2)


@kernel(inline=True, allocates=False)
def _scaled(total: Any, factors: Floats, block: int) -> Any:
    scale, bias = simd.load(factors, 2 * block, BLOCK), simd.load(factors, 2 * block + BLOCK, BLOCK)
    return simd.multiply_add(simd.convert(total, np.float32), scale, bias)
