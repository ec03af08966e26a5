"""What tells one object from another of its class: color histograms of its upper and its lower half."""

import numpy as np

from vocus.kernels.arrays import Array, Boxes, Floats, Pixels
from vocus.kernels.jit import kernel

_LEVELS = 5  # of red, of green and of blue
_SAMPLES = 12  # across a box
LENGTH = 2 * _LEVELS**3


def looks_of(image: Pixels, boxes: Boxes) -> Floats:
    """(n, LENGTH) unit vectors: the roots of the histograms, so that a product is Bhattacharyya's."""
    looks = np.zeros((len(boxes), LENGTH), np.float32)
    _count(np.atleast_3d(image), np.ascontiguousarray(boxes, np.float64), looks)
    return looks


def differences(first: Floats, second: Floats) -> Array:
    """Row by row, from 0 for the same colors to 1 for none in common."""
    return np.asarray(np.maximum(1 - np.einsum("...d,...d->...", first, second), 0))


@kernel(brief=True, allocates=False)
def _count(image: Pixels, boxes: Boxes, out: Floats) -> None:
    """The middle counts most. A color is shared among its nearest bins, so that light matters little."""
    height, width, channels = image.shape
    scale = (_LEVELS - 1) / 256
    for index in range(len(boxes)):
        box, counts, total = boxes[index], out[index], 0.0
        for row in range(_SAMPLES):
            down = (row + 0.5) / _SAMPLES
            y = min(max(int(box[1] + down * (box[3] - box[1])), 0), height - 1)
            for column in range(_SAMPLES):
                across = (column + 0.5) / _SAMPLES
                weight = 1 - 5 * (across - 0.5) ** 2 - 4 * (down - 0.5) ** 2
                if weight <= 0:
                    continue
                x = min(max(int(box[0] + across * (box[2] - box[0])), 0), width - 1)
                red, green = image[y, x, 0] * scale, image[y, x, channels // 2] * scale
                blue = image[y, x, channels - 1] * scale
                first = ((2 * row // _SAMPLES * _LEVELS + int(red)) * _LEVELS + int(green)) * _LEVELS + int(
                    blue
                )
                red, green, blue, total = red - int(red), green - int(green), blue - int(blue), total + weight
                for r in range(2):
                    for g in range(2):
                        share = weight * (red if r else 1 - red) * (green if g else 1 - green)
                        counts[first + (r * _LEVELS + g) * _LEVELS] += share * (1 - blue)
                        counts[first + (r * _LEVELS + g) * _LEVELS + 1] += share * blue
        inverse = np.float32(1 / total)
        for place in range(len(counts)):
            counts[place] = np.sqrt(counts[place] * inverse)
