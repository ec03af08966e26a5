"""Cuts the crops for all outside networks: users' functions, Hugging Face detectors and the verifier.

They are resized by Pillow's antialiased bilinear filter, as such networks' training images are. vocus's own
methods learn on the faster samples of `imaging/patches.py`, which would change a stored verifier's scores.
"""

import numpy as np
from PIL import Image

from vocus.core.boxes import around, centers, sides
from vocus.kernels.arrays import Array, Boxes, Pixels


def squares(boxes: Boxes, context: float = 1.0) -> Boxes:
    """The square around each box, `context` times its longer side."""
    return around(centers(boxes), context * sides(boxes).max(1, keepdims=True))


def cut_crops(image: Pixels, windows: Boxes, width: int, height: int) -> Pixels:
    """(n, height, width, 3): each window resized, as RGB. Past the image's border, the border repeats."""
    crops = np.empty((len(windows), height, width, 3), np.uint8)
    for crop, window in zip(crops, windows, strict=True):
        crop[...] = _cut(image, window, np.array([width, height]))
    return crops


def _cut(image: Pixels, window: Array, size: Array) -> Array:
    """Resize the part of the window that lies in the image, then pad the result."""
    limit = np.array(image.shape[1::-1])
    step = (window[2:] - window[:2]) / size
    first = np.round(-window[:2] / step).clip(0, size - 1).astype(int)
    last = np.round((limit - window[:2]) / step).clip(first + 1, size).astype(int)
    low = (window[:2] + first * step).clip(0, limit - 0.5)
    high = (window[:2] + last * step).clip(low + 1e-3, limit)
    # Pillow copies what it is given, so it gets only the pixels that its filter reaches.
    start = np.floor(low - step - 1).clip(0).astype(int)
    stop = np.ceil(high + step + 1).astype(int)
    part = Image.fromarray(image[start[1] : stop[1], start[0] : stop[0]])
    box = tuple(np.hstack([low - start, high - start]))
    inner = np.asarray(part.resize(tuple(last - first), Image.Resampling.BILINEAR, box))
    after = size - last
    return np.pad(np.atleast_3d(inner), [(first[1], after[1]), (first[0], after[0]), (0, 0)], "edge")
