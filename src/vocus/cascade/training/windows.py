"""The windows that pass a cascade and their pixels, from which the trainer takes its hard negatives."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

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


@dataclass(frozen=True, eq=False)
class Hits:
    """Passing windows as parallel arrays, ordered by scale, then tile, row and column.

    `x` and `y` are the window's corner in the image resized by 1 / `scale`. `score` is the last
    stage's sum.
    """

    scale: Floats
    x: Array
    y: Array
    score: Array

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, index: Any) -> Hits:
        return Hits(self.scale[index], self.x[index], self.y[index], self.score[index])


def scan(cascade: Cascade, gray: Pixels, scales: Floats) -> Hits:
    """Run all of a cascade's stages at the given scales, on (H, W) pixels that `to_gray` made."""
    levels = levels_at(cascade.window, gray.shape, scales)
    rows = find_windows(cascade.program, LazyGray(gray), levels, EVERYWHERE, 1)
    level, x, y = rows[:, :3].astype(np.int64).T
    return Hits(levels["scale"][level], x, y, rows[:, 3])


def window_pixels(gray: Pixels, window: Size, hits: Hits) -> Pixels:
    """What the detector saw in each hit's window: uint8 (n, H, W)."""
    levels = levels_at(window, gray.shape, hits.scale)
    out = np.empty(len(hits) * window[0] * window[1] + LANES, np.uint8)
    _cut_windows(frozen(gray), levels, frozen(hits.x), frozen(hits.y), *window, out)
    return out[:-LANES].reshape(len(hits), window[1], window[0])


@kernel
def _cut_windows(
    gray: Pixels, levels: Array, xs: Array, ys: Array, width: int, height: int, out: Pixels
) -> None:
    for index in range(len(xs)):
        size = (levels[index].width, levels[index].height)
        resize_part(gray, size, (xs[index], ys[index], width, height), out, index * width * height, width)
