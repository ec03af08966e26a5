"""Foci of attention: seeded region growing with inhibition of return.

The map is copied into a frame of zeros and indexed flat, so every cell has eight neighbors. A
tournament tree over chunks of cells finds the next seed without another pass over the map.
"""

import math
from collections.abc import Sequence

import numpy as np

from vocus.bottom_up.settings import Settings
from vocus.kernels import simd
from vocus.kernels.arrays import Array, Floats, frozen
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES

_CHUNK = 4 * LANES
_VALUES, _SEEDS, _RANKS = range(3)  # rows of the working array
_BOXED = -1.0  # a value, where a fitted box was inhibited


class Fixations:
    """The foci of a map that spans a scene of this (height, width), in turn. `taken` counts them."""

    def __init__(self, saliency: Floats, shape: tuple[int, int], settings: Settings) -> None:
        self._rows, self._columns = saliency.shape
        self._cell_x, self._cell_y = shape[1] / self._columns, shape[0] / self._rows
        self._shape, self._settings = shape, settings
        self._work, self._tree, self._queue = _prepare(frozen(saliency), settings.peaks_only)
        self.taken = self._seed = 0

    def take(self, count: int, least: float = 0.0) -> Array:
        """Up to `count` foci from `least` up, as rows of x1 y1 x2 y2 x y value. Each is inhibited."""
        found = np.empty((min(count, self._rows * self._columns), 7))
        taken = _take(
            *(self._work, self._tree, self._queue, self._rows, self._columns, *self._shape),
            *(self._settings.region_threshold, self._settings.margin, float(least), self.taken, found),
        )
        self.taken += taken
        return found[:taken]

    def next_seed(self) -> tuple[float, float, float] | None:
        """The x, y and value of the highest cell left. Follow with `take(1)` or `claim`."""
        cell = _best_seed(self._work[_SEEDS], self._tree)
        if cell < 0:
            return None
        self._seed = cell
        row, column = divmod(cell, self._columns + 2)
        x, y = (column - 0.5) * self._shape[1] / self._columns, (row - 0.5) * self._shape[0] / self._rows
        return x, y, self._work.item(_SEEDS, cell)

    def claim(self, box: Sequence[float], peak: Sequence[float]) -> bool:
        """Inhibit the seed and the box fitted to it. False if `peak` lies in an earlier box."""
        self._work[_SEEDS, self._seed] = 0
        column = min(max(int(peak[0] / self._cell_x), 0), self._columns - 1)
        row = min(max(int(peak[1] / self._cell_y), 0), self._rows - 1)
        if self._work.item(_VALUES, (row + 1) * (self._columns + 2) + column + 1) == _BOXED:
            return False
        self.inhibit(box)
        return True

    def inhibit(self, box: Sequence[float]) -> None:
        """Make this box the next focus's region."""
        self.taken += 1
        left, right = _cells(box[0], box[2], self._cell_x, self._columns)
        top, bottom = _cells(box[1], box[3], self._cell_y, self._rows)
        _inhibit_box(self._work, self._columns + 2, left, top, right, bottom, self.taken)

    def ranks(self) -> Array:
        """For each cell, which focus (from 1) has it in its region, or 0."""
        framed = self._work[_RANKS, : (self._rows + 2) * (self._columns + 2)].reshape(self._rows + 2, -1)
        return framed[1:-1, 1:-1].astype(np.int32)


def _cells(start: float, stop: float, cell: float, count: int) -> tuple[int, int]:
    """The framed range of the cells whose centers lie between two pixel positions."""
    return max(math.ceil(start / cell + 0.5), 1), min(math.floor(stop / cell + 1.5), count + 1)


