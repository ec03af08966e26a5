"""Cuts scaled and turned patches from an image pyramid by bilinear sampling, sixteen at a time with SIMD."""

import math
from typing import Any

import numpy as np

from vocus.imaging.octaves import Layout, Octaves, layout_in, row_of
from vocus.kernels import simd
from vocus.kernels.arrays import Array, Floats, Pixels
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES, REGISTER_LANES

_COARSEST_AREA = 1.8**2  # pixels for each sample, beyond which the next octave is read
_X, _Y, _RIGHT_X, _RIGHT_Y, _DOWN_X, _DOWN_Y, _LAST_X, _LAST_Y = range(0, 8 * LANES, LANES)
_Scales = tuple[float, float, float]  # of the first octave, and the samples across and down a pose
_COUNTING = np.arange(REGISTER_LANES, dtype=np.float32)


def sample_patches(
    octaves: Octaves, poses: Floats, span: tuple[float, float], shape: tuple[int, int]
) -> Array:
    """Packed (batches, rows, columns, 16) patches of this `shape`, bilinear, with repeated borders.

    A pose is x y of the center, width, height and a clockwise angle in radians; a negative width
    mirrors. Its width and height cover `span` samples. The last batch repeats the last pose.
    """
    out = np.empty((-(-len(poses) // LANES), *shape, LANES), np.uint32)
    own = np.array(poses, np.float32, order="C")
    sample = _sample_turned if np.count_nonzero(own[:, 4]) or math.prod(shape) < 4 else _sample_upright
    sample(octaves.buffer, octaves.table, own, (0.5**octaves.first, float(span[0]), float(span[1])), out)
    return out


def as_pictures(patches: Array, count: int) -> Pixels:
    """The first `count` patches as (count, rows, columns, 3) RGB."""
    single = np.moveaxis(patches, -1, 1).reshape(-1, *patches.shape[1:3], 1)[:count]
    return np.ascontiguousarray(single).view(np.uint8)[..., :3]


@kernel(allocates=False)
def _aim(poses: Floats, index: int, scales: _Scales, table: Array, rows: int, columns: int) -> Any:
    """Choose a pose's octave. There, find its first sample, its steps right and down, and the last pixel."""
    pose, scale, octave = poses[min(index, len(poses) - 1)], scales[0], 0
    across, down = pose[2] / np.float32(scales[1]), pose[3] / np.float32(scales[2])
    while abs(across * down) * scale * scale > _COARSEST_AREA and octave + 1 < len(table):
        octave, scale = octave + 1, scale / 2
    cos, sin = math.cos(pose[4]) * scale, math.sin(pose[4]) * scale
    right_x, right_y = np.float32(cos * across), np.float32(sin * across)
    down_x, down_y = np.float32(-sin * down), np.float32(cos * down)
    x = np.float32(pose[0] * scale - (1 + right_x * (columns - 1) + down_x * (rows - 1)) / 2)
    y = np.float32(pose[1] * scale - (1 + right_y * (columns - 1) + down_y * (rows - 1)) / 2)
    layout = layout_in(table, octave)
    last_x, last_y = np.float32(layout.width - 1), np.float32(layout.height - 1)
    return layout, (x, y, right_x, right_y, down_x, down_y, last_x, last_y)


@kernel
def _sample_upright(buffer: Array, table: Array, poses: Floats, scales: _Scales, out: Array) -> None:
    """Without a turn, the axes separate: resize each row that a patch needs, then mix those rows."""
    batches, rows, columns, _ = out.shape
    size = rows * columns
    patches, woven = np.empty((size + 4) * LANES, np.uint32), np.empty((size + 4) * LANES, np.uint32)
    downs, resized = np.empty(rows + LANES, np.uint32), np.empty(2 * rows * REGISTER_LANES, np.uint32)
    sources, slots = np.empty(2 * rows, np.int64), np.empty(rows, np.int64)
    for batch in range(batches):
        for lane in range(LANES):
            layout, (x, y, right, _, _, down, last_x, last_y) = _aim(
                poses, batch * LANES + lane, scales, table, rows, columns
            )
            for row in range(0, rows, REGISTER_LANES):
                simd.store(downs, row, _steps(y, down, row, last_y))
            count = _list_rows(downs, layout, sources, slots)
            # From right to left, since the last vector runs on into the next row.
            for column in range((columns - 1) // REGISTER_LANES * REGISTER_LANES, -1, -REGISTER_LANES):
                _resize_rows(buffer, sources, count, _steps(x, right, column, last_x), resized)
                _mix_rows(resized, slots, downs, patches, lane * size + column, columns)
        _weave(patches, size, woven, 0)
        _weave(woven, size, out, batch * size * LANES)


@kernel(inline=True)
def _steps(first: Any, step: Any, start: int, last: Any) -> Any:
    """The positions of a register of samples along one axis."""
    return _fixed(first + step * (simd.load(_COUNTING, 0, REGISTER_LANES) + start), last)


@kernel(inline=True, allocates=False)
def _list_rows(downs: Array, layout: Layout, sources: Array, slots: Array) -> int:
    """List where the image's rows above and below each sample start. Neighbors share what they can."""
    slot, before = -2, -2
    for index in range(len(slots)):
        row = int(np.int64(simd.item(downs, index) >> 8))
        slot += row - before if 0 <= row - before < 2 else 2
        slots[index], before = slot, row
        sources[slot], sources[slot + 1] = row_of(layout, row), row_of(layout, row + 1)
    return slot + 2


@kernel(inline=True, allocates=False)
def _resize_rows(buffer: Array, sources: Array, count: int, positions: Any, out: Array) -> None:
    """The samples lie within a few registers of pixels, and are picked from those."""
    least = simd.smallest(positions >> 8)
    offsets = (positions >> 8) - least
    furthest, shares = np.int64(simd.largest(offsets)), _twice(positions & 255)
    for index in range(count):
        at = simd.item(sources, index) + least
        left = simd.permute(simd.load(buffer, at, REGISTER_LANES), offsets)
        right = simd.permute(simd.load(buffer, at + 1, REGISTER_LANES), offsets)
        for start in range(REGISTER_LANES, furthest + 1, REGISTER_LANES):
            later = offsets >= start
            left = simd.where(
                later, simd.permute(simd.load(buffer, at + start, REGISTER_LANES), offsets), left
            )
            right = simd.where(
                later, simd.permute(simd.load(buffer, at + start + 1, REGISTER_LANES), offsets), right
            )
        simd.store(out, index * REGISTER_LANES, _mix(left, right, shares))


@kernel(inline=True, allocates=False)
def _mix_rows(resized: Array, slots: Array, downs: Array, out: Array, start: int, stride: int) -> None:
    for row in range(len(slots)):
        at, share = simd.item(slots, row) * REGISTER_LANES, np.uint16(simd.item(downs, row) & 255)
        above = simd.load(resized, at, REGISTER_LANES)
        below = simd.load(resized, at + REGISTER_LANES, REGISTER_LANES)
        simd.store(out, start + row * stride, _mix(above, below, share))


@kernel(allocates=False)
def _weave(patches: Array, size: int, out: Array, start: int) -> None:
    """Take from the four quarters in turn. Done twice, this puts each of 16 patches into its own lane."""
    quarter = 4 * size
    for step in range(0, quarter, REGISTER_LANES):
        at = min(step, quarter - REGISTER_LANES)
        even = simd.interleave(
            simd.load(patches, at, REGISTER_LANES), simd.load(patches, 2 * quarter + at, REGISTER_LANES)
        )
        odd = simd.interleave(
            simd.load(patches, quarter + at, REGISTER_LANES),
            simd.load(patches, 3 * quarter + at, REGISTER_LANES),
        )
        simd.store(out, start + 4 * at, simd.interleave(even, odd))


@kernel
def _sample_turned(buffer: Array, table: Array, poses: Floats, scales: _Scales, out: Array) -> None:
    batches, rows, columns, _ = out.shape
    frame, origin = np.empty(8 * LANES, np.float32), np.empty(2 * LANES, np.int64)
    count = columns * LANES
    places = np.empty(count, np.int64)
    shares = np.empty(2 * count, np.uint32)
    corners = np.empty(4 * count, np.uint32)
    for batch in range(batches):
        for lane in range(LANES):
            layout, aim = _aim(poses, batch * LANES + lane, scales, table, rows, columns)
            origin[lane], origin[LANES + lane] = layout.start, layout.stride
            for index in range(len(aim)):
                frame[index * LANES + lane] = aim[index]
        for row in range(rows):
            _locate_row(frame, origin, row, columns, places, shares)
            _fetch_row(buffer, origin, places, corners)
            _mix_corners(corners, shares, out, (batch * rows + row) * count)


@kernel(allocates=False)
def _locate_row(frame: Floats, origin: Array, y: int, columns: int, places: Array, shares: Array) -> None:
    """The buffer index of the pixel above and left of each sample, and the sample's 8-bit fractions."""
    last_x, last_y = simd.load(frame, _LAST_X, LANES), simd.load(frame, _LAST_Y, LANES)
    right_x, right_y = simd.load(frame, _RIGHT_X, LANES), simd.load(frame, _RIGHT_Y, LANES)
    first_x = simd.load(frame, _X, LANES) + simd.load(frame, _DOWN_X, LANES) * y
    first_y = simd.load(frame, _Y, LANES) + simd.load(frame, _DOWN_Y, LANES) * y
    start, stride = simd.load(origin, 0, LANES), simd.load(origin, LANES, LANES) & 0xFFFFFFFF
    for column in range(columns):
        x, row = _fixed(first_x + right_x * column, last_x), _fixed(first_y + right_y * column, last_y)
        place = start + simd.convert(x >> 8, np.int64) + simd.convert(row >> 8, np.int64) * stride
        simd.store(places, column * LANES, place)
        simd.store(shares, 2 * column * LANES, simd.join(x & 255, row & 255))


@kernel(allocates=False)
def _fetch_row(buffer: Array, origin: Array, places: Array, corners: Array) -> None:
    """Copy the four pixels around each sample, two with each load: faster than hardware gathers."""
    for start in range(0, len(places), LANES):
        for lane in range(LANES):
            place, stride = simd.item(places, start + lane), origin[LANES + lane]
            simd.store(corners, 4 * start + 2 * lane, simd.load(buffer, place, 2))
            simd.store(corners, 4 * start + 2 * (LANES + lane), simd.load(buffer, place + stride, 2))


@kernel(allocates=False)
def _mix_corners(corners: Array, shares: Array, out: Array, start: int) -> None:
    for x in range(0, len(corners) // 4, LANES):
        across = _twice(simd.load(shares, 2 * x, LANES))
        down = _twice(simd.load(shares, 2 * x + LANES, LANES))
        upper, lower = simd.load(corners, 4 * x, 32), simd.load(corners, 4 * x + 32, 32)
        above = _mix(simd.pick(upper, 0, 32, 2), simd.pick(upper, 1, 32, 2), across)
        below = _mix(simd.pick(lower, 0, 32, 2), simd.pick(lower, 1, 32, 2), across)
        simd.store(out, start + x, _mix(above, below, down))


@kernel(inline=True)
def _fixed(position: Any, last: Any) -> Any:
    """Clamp, then convert to 256ths. NaN becomes 0."""
    return simd.reinterpret(
        simd.convert(simd.minimum(simd.maximum(position, 0), last) * 256, np.int32), np.uint32
    )


@kernel(inline=True)
def _twice(shares: Any) -> Any:
    """Each pixel's share for both of its 16-bit halves."""
    return simd.reinterpret(shares | shares << 16, np.uint16)


@kernel(inline=True)
def _mix(first: Any, second: Any, share: Any) -> Any:
    """Interpolate packed pixels, with `share` 256ths of the second. Steps may overflow, but not results."""
    one, other = simd.reinterpret(first, np.uint16), simd.reinterpret(second, np.uint16)
    even = (one << 8) + 128 + ((other & 255) - (one & 255)) * share
    odd = (one & 0xFF00) + 128 + ((other >> 8) - (one >> 8)) * share
    return simd.reinterpret(even >> 8 | odd & 0xFF00, np.uint32)
