"""Fill the empty pixels between a scan's points, by linear interpolation along rows and columns.

Only gaps about as wide as the spacing of the points are filled, so that places without a return,
such as the sky, stay empty. Interpolation never blends two surfaces at different distances.
"""

import math
from typing import Any

import numpy as np

from vocus.kernels import simd
from vocus.kernels.arrays import Array
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES
from vocus.laser.projection import Camera
from vocus.laser.zbuffer import NEARNESS_BITS, RIM, SAME_SURFACE, SHADE_BITS, ZBuffer

_LINES, _GAPS = 6, 1000  # the spacing is measured in at least so many rows or columns, and gaps
_LONGEST_GAP = 256
_WIDEST_BEAM_GAP = math.radians(10)


def close_gaps(buffer: ZBuffer, spare: Array, camera: Camera) -> None:
    """Interpolate between neighboring points. `spare` is working space from `ZBuffer.spare`.

    The first round joins direct neighbors, along the denser direction first. The second bridges
    single missing returns. Short steps before long ones keep streaks out of irregular scans.
    """
    keys, (height, width) = buffer.keys, buffer.shape
    radians = 0.0 if camera.perspective else 1 / camera.focal[1]

    def fill_rows(source: Array, out: Array, pixels: int) -> None:
        _interpolate(
            source, out, width, _row_reach(height, camera.center[1], radians, pixels, buffer.margin), 1
        )

    def fill_columns(source: Array, out: Array, pixels: int, widest_beam_gap: float = 0.0) -> None:
        _interpolate(source, out, width, _column_reach(source, width, pixels, widest_beam_gap), keys.shape[1])

    across, down = _spacing(keys, height, width, False), _spacing(keys, height, width, True)
    if across <= down:
        fill_rows(keys, spare, across + 1)
        down = _spacing(spare, height, width, True)
        fill_columns(spare, keys, down + 1)
    else:
        fill_columns(keys, spare, down + 1)
        across = _spacing(spare, height, width, False)
        fill_rows(spare, keys, across + 1)
    fill_rows(keys, spare, 2 * across + 2)
    fill_columns(spare, keys, 2 * down + 2, _WIDEST_BEAM_GAP * camera.focal[1])


@kernel
def _row_reach(height: int, horizon: float, radians: float, pixels: int, most: int) -> Array:
    """Per row, the longest distance between two points that is bridged. It grows toward the poles."""
    reach = np.empty(height, np.int64)
    for y in range(height):
        reach[y] = int(min(pixels / abs(math.cos((y + 0.5 - horizon) * radians)), most))
    return reach


@kernel
def _column_reach(keys: Array, width: int, pixels: int, widest_beam_gap: float) -> Array:
    """The same for columns. It grows across rows that no beam meets: many scanners space beams unevenly."""
    height = len(keys) - 2 * RIM
    reach, counts, fullest = np.empty(height, np.int64), np.zeros(height, np.int64), 0
    for y in range(height):
        reach[y] = pixels
        for x in range(0, width if widest_beam_gap else 0, LANES):
            counts[y] += keys[RIM + y, x] > 0
        fullest = max(fullest, counts[y])
    beam = -1
    for y in range(height):
        if counts[y] > fullest // 16:
            if beam >= 0 and y - beam <= widest_beam_gap:
                for between in range(max(beam - 1, 0), y + 1):
                    reach[between] = max(reach[between], (y - beam) * 3 // 2)
            beam = y
    return reach


@kernel
def _spacing(keys: Array, height: int, width: int, vertical: bool) -> int:
    """The median distance in pixels from a point to the next in its row or column."""
    lines, length = (width, height) if vertical else (height, width)
    across, along = (1, keys.shape[1]) if vertical else (keys.shape[1], 1)
    flat, counts = keys[RIM:].reshape(-1), np.zeros(_LONGEST_GAP + 1, np.int64)
    total = 0
    for turn in range(lines):
        start, since = int(turn * 0.6180339887 % 1 * lines) * across, _LONGEST_GAP
        for place in range(length):
            filled = flat[start + place * along] > 0
            counts[since] += filled
            total += filled & (since < _LONGEST_GAP)
            since = 1 if filled else min(since + 1, _LONGEST_GAP)
        if turn >= _LINES and total > _GAPS:
            break
    for distance in range(1, _LONGEST_GAP):
        total -= 2 * counts[distance]
        if total <= 0:
            return distance
    return 1


@kernel(inline=True, allocates=False)
def _first_point(keys: Array, start: int, step: int, reach: int) -> tuple[Any, Any]:
    """Per lane, the first key in this direction and its distance, which is huge if there is none."""
    found = simd.splat(np.uint32(0), LANES)
    distance = simd.splat(np.float32(1e6), LANES)
    steps = simd.splat(np.float32(reach), LANES)
    place = start + reach * step
    for _ in range(reach):
        candidate = simd.load(keys, place, LANES)
        found = simd.where(candidate > SHADE_BITS, candidate, found)
        distance = simd.where(candidate > SHADE_BITS, steps, distance)
        place, steps = place - step, steps - 1
    return found, distance


@kernel(inline=True, allocates=False)
def _between(first: Any, second: Any, share: Any) -> Any:
    """A blend of two keys on one surface. Across a depth edge, a copy of the one fewer pixels away."""
    near = simd.reinterpret(first & NEARNESS_BITS, np.float32)
    other = simd.reinterpret(second & NEARNESS_BITS, np.float32)
    shade = simd.convert(first & SHADE_BITS, np.float32)
    other_shade = simd.convert(second & SHADE_BITS, np.float32)
    blend = simd.reinterpret(near + (other - near) * share, np.uint32) & NEARNESS_BITS
    blend |= simd.convert(shade + (other_shade - shade) * share + 0.5, np.uint32)
    joined = simd.maximum(near, other) < simd.minimum(near, other) * SAME_SURFACE
    return simd.where(joined, blend, simd.where(share <= 0.5, first, second))


@kernel(allocates=False)
def _interpolate(keys: Array, out: Array, width: int, reaches: Array, step: int) -> None:
    stride, height = keys.shape[1], len(reaches)
    for y in range(height):
        reach, row = reaches[y], (RIM + y) * stride
        backward, forward = (
            (min(reach - 1, y), min(reach - 1, height - 1 - y)) if step > 1 else (reach - 1, reach - 1)
        )
        for start in range(row, row + width, LANES):
            own = simd.load(keys, start, LANES)
            empty = own <= SHADE_BITS
            if simd.bits(empty):
                before, back = _first_point(keys, start, -step, backward)
                if simd.bits(empty & (before > SHADE_BITS)):
                    after, ahead = _first_point(keys, start, step, forward)
                    bridged = empty & (back + ahead <= np.float32(reach))
                    if simd.bits(bridged):
                        own = simd.where(bridged, _between(before, after, back / (back + ahead)), own)
            simd.store(out, start, own)
