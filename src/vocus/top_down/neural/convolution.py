"""Convolution layers in 16-bit fixed point, on batches laid out as (images, rows, columns, channels).

x86 processors multiply and add two pairs of 16-bit integers in the time of one float, so this is up to twice
as fast as float32. Products add up exactly in 32 bits, and each layer rounds once.
"""

from typing import Any

import numpy as np

from vocus.kernels import simd
from vocus.kernels.arrays import Array, Floats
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
    images, height, width, inputs = batch.shape
    values, gap = batch.reshape(-1), layers[0, SIDE] // 2
    places = _places(images, height, width, inputs, gap)
    if gap:
        packed, values = values, _room(images, height, width, inputs, gap)
        for row in range(images * height):
            source, goal = packed[row * width * inputs :], values[places[row * width] :]
            for at in range(np.uint64(width * inputs)):  # unsigned: no test for negative indices
                goal[at] = source[at]
    saved, saved_places = values, places
    for index in range(len(layers)):
        layer, line = layers[index], (width + gap) * inputs
        if layer[SAVES]:
            saved, saved_places = values, places
        if layer[STRIDE] > 1:
            places = _every_other(places, images, height, width)
            height, width = (height + 1) // 2, (width + 1) // 2
        corner, gap = -gap * (line + inputs), layers[index + 1, SIDE] // 2 if index + 1 < len(layers) else 0
        out = _room(images, height, width, layer[OUTPUTS], gap)
        goals = _places(images, height, width, layer[OUTPUTS], gap)
        own, scales = weights[layer[WEIGHTS] :], factors[layer[FACTORS] :]
        _convolve(values, places, corner, line, inputs, layer, own, scales, saved, saved_places, out, goals)
        values, places, inputs = out, goals, layer[OUTPUTS]
    return values.reshape(images, height, width, inputs)


@kernel
def _room(images: int, height: int, width: int, channels: int, gap: int) -> Array:
    """Flat memory for a batch, with `gap` pixels of zeros around each row and each image.

    A filter that reaches past the border then needs no special case.
    """
    line, lines = (width + gap) * channels, gap + images * (height + gap)
    room = np.empty(lines * line + gap * channels, np.int16)
    for row in range(lines + 1 if gap else 0):
        is_gap, rest = row % (height + gap) < gap, room[row * line :]
        for at in range(np.uint64(line if is_gap else gap * channels)):
            rest[at] = 0
    return room


@kernel
def _places(images: int, height: int, width: int, channels: int, gap: int) -> Array:
    """Where each pixel starts in its `_room`."""
    places = np.empty(images * height * width, np.int64)
    for row in range(images * height):
        first, own = (row + (row // height + 1) * gap) * (width + gap) + gap, places[row * width :]
        for x in range(np.uint64(width)):
            own[x] = (first + np.int64(x)) * channels
    return places


@kernel
def _every_other(places: Array, images: int, height: int, width: int) -> Array:
    """The places at a stride of 2."""
    rows, columns = (height + 1) // 2, (width + 1) // 2
    kept = np.empty(images * rows * columns, np.int64)
    for row in range(images * rows):
        source, goal = places[(row // rows * height + row % rows * 2) * width :], kept[row * columns :]
        for x in range(np.uint64(columns)):
            goal[x] = source[x + x]
    return kept


@kernel(allocates=False)
def _convolve(
    values: Array,
    places: Array,
    corner: int,
    line: int,
    inputs: int,
    layer: Array,
    weights: Array,
    factors: Floats,
    saved: Array,
    saved_places: Array,
    out: Array,
    goals: Array,
) -> None:
    """One layer. A pixel's window starts `corner` values from its place, and its rows are a `line` apart."""
    side, depthwise, adds, last = layer[SIDE], layer[DEPTHWISE], layer[ADDS], len(goals) - 1
    floor = np.float32(0 if layer[RELU] else -_LARGEST)
    for tile in range(0, len(goals), _TILE):
        for block in range(0, layer[OUTPUTS], BLOCK):
            for pixel in range(tile, min(tile + _TILE, len(goals)), _PIXELS):
                a = b = c = d = e = f = simd.splat(np.int32(0), BLOCK)
                at_a, at_b, at_c = _three(places, pixel, last)
                at_d, at_e, at_f = _three(places, pixel + 3, last)
                own = block * side * side * (2 if depthwise else inputs)
                for row in range(side):
                    start = corner + row * line
                    if depthwise:
                        for column in range(side):
                            at, some = start + column * inputs + block, simd.load(weights, own, _PAIRS)
                            a += _dot(some, _twice(values, at_a + at))
                            b += _dot(some, _twice(values, at_b + at))
                            c += _dot(some, _twice(values, at_c + at))
                            d += _dot(some, _twice(values, at_d + at))
                            e += _dot(some, _twice(values, at_e + at))
                            f += _dot(some, _twice(values, at_f + at))
                            own += _PAIRS
                    else:
                        for pair in range(side * inputs >> 1):
                            at, some = start + 2 * pair, simd.load(weights, own, _PAIRS)
                            a += _dot(some, _repeated_pair(values, at_a + at))
                            b += _dot(some, _repeated_pair(values, at_b + at))
                            c += _dot(some, _repeated_pair(values, at_c + at))
                            d += _dot(some, _repeated_pair(values, at_d + at))
                            e += _dot(some, _repeated_pair(values, at_e + at))
                            f += _dot(some, _repeated_pair(values, at_f + at))
                            own += _PAIRS
                scales, biases = (
                    simd.load(factors, 2 * block, BLOCK),
                    simd.load(factors, 2 * block + BLOCK, BLOCK),
                )
                for total in (a, b, c, d, e, f):
                    index = np.uint64(min(pixel, last))
                    if depthwise:
                        total = simd.interleave(
                            simd.pick(total, 0, _HALF, 1), simd.pick(total, _HALF, BLOCK, 1)
                        )
                    result = simd.multiply_add(simd.convert(total, np.float32), scales, biases)
                    if adds:
                        result += simd.convert(
                            simd.load(saved, saved_places[index] + block, BLOCK), np.float32
                        )
                    simd.store(out, goals[index] + block, rounded(simd.maximum(result, floor)))
                    pixel += 1


@kernel(inline=True, allocates=False)
def _three(places: Array, first: int, last: int) -> tuple[int, int, int]:
    """Three pixels' places. The `last` pixel stands in for any beyond it."""
    return (
        places[np.uint64(min(first, last))],
        places[np.uint64(min(first + 1, last))],
        places[np.uint64(min(first + 2, last))],
    )


@kernel(inline=True, allocates=False)
def _twice(values: Array, at: int) -> Any:
    """A block of channels, once for the weights of its even channels and once for those of the odd ones."""
    seen = simd.load(values, at, BLOCK)
    return simd.join(seen, seen)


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
