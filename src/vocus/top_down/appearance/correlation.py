"""Slide coarse templates over a level's channels, and keep the peaks."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from vocus.imaging.planes import empty_planes
from vocus.kernels import simd
from vocus.kernels.arrays import Array, Floats
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES, REGISTER_LANES, REGISTERS
from vocus.kernels.threads import parallel_map
from vocus.top_down.appearance.channels import CHANNELS, SHARED, UNIT, Channels, jobs_of, level_cells

FAINT = 0.15  # no peak is lower; scores run from 0 for background to 1 for the examples

_STEPS = 128  # of the histogram of ranks, from 0 to 1

# A step multiplies two registers of cells by one weight for each tap, a column of the template. Each tap
# sums in two registers of its own, and all must fit beside the cells and the weight.
_WIDE = 2 * REGISTER_LANES
_TAPS = min((REGISTERS - 3) // 2, 7)


def peaks_of(
    channels: Channels,
    bonuses: Mapping[int, float],
    typicality: Floats,
    templates: Floats,
    biases: Floats,
    count: int | None,
) -> Floats:
    """Local maxima of the best template's response, as rows of x y score template level rank.

    It searches the levels in `bonuses`; a rank is a score plus its level's bonus. The best `count`
    are among the rows. `typicality` is (modes, bins) and `templates` is (modes, n, rows, CHANNELS,
    columns). x y is the window's top left cell, with a fraction from a parabola through the peak.
    """
    modes, turns, height, _, width = templates.shape
    places = [channels.places[level] for level in bonuses if channels.places[level][2] > width + 1]

    def search(bands: Array) -> Floats:
        extras = np.array([bonuses[level] for level in bands[:, 4].tolist()], np.float32)
        arrays = (channels.shared, channels.colors, typicality, templates, biases)
        return _search_bands(bands, extras, *arrays, count or sys.maxsize)

    return np.concatenate(parallel_map(search, jobs_of(places, height + 1, modes * turns)))


@kernel
def _search_bands(
    bands: Array,
    bonuses: Floats,
    shared: Array,
    colors: Array,
    typicality: Floats,
    templates: Floats,
    biases: Floats,
    count: int,
) -> Floats:
    """Once `count` peaks are known, the worst of them is the least rank that a further peak needs."""
    room = 0
    for index in range(len(bands)):
        room += (bands[index, 6] - bands[index, 5] + 1) * (bands[index, 2] + 1) // 4
    found, total = np.empty((room, 6), np.float32), 0
    tally, bar = np.zeros(_STEPS, np.int64), -np.inf
    for index in range(len(bands)):
        start, rows, width, stride, level, top, bottom = bands[index]
        columns, before = width - templates.shape[4] + 1, total
        responses = _filled(biases, bottom - top + 2, columns)  # with the rows above and below
        for mode in range(len(shared)):
            cells, bins = level_cells(shared[mode], colors[mode], start, rows, stride)
            _respond(cells, bins, width, typicality[mode], templates[mode], top, responses)
        total += _local_maxima(responses, columns, top, max(bar - bonuses[index], FAINT), found[total:])
        for peak in range(before, total):
            found[peak, 4], found[peak, 5] = level, found[peak, 2] + bonuses[index]
            tally[min(max(int(found[peak, 5] * _STEPS), 0), _STEPS - 1)] += 1
        better = 0
        for step in range(_STEPS - 1, 0, -1):
            better += tally[step]
            if better >= count:
                bar = step / _STEPS
                break
    return found[:total]


@kernel
def _filled(biases: Floats, rows: int, columns: int) -> Floats:
    responses = empty_planes(len(biases), rows, columns + LANES)
    for index in range(len(biases)):
        for cell in range(0, rows * responses.shape[2], LANES):
            simd.store(responses[index], cell, simd.splat(biases[index], LANES))
    return responses


@kernel
def _respond(
    shared: Array, colors: Array, width: int, typicality: Floats, templates: Floats, top: int, out: Floats
) -> None:
    """Add each template's response to `out`, whose first row is the level's row `top`."""
    count, height, _, columns = templates.shape
    groups = (columns + _TAPS - 1) // _TAPS
    ring = empty_planes(height, CHANNELS, out.shape[2] + columns + 4 * LANES)
    partial = empty_planes(1, _TAPS, ring.shape[2])[0]
    for cell in range(0, ring.size, LANES):
        simd.store(ring, cell, simd.splat(np.float32(0), LANES))
    for row in range(out.shape[1] + height - 1):
        _widen(shared[top + row], colors[top + row], width, typicality, ring[row % height])
        y = row - height + 1
        for index in range(count if y >= 0 else 0):
            for group in range(groups):
                first, last = columns * group // groups, columns * (group + 1) // groups
                _weigh_columns(ring, y, templates[index], first, last - first, width, partial)
                _add_shifted(partial[: last - first], first, out[index, y])


@kernel(allocates=False)
def _widen(shared: Array, colors: Array, width: int, typicality: Floats, out: Floats) -> None:
    for channel in range(SHARED):
        for x in range(0, width, LANES):
            values = simd.convert(simd.load(shared[channel], x, LANES), np.int32)
            simd.store(out[channel], x, simd.convert(values, np.float32))
    line = out[SHARED]
    for x in range(width):
        line[x] = typicality[colors[x]] * np.float32(UNIT)


@kernel(allocates=False)
def _weigh_columns(
    ring: Floats, y: int, template: Floats, first: int, taps: int, width: int, out: Floats
) -> None:
    """Run `_weigh_taps` with a constant number of taps, so that its loop is compiled without branches."""
    if taps == 7 and _TAPS == 7:
        _weigh_taps(ring, y, template, first, 7, width, out)
    elif taps == 6:
        _weigh_taps(ring, y, template, first, 6, width, out)
    elif taps == 5:
        _weigh_taps(ring, y, template, first, 5, width, out)
    elif taps == 4:
        _weigh_taps(ring, y, template, first, 4, width, out)
    else:
        _weigh_taps(ring, y, template, first, 3, width, out)


@kernel(inline=True, allocates=False)
def _weigh_taps(
    ring: Floats, y: int, template: Floats, first: int, taps: int, width: int, out: Floats
) -> None:
    """Three to seven template columns against every column of cells: a load feeds them all."""
    lines, stride, columns = len(ring) * CHANNELS, ring.shape[2], template.shape[2]
    top = y % len(ring) * CHANNELS
    for x in range(0, width, _WIDE):
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = simd.splat(np.float32(0), _WIDE)
        at = first
        for start, stop in ((top, lines), (0, top)):  # the ring holds the newest row in place of the oldest
            for line in range(start, stop):
                cells = simd.load(ring, line * stride + x, _WIDE)
                s0 = simd.multiply_add(cells, _weight(template, at), s0)
                s1 = simd.multiply_add(cells, _weight(template, at + 1), s1)
                s2 = simd.multiply_add(cells, _weight(template, at + 2), s2)
                s3 = simd.multiply_add(cells, _weight(template, at + 3), s3) if taps > 3 else s3
                s4 = simd.multiply_add(cells, _weight(template, at + 4), s4) if taps > 4 else s4
                s5 = simd.multiply_add(cells, _weight(template, at + 5), s5) if taps > 5 else s5
                s6 = simd.multiply_add(cells, _weight(template, at + 6), s6) if taps > 6 else s6
                at += columns
        for tap, sums in enumerate((s0, s1, s2, s3, s4, s5, s6)):
            if tap < taps:
                simd.store(out, tap * stride + x, sums)


@kernel(inline=True, allocates=False)
def _weight(template: Floats, index: int) -> Any:
    """`template.flat[index]`, without Numba's test for a negative index."""
    return simd.total(simd.load(template, index, 1))


