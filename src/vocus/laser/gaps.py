"""Close the gaps between a scan's points, and leave open the places without a return."""

import math
from typing import Any

import numpy as np

from vocus import simd
from vocus.arrays import Array
from vocus.jit import kernel
from vocus.laser.camera import Camera
from vocus.laser.zbuffer import NEARNESS_BITS, RIM, SAME_SURFACE, SHADE_BITS, ZBuffer
from vocus.simd import LANES

_LINES = 24  # rows or columns in which the spacing is measured
_LONGEST_GAP = 256
_WIDEST_BEAM_GAP = math.radians(10)


def close_gaps(buffer: ZBuffer, spare: Array, camera: Camera) -> None:
    """Interpolate between neighboring points. `spare` is working space like the buffer's keys.

    The first round joins direct neighbors, along the denser direction first. The second bridges
    single missing returns. Short steps before long ones keep streaks out of irregular scans.
    """
    across, down = _spacing(buffer.keys, *buffer.shape, False), _spacing(buffer.keys, *buffer.shape, True)
    first, second = (False, True) if across <= down else (True, False)
    spacing = {False: across, True: down}
    _fill(buffer.keys, spare, buffer, _reach(buffer, camera, first, spacing[first] + 1), first)
    spacing[second] = _spacing(spare, *buffer.shape, second)
    _fill(spare, buffer.keys, buffer, _reach(buffer, camera, second, spacing[second] + 1), second)
    _fill(buffer.keys, spare, buffer, _reach(buffer, camera, False, 2 * spacing[False] + 2), False)
    reach = np.maximum(_reach(buffer, camera, True, 2 * spacing[True] + 2), _beam_gaps(spare, buffer, camera))
    _fill(spare, buffer.keys, buffer, reach, True)


def _fill(source: Array, out: Array, buffer: ZBuffer, reach: Array, vertical: bool) -> None:
    _interpolate(source, out, buffer.shape[1], reach, source.shape[1] if vertical else 1)


def _reach(buffer: ZBuffer, camera: Camera, vertical: bool, pixels: int) -> Array:
    """Per row, the longest distance between two points that is bridged."""
    height = buffer.shape[0]
    if vertical:
        return np.full(height, pixels)
    if camera.perspective:
        return np.full(height, min(pixels, buffer.margin))
    stretch = 1 / np.cos((np.arange(height) + (0.5 - camera.center[1])) / camera.focal[1])  # toward the poles
    return np.minimum(abs(stretch) * pixels, buffer.margin).astype(np.intp)


def _beam_gaps(keys: Array, buffer: ZBuffer, camera: Camera) -> Array:
    """Per row, the reach across rows that no beam meets: many scanners space their beams unevenly."""
    height, width = buffer.shape
    counts = np.count_nonzero(keys[RIM:-RIM, :width:LANES], axis=1)
    beams = np.flatnonzero(counts > counts.max() // 16)
    reach = np.zeros(height, np.intp)
    if 1 < len(beams) < beams[-1] - beams[0]:
        gaps = np.diff(beams)
        wanted = np.where(gaps <= _WIDEST_BEAM_GAP * camera.focal[1], gaps * 3 // 2, 0)
        reach[beams[0] : beams[-1]] = np.repeat(wanted, gaps)
        reach[1:] = np.maximum(reach[1:], reach[:-1])
        reach[:-1] = np.maximum(reach[1:], reach[:-1])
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
        if turn >= _LINES // 2 and total > 2000:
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
    """A blend of two keys on one surface. Across a depth edge, the closer pixel's key: no ghost surface."""
    near = simd.reinterpret(first & NEARNESS_BITS, np.float32)
    other = simd.reinterpret(second & NEARNESS_BITS, np.float32)
    shade, other_shade = (
        simd.convert(first & SHADE_BITS, np.float32),
        simd.convert(second & SHADE_BITS, np.float32),
    )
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
