"""The windows that pass a cascade and their pixels, from which the trainer takes its hard negatives."""

import numpy as np

from vocus.cascade.levels import Size, levels_at
from vocus.cascade.model import Cascade
from vocus.cascade.scan import find_windows
from vocus.cascade.tiles import EVERYWHERE
from vocus.imaging.bilinear import resize_part
from vocus.imaging.gray import LazyGray
from vocus.kernels.arrays import Array, Floats, Pixels, frozen
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES


def scan(cascade: Cascade, gray: Pixels, scales: Floats) -> Array:
    """The windows that pass all stages at these scales, on (H, W) pixels that `to_gray` made.

    A row has the scale, x and y of the corner in the image resized by 1 / scale, and the last stage's sum.
    """
    levels = levels_at(cascade.window, gray.shape, scales)
    hits = find_windows(cascade.program, LazyGray(gray), levels, EVERYWHERE, 1)[:, :4]
    hits[:, 0] = levels["scale"][hits[:, 0].astype(np.intp)]
    return hits


def window_pixels(gray: Pixels, window: Size, hits: Array) -> Pixels:
    """What the detector saw in each hit's window: uint8 (n, H, W)."""
    out = np.empty(len(hits) * window[0] * window[1] + LANES, np.uint8)
    levels, corners = levels_at(window, gray.shape, hits[:, 0]), frozen(hits[:, 1:3].astype(np.int64))
    _cut_windows(frozen(gray), levels, corners, *window, out)
    return out[:-LANES].reshape(len(hits), window[1], window[0])


@kernel
def _cut_windows(gray: Pixels, levels: Array, corners: Array, width: int, height: int, out: Pixels) -> None:
    for index, level in enumerate(levels):
        part = (corners[index, 0], corners[index, 1], width, height)
        resize_part(gray, (level.width, level.height), part, out, index * width * height, width)
