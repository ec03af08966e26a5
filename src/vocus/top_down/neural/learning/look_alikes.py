"""Signs that the examples hold objects without a box, which would be learned as background."""

from collections.abc import Sequence

import numpy as np

from vocus.core.boxes import iou
from vocus.core.suppression import suppress
from vocus.kernels.arrays import Array, Boxes, Floats

_BOXED, _UNBOXED = 0.55, 0.1  # the IoU of a proposal with the nearest box
_ALIKE = (0.6, 0.87)  # the least and most cosine that is asked of a look-alike
_FEWEST = 3


def look_alikes(photos: Sequence[tuple[Boxes, Array, Boxes]]) -> int:
    """How many unboxed places are as like a boxed object as those are like each other, if they are many.

    Each photo gives its proposals, likeliest first, the samples of their crops, and its boxes.
    """
    boxed, unboxed = [], []
    for proposals, samples, boxes in photos:
        overlaps = iou(proposals, boxes)
        best = overlaps.argmax(0)[overlaps.max(0) > _BOXED]
        free = np.flatnonzero(overlaps.max(1, initial=0) < _UNBOXED)
        boxed.append(samples[best])
        unboxed.append(samples[free[suppress(proposals[free], -free)]])
    objects, others = _directions(boxed), _directions(unboxed)
    if not len(objects):
        return 0
    among = objects @ objects.T - 2 * np.eye(len(objects))
    usual = np.clip(np.median(among.max(1)), *_ALIKE) if len(objects) > 1 else _ALIKE[1]
    count = int(np.count_nonzero((others @ objects.T).max(1) >= usual))
    return count if count >= max(_FEWEST, len(objects) / 4) else 0


def _directions(parts: Sequence[Array]) -> Floats:
    vectors = np.concatenate(parts).astype(np.float32)
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1))
