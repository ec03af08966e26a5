"""Finds the scale of the object in a box, in pixels per meter, from a scan's scale at each pixel."""

import numpy as np

from vocus.kernels.arrays import Array, Boxes, Floats
from vocus.kernels.jit import kernel

_SIDE = 5  # places across a box at which it is read
_INFINITY = 0x7F800000  # the bits of that float32


def scales_at(boxes: Boxes, pixels_per_meter: Floats) -> Array:
    """The pixels per meter of each box, or NaN where it holds no return.

    The background may show through an object, so a value among the nearest fifth is taken.
    """
    scales = np.empty(len(boxes))
    _read_scales(np.array(boxes, np.float64, order="C"), pixels_per_meter, scales)
    return scales


def farthest_in_rows(pixels_per_meter: Floats) -> Floats:
    """Each row's least scale above 0, or infinity if it has no return."""
    least = np.empty(len(pixels_per_meter), np.float32)
    _least_above_zero(pixels_per_meter.view(np.uint32), least.view(np.uint32))
    return least


@kernel(allocates=False)
def _least_above_zero(bits: Array, out: Array) -> None:
    """Positive floats are ordered as their bits are, and a loop over integers vectorizes."""
    for y in range(len(bits)):
        least = np.uint32(_INFINITY - 1)
        for x in range(bits.shape[1]):
            least = min(least, np.uint32(bits[y, x] - 1))  # 0 becomes the largest
        out[y] = least + 1


@kernel
def _read_scales(boxes: Boxes, pixels_per_meter: Floats, scales: Array) -> None:
    """Keep each box's largest readings in order by min and max: no branches, and all boxes at once."""
    height, width = pixels_per_meter.shape
    columns, rows = np.empty((_SIDE, len(boxes)), np.uint32), np.empty((_SIDE, len(boxes)), np.uint32)
    for step in range(_SIDE):
        share = 0.2 + 0.6 * step / (_SIDE - 1)
        for index in range(len(boxes)):
            x = boxes[index, 0] + (boxes[index, 2] - boxes[index, 0]) * share
            y = boxes[index, 1] + (boxes[index, 3] - boxes[index, 1]) * share
            columns[step, index] = min(max(int(x), 0), width - 1)
            rows[step, index] = min(max(int(y), 0), height - 1)
    nearest_first = np.zeros((_SIDE * _SIDE // 5 + 1, len(boxes)), np.float32)
    values, counts = np.empty(len(boxes), np.float32), np.zeros(len(boxes), np.int32)
    for place in range(_SIDE * _SIDE):
        xs, ys = columns[place % _SIDE], rows[place // _SIDE]
        for index in range(len(boxes)):
            value = pixels_per_meter[ys[index], xs[index]]
            values[index] = value if value > 0 else 0
            counts[index] += value > 0
        for rank in range(len(nearest_first)):
            kept = nearest_first[rank]
            for index in range(len(boxes)):
                kept[index], values[index] = max(kept[index], values[index]), min(kept[index], values[index])
    for index in range(len(boxes)):
        scales[index] = nearest_first[counts[index] // 5, index] if counts[index] else np.nan
