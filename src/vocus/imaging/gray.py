"""The gray image and the edge image that cascades look at."""

import numpy as np

from vocus.kernels.arrays import Array, Mask, Pixels, frozen
from vocus.kernels.jit import kernel

_STEEPEST = 1443  # no Sobel gradient is longer


def to_gray(image: Pixels, edge_threshold: float | None = None) -> Pixels:
    """(H, W) or (H, W, 3) RGB pixels as one plane: OpenCV's gray, or the edge image.

    The edge image is 255 where any channel's 3×3 Sobel gradient is longer than `edge_threshold`,
    else 0. A sharp step of d gray levels has a gradient of 4d. Borders repeat their pixels.
    """
    return LazyGray(image, edge_threshold).with_rows(np.ones(len(image), np.bool_))


class LazyGray:
    """What `to_gray` gives, computed only in the rows that are asked for."""

    def __init__(self, image: Pixels, edge_threshold: float | None = None) -> None:
        self.shape = image.shape[:2]
        self._edge_threshold = edge_threshold
        self._source = frozen(image).reshape(len(image), image[:1].size)
        is_ready = image.ndim == 2 and edge_threshold is None
        self._plane = self._source if is_ready else np.empty(self.shape, np.uint8)
        self._ready = np.full(len(image), is_ready)

    def with_rows(self, rows: Mask) -> Pixels:
        """The whole plane, in which at least the marked `rows` are valid."""
        missing = rows > self._ready
        if missing.any():  # two threads may both fill a row; they write the same values
            if self._edge_threshold is None:
                _fill_luma(self._source, missing, self._plane)
            else:
                _fill_edges(
                    self._source, int(min(self._edge_threshold, _STEEPEST) ** 2), missing, self._plane
                )
            self._ready = self._ready | missing
        return frozen(self._plane)


@kernel
def _fill_luma(source: Pixels, rows: Mask, out: Pixels) -> None:
    for y in range(len(out)):
        if rows[y]:
            rgb, gray = source[y], out[y]
            for x in range(len(gray)):
                weighted = 9798 * rgb[3 * x] + 19235 * rgb[3 * x + 1] + 3735 * rgb[3 * x + 2]
                gray[x] = np.int32(weighted + 16384) >> 15


@kernel
def _fill_edges(source: Pixels, squared_threshold: int, rows: Mask, out: Pixels) -> None:
    height, width = out.shape
    channels = 1 if source.shape[1] == width else 3
    smooth = np.empty((width + 2) * channels, np.int16)
    slope = np.empty((width + 2) * channels, np.int16)
    steep = np.empty(width * channels, np.uint8)
    for y in range(height):
        if rows[y]:
            edges = out[y]
            _filter_columns(source, y, channels, smooth, slope)
            _mark_steep(smooth, slope, channels, squared_threshold, edges if channels == 1 else steep)
            for x in range(width if channels == 3 else 0):
                edges[x] = steep[3 * x] | steep[3 * x + 1] | steep[3 * x + 2]


@kernel(inline=True)
def _filter_columns(source: Pixels, y: int, pad: int, smooth: Array, slope: Array) -> None:
    """Sobel's vertical half for row `y`, with `pad` values repeated at both ends."""
    above, here, below = source[max(y - 1, 0)], source[y], source[min(y + 1, len(source) - 1)]
    sums, differences, end = smooth[pad:], slope[pad:], len(here)
    for x in range(end):
        sums[x] = above[x] + 2 * here[x] + below[x]
        differences[x] = np.int16(below[x]) - np.int16(above[x])
    for x in range(pad):
        smooth[x], slope[x] = sums[x], differences[x]
        sums[end + x], differences[end + x] = smooth[end + x], slope[end + x]


@kernel(inline=True)
def _mark_steep(smooth: Array, slope: Array, pad: int, squared_threshold: int, out: Pixels) -> None:
    smooth_right, slope_here, slope_right = smooth[2 * pad :], slope[pad:], slope[2 * pad :]
    for x in range(len(out)):
        across = np.int32(smooth_right[x] - smooth[x])
        down = np.int32(slope[x] + 2 * slope_here[x] + slope_right[x])
        out[x] = 255 if np.int32(across * across + down * down) > np.int32(squared_threshold) else 0
