"""Find the 3D points and position of the object in each 2D region of a scan's picture.

The points that project into a box are clustered by distance, and the cluster around the region's
peak is the object. The rest is foreground or background.
"""

from dataclasses import dataclass

import numpy as np

from vocus.core.boxes import centers
from vocus.core.regions import Regions
from vocus.kernels.arrays import Array, Boxes, Floats
from vocus.laser.projection import Camera

_LEAST_HALF_SIDE = 4.0  # pixels around a focus that has no size
_GAP = 1.05  # a jump in distance by this factor parts two objects
_SPREAD = 0.25  # of the box: how far from the peak a point still counts toward the object's distance


@dataclass(frozen=True, eq=False)
class Locations:
    """Where regions are in space, as parallel sequences. A region without points has NaN.

    `position` is (n, 3), the median of each object's points, in the scan's own axes and unit.
    `distance` is (n,), from the scanner to that position in meters. `points` holds one (k, 3) array
    per region, without what lies before or behind the object, and `indices` their rows in the scan.
    """

    position: Array
    distance: Array
    points: list[Array]
    indices: list[Array]

    def __len__(self) -> int:
        return len(self.distance)


def locate(points: Array, camera: Camera, regions: Regions) -> Locations:
    """Find the object that each region's peak lies on."""
    middles = centers(regions.xyxy)
    halves = np.maximum(regions.xyxy[:, 2:] - middles, _LEAST_HALF_SIDE)
    boxes = np.hstack([middles - halves, middles + halves])
    rows, projected = _points_in(boxes, points, camera)
    indices = [
        rows[_object_in(box, peak, projected, camera)] for box, peak in zip(boxes, regions.peak, strict=True)
    ]
    found = [points[own] for own in indices]
    position = np.array([np.median(own, 0) if len(own) else [np.nan] * 3 for own in found], np.float64)
    position = position.reshape(-1, 3)
    return Locations(
        position, np.linalg.norm((position - camera.origin) @ camera.matrix.T, axis=1), found, indices
    )


def _points_in(boxes: Boxes, points: Array, camera: Camera) -> tuple[Array, Floats]:
    """Rows and projections of the points in any box, from left to right."""
    covered = np.zeros(camera.shape, np.bool_)
    for left, top, right, bottom in boxes.clip(0, max(camera.shape)).astype(np.intp):
        covered[top : bottom + 1, left : right + 1] = True
    rows, parts = [np.empty(0, np.intp)], [np.empty((3, 0), np.float32)]
    for part, projected in camera.project_in_chunks(points):
        seen = np.flatnonzero(camera.sees(projected))
        seen = seen[covered[projected[1, seen].astype(np.intp), projected[0, seen].astype(np.intp)]]
        rows.append(seen + part.start)
        parts.append(projected[:, seen])
    joined = np.hstack(parts)
    order = np.argsort(joined[0])
    return np.concatenate(rows)[order], joined[:, order]


def _object_in(box: Array, peak: Array, projected: Floats, camera: Camera) -> Array:
    """Which of the points belong to the surface that fills the box around its peak."""
    start, stop = np.searchsorted(projected[0], box[::2].astype(np.float32))
    inside: Array = start + np.flatnonzero(
        (projected[1, start:stop] >= box[1]) & (projected[1, start:stop] <= box[3])
    )
    if not len(inside):
        return inside
    inside = inside[np.argsort(-projected[2, inside])]
    x, y, nearness = projected[:, inside].astype(np.float64)
    distance, sides = 1 / nearness, box[2:] - box[:2]
    weights = np.exp(-(((x - peak[0]) / sides[0]) ** 2 + ((y - peak[1]) / sides[1]) ** 2) / (2 * _SPREAD**2))
    # Background shows through an open object such as a chair, so take the first tercile, not the median.
    anchor = min(int(np.searchsorted(weights.cumsum(), weights.sum() / 3)), len(inside) - 1)
    depth = distance[anchor] * (sides / camera.focal).max()  # as deep as it is wide or high
    layer = np.concatenate([[0], np.cumsum(distance[1:] > distance[:-1] * _GAP)])
    offset = distance - distance[anchor]
    own: Array = inside[(layer == layer[anchor]) & (offset >= -depth / 2) & (offset <= depth)]
    return np.sort(own)
