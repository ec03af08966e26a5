"""Place the seam of a 360° panorama where it cuts no object in two.

The seam starts behind the scanner. Near it, objects are found as runs of pixels that are nearer
than both of their neighbors, and the picture is rolled to the column that the fewest of them touch.
"""

import math

import numpy as np

from vocus.kernels.arrays import Array, Floats
from vocus.kernels.jit import kernel
from vocus.laser.projection import Camera
from vocus.laser.zbuffer import RIM, SAME_SURFACE, ZBuffer

_CELLS_PER_TURN = 180
_SEEN, _MOVED = 30, 15  # cells to each side of the cut: that are looked at, and that it may move
_ROWS_PER_SIDE = 4  # cells are this many times as wide as high: a far car has few beams
_LEAST_ROWS = 2  # of cells: less is noise


def is_full_turn(camera: Camera) -> bool:
    """Whether the picture's two ends meet."""
    return not camera.perspective and camera.shape[1] == round(math.tau * camera.focal[0])


def cut_elsewhere(buffers: list[ZBuffer], camera: Camera) -> Camera:
    """If the cut halves an object, roll the buffers of a full turn, and return their new camera."""
    side = camera.shape[1] // _CELLS_PER_TURN
    if not side:
        return camera
    cut = _count_objects(buffers[0].keys, *camera.shape, side)[_SEEN - _MOVED : _SEEN + _MOVED + 1].tolist()
    best = min(range(len(cut)), key=lambda place: (cut[place], abs(place - _MOVED)))
    if cut[_MOVED] < max(2 * cut[best], cut[best] + _LEAST_ROWS):
        return camera
    shift = (best - _MOVED) * side
    for buffer in buffers:
        _roll(buffer.keys, *camera.shape, shift % camera.shape[1])
    return camera.turned(shift / camera.focal[0])


@kernel
def _count_objects(keys: Array, height: int, width: int, side: int) -> Array:
    """For each border between cells around the cut, in how many rows of cells an object touches it."""
    counts, half = np.zeros(2 * _SEEN + 1, np.int64), _SEEN * side
    line, cells = np.empty(2 * half, np.uint32), np.empty(2 * _SEEN, np.uint32)
    before, after = line[:half], line[half:]
    step = max(side // _ROWS_PER_SIDE, 1)
    for top in range(RIM, RIM + height, step):
        line[:] = 0
        for y in range(top, min(top + step, RIM + height)):
            end, start = keys[y, width - half :], keys[y]
            for x in range(half):
                before[x], after[x] = max(before[x], end[x]), max(after[x], start[x])
        for cell in range(len(cells)):
            nearest = np.uint32(0)
            for x in range(cell * side, (cell + 1) * side):
                nearest = max(nearest, line[x])
            cells[cell] = nearest
        _count_runs(cells.view(np.float32), counts)
    return counts


@kernel(allocates=False)
def _count_runs(nearness: Floats, counts: Array) -> None:
    """An object is a run of cells with a jump to something farther at each end."""
    start, last = -1, -1
    for cell in range(len(nearness)):
        if nearness[cell] == 0:  # between beams, or a missing return
            continue
        if last >= 0 and nearness[cell] > nearness[last] * SAME_SURFACE:
            start = cell
        elif start >= 0 and nearness[last] > nearness[cell] * SAME_SURFACE:
            for border in range(start, last + 2):
                counts[border] += 1
            start = -1
        last = cell


@kernel
def _roll(keys: Array, height: int, width: int, shift: int) -> None:
    """Move each row `shift` columns to the left, around its ends."""
    line = np.empty(width, np.uint32)
    head, tail = line[:shift], line[shift:]
    for y in range(RIM, RIM + height):
        row, rest = keys[y], keys[y, width - shift :]
        for x in range(width):
            line[x] = row[x]
        for x in range(width - shift):
            row[x] = tail[x]
        for x in range(shift):
            rest[x] = head[x]
