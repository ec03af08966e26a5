"""Converts cameras' raw formats to RGB: YUV (BT.601, limited range), and Bayer by bilinear demosaicing."""

import numpy as np

from vocus.errors import InputError
from vocus.imaging.levels import Levels, as_bytes
from vocus.kernels.arrays import Array, Pixels, frozen
from vocus.kernels.jit import kernel

_LUMA = np.float32(255 / 219)
_RED_V, _BLUE_U = np.float32(1.402 * 255 / 224), np.float32(1.772 * 255 / 224)
_GREEN_U, _GREEN_V = np.float32(0.344136 * 255 / 224), np.float32(0.714136 * 255 / 224)


def from_raw_format(array: Array, layout: str, levels: Levels | None = None) -> Pixels:
    """Convert one frame in a layout such as "yuyv" to (H, W, 3) RGB. `levels` scale a deep mosaic."""
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if layout.startswith("bayer_"):
        return _from_bayer(array, layout, levels)
    if array.dtype != np.uint8:
        raise InputError(f"a {layout} image must be uint8, not {array.dtype}.")
    return _from_packed(array, layout) if layout in ("yuyv", "uyvy") else _from_planar(array, layout)


def _from_packed(array: Array, layout: str) -> Pixels:
    if array.ndim < 2 or array.shape[2:] not in ((), (2,)) or array[0].size % 4:
        raise _wrong_shape(array, layout, "(H, W, 2) or (H, 2 W), with W even")
    result = np.empty((len(array), array[0].size // 2, 3), np.uint8)
    _convert_packed(frozen(array).reshape(-1), layout == "uyvy", result.reshape(-1))
    return result


def _from_planar(array: Array, layout: str) -> Pixels:
    if array.ndim != 2 or array.shape[0] % 3 or array.shape[1] % 2:
        raise _wrong_shape(array, layout, "(H * 3 / 2, W), with H and W even")
    height, width = array.shape[0] * 2 // 3, array.shape[1]
    chroma = array[height:]
    if layout == "i420":
        chroma = np.stack(list(chroma.reshape(2, -1)), axis=-1).reshape(-1, width)
    result = np.empty((height, width, 3), np.uint8)
    _convert_planar(frozen(array[:height]), frozen(chroma), layout == "nv21", result.reshape(height, -1))
    return result


def _from_bayer(array: Array, layout: str, levels: Levels | None) -> Pixels:
    if array.ndim != 2 or min(array.shape) < 2:
        raise _wrong_shape(array, layout, "(H, W), at least 2×2")
    red_row, red_column = divmod(layout.removeprefix("bayer_").index("r"), 2)
    padded = np.pad(as_bytes(array, levels), 1, mode="reflect")  # which keeps the colors' pattern
    result = np.empty((*array.shape, 3), np.uint8)
    _demosaic(frozen(padded), red_row, red_column, result.reshape(len(array), -1))
    return result


def _wrong_shape(array: Array, layout: str, expected: str) -> InputError:
    return InputError(f"a {layout} image must have shape {expected}, not {array.shape}.")


@kernel(inline=True)
def _byte(value: np.float32) -> np.uint8:
    return np.uint8(np.int32(min(max(value, np.float32(0)), np.float32(255))))


@kernel(inline=True, allocates=False)
def _put_rgb(result: Pixels, place: int, y: int, u: int, v: int) -> None:
    luma = (np.float32(y) - np.float32(16)) * _LUMA + np.float32(0.5)
    blueness, redness = np.float32(u) - np.float32(128), np.float32(v) - np.float32(128)
    result[place] = _byte(luma + _RED_V * redness)
    result[place + 1] = _byte(luma - _GREEN_U * blueness - _GREEN_V * redness)
    result[place + 2] = _byte(luma + _BLUE_U * blueness)


@kernel
def _convert_packed(source: Pixels, chroma_first: bool, result: Pixels) -> None:
    for pair in range(len(source) // 4):
        left, u, right, v = source[4 * pair], source[4 * pair + 1], source[4 * pair + 2], source[4 * pair + 3]
        if chroma_first:
            left, u, right, v = u, left, v, right
        _put_rgb(result, 6 * pair, left, u, v)
        _put_rgb(result, 6 * pair + 3, right, u, v)


@kernel
def _convert_planar(luma: Pixels, chroma: Pixels, v_first: bool, result: Pixels) -> None:
    for y in range(len(luma)):
        brightness, color, row = luma[y], chroma[y // 2], result[y]
        for pair in range(len(color) // 2):
            u, v = color[2 * pair], color[2 * pair + 1]
            if v_first:
                u, v = v, u
            _put_rgb(row, 6 * pair, brightness[2 * pair], u, v)
            _put_rgb(row, 6 * pair + 3, brightness[2 * pair + 1], u, v)


@kernel
def _demosaic(padded: Pixels, red_row: int, red_column: int, result: Pixels) -> None:
    """Bilinear: each missing color is the mean of the nearest samples of that color."""
    for y in range(len(result)):
        above, here, below, row = padded[y], padded[y + 1], padded[y + 2], result[y]
        row_has_red = y % 2 == red_row
        green_column = 1 - red_column if row_has_red else red_column
        for x in range(len(row) // 3):
            center = here[x + 1]
            beside = np.uint16(here[x] + here[x + 2])
            upright = np.uint16(above[x + 1] + below[x + 1])
            diagonal = np.uint16(above[x] + above[x + 2] + below[x] + below[x + 2])
            is_green = (x & 1) == green_column
            green = center if is_green else np.uint8((beside + upright + 2) >> 2)
            of_this_row = np.uint8((beside + 1) >> 1) if is_green else center
            of_next_row = np.uint8((upright + 1) >> 1) if is_green else np.uint8((diagonal + 2) >> 2)
            row[3 * x] = of_this_row if row_has_red else of_next_row
            row[3 * x + 1] = green
            row[3 * x + 2] = of_next_row if row_has_red else of_this_row
