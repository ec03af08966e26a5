"""Slide coarse templates over a level's channels, and keep the peaks."""

import numpy as np

from vocus import simd
from vocus.arrays import Array, Floats
from vocus.imaging.planes import empty_planes
from vocus.jit import kernel
from vocus.simd import LANES
from vocus.target.appearance.channels import CHANNELS, SHARED, UNIT, Channels, bands
from vocus.threads import parallel_map

_WIDE = 2 * LANES
_TAPS = 7  # template columns summed at once, each in its own registers


def peaks_of(
    modes: list[Channels], typicality: Floats, templates: Floats, biases: Floats, floor: float
) -> Floats:
    """Local maxima above `floor` of the best template's response, as rows of x y score template.

    `typicality` is (modes, bins) and `templates` is (n, modes, rows, CHANNELS, columns). x y is the
    window's top left cell, with a fraction from a parabola through the peak.
    """
    count, _, height, _, width = templates.shape
    rows, columns = len(modes[0].shared) - height + 1, modes[0].width - width + 1
    if min(rows, columns) < 3:
        return np.empty((0, 4), np.float32)
    padded = np.zeros((*templates.shape[:-1], -(-width // _TAPS) * _TAPS), np.float32)
    padded[..., :width] = templates

    def search(band: tuple[int, int]) -> Floats:
        top, bottom = band[0], band[1] + 2  # with the rows above and below
        responses = _filled(biases, bottom - top, columns)
        for index, mode in enumerate(modes):
            weights = np.ascontiguousarray(padded[:, index])
            _respond(mode.shared, mode.colors, mode.width, typicality[index], weights, top, responses)
        return _local_maxima(responses, columns, top, floor)

    return np.concatenate(parallel_map(search, bands(rows - 2, columns * count)))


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
    count, height, _, taps = templates.shape
    ring = empty_planes(height, CHANNELS, out.shape[2] + taps + 2 * _WIDE)
    partial = empty_planes(1, _TAPS, ring.shape[2])[0]
    for cell in range(0, ring.size, LANES):
        simd.store(ring, cell, simd.splat(np.float32(0), LANES))
    for row in range(out.shape[1] + height - 1):
        _widen(shared[top + row], colors[top + row], width, typicality, ring[row % height])
        y = row - height + 1
        for index in range(count if y >= 0 else 0):
            for first in range(0, taps, _TAPS):
                _weigh_columns(ring, y, templates[index], first, width, partial)
                _add_shifted(partial, first, width, out[index, y])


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
def _weigh_columns(ring: Floats, y: int, template: Floats, first: int, width: int, out: Floats) -> None:
    """Each of seven template columns against every column of cells: each load feeds seven sums."""
    height, stride = len(ring), ring.shape[2]
    for x in range(0, width, _WIDE):
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = simd.splat(np.float32(0), _WIDE)
        slot = y % height
        for row in range(height):
            for channel in range(CHANNELS):
                cells = simd.load(ring, (slot * CHANNELS + channel) * stride + x, _WIDE)
                weights = template[row, channel, first:]
                s0 = simd.multiply_add(cells, weights[0], s0)
                s1 = simd.multiply_add(cells, weights[1], s1)
                s2 = simd.multiply_add(cells, weights[2], s2)
                s3 = simd.multiply_add(cells, weights[3], s3)
                s4 = simd.multiply_add(cells, weights[4], s4)
                s5 = simd.multiply_add(cells, weights[5], s5)
                s6 = simd.multiply_add(cells, weights[6], s6)
            slot = slot + 1 if slot + 1 < height else 0
        for tap, sums in enumerate((s0, s1, s2, s3, s4, s5, s6)):
            simd.store(out, tap * stride + x, sums)
    for tap in range(_TAPS):  # read by the padding of a template whose width is no multiple of seven
        simd.store(out, tap * stride + width, simd.splat(np.float32(0), LANES))


@kernel(allocates=False)
def _add_shifted(partial: Floats, first: int, width: int, out: Floats) -> None:
    for x in range(0, min(len(out), width), LANES):
        total = simd.load(out, x, LANES)
        for tap in range(_TAPS):
            total += simd.load(partial[tap], x + first + tap, LANES)
        simd.store(out, x, total)


@kernel
def _local_maxima(responses: Floats, width: int, top: int, floor: float) -> Floats:
    count, height, stride = responses.shape
    best = responses[0]
    if count > 1:
        best = empty_planes(1, height, stride)[0]
        for cell in range(0, best.size, LANES):
            value = simd.load(responses[0], cell, LANES)
            for index in range(1, count):
                value = simd.maximum(simd.load(responses[index], cell, LANES), value)
            simd.store(best, cell, value)
    found, total = np.empty((height * (width + 2) // 4, 4), np.float32), 0
    for y in range(1, height - 1):
        for start in range(1, width - 1, LANES):
            lanes = _peak_lanes(best, y * stride + start, floor)
            for x in range(start, min(start + LANES, width - 1) if lanes else 0):
                if (lanes >> (x - start)) & 1:
                    _describe_peak(responses, best, x, y, top, found[total])
                    total += 1
    return found[:total]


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
