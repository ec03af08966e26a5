"""Compiled per-pixel conversions: scaling to 8 bits, swapping red and blue, alpha blending and rotation.

NumPy can do each of them, but takes many times as long.
"""

from typing import Any

import numpy as np

from vocus.kernels.arrays import Array, Pixels, frozen
from vocus.kernels.jit import kernel
from vocus.kernels.simd import load, store

_BLOCK = 32  # a turned block of pixels stays in the first-level cache


def scaled(values: Array, black: float, white: float) -> Pixels:
    """Map `black` to 0 and `white` to 255, clipping what lies beyond. NaN becomes 0."""
    is_unknown_to_numba = values.dtype.char in "eg"  # half and extended floats
    native = values.astype(np.float64 if is_unknown_to_numba else values.dtype.newbyteorder("="), copy=False)
    result = np.empty(values.shape, np.uint8)
    # Single precision is twice as fast, and holds every 16-bit integer.
    real = np.float32 if values.itemsize <= 2 and not is_unknown_to_numba else np.float64
    _scale(frozen(native).reshape(-1), real(black), real(255 / (white - black)), result.reshape(-1))
    return result


def swap_red_blue(pixels: Pixels) -> Pixels:
    """BGR to RGB, or back, for (H, W, 3)."""
    result = np.empty(pixels.shape, np.uint8)
    _swap_red_blue(frozen(pixels).reshape(-1), result.reshape(-1))
    return result


def over_white(pixels: Pixels) -> Pixels:
    """Lay (H, W, 4) over white, as a viewer does. Alpha that is 0 everywhere is only padding."""
    flat = frozen(pixels).reshape(-1)
    result = np.empty((*pixels.shape[:2], 3), np.uint8)
    if not _over_white(flat, 0, result.reshape(-1)):
        _over_white(flat, 255, result.reshape(-1))
    return result


def turned(pixels: Pixels, transpose: bool, flip_x: bool, flip_y: bool) -> Pixels:
    """Swap rows with columns if `transpose`, and then mirror along the named axes."""
    view = pixels.swapaxes(0, 1) if transpose else pixels
    if pixels.ndim == 2:
        return np.ascontiguousarray(view[:: -1 if flip_y else 1, :: -1 if flip_x else 1])
    height, width = view.shape[:2]
    down, right = (3, 3 * height) if transpose else (3 * width, 3)
    start = flip_y * (height - 1) * down + flip_x * (width - 1) * right
    result = np.empty(view.shape, np.uint8)
    _walk(frozen(pixels).reshape(-1), start, -down if flip_y else down, -right if flip_x else right, result)
    return result


@kernel
def _swap_red_blue(source: Pixels, result: Pixels) -> None:
    for pixel in range(len(source) // 3):
        blue, green, red = source[3 * pixel], source[3 * pixel + 1], source[3 * pixel + 2]
        result[3 * pixel], result[3 * pixel + 1], result[3 * pixel + 2] = red, green, blue


@kernel
def _over_white(source: Pixels, least_alpha: int, result: Pixels) -> bool:
    """Return whether any pixel has alpha."""
    seen = np.uint8(0)
    for pixel in range(len(source) // 4):
        seen = np.uint8(seen | source[4 * pixel + 3])
        alpha = np.uint8(source[4 * pixel + 3] | least_alpha)
        for channel in range(3):
            ink = np.uint16((255 - source[4 * pixel + channel]) * alpha + 128)
            result[3 * pixel + channel] = 255 - (np.uint16(ink + (ink >> 8)) >> 8)  # ink / 255
    return bool(seen)


@kernel
def _scale(source: Array, black: Any, gain: Any, result: Pixels) -> None:
    for index in range(len(source)):
        level = (type(black)(source[index]) - black) * gain + np.float32(0.5)
        result[index] = np.int32(min(level, np.float32(255)) if level > 0 else np.float32(0))  # NaN gives 0


@kernel
def _walk(source: Pixels, start: int, down: int, right: int, result: Pixels) -> None:
    """Fill `result` from the bytes at `start + y * down + x * right`."""
    height, width = result.shape[:2]
    flat = result.reshape(-1)
    for top in range(0, height, _BLOCK):
        for left in range(0, width, _BLOCK):
            end = min(left + _BLOCK, width)
            for y in range(top, min(top + _BLOCK, height)):
                origin, place = start + y * down, 3 * y * width
                # Four bytes move at once, except where the fourth could lie past a row or an array.
                quick_end = min(end, width - 1) if 0 < y < height - 1 else left
                for x in range(left, quick_end):
                    store(flat, place + 3 * x, load(source, origin + x * right, 4))
                for x in range(quick_end, end):
                    for channel in range(3):
                        flat[place + 3 * x + channel] = source[origin + x * right + channel]
