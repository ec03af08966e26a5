"""Slide coarse templates over a level's channels, and keep the peaks."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from vocus.imaging.planes import empty_planes
from vocus.kernels import simd
from vocus.kernels.arrays import Array, Floats
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES, REGISTER_LANES, REGISTERS
from vocus.kernels.threads import parallel_map
from vocus.top_down.appearance.channels import CHANNELS, SHARED, UNIT, Channels, band_in

FAINT = 0.15  # no peak is lower; scores run from 0 for background to 1 for the examples

_STEPS = 128  # of the histogram of ranks, from 0 to 1

# A step multiplies a few registers of cells by one weight for each tap, a column of the template. Each tap
# sums in as many registers of its own, and all must fit beside the cells and the weight. A processor keeps
# eight sums going at once, so few taps need three registers each.
_BLOCK = 2 if REGISTER_LANES == 16 else 3
_PAIR = 2 * REGISTER_LANES
_TAPS = min((REGISTERS - 1) // _BLOCK - 1, 7)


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
    levels = [level for level in bonuses if channels.places[level][2] > width + 1]

    def search(bands: Array) -> Floats:
        extras = np.array([bonuses[level] for level in bands[:, 4].tolist()], np.float32)
        arrays = (channels.shared, channels.colors, typicality * np.float32(UNIT), templates, biases)
        return _search_bands(bands, extras, *arrays, count or sys.maxsize)

    return np.concatenate(parallel_map(search, channels.jobs(levels, height + 1, modes * turns)))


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
        _, _, width, _, _, top, bottom = band_in(bands, index)
        room += (bottom - top + 1) * (width + 1) // 4
    found, total = np.empty((room, 6), np.float32), 0
    tally, bar = np.zeros(_STEPS, np.int64), -np.inf
    _, turns, height, _, columns = templates.shape
    for index in range(len(bands)):
        start, _, width, stride, level, top, bottom = band_in(bands, index)
        # The last three rows of responses: a plane for each template, and for several one for the best.
        responses = empty_planes(turns + (turns > 1), 3, width - columns + 1 + LANES)
        line = responses.shape[2] + (columns // LANES + 5) * LANES
        ring, partial = (
            np.zeros((len(shared), height * CHANNELS, line), np.float32),
            np.zeros((_TAPS, line), np.float32),
        )
        floor, before = max(bar - bonuses[index], FAINT), total
        for row in range(top, bottom + height + 1):
            _widen(shared, colors, start + row * stride, width, stride, typicality, ring, row % height)
            y = row - height + 1
            if y >= top:
                _respond(ring, y, templates, biases, width, partial, responses)
            if y >= top + 2:
                total = _local_maxima(responses, y - 1, width - columns + 1, floor, found, total)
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


@kernel(allocates=False)
def _widen(
    shared: Array,
    colors: Array,
    at: int,
    width: int,
    stride: int,
    typicality: Floats,
    ring: Floats,
    slot: int,
) -> None:
    """Put a row of cells, which starts `at`, into each mode's ring of the latest rows, as floats."""
    modes, lines, length = ring.shape
    for mode in range(modes):
        source, goal = mode * shared.shape[1] + SHARED * at, (mode * lines + slot * CHANNELS) * length
        for x in range(0, width, LANES):
            for channel in range(SHARED):
                values = simd.convert(simd.load(shared, source + channel * stride + x, LANES), np.int32)
                simd.store(ring, goal + channel * length + x, simd.convert(values, np.float32))
        _look_up(typicality[mode], colors, mode * colors.shape[1] + at, width, ring, goal + SHARED * length)


@kernel(allocates=False)
def _look_up(table: Floats, colors: Array, at: int, width: int, out: Floats, goal: int) -> None:
    """Bins past the row's end may hold anything."""
    for x in range(0, width, LANES):
        bins = simd.minimum(simd.load(colors, at + x, LANES), len(table) - 1)
        simd.store(out, goal + x, simd.gather(table, bins))


@kernel(allocates=False)
def _respond(
    ring: Floats, y: int, templates: Floats, biases: Floats, width: int, partial: Floats, out: Floats
) -> None:
    """Each template's response to the windows whose top row is `y`, and the best of them."""
    modes, turns, height, _, columns = templates.shape
    groups, stride = (columns + _TAPS - 1) // _TAPS, out.shape[2]
    best = (3 * turns + y % 3) * stride
    for turn in range(turns):
        start = (3 * turn + y % 3) * stride
        bias = simd.splat(biases[turn], LANES)
        for mode in range(modes):
            for group in range(groups):
                first, last = columns * group // groups, columns * (group + 1) // groups
                _weigh_columns(
                    ring[mode], y % height, templates[mode, turn], first, last - first, width, partial
                )
                for x in range(0, stride, LANES):
                    total = simd.load(out, start + x, LANES) if mode or group else bias
                    for tap in range(last - first):
                        total += simd.load(partial, tap * partial.shape[1] + x + first + tap, LANES)
                    simd.store(out, start + x, total)
        for x in range(0, stride if turns > 1 else 0, LANES):
            value = simd.load(out, start + x, LANES)
            simd.store(out, best + x, simd.maximum(value, simd.load(out, best + x, LANES)) if turn else value)


