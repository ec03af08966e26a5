"""How large a meter appears at the object in a box."""

import numpy as np

from vocus.kernels.arrays import Array, Boxes, Floats
from vocus.kernels.jit import kernel

_SIDE = 5  # places across a box at which it is read


def scales_at(boxes: Boxes, pixels_per_meter: Floats) -> Array:
    """The pixels per meter of each box, or NaN where it holds no return.

    The background may show through an object, so a value among the nearest fifth is taken.
    """
    scales = np.empty(len(boxes))
    _read_scales(np.array(boxes, np.float64, order="C"), pixels_per_meter, scales)
    return scales


@kernel
def _read_scales(boxes: Boxes, pixels_per_meter: Floats, scales: Array) -> None:
    height, width = pixels_per_meter.shape
    nearest_first = np.empty(_SIDE * _SIDE, np.float32)
    for index in range(len(boxes)):
        box, count = boxes[index], 0
        for place in range(_SIDE * _SIDE):
            x = box[0] + (box[2] - box[0]) * (0.2 + 0.6 * (place % _SIDE) / (_SIDE - 1))
            y = box[1] + (box[3] - box[1]) * (0.2 + 0.6 * (place // _SIDE) / (_SIDE - 1))
            value = pixels_per_meter[min(max(int(y), 0), height - 1), min(max(int(x), 0), width - 1)]
            if value > 0:
                slot, count = count, count + 1
                while slot and nearest_first[slot - 1] < value:
                    nearest_first[slot], slot = nearest_first[slot - 1], slot - 1
                nearest_first[slot] = value
        scales[index] = nearest_first[count // 5] if count else np.nan
