"""The sliding-window scan: finds the windows that pass a cascade, on as many threads as pay off."""

import numpy as np

from vocus.cascade.program import Program
from vocus.cascade.sweep import sweep
from vocus.cascade.tiles import plan
from vocus.imaging.gray import LazyGray
from vocus.kernels.arrays import Array
from vocus.kernels.threads import parallel_map, thread_count

_WINDOWS_PER_JOB = 20_000  # fewer are done sooner than another thread wakes
_JOBS_PER_THREAD = 16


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