@kernel(allocates=False)
def _weigh_columns(
    ring: Floats, slot: int, template: Floats, first: int, taps: int, width: int, out: Floats
) -> None:
    """Run `_weigh_taps` with a constant number of taps, so that its loop is compiled without branches."""
    if taps == 7 and _TAPS >= 7:
        _weigh_taps(ring, slot, template, first, 7, width, out)
    elif taps == 6 and _TAPS >= 6:
        _weigh_taps(ring, slot, template, first, 6, width, out)
    elif taps == 5 and _TAPS >= 5:
        _weigh_taps(ring, slot, template, first, 5, width, out)
    elif taps == 4:
        _weigh_taps(ring, slot, template, first, 4, width, out)
    elif taps == 3 or _TAPS > 4:
        _weigh_taps(ring, slot, template, first, 3, width, out)
    else:
        _weigh_taps(ring, slot, template, first, 2, width, out)


@kernel(inline=True, allocates=False)
def _weigh_taps(
    ring: Floats, slot: int, template: Floats, first: int, taps: int, width: int, out: Floats
) -> None:
    """Two to seven template columns against every column of cells: a load feeds them all."""
    (lines, stride), columns, top = ring.shape, template.shape[2], slot * CHANNELS
    zeros = simd.splat(np.float32(0), _PAIR), simd.splat(np.float32(0), REGISTER_LANES)
    for x in range(0, width, _BLOCK * REGISTER_LANES):
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = zeros
        at = first
        for start, stop in ((top, lines), (0, top)):  # the ring holds the newest row in place of the oldest
            for line in range(start, stop):
                place = line * stride + x
                cells = simd.load(ring, place, _PAIR), simd.load(ring, place + _PAIR, REGISTER_LANES)
                s0 = _added(s0, cells, template, at)
                s1 = _added(s1, cells, template, at + 1)
                s2 = _added(s2, cells, template, at + 2) if taps > 2 else s2
                s3 = _added(s3, cells, template, at + 3) if taps > 3 else s3
                s4 = _added(s4, cells, template, at + 4) if taps > 4 else s4
                s5 = _added(s5, cells, template, at + 5) if taps > 5 else s5
                s6 = _added(s6, cells, template, at + 6) if taps > 6 else s6
                at += columns
        for tap, sums in enumerate((s0, s1, s2, s3, s4, s5, s6)):
            if tap < taps:
                simd.store(out, tap * stride + x, sums[0])
                if _BLOCK == 3:  # otherwise LLVM drops the third register altogether
                    simd.store(out, tap * stride + x + _PAIR, sums[1])


@kernel(inline=True, allocates=False)
def _added(sums: Any, cells: Any, template: Floats, at: int) -> Any:
    """A pair of registers and a third. As one vector of three, LLVM would multiply them lane by lane."""
    weight = simd.item(template, at)
    return simd.multiply_add(cells[0], weight, sums[0]), simd.multiply_add(cells[1], weight, sums[1])


@kernel(allocates=False)
def _local_maxima(responses: Floats, y: int, width: int, floor: float, found: Floats, total: int) -> int:
    """Append the cells of row `y` that top their eight neighbors; of two equal ones, the first."""
    last, stride = len(responses) - 1, responses.shape[2]
    above, own, below = (y + 2) % 3, y % 3, (y + 1) % 3
    best = responses[last]
    for start in range(1, width - 1, LANES):
        value = simd.load(best, own * stride + start, LANES)
        peaks = value > floor
        if not simd.bits(peaks):
            continue
        peaks &= value > simd.load(best, own * stride + start - 1, LANES)
        peaks &= value >= simd.load(best, own * stride + start + 1, LANES)
        for x in range(start - 1, start + 2):
            peaks &= value > simd.load(best, above * stride + x, LANES)
            peaks &= value >= simd.load(best, below * stride + x, LANES)
        lanes = simd.bits(peaks) & ((1 << min(width - 1 - start, LANES)) - 1)
        while lanes:
            x, lanes = start + trailing_zeros(lanes), lanes & (lanes - 1)
            score, turn = best[own, x], max(last - 1, 0)
            shift_x, rise_x = _vertex(best[own, x - 1], score, best[own, x + 1])
            shift_y, rise_y = _vertex(best[above, x], score, best[below, x])
            while turn and responses[turn, own, x] != score:
                turn -= 1
            found[total, 0], found[total, 1] = x + shift_x, y + shift_y
            found[total, 2], found[total, 3] = score + (rise_x + rise_y) / 2, turn
            total += 1
    return total


@kernel(inline=True)
def _vertex(before: float, value: float, after: float) -> tuple[float, float]:
    """How far the top of the parabola through three values lies from the middle one, and twice its rise."""
    slope = (after - before) / 2
    shift = slope / ((value - after) + (value - before) + 1e-9)
    return shift, shift * slope
