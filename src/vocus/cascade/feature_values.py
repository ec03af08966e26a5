"""What a feature's value is. The detector and the trainer both go by this.

A Haar feature has up to three rectangles. Its value in a window is, all in float32 and with each
operation rounded by itself, `(w0 * sum0 + w1 * sum1 + w2 * sum2) * gain`. Windows whose gain is 0
are rejected before the first stage.
"""

from typing import Any

import numpy as np

from vocus.kernels import simd
from vocus.kernels.arrays import Array, Floats, Pixels
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES

OPENCV_MIN_CONTRAST = 10.0  # gray levels of standard deviation
STAGE_MARGIN = np.float32(1e-5)  # a stage passes sums this far below its threshold


def corners(rects: Array, tilted: Array) -> Array:
    """Where to read an integral image for rectangles (..., 4): (..., 4, 2) as x y.

    A rectangle's sum is corner 0 − corner 1 − corner 2 + corner 3. `tilted` broadcasts over
    `rects[..., 0]`. A tilted rectangle hangs from (x, y): w runs down-right and h down-left.
    """
    x, y, w, h = np.moveaxis(np.asarray(rects, np.int64), -1, 0)
    xs = np.stack([x, x + w, x - h * tilted, x + w - h * tilted], axis=-1)
    ys = np.stack([y, y + w * tilted, y + h, y + h + w * tilted], axis=-1)
    return np.stack([xs, ys], axis=-1)


def lbp_corners(rects: Array) -> Array:
    """The 4×4 corners, row by row, of 3×3 grids whose top-left cells are `rects`: (..., 16, 2)."""
    grid = np.stack([np.arange(16) % 4, np.arange(16) // 4], axis=-1)
    cells: Array = np.asarray(rects, np.int64)[..., None, :]
    return np.asarray(cells[..., :2] + cells[..., 2:] * grid)


def gain_limit(min_contrast: float) -> float:
    """The bound that `gain` takes for a contrast floor."""
    return 1 / min_contrast if min_contrast > 0 else np.inf


@kernel(inline=True)
def gain(sums: Any, squares: Any, area: float, limit: float) -> Any:
    """1 / (area × standard deviation) for a vector of windows, or 0 at or below the contrast floor.

    `sums` and `squares` are int32 sums over the window less a one-pixel border, of `area` pixels.
    """
    total = simd.convert(sums, np.float64)
    variance = simd.convert(simd.reinterpret(squares, np.uint32), np.float64) * area - total * total
    result = simd.convert(1.0 / simd.sqrt(variance), np.float32)
    return simd.where((variance > 0) & (simd.convert(result, np.float64) * area < limit), result, 0)


def gains(windows: Pixels, min_contrast: float) -> Floats:
    """The gain of each of the (n, H, W) gray `windows`, as the detector computes it."""
    inner = windows[:, 1:-1, 1:-1]
    sums, squares = np.zeros((2, len(windows) + LANES), np.int32)
    sums[: len(windows)] = inner.sum(axis=(1, 2), dtype=np.int32)
    squares[: len(windows)] = np.einsum("nyx,nyx->n", inner, inner, dtype=np.int32)
    result = np.empty(len(sums), np.float32)
    _fill_gains(sums, squares, float(inner.shape[1] * inner.shape[2]), gain_limit(min_contrast), result)
    return result[: len(windows)]


@kernel
def _fill_gains(sums: Array, squares: Array, area: float, limit: float, out: Floats) -> None:
    for at in range(0, len(out) - LANES, LANES):
        simd.store(out, at, gain(simd.load(sums, at, LANES), simd.load(squares, at, LANES), area, limit))
