"""Image pyramids on stacks of planes. A cell's center is the center of the four cells below it."""

from typing import Any

import numpy as np

from vocus.imaging.planes import empty_planes, repeat_edges
from vocus.kernels import simd
from vocus.kernels.arrays import Array, Floats, Mask, Pixels, frozen
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES
from vocus.kernels.threads import parallel_map

_BYTES_PER_JOB = 4 << 20  # smaller images are done before another thread wakes


def block_means(pixels: Pixels, block: int, shape: tuple[int, int], rows: range | None = None) -> Floats:
    """One plane per channel, of the means of `shape` square blocks spread evenly over the image.

    `block` is a power of two, at most 256 and at most the image's shorter side. With `rows`, the
    planes hold only those.
    """
    first, stop = (0, shape[0]) if rows is None else (rows.start, rows.stop)
    channels = pixels.size // (pixels.shape[0] * pixels.shape[1])
    planes, lines = empty_planes(channels, stop - first, shape[1]), pixels.reshape(len(pixels), -1)
    if pixels.size < 2 * _BYTES_PER_JOB:
        _block_means(lines, block, *shape, first, stop, first, planes)
    else:
        step = max(shape[0] * _BYTES_PER_JOB // pixels.size, 1)
        parallel_map(
            lambda top: _block_means(lines, block, *shape, top, min(top + step, stop), first, planes),
            range(first, stop, step),
        )
    return planes


def visible_block_means(pixels: Pixels, mask: Mask, block: int, shape: tuple[int, int]) -> Floats:
    """`block_means` of the pixels under `mask`, continued smoothly where it hides them."""
    visible = np.empty_like(pixels)
    _hide(pixels.reshape(mask.size, -1), frozen(mask.reshape(-1)), visible.reshape(-1))
    parts = [block_means(frozen(part), block, shape) for part in (visible, mask.view(np.uint8))]
    return _fill_holes(np.concatenate(parts), shape[1])[:-1]


def _fill_holes(planes: Floats, width: int) -> Floats:
    """Divide by the coverage, the last plane; where there is little, take the next level's values."""
    coarser = np.zeros_like(planes)
    if max(planes.shape[1], width) > 1 and planes[-1, :, :width].min() < 0.25:
        double(_fill_holes(halve(planes, width), (width + 1) // 2), (width + 1) // 2, coarser)
        _blend_by_coverage(planes.reshape(len(planes), -1), coarser.reshape(len(planes), -1), 0.25)
    else:
        _blend_by_coverage(planes.reshape(len(planes), -1), coarser.reshape(len(planes), -1), 1e-12)
    return planes


@kernel
def _blend_by_coverage(planes: Floats, coarser: Floats, enough: float) -> None:
    for x in range(0, planes.shape[1], LANES):
        coverage = simd.load(planes[-1], x, LANES)
        gain = 1 / simd.maximum(coverage, enough)
        for index in range(len(planes) - 1):
            rest = (1 - coverage * gain) * simd.load(coarser[index], x, LANES)
            simd.store(planes[index], x, simd.load(planes[index], x, LANES) * gain + rest)


@kernel
def _hide(pixels: Pixels, mask: Mask, out: Pixels) -> None:
    flat = pixels.reshape(-1)
    if pixels.shape[1] == 1:
        for index in range(len(mask)):
            out[index] = flat[index] * mask[index]
    else:
        for index in range(len(mask)):
            for channel in range(3):
                out[3 * index + channel] = flat[3 * index + channel] * mask[index]


@kernel
def _block_means(
    lines: Pixels, block: int, rows: int, width: int, top: int, bottom: int, first: int, out: Floats
) -> None:
    """Fill the rows from `top` to `bottom` of a grid of `rows`. `out` begins at its row `first`."""
    channels, height, stride = out.shape
    length = lines.shape[1]
    starts = np.empty(stride, np.int32)
    for x in range(stride):
        starts[x] = min(x, width - 1) * (length // channels - block) // max(width - 1, 1) * channels
    columns = np.zeros(length + LANES, np.uint16)
    sums = np.zeros(length + 3 * block + 2 * LANES, np.int32)
    cells = np.empty(4 * stride, np.int32)
    for y in range(top - first, bottom - first):
        _sum_lines(lines, (first + y) * (len(lines) - block) // max(rows - 1, 1), block, columns)
        for x in range(0, length, LANES):
            simd.store(sums, x, simd.convert(simd.load(columns, x, LANES), np.int32))
        reach = channels
        while reach < block * channels:  # each pass doubles the run of pixels that a sum covers
            for x in range(0, length, LANES):
                simd.store(sums, x, simd.load(sums, x, LANES) + simd.load(sums, x + reach, LANES))
            reach *= 2
        for x in range(stride):
            simd.store(cells, 4 * x, simd.load(sums, starts[x], 4))
        for x in range(0, stride, LANES):
            means = simd.convert(simd.load(cells, 4 * x, 64), np.float32) * (1 / (block * block))
            simd.store(out, y * stride + x, simd.pick(means, 0, 64, 4))
            if channels == 3:
                simd.store(out, (height + y) * stride + x, simd.pick(means, 1, 64, 4))
                simd.store(out, (2 * height + y) * stride + x, simd.pick(means, 2, 64, 4))


@kernel(inline=True)
def _sum_lines(lines: Pixels, first: int, count: int, sums: Array) -> None:
    length = lines.shape[1]
    whole = length - length % 32
    for line in range(first, first + count, 4):
        last = min(line + 4, first + count)
        for x in range(0, whole, 32):
            total = simd.load(sums, x, 32) * (line > first)
            for row in range(4):  # a fixed count, so that the compiler unrolls it
                if line + row < last:
                    total += simd.convert(simd.load(lines, (line + row) * length + x, 32), np.uint16)
            simd.store(sums, x, total)
    for x in range(whole, length):
        sums[x] = 0
        for row in range(first, first + count):
            sums[x] += lines[row, x]


@kernel
def halve(planes: Floats, width: int) -> Floats:
    """Blur by the binomial [1 3 3 1] / 8 and keep one cell in four. Odd sides round up."""
    count, height, stride = planes.shape
    out = empty_planes(count, (height + 1) // 2, (width + 1) // 2)
    rows, out_stride = out.shape[1:]
    line = np.zeros(2 * out_stride + 3 * LANES, np.float32)
    for index in range(count):
        for y in range(rows):
            base = index * height
            above, upper = (base + max(2 * y - 1, 0)) * stride, (base + 2 * y) * stride
            lower = (base + min(2 * y + 1, height - 1)) * stride
            below = (base + min(2 * y + 2, height - 1)) * stride
            for x in range(0, stride, LANES):
                inner = simd.load(planes, upper + x, LANES) + simd.load(planes, lower + x, LANES)
                outer = simd.load(planes, above + x, LANES) + simd.load(planes, below + x, LANES)
                simd.store(line, LANES + x, simd.multiply_add(inner, 3, outer))
            repeat_edges(line, LANES, width)
            for x in range(0, out_stride, LANES):
                left, right = simd.load(line, LANES - 1 + 2 * x, 32), simd.load(line, LANES + 1 + 2 * x, 32)
                inner = simd.pick(left, 1, 32, 2) + simd.pick(right, 0, 32, 2)
                outer = simd.pick(left, 0, 32, 2) + simd.pick(right, 1, 32, 2)
                simd.store(
                    out, (index * rows + y) * out_stride + x, simd.multiply_add(inner, 3, outer) * (1 / 64)
                )
    return out


@kernel
def double(planes: Floats, width: int, out: Floats) -> None:
    """Interpolate planes of this `width` bilinearly into `out`, the level below."""
    count, height, stride = planes.shape
    rows, out_stride = out.shape[1:]
    length = stride + 2 * LANES
    framed = np.empty(height * length, np.float32)
    for index in range(count):
        for y in range(height):
            for x in range(0, stride, LANES):
                simd.store(
                    framed,
                    y * length + LANES + x,
                    simd.load(planes, (index * height + y) * stride + x, LANES),
                )
            repeat_edges(framed, y * length + LANES, width)
        for x in range(0, out_stride, LANES):  # down each strip of columns, keeping two widened rows
            here = above = _widened(framed, LANES + x // 2)
            cell = index * rows * out_stride + x
            for y in range(height):
                below = _widened(framed, min(y + 1, height - 1) * length + LANES + x // 2)
                simd.store(out, cell + 2 * y * out_stride, simd.multiply_add(here, 3, above))
                if 2 * y + 1 < rows:
                    simd.store(out, cell + (2 * y + 1) * out_stride, simd.multiply_add(here, 3, below))
                above, here = here, below


@kernel(inline=True)
def _widened(line: Floats, x: int) -> Any:
    """A quarter of the 16 values that lie between and around the 8 from `x` on."""
    near = simd.load(line, x, 8) * 3
    return simd.interleave(near + simd.load(line, x - 1, 8), near + simd.load(line, x + 1, 8)) * (1 / 16)
