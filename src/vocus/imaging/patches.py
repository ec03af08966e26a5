"""Cuts scaled and turned patches from an image pyramid by bilinear sampling, sixteen at a time with SIMD."""

from typing import Any

import numpy as np

from vocus.imaging.octaves import Octaves
from vocus.kernels import simd
from vocus.kernels.arrays import Array, Floats, Pixels
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES

_COARSEST_STEP = 1.8  # pixels between samples, beyond which the next octave is read
_X, _Y, _RIGHT_X, _RIGHT_Y, _DOWN_X, _DOWN_Y, _LAST_X, _LAST_Y = range(0, 8 * LANES, LANES)


def sample_patches(
    octaves: Octaves, poses: Floats, span: tuple[float, float], shape: tuple[int, int]
) -> Array:
    """Packed (batches, rows, columns, 16) patches of this `shape`, bilinear, with repeated borders.

    A pose is x y of the center, width, height and a clockwise angle in radians; a negative width
    mirrors. Its width and height cover `span` samples. The last batch repeats the last pose.
    """
    grids = np.divide(poses, (1, 1, *span, 1), dtype=np.float32)
    grids[:, :4] *= 0.5**octaves.first
    out = np.empty((-(-len(poses) // LANES), *shape, LANES), np.uint32)
    _sample(octaves.buffer, octaves.table, grids, out)
    return out


def as_pictures(patches: Array, count: int) -> Pixels:
    """The first `count` patches as (count, rows, columns, 3) RGB."""
    single = np.moveaxis(patches, -1, 1).reshape(-1, *patches.shape[1:3], 1)[:count]
    return np.ascontiguousarray(single).view(np.uint8)[..., :3]


@kernel
def _sample(buffer: Array, table: Array, grids: Floats, out: Array) -> None:
    batches, rows, columns, _ = out.shape
    frame, origin = np.empty(8 * LANES, np.float32), np.empty((2, LANES), np.int64)
    count = columns * LANES
    places, shares = np.empty(2 * count, np.int64), np.empty(2 * count, np.uint32)
    pairs = np.empty(4 * count, np.uint32)
    for batch in range(batches):
        for lane in range(LANES):
            grid = grids[min(batch * LANES + lane, len(grids) - 1)]
            _aim(grid, table, rows, columns, frame[lane:], origin, lane)
        for y in range(rows):
            _locate_row(frame, origin, y, columns, places, shares)
            for index in range(2 * count):  # two neighbors per load: faster than hardware gathers
                simd.store(pairs, 2 * index, simd.load(buffer, places[index], 2))
            for x in range(0, count, LANES):
                across, down = simd.load(shares, x, LANES), simd.load(shares, count + x, LANES)
                upper, lower = simd.load(pairs, 2 * x, 32), simd.load(pairs, 2 * (count + x), 32)
                above = _mix(simd.pick(upper, 0, 32, 2), simd.pick(upper, 1, 32, 2), across)
                below = _mix(simd.pick(lower, 0, 32, 2), simd.pick(lower, 1, 32, 2), across)
                simd.store(out, (batch * rows + y) * count + x, _mix(above, below, down))


@kernel(allocates=False)
def _aim(
    grid: Floats, table: Array, rows: int, columns: int, frame: Floats, origin: Array, lane: int
) -> None:
    """Choose one lane's octave, and find its first sample and its steps there."""
    octave, scale = 0, 1.0
    while abs(grid[2] * grid[3]) * scale * scale > _COARSEST_STEP**2 and octave + 1 < len(table):
        octave, scale = octave + 1, scale / 2
    cos, sin = np.cos(grid[4]) * scale, np.sin(grid[4]) * scale
    frame[_RIGHT_X], frame[_RIGHT_Y] = cos * grid[2], sin * grid[2]
    frame[_DOWN_X], frame[_DOWN_Y] = -sin * grid[3], cos * grid[3]
    frame[_X] = grid[0] * scale - (1 + frame[_RIGHT_X] * (columns - 1) + frame[_DOWN_X] * (rows - 1)) / 2
    frame[_Y] = grid[1] * scale - (1 + frame[_RIGHT_Y] * (columns - 1) + frame[_DOWN_Y] * (rows - 1)) / 2
    frame[_LAST_X], frame[_LAST_Y] = table[octave, 2] - 1, table[octave, 1] - 1
    origin[0, lane], origin[1, lane] = table[octave, 0], table[octave, 3]


@kernel(allocates=False)
def _locate_row(frame: Floats, origin: Array, y: int, columns: int, places: Array, shares: Array) -> None:
    """The buffer index of the pixel pairs above and below each sample, and its 8-bit fractions."""
    last_x, last_y = simd.load(frame, _LAST_X, LANES), simd.load(frame, _LAST_Y, LANES)
    first_x = simd.load(frame, _X, LANES) + simd.load(frame, _DOWN_X, LANES) * y
    first_y = simd.load(frame, _Y, LANES) + simd.load(frame, _DOWN_Y, LANES) * y
    start, stride = simd.load(origin, 0, LANES), simd.load(origin, LANES, LANES)
    for column in range(columns):
        x = _fixed(first_x + simd.load(frame, _RIGHT_X, LANES) * column, last_x)
        row = _fixed(first_y + simd.load(frame, _RIGHT_Y, LANES) * column, last_y)
        above = start + simd.convert(x >> 8, np.int64) + simd.convert(row >> 8, np.int64) * stride
        simd.store(places, column * LANES, above)
        simd.store(places, (columns + column) * LANES, simd.where((row & 255) > 0, above + stride, above))
        simd.store(shares, column * LANES, simd.reinterpret(x & 255, np.uint32))
        simd.store(shares, (columns + column) * LANES, simd.reinterpret(row & 255, np.uint32))


@kernel(inline=True)
def _fixed(position: Any, last: Any) -> Any:
    """Clamp, then convert to 256ths. NaN becomes 0."""
    return simd.convert(simd.minimum(simd.maximum(position, 0), last) * 256, np.int32)


@kernel(inline=True)
def _mix(first: Any, second: Any, share: Any) -> Any:
    """Interpolate packed pixels, two bytes at a time, with `share` 256ths of the second."""
    rest = 256 - share
    even = (first & 0xFF00FF) * rest + (second & 0xFF00FF) * share + 0x800080
    odd = ((first >> 8) & 0xFF00FF) * rest + ((second >> 8) & 0xFF00FF) * share + 0x800080
    return ((even >> 8) & 0xFF00FF) | (odd & 0xFF00FF00)