@kernel(allocates=False)
def _add_shifted(partial: Floats, first: int, out: Floats) -> None:
    for x in range(0, len(out), LANES):
        total = simd.load(out, x, LANES)
        for tap in range(len(partial)):
            total += simd.load(partial[tap], x + first + tap, LANES)
        simd.store(out, x, total)


@kernel
def _local_maxima(responses: Floats, width: int, top: int, floor: float, found: Floats) -> int:
    count, height, stride = responses.shape
    best = responses[0]
    if count > 1:
        best = empty_planes(1, height, stride)[0]
        for cell in range(0, best.size, LANES):
            value = simd.load(responses[0], cell, LANES)
            for index in range(1, count):
                value = simd.maximum(simd.load(responses[index], cell, LANES), value)
            simd.store(best, cell, value)
    total = 0
    for y in range(1, height - 1):
        for start in range(1, width - 1, LANES):
            lanes = _peak_lanes(best, y * stride + start, floor)
            for x in range(start, min(start + LANES, width - 1) if lanes else 0):
                if (lanes >> (x - start)) & 1:
                    _describe_peak(responses, best, x, y, top, found[total])
                    total += 1
    return total


@kernel(inline=True, allocates=False)
def _peak_lanes(values: Floats, cell: int, floor: float) -> int:
    """Bits of the cells that top their eight neighbors; of two equal ones, the first."""
    value = simd.load(values, cell, LANES)
    peaks, stride = value > floor, values.shape[1]
    if simd.bits(peaks):
        for offset in (1, stride - 1, stride, stride + 1):
            peaks &= value > simd.load(values, cell - offset, LANES)
            peaks &= value >= simd.load(values, cell + offset, LANES)
    return int(simd.bits(peaks))


@kernel(allocates=False)
def _describe_peak(responses: Floats, best: Floats, x: int, y: int, top: int, out: Floats) -> None:
    value = best[y, x]
    slope_x, slope_y = (best[y, x + 1] - best[y, x - 1]) / 2, (best[y + 1, x] - best[y - 1, x]) / 2
    shift_x = slope_x / ((value - best[y, x + 1]) + (value - best[y, x - 1]) + 1e-9)
    shift_y = slope_y / ((value - best[y + 1, x]) + (value - best[y - 1, x]) + 1e-9)
    out[0], out[1], out[3] = x + shift_x, top + y + shift_y, 0
    out[2] = value + (shift_x * slope_x + shift_y * slope_y) / 2
    for index in range(len(responses)):
        if responses[index, y, x] == value:
            out[3] = index
