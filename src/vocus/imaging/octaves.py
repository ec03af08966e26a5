"""A pyramid of packed pixels, for work that reads whole pixels at scattered places.

A pixel is one uint32 of red, green, blue and gray, lowest byte first. Rows repeat their end pixels
once on the left and twice on the right, start on a cache line, and have slack for a vector to run past them.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from vocus.kernels import simd
from vocus.kernels.arrays import Array, Pixels, frozen
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES
from vocus.kernels.threads import parallel_map

RED, GREEN, BLUE, GRAY = 0, 8, 16, 24  # shifts

FINEST = -2  # level

_SMALLEST = 4  # pixels on the top octave's shorter side
_PIXELS_PER_JOB = 2 << 20


class Layout(NamedTuple):
    """Where one image lies in a buffer."""

    start: int  # of its first pixel
    height: int
    width: int
    stride: int

    @property
    def end(self) -> int:
        """Where the next image may start."""
        return self.start + self.height * self.stride


class Octaves:
    """An image reduced by `2**first`, then halved again and again, all in one buffer."""

    def __init__(self, pixels: Pixels, first: int = 0) -> None:
        self.first, self.is_gray = first, pixels.ndim == 2
        self.layouts, self.table = _layouts(-(-pixels.shape[0] >> first), -(-pixels.shape[1] >> first))
        last = self.layouts[-1]
        room = np.empty(last.end + last.stride + LANES, np.uint32)  # sampling may read one row too many
        self.buffer = room[-room.ctypes.data // 4 % LANES :]
        self._fill(pixels)

    @property
    def levels(self) -> range:
        """The levels that `rows_of` can give. Those below 0 enlarge the image."""
        return range(2 * self.first or FINEST, 2 * (self.first + len(self.layouts)))

    def _fill(self, pixels: Pixels) -> None:
        lines, rows = pixels.reshape(len(pixels), -1), self.layouts[0].height
        step = max(rows * _PIXELS_PER_JOB // (pixels.shape[0] * pixels.shape[1]), 1)

        def pack(top: int) -> None:
            width, bottom = pixels.shape[1], min(top + step, rows)
            strip = np.empty((width + 4 * LANES) << self.first, np.uint32)
            _pack(lines, width, self.first, top, bottom, strip, self.buffer, self.table[0])

        parallel_map(pack, range(0, rows, step))
        _halve_all(self.buffer, self.table)


def shape_at(layouts: tuple[Layout, ...], first: int, level: int) -> tuple[int, int]:
    """The height and width of a level of the octaves with these layouts."""
    _, height, width, _ = layouts[max(level // 2 - first, 0)]
    if level < 0:
        height, width = 2 * height, 2 * width
    return ((2 * height + 1) // 3, (2 * width + 1) // 3) if level % 2 else (height, width)


def shrinkage(level: Any) -> Any:
    """Image pixels per pixel of a level: 0.5, 0.75, then from level 0 on 1, 1.5, 2, 3, 4, 6 and so on."""
    return 2.0 ** (level // 2) * (1 + level % 2 / 2)


@lru_cache(maxsize=64)
def _layouts(height: int, width: int) -> tuple[tuple[Layout, ...], Array]:
    """Each octave's layout, and the same as a table for kernels."""
    layouts: list[Layout] = []
    while True:
        layouts.append(
            Layout(layouts[-1].end if layouts else LANES, height, width, (width // LANES + 4) * LANES)
        )
        if min(height, width) <= _SMALLEST:
            return tuple(layouts), frozen(np.array(layouts, np.int64))
        height, width = (height + 1) // 2, (width + 1) // 2


@kernel
def rows_of(
    buffer: Array, table: Array, first: int, level: int, top: int, bottom: int
) -> tuple[Array, Layout]:
    """A buffer and layout in which these rows of a level can be read, as far as it has them."""
    layout = layout_in(table, max(level // 2 - first, 0))
    if level < 0:
        start, stop = (top // 2 * 3, bottom * 3 // 2 + 2) if level % 2 else (top, bottom)
        doubled, goal, start, stop = _band(2 * layout.height, 2 * layout.width, start, stop)
        _double(buffer, layout, doubled, goal, start, stop)
        buffer, layout = doubled, goal
    if level % 2:
        smaller, goal, top, bottom = _band(
            (2 * layout.height + 1) // 3, (2 * layout.width + 1) // 3, top, bottom
        )
        _two_thirds(buffer, layout, smaller, goal, top, bottom)
        buffer, layout = smaller, goal
    return buffer, layout


@kernel(inline=True, allocates=False)
def layout_in(table: Array, octave: int) -> Layout:
    """A row of `Octaves.table`."""
    return Layout(table[octave, 0], table[octave, 1], table[octave, 2], table[octave, 3])


@kernel
def _band(height: int, width: int, top: int, bottom: int) -> tuple[Array, Layout, int, int]:
    """Room for some rows of an image, under a layout that counts from its row 0."""
    top, bottom, stride = max(top, 0), min(bottom, height), (width // LANES + 4) * LANES
    room = np.empty((bottom - top) * stride + 4 * LANES, np.uint32)
    return room, Layout(LANES - top * stride, height, width, stride), top, bottom


@kernel(inline=True)
def row_of(layout: Layout, y: int) -> int:
    """Where a row starts. Those outside the image repeat its first and last."""
    return layout.start + min(max(y, 0), layout.height - 1) * layout.stride


@kernel(inline=True)
def component(pixels: Any, shift: int) -> Any:
    """One byte of each packed pixel, as float32."""
    return simd.convert(simd.reinterpret((pixels >> shift) & 255, np.int32), np.float32)


@kernel(inline=True)
def block_mean(upper: Any, lower: Any) -> Any:
    """16 packed means of the 2×2 blocks in two rows of 32 pixels."""
    left = _widened(simd.pick(upper, 0, 32, 2)) + _widened(simd.pick(lower, 0, 32, 2))
    right = _widened(simd.pick(upper, 1, 32, 2)) + _widened(simd.pick(lower, 1, 32, 2))
    return _narrowed((left + right + 2) >> 2)


@kernel(inline=True)
def _widened(pixels: Any) -> Any:
    """The bytes of 16 pixels as 16-bit numbers: the even ones, then the odd ones, which takes no shuffle."""
    pairs = simd.reinterpret(pixels, np.uint16)
    return simd.join(pairs & 255, pairs >> 8)


@kernel(inline=True)
def _narrowed(values: Any) -> Any:
    """The reverse of `_widened`."""
    return simd.reinterpret(simd.pick(values, 0, 32, 1) | simd.pick(values, 32, 64, 1) << 8, np.uint32)


@kernel(allocates=False)
def _repeat_ends(buffer: Array, row: int, width: int) -> None:
    buffer[row - 1] = buffer[row]
    buffer[row + width] = buffer[row + width + 1] = buffer[row + width - 1]


@kernel(allocates=False)
def _pack_row(line: Pixels, width: int, buffer: Array, row: int) -> None:
    out = buffer[row:]
    if len(line) == width:
        for x in range(width):
            out[x] = line[x] * 0x01010101
    else:
        for x in range(width):
            red, green, blue = line[3 * x], line[3 * x + 1], line[3 * x + 2]
            gray = np.uint16(77 * red + 150 * green + 29 * blue + 128) >> 8
            out[x] = red | (green << GREEN) | (blue << BLUE) | (gray << GRAY)
    _repeat_ends(buffer, row, width)


@kernel(allocates=False)
def _halve_row(source: Array, upper: int, lower: int, width: int, out: Array, row: int) -> None:
    for x in range(0, width, LANES):
        mean = block_mean(simd.load(source, upper + 2 * x, 32), simd.load(source, lower + 2 * x, 32))
        simd.store(out, row + x, mean)
    _repeat_ends(out, row, width)


@kernel(allocates=False)
def _pack(
    lines: Pixels, width: int, first: int, top: int, bottom: int, strip: Array, out: Array, layout: Array
) -> None:
    """Fill rows of the first octave. The finer ones exist only a few rows at a time, in `strip`."""
    stride = len(strip) >> first
    for y in range(top, bottom):
        row = layout[0] + y * layout[3]
        rows, columns = min(1 << first, len(lines) - (y << first)), width
        for index in range(rows):
            goal, start = (strip, 1 + index * stride) if first else (out, row)
            _pack_row(lines[(y << first) + index], width, goal, start)
        for octave in range(1, first + 1):
            columns = (columns + 1) // 2
            for index in range((rows + 1) // 2):
                upper, lower = 1 + 2 * index * stride, 1 + min(2 * index + 1, rows - 1) * stride
                goal, start = (strip, 1 + index * stride) if octave < first else (out, row)
                _halve_row(strip, upper, lower, columns, goal, start)
            rows = (rows + 1) // 2


@kernel(allocates=False)
def _halve_all(buffer: Array, table: Array) -> None:
    for octave in range(1, len(table)):
        source, goal = layout_in(table, octave - 1), layout_in(table, octave)
        for y in range(goal.height):
            upper, lower = row_of(source, 2 * y), row_of(source, 2 * y + 1)
            _halve_row(buffer, upper, lower, goal.width, buffer, row_of(goal, y))


@kernel(allocates=False)
def _two_thirds(buffer: Array, source: Layout, out: Array, goal: Layout, top: int, bottom: int) -> None:
    """Area means: of three pixels, each outer one joins half of the middle one."""
    for y in range(top, bottom):
        outer, middle = row_of(source, y // 2 * 3 + 2 * (y % 2)), row_of(source, y // 2 * 3 + 1)
        row = row_of(goal, y)
        for x in range(0, goal.width, 2 * LANES):
            near, far = simd.load(buffer, outer + x // 2 * 3, 48), simd.load(buffer, middle + x // 2 * 3, 48)
            left = _widened(simd.pick(near, 0, 48, 3)) * 2 + _widened(simd.pick(far, 0, 48, 3))
            center = _widened(simd.pick(near, 1, 48, 3)) * 2 + _widened(simd.pick(far, 1, 48, 3))
            right = _widened(simd.pick(near, 2, 48, 3)) * 2 + _widened(simd.pick(far, 2, 48, 3))
            simd.store(out, row + x, simd.interleave(_ninth(left * 2 + center), _ninth(right * 2 + center)))
        _repeat_ends(out, row, goal.width)


@kernel(allocates=False)
def _double(buffer: Array, source: Layout, out: Array, goal: Layout, top: int, bottom: int) -> None:
    """Bilinear: a new pixel lies a quarter of the way to its neighbors."""
    for y in range(top, bottom):
        near, far, row = row_of(source, y // 2), row_of(source, y // 2 + y % 2 * 2 - 1), row_of(goal, y)
        for x in range(0, source.width, LANES):
            center = _between(buffer, near + x, far + x) * 3 + 8
            left = _narrowed((center + _between(buffer, near + x - 1, far + x - 1)) >> 4)
            right = _narrowed((center + _between(buffer, near + x + 1, far + x + 1)) >> 4)
            simd.store(out, row + 2 * x, simd.interleave(left, right))
        _repeat_ends(out, row, goal.width)


@kernel(inline=True)
def _between(buffer: Array, near: int, far: int) -> Any:
    return _widened(simd.load(buffer, near, LANES)) * 3 + _widened(simd.load(buffer, far, LANES))


@kernel(inline=True)
def _ninth(sums: Any) -> Any:
    return _narrowed((sums * 28 + (sums >> 1) - (sums >> 4) + 128) >> 8)  # 256 / 9 is 28.44
