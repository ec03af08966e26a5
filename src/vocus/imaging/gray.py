"""The gray image and the edge image that cascades look at."""

import numpy as np

from vocus.arrays import Array, Pixels, frozen
from vocus.jit import kernel


def to_gray(image: Pixels, edge_threshold: float | None = None) -> Pixels:
    """(H, W) or (H, W, 3) RGB pixels as one plane: OpenCV's gray, or the edge image.

    The edge image is 255 where any channel's 3×3 Sobel gradient is longer than `edge_threshold`,
    else 0. A sharp step of d gray levels has a gradient of 4d. Borders repeat their pixels.
    """
    if image.ndim == 2 and edge_threshold is None:
        return frozen(image)
    out = np.empty(image.shape[:2], np.uint8)
    fill_gray(image, edge_threshold, np.array([[0, 0, out.shape[1], out.shape[0]]], np.int64), out)
    return frozen(out)


def fill_gray(image: Pixels, edge_threshold: float | None, boxes: Array, out: Pixels) -> None:
    """Compute only the int64 `boxes` (x1 y1 x2 y2, inside the image) of what `to_gray` gives."""
    rows = frozen(image).reshape(len(image), -1)
    if edge_threshold is None:
        _fill_luma(rows, boxes, out)
    else:
        _fill_edges(rows, int(min(edge_threshold, 2000) ** 2), boxes, out)


@kernel
def _fill_luma(rows: Pixels, boxes: Array, out: Pixels) -> None:
    for box in range(len(boxes)):
        left, right = boxes[box, 0], boxes[box, 2]
        for y in range(boxes[box, 1], boxes[box, 3]):
            rgb, gray = rows[y, 3 * left :], out[y, left:right]
            for x in range(len(gray)):
                gray[x] = (
                    np.int32(9798 * rgb[3 * x] + 19235 * rgb[3 * x + 1] + 3735 * rgb[3 * x + 2] + 16384) >> 15
                )


@kernel
def _fill_edges(rows: Pixels, squared_threshold: int, boxes: Array, out: Pixels) -> None:
    height, width = out.shape
    channels = rows.shape[1] // width
    smooth = np.empty((width + 2) * channels, np.int16)
    slope = np.empty((width + 2) * channels, np.int16)
    steep = np.empty(width * channels, np.uint8)
    for box in range(len(boxes)):
        left, right = boxes[box, 0], boxes[box, 2]
        for y in range(boxes[box, 1], boxes[box, 3]):
            _filter_columns(rows, y, left * channels, right * channels, channels, smooth, slope)
            _mark_steep(smooth, slope, channels, squared_threshold, steep[: (right - left) * channels])
            edges = out[y, left:right]
            if channels == 1:
                for x in range(len(edges)):
                    edges[x] = steep[x]
            else:
                for x in range(len(edges)):
                    edges[x] = steep[3 * x] | steep[3 * x + 1] | steep[3 * x + 2]


@kernel(inline=True)
def _filter_columns(
    rows: Pixels, y: int, start: int, stop: int, pad: int, smooth: Array, slope: Array
) -> None:
    """Sobel's vertical half for the values from `start - pad` to `stop + pad` of row `y`."""
    first, last = max(start - pad, 0), min(stop + pad, rows.shape[1])
    above, here, below = rows[max(y - 1, 0), first:], rows[y, first:], rows[min(y + 1, len(rows) - 1), first:]
    sums, differences = smooth[first - start + pad :], slope[first - start + pad :]
    for x in range(last - first):
        sums[x] = above[x] + 2 * here[x] + below[x]
        differences[x] = np.int16(below[x]) - np.int16(above[x])
    for x in range(pad):
        if start == 0:
            smooth[x], slope[x] = smooth[x + pad], slope[x + pad]
        if stop == rows.shape[1]:
            end = stop - start + x
            smooth[end + pad], slope[end + pad] = smooth[end], slope[end]


@kernel(inline=True)
def _mark_steep(smooth: Array, slope: Array, pad: int, squared_threshold: int, out: Pixels) -> None:
    smooth_right, slope_here, slope_right = smooth[2 * pad :], slope[pad:], slope[2 * pad :]
    for x in range(len(out)):
        across = np.int32(smooth_right[x] - smooth[x])
        down = np.int32(slope[x] + 2 * slope_here[x] + slope_right[x])
        out[x] = 255 if np.int32(across * across + down * down) > np.int32(squared_threshold) else 0