@kernel
def _prepare(saliency: Floats, peaks_only: bool) -> tuple[Floats, Floats, Array]:
    rows, columns = saliency.shape
    stride = columns + 2
    chunks = (rows + 1) * stride // _CHUNK + 1
    work = np.zeros((3, chunks * _CHUNK + stride + LANES), np.float32)
    values, seeds = work[_VALUES], work[_SEEDS]
    for y in range(rows):
        source, line = saliency[y], values[(y + 1) * stride + 1 :]
        for x in range(columns):
            line[x] = source[x]
    for cell in range(stride + 1, (rows + 1) * stride, LANES):
        value = around = simd.load(values, cell, LANES)
        if peaks_only:
            for offset in (1, stride - 1, stride, stride + 1):
                around = simd.maximum(simd.load(values, cell - offset, LANES), around)
                around = simd.maximum(simd.load(values, cell + offset, LANES), around)
        simd.store(seeds, cell, simd.where(value >= around, value, 0))
    leaves = 1
    while leaves < chunks:
        leaves *= 2
    tree = np.zeros(2 * leaves, np.float32)
    for chunk in range(chunks):
        tree[leaves + chunk] = _chunk_maximum(seeds, chunk)
    for node in range(leaves - 1, 0, -1):
        tree[node] = max(tree[2 * node], tree[2 * node + 1])
    return work, tree, np.empty((rows * (columns + 1) // 2, 2), np.int32)


@kernel(allocates=False)
def _chunk_maximum(seeds: Floats, chunk: int) -> float:
    return simd.largest(simd.load(seeds, chunk * _CHUNK, _CHUNK))  # type: ignore[no-any-return]


@kernel(brief=True, allocates=False)
def _best_seed(seeds: Floats, tree: Floats) -> int:
    """The cell of the highest seed, or -1. Seeds only fall, so the tree is corrected on the way."""
    leaves = len(tree) // 2
    while tree[1] > 0:
        node = 1
        while node < leaves:
            node = 2 * node + (tree[2 * node] < tree[2 * node + 1])
        for cell in range((node - leaves) * _CHUNK, (node - leaves + 1) * _CHUNK):
            if seeds[cell] == tree[node]:
                return cell
        tree[node] = _chunk_maximum(seeds, node - leaves)
        while node > 1:
            node //= 2
            tree[node] = max(tree[2 * node], tree[2 * node + 1])
    return -1


@kernel(inline=True, allocates=False)
def _fill(cells: Floats, first: int, last: int, value: int) -> None:
    for cell in range(np.uint64(first), np.uint64(last + 1)):  # unsigned: no test for negative indices
        cells[cell] = value


@kernel(allocates=False)
def _grow(values: Floats, stride: int, seed: int, least: float, queue: Array) -> int:
    """Zero the 8-connected cells from `least` up to the seed's value.

    They are queued as runs within a row, first cell and last. Returns the number of runs.
    """
    most = values[seed]
    done, count, cell, last = 0, 0, seed, seed
    while done <= 2 * count:
        while cell <= last:
            if least <= values[cell] <= most:
                first = cell
                while least <= values[first - 1] <= most:
                    first -= 1
                while least <= values[cell + 1] <= most:
                    cell += 1
                _fill(values, first, cell, 0)
                queue[count, 0], queue[count, 1] = first, cell
                count += 1
            cell += 1
        if done < 2 * count:  # the cells above each run, then those below it
            offset = stride if done % 2 else -stride
            cell, last = queue[done // 2, 0] + offset - 1, queue[done // 2, 1] + offset + 1
        done += 1
    return count


@kernel(allocates=False)
def _take(
    work: Floats,
    tree: Floats,
    queue: Array,
    rows: int,
    columns: int,
    height: int,
    width: int,
    threshold: float,
    margin: int,
    least: float,
    rank: int,
    found: Array,
) -> int:
    values, seeds, ranks, stride = work[_VALUES], work[_SEEDS], work[_RANKS], columns + 2
    for index in range(len(found)):
        seed = _best_seed(seeds, tree)
        if seed < 0 or seeds[seed] < least:
            return index
        value = seeds[seed]
        left, top, right, bottom = stride, rows + 2, 0, 0
        for run in range(_grow(values, stride, seed, threshold * value, queue)):
            y = queue[run, 0] // stride
            first, last = queue[run, 0] - y * stride, queue[run, 1] - y * stride
            left, top, right, bottom = min(left, first), min(top, y), max(right, last), max(bottom, y)
            _fill(ranks, y * stride + first, y * stride + last, rank + index + 1)
            first, last = max(first - margin, 1), min(last + margin, columns)
            for row in range(max(y - margin, 1), min(y + margin, rows) + 1):
                _fill(values, row * stride + first, row * stride + last, 0)
                _fill(seeds, row * stride + first, row * stride + last, 0)
        focus = found[index]
        focus[0], focus[1], focus[2], focus[3] = left - 1, top - 1, right, bottom
        focus[4], focus[5], focus[6] = seed % stride - 0.5, seed // stride - 0.5, value
        for x in range(0, 6, 2):
            focus[x], focus[x + 1] = focus[x] * width / columns, focus[x + 1] * height / rows
    return len(found)


@kernel(brief=True)
def _inhibit_box(work: Floats, stride: int, left: int, top: int, right: int, bottom: int, rank: int) -> None:
    for y in range(top, bottom):
        for cell in range(y * stride + left, y * stride + right):
            if work[_RANKS, cell] == 0:
                work[_RANKS, cell] = rank
            work[_VALUES, cell], work[_SEEDS, cell] = _BOXED, 0
