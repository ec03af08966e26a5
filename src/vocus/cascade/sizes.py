"""Converts between an object's size in meters and its size in the picture, where distances are known.

That lets a scan skip the scales that the object cannot have. The size of a box is the side of a square with
its area, since cascades match boxes by area.
"""

import numpy as np

from vocus.cascade.tiles import LEAST_PIXELS, MOST_PIXELS
from vocus.core.boxes import areas as box_areas
from vocus.imaging.distance import scales_at
from vocus.kernels.arrays import Array, Boxes, Floats, frozen
from vocus.kernels.jit import kernel

Meters = tuple[float, float]  # least and most

_SLACK = 1.15  # beyond the sizes that were taught: detections come in steps of a tenth
_TILE = 32
_MARGIN = 6  # pixels around an area whose distances count for it
_STEP = 3


def sizes_in_meters(boxes: Boxes, pixels_per_meter: Floats) -> Array:
    """The size of each box, or NaN where it holds no return."""
    return np.asarray(np.sqrt(box_areas(boxes)) / scales_at(boxes, pixels_per_meter))


def usual_range(sizes: Array) -> Meters | None:
    """The sizes to accept after seeing these, or None if none is known. Few examples get more slack."""
    known = sizes[np.isfinite(sizes)]
    if not len(known):
        return None
    least, most = np.quantile(known, [0.02, 0.98]).tolist()
    slack = _SLACK + 0.5 / len(known)
    return least / slack, most * slack


def split_into_cells(boxes: Boxes, shape: tuple[int, int]) -> Boxes:
    """Cut rectangles into small ones, each of which holds few distances."""
    parts = [np.empty((0, 4))]
    for left, top, right, bottom in boxes.clip(0, shape[::-1] * 2):
        corners = np.mgrid[left:right:_TILE, top:bottom:_TILE].reshape(2, -1).T
        parts.append(np.hstack([corners, np.minimum(corners + _TILE, [right, bottom])]))
    return np.vstack(parts)


def narrowed(areas: Array, pixels_per_meter: Floats, meters: Meters) -> Array:
    """A cascade's scan areas, limited to the window sizes that the object can have there."""
    result = areas.copy()
    _narrow(result, pixels_per_meter, meters[0] / _SLACK, meters[1] * _SLACK)
    return frozen(result)


@kernel
def _narrow(areas: Array, pixels_per_meter: Floats, least: float, most: float) -> None:
    height, width = pixels_per_meter.shape
    for area in areas:
        low, high = np.float32(1e30), np.float32(0)
        for y in range(int(max(area[1] - _MARGIN, 0)), int(min(area[3] + _MARGIN, height)), _STEP):
            for x in range(int(max(area[0] - _MARGIN, 0)), int(min(area[2] + _MARGIN, width)), _STEP):
                value = pixels_per_meter[y, x]
                low, high = min(low, value) if value > 0 else low, max(high, value)
        area[LEAST_PIXELS] = max(area[LEAST_PIXELS], (least * low) ** 2)
        area[MOST_PIXELS] = min(area[MOST_PIXELS], (most * high) ** 2)
