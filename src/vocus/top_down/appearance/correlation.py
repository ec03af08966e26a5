"""Slide coarse templates over a level's channels, and keep the peaks.

The sliding is done in 16-bit integers, which is twice as fast as in floats, and good to about four decimals.
`refine` then computes the few peaks that are used again, in floats.
"""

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
from vocus.top_down.appearance.channels import CHANNELS, NO_COLOR, SHARED, UNIT, Channels, band_in
from vocus.top_down.appearance.colors import BINS, look_up

FAINT = 0.15  # no peak is lower; scores run from 0 for background to 1 for the examples

_LOWEST = np.float32(-np.inf)
_STEPS = 128  # of the histogram of ranks, from 0 to 1

# Two channels share a 32-bit lane. The last pair is color, which gray images leave out.
_PAIRS = ((0, 1), (2, 3), (4, SHARED), (5, 6))
_FINER = 32  # steps of typicality for each step of the other channels
_USUAL = (24, 24, 24, 24, 128, NO_COLOR, NO_COLOR, 16 * _FINER)  # value of each channel

# A step multiplies two registers of cells by one weight for each tap, a column of the template. Each tap
# sums in registers of its own, and all must fit beside the cells, the weight and a product.
_TAPS = min((REGISTERS - 4) // 2, 7)


def peaks_of(
    channels: Channels,
    bonuses: Mapping[int, float],
    typicality: Floats,
    templates: Floats,
    biases: Floats,
    count: int | None,
) -> Floats:
    """Local maxima of the best template's response, as rows of x y score template level rank column row.

    It searches the levels in `bonuses`; a rank is a score plus its level's bonus. The best `count`
    are among the rows. `typicality` is (modes, bins) and `templates` is (modes, n, rows, CHANNELS,
    columns). The window's top left cell is at column and row. x y add a fraction, from a parabola
    through the peak.
    """
    modes, turns, height, _, width = templates.shape
    levels = [level for level in bonuses if channels.places[level][2] > width + 1]

    def search(bands: Array) -> Floats:
        extras = np.array([bonuses[level] for level in bands[:, 4].tolist()], np.float32)
        arrays = (channels.shared, channels.colors, typicality, templates, biases)
        return _search_bands(bands, extras, *arrays, len(_PAIRS) - channels.is_gray, count or sys.maxsize)

    return np.concatenate(parallel_map(search, channels.jobs(levels, height + 1, modes * turns)))


def refine(channels: Channels, typicality: Floats, templates: Floats, biases: Floats, peaks: Floats) -> None:
    """Give those of the rows from `peaks_of` that lie in these channels their exact place, score and rank."""
    _refine(channels.table, channels.shared, channels.colors, typicality, templates, biases, peaks)


@kernel
def _search_bands(
    bands: Array,
    bonuses: Floats,
    shared: Array,
    colors: Array,
    typicality: Floats,
    templates: Floats,
    biases: Floats,
    pairs: int,
    count: int,
) -> Floats:
    """Once `count` peaks are known, the worst of them is the least rank that a further peak needs."""
    room = 0
    for index in range(len(bands)):
        _, _, width, _, _, top, bottom = band_in(bands, index)
        room += (bottom - top + 1) * (width + 1) // 4
    found, total = np.empty((room, 8), np.float32), 0
    tally, bar = np.zeros(_STEPS, np.int64), -np.inf
    _, turns, height, _, columns = templates.shape
    weights, offsets, unit = _in_integers(templates, biases, pairs)
    tables, steps = np.empty(typicality.shape, np.uint32), np.float32(UNIT * _FINER)
    for mode in range(len(tables)):
        for color in range(len(tables[mode])):
            tables[mode, color] = np.int32(typicality[mode, color] * steps + np.float32(0.5)) << 16
    for index in range(len(bands)):
        start, _, width, stride, level, top, bottom = band_in(bands, index)
        # The last three rows of responses: a plane for each template, and for several one for the best.
        responses = empty_planes(turns + (turns > 1), 3, width - columns + 1 + LANES)
        line = responses.shape[2] + (columns // LANES + 5) * LANES
        ring = np.zeros((len(shared), height * pairs, line), np.uint32)
        partial = np.zeros((_TAPS, line), np.int32)
        floor, before = max(bar - bonuses[index], FAINT), total
        for row in range(top, bottom + height + 1):
            _pair_up(shared, colors, start + row * stride, width, stride, tables, ring, row % height, pairs)
            y = row - height + 1
            if y >= top:
                _respond(ring, y, weights, offsets, unit, width, partial, responses)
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


@kernel
def _in_integers(templates: Floats, biases: Floats, pairs: int) -> tuple[Array, Floats, np.float32]:
    """The weights as (modes, n, rows, pairs, columns) of two int16, their biases, and what a sum of 1 is."""
    modes, turns, height, _, columns = templates.shape
    values = templates.reshape(-1, CHANNELS, columns)
    unit = 1e-30
    for template in templates.reshape(modes * turns, -1):
        total = 0.0
        for value in template:
            total += abs(value)
            unit = max(unit, abs(value) / 32767, total / 2**23)  # neither a weight nor a sum may overflow
    weights, offsets = np.zeros((modes, turns, height, pairs, columns), np.uint32), biases.copy()
    packed = weights.reshape(-1, pairs, columns)
    for row in range(len(values)):
        for pair in range(len(_PAIRS)):
            for half in range(2):
                channel = _PAIRS[pair][half]
                for column in range(columns):
                    weight = values[row, channel, column] / (_FINER if channel == SHARED else 1)
                    whole = int(np.rint(weight / unit)) if pair < pairs else 0
                    packed[row, min(pair, pairs - 1), column] |= (whole & 0xFFFF) << 16 * half
                    # The bias makes up for what is lost, at the channel's usual value.
                    offsets[row // height % turns] += (weight - whole * unit) * _USUAL[channel]
    return weights, offsets, np.float32(unit)


@kernel(allocates=False)
def _pair_up(
    shared: Array,
    colors: Array,
    at: int,
    width: int,
    stride: int,
    tables: Array,
    ring: Array,
    slot: int,
    pairs: int,
) -> None:
    """Put a row of cells, which starts `at`, into each mode's ring of the latest rows."""
    modes, lines, length = ring.shape
    for mode in range(modes):
        source, goal = mode * shared.shape[1] + SHARED * at, (mode * lines + slot * pairs) * length
        for pair in range(pairs):
            first, second = _PAIRS[pair]
            for x in range(0, width, LANES):
                if second == SHARED:  # bins past the row's end may hold anything
                    bins = simd.minimum(simd.load(colors, mode * colors.shape[1] + at + x, LANES), BINS - 1)
                    upper = look_up(tables[mode], bins, pairs < len(_PAIRS))
                else:
                    upper = _bytes(shared, source + second * stride + x) << 16
                simd.store(
                    ring, goal + pair * length + x, _bytes(shared, source + first * stride + x) | upper
                )


@kernel(inline=True, allocates=False)
def _bytes(shared: Array, at: int) -> Any:
    return simd.convert(simd.load(shared, at, LANES), np.uint32)


@kernel(allocates=False)
def _respond(
    ring: Array,
    y: int,
    weights: Array,
    biases: Floats,
    unit: np.float32,
    width: int,
    partial: Array,
    out: Floats,
) -> None:
    """Each template's response to the windows whose top row is `y`, and the best of them."""
    modes, turns, height, pairs, columns = weights.shape
    groups, stride = (columns + _TAPS - 1) // _TAPS, out.shape[2]
    best = (3 * turns + y % 3) * stride
    for turn in range(turns):
        start = (3 * turn + y % 3) * stride
        bias = simd.splat(biases[turn], LANES)
        for mode in range(modes):
            for group in range(groups):
                first, last = columns * group // groups, columns * (group + 1) // groups
                _weigh_columns(
                    ring[mode], y % height * pairs, weights[mode, turn], first, last - first, width, partial
                )
                for x in range(0, stride, LANES):
                    total = simd.load(partial, x + first, LANES)
                    for tap in range(1, last - first):
                        total += simd.load(partial, tap * partial.shape[1] + x + first + tap, LANES)
                    before = simd.load(out, start + x, LANES) if mode or group else bias
                    simd.store(
                        out, start + x, simd.multiply_add(simd.convert(total, np.float32), unit, before)
                    )
        for x in range(0, stride if turns > 1 else 0, LANES):
            value = simd.load(out, start + x, LANES)
            simd.store(out, best + x, simd.maximum(value, simd.load(out, best + x, LANES)) if turn else value)


@kernel(allocates=False)
def _weigh_columns(
    ring: Array, top: int, weights: Array, first: int, taps: int, width: int, out: Array
) -> None:
    """Run `_weigh_taps` with a constant number of taps, so that its loop is compiled without branches."""
    if taps == 7 and _TAPS == 7:
        _weigh_taps(ring, top, weights, first, 7, width, out)
    elif taps == 6:
        _weigh_taps(ring, top, weights, first, 6, width, out)
    elif taps == 5:
        _weigh_taps(ring, top, weights, first, 5, width, out)
    elif taps == 4:
        _weigh_taps(ring, top, weights, first, 4, width, out)
    else:
        _weigh_taps(ring, top, weights, first, 3, width, out)


@kernel(inline=True, allocates=False)
def _weigh_taps(ring: Array, top: int, weights: Array, first: int, taps: int, width: int, out: Array) -> None:
    """Three to seven template columns against every column of cells: a load feeds them all."""
    (lines, stride), columns = ring.shape, weights.shape[2]
    nothing = simd.reinterpret(simd.splat(np.uint32(0), REGISTER_LANES), np.int16)
    zeros = simd.products(nothing, nothing), simd.products(nothing, nothing)
    for x in range(0, width, 2 * REGISTER_LANES):
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = zeros
        at = first
        for start, stop in ((top, lines), (0, top)):  # the ring holds the newest row in place of the oldest
            for line in range(start, stop):
                cells = _halves(ring, line * stride + x), _halves(ring, line * stride + x + REGISTER_LANES)
                s0 = _added(s0, cells, weights, at)
                s1 = _added(s1, cells, weights, at + 1)
                s2 = _added(s2, cells, weights, at + 2)
                s3 = _added(s3, cells, weights, at + 3) if taps > 3 else s3
                s4 = _added(s4, cells, weights, at + 4) if taps > 4 else s4
                s5 = _added(s5, cells, weights, at + 5) if taps > 5 else s5
                s6 = _added(s6, cells, weights, at + 6) if taps > 6 else s6
                at += columns
        for tap, sums in enumerate((s0, s1, s2, s3, s4, s5, s6)):
            if tap < taps:
                simd.store(out, tap * stride + x, simd.join(simd.pair_sums(sums[0]), simd.pair_sums(sums[1])))


@kernel(inline=True, allocates=False)
def _halves(ring: Array, at: int) -> Any:
    return simd.reinterpret(simd.load(ring, at, REGISTER_LANES), np.int16)


@kernel(inline=True, allocates=False)
def _added(sums: Any, cells: Any, weights: Array, at: int) -> Any:
    pair = simd.reinterpret(simd.splat(simd.item(weights, at), REGISTER_LANES), np.int16)
    return sums[0] + simd.products(cells[0], pair), sums[1] + simd.products(cells[1], pair)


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
            turn = max(last - 1, 0)
            while turn and responses[turn, own, x] != best[own, x]:
                turn -= 1
            cross = best[own, x], best[own, x - 1], best[own, x + 1], best[above, x], best[below, x]
            found[total, 6], found[total, 7] = x, y
            _note_peak(found[total], cross, turn)
            total += 1
    return total


@kernel
def _refine(
    places: Array,
    shared: Array,
    colors: Array,
    typicality: Floats,
    templates: Floats,
    biases: Floats,
    peaks: Floats,
) -> None:
    """Copy each peak's window with a cell around it, so that a response is one long dot product."""
    modes, turns, height, _, columns = templates.shape
    pitch, line = columns + 2, CHANNELS * (columns + 2)
    length = (height * line + LANES - 1) // LANES * LANES
    padded = np.zeros((turns, modes, length), np.float32)
    for mode in range(modes):
        for turn in range(turns):
            for row in range(height * CHANNELS):
                weights = templates[mode, turn, row // CHANNELS, row % CHANNELS]
                for column in range(columns):
                    padded[turn, mode, row * pitch + column] = weights[column]
    patch = np.zeros((modes, length + 2 * line + LANES), np.float32)
    for index in range(len(peaks)):
        peak = peaks[index]
        for place in range(len(places)):
            if places[place, 4] == peak[4]:
                start, stride, x, y = places[place, 0], places[place, 3], int(peak[6]), int(peak[7])
                block = start + (y - 1) * stride, x - 1, stride, height + 2, pitch
                _copy_cells(shared, colors, typicality, block, patch)
                cross, turn = _best_responses(patch, line, padded, biases)
                peak[5] -= peak[2]
                _note_peak(peak, cross, turn)
                peak[5] += peak[2]


@kernel(allocates=False)
def _copy_cells(shared: Array, colors: Array, typicality: Floats, block: Any, out: Floats) -> None:
    at, x, stride, rows, pitch = block
    for mode in range(len(out)):
        for row in range(rows):
            start, goal = at + row * stride, mode * out.shape[1] + row * CHANNELS * pitch
            for channel in range(SHARED):
                source = mode * shared.shape[1] + SHARED * start + channel * stride + x
                for column in range(0, pitch, LANES):
                    values = simd.convert(_bytes(shared, source + column), np.float32)
                    simd.store(out, goal + channel * pitch + column, values)
            for column in range(pitch):
                typical = typicality[mode, colors[mode, start + x + column]]
                out[mode, (row * CHANNELS + SHARED) * pitch + column] = typical * np.float32(UNIT)


@kernel(allocates=False)
def _best_responses(patch: Floats, line: int, templates: Floats, biases: Floats) -> Any:
    """The best template's response in the middle, left, right, above and below, and the middle's template."""
    turns, modes, length = templates.shape
    best, chosen = (_LOWEST, _LOWEST, _LOWEST, _LOWEST, _LOWEST), 0
    for turn in range(turns):
        middle = left = right = above = below = simd.splat(np.float32(0), LANES)
        for mode in range(modes):
            for at in range(0, length, LANES):
                weights = simd.load(templates, (turn * modes + mode) * length + at, LANES)
                start = mode * patch.shape[1] + at
                middle = simd.multiply_add(simd.load(patch, start + line + 1, LANES), weights, middle)
                left = simd.multiply_add(simd.load(patch, start + line, LANES), weights, left)
                right = simd.multiply_add(simd.load(patch, start + line + 2, LANES), weights, right)
                above = simd.multiply_add(simd.load(patch, start + 1, LANES), weights, above)
                below = simd.multiply_add(simd.load(patch, start + 2 * line + 1, LANES), weights, below)
        bias = biases[turn]
        chosen = turn if simd.total(middle) + bias >= best[0] else chosen
        best = (
            max(best[0], simd.total(middle) + bias),
            max(best[1], simd.total(left) + bias),
            max(best[2], simd.total(right) + bias),
            max(best[3], simd.total(above) + bias),
            max(best[4], simd.total(below) + bias),
        )
    return best, chosen


@kernel(inline=True, allocates=False)
def _note_peak(peak: Floats, cross: Any, turn: int) -> None:
    score, left, right, above, below = cross
    (shift_x, rise_x), (shift_y, rise_y) = _vertex(left, score, right), _vertex(above, score, below)
    peak[0], peak[1] = peak[6] + shift_x, peak[7] + shift_y
    peak[2], peak[3] = score + (rise_x + rise_y) / 2, turn


@kernel(inline=True)
def _vertex(before: float, value: float, after: float) -> tuple[float, float]:
    """How far the top of the parabola through three values lies from the middle one, and twice its rise."""
    slope = (after - before) / 2
    shift = min(max(slope / (max((value - after) + (value - before), 0) + 1e-9), -0.5), 0.5)
    return shift, shift * slope
