"""The windows that pass a cascade, before grouping."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from vocus.cascade.levels import Size, levels_at
from vocus.cascade.program import Program
from vocus.cascade.sweep import sweep
from vocus.cascade.tiles import EVERYWHERE, plan
from vocus.errors import InputError
from vocus.imaging.bilinear import resize_part
from vocus.imaging.gray import LazyGray
from vocus.kernels.arrays import Array, Floats, Pixels, frozen
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES
from vocus.kernels.threads import parallel_map, thread_count

if TYPE_CHECKING:
    from vocus.cascade.model import Cascade

_WINDOWS_PER_JOB = 20_000  # fewer are done sooner than another thread wakes
_JOBS_PER_THREAD = 16


@dataclass(frozen=True, eq=False)
class Hits:
    """Passing windows as parallel arrays, ordered by scale, then tile, row and column.

    `x` and `y` are the window's corner in the image resized by 1 / `scale`. `score` is the last
    stage's sum. `examined` counts the positions on the grid, passing or not.
    """

    scale: Floats
    x: Array
    y: Array
    score: Array
    examined: int

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, index: Any) -> Hits:
        return Hits(self.scale[index], self.x[index], self.y[index], self.score[index], self.examined)


def scan(cascade: Cascade, gray: Pixels, scales: Floats, threads: int | None = 1) -> Hits:
    """Run all of a cascade's stages at the given scales, on (H, W) pixels that `to_gray` made."""
    if gray.ndim != 2 or gray.dtype != np.uint8 or not np.all(np.asarray(scales) >= 1):
        raise InputError("a scan takes uint8 (H, W) pixels, and scales of 1 or more.")
    levels = levels_at(cascade.window, gray.shape, scales)
    rows = find_windows(cascade.program, LazyGray(gray), levels, EVERYWHERE, threads)
    level, x, y = rows[:, :3].astype(np.int64).T
    return Hits(levels["scale"][level], x, y, rows[:, 3], int((levels["columns"] * levels["rows"]).sum()))


def find_windows(program: Program, gray: LazyGray, levels: Array, areas: Array, threads: int | None) -> Array:
    """The passing windows of `areas`, as rows that begin with level, x, y and the last stage's sum."""
    blocks, tiles, rows = plan(levels, areas, program.layout[:2], gray.shape)
    plane = gray.with_rows(rows)

    def run(part: Array) -> Array:
        return sweep(plane, levels, blocks, part, *program)

    count = thread_count(threads)
    if count == 1 or len(tiles) < 2:
        return run(tiles)
    return np.concatenate(parallel_map(run, _share_out(tiles, count * _JOBS_PER_THREAD), count))


def _share_out(tiles: Array, jobs: int) -> list[Array]:
    """Consecutive runs of tiles with about as many windows each."""
    windows = np.cumsum((tiles[:, 3] - tiles[:, 1]) * (tiles[:, 4] - tiles[:, 2]))
    job = windows // max(_WINDOWS_PER_JOB, windows[-1] // jobs)
    return np.split(tiles, np.flatnonzero(np.diff(job)) + 1)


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
