"""Turn labelled 3D boxes into 2D examples, by projecting the points in each box into the scan's picture."""

from collections.abc import Callable
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from vocus.core.examples import Example
from vocus.errors import InputError
from vocus.kernels.arrays import Array, Mask
from vocus.laser.projection import Camera
from vocus.laser.scan import Scan

_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
_TOLERANCE = 0.02  # meters: points lie on a box's faces, give or take their noise


def example_from_3d_boxes(
    scan: Scan | Callable[[], Scan],
    boxes: ArrayLike,
    *,
    ignore: ArrayLike = (),
    min_points: int = 1,
    name: str = "",
    label: str = "",
) -> Example:
    """An example whose boxes enclose the points of each 3D box in the scan's picture.

    `boxes` and `ignore` are (n, 7): center x y z, length, width and height in the scan's own axes and
    unit, and yaw in radians. Yaw turns the length counterclockwise, seen from above, from the first
    horizontal axis (usually x). A box with fewer than `min_points` points, or one that a panorama's
    seam cuts, becomes an ignore box. `scan` may be a function that loads it, which the example keeps.
    """
    loaded = scan() if callable(scan) else scan
    camera = loaded.to_scene().camera
    wanted = _checked("boxes", boxes)
    found, ignored = [], []
    for place, box in enumerate(np.vstack([wanted, _checked("ignore", ignore)])):
        axes = _box_axes(camera, box[6])
        projected = camera.project(loaded.points[_inside(loaded.points, box, axes, camera)])
        seen = projected[:2, camera.sees(projected)]
        parts = outlines(seen, camera)
        if place < len(wanted) and seen.shape[1] >= min_points and len(parts) == 1:
            found += parts
        else:
            corners = camera.project(box[:3] + (_CORNERS * box[3:6]) @ axes)
            ignored += outlines(corners[:2, corners[2] > 0], camera)
    return Example(scan, found, ignore=ignored, name=name, label=label)


def outlines(positions: Array, camera: Camera) -> list[Array]:
    """The box around (2, n) image positions: none if it is out of view, two across a panorama's seam."""
    if not positions.shape[1]:
        return []
    groups = [positions]
    if not camera.perspective and np.ptp(positions[0]) > np.pi * camera.focal[0]:
        left = positions[0] < camera.center[0]
        groups = [positions[:, left], positions[:, ~left]]
    limits = camera.shape[::-1] * 2
    boxes = [np.concatenate([group.min(1) - 0.5, group.max(1) + 0.5]).clip(0, limits) for group in groups]
    return [box for box in boxes if (box[2:] > box[:2]).all()]


def _checked(name: str, boxes: ArrayLike) -> Array:
    rule = f"{name} must be rows of x, y, z, length, width, height and yaw, finite and with sizes above 0."
    try:
        table = np.atleast_2d(np.array(boxes, np.float64))
    except (TypeError, ValueError) as error:
        raise InputError(rule) from error
    if table.size and not (
        table.shape[1:] == (7,) and np.isfinite(table).all() and (table[:, 3:6] > 0).all()
    ):
        raise InputError(rule)
    return table.reshape(-1, 7)


def _box_axes(camera: Camera, yaw: float) -> Array:
    """Rows: the directions of a box's length, width and height among the points."""
    up = camera.up
    first = np.eye(3)[np.flatnonzero(up == 0)[0]]
    along = np.cos(yaw) * first + np.sin(yaw) * np.cross(up, first) * np.sign(np.linalg.det(camera.matrix))
    return np.array([along, np.cross(up, along), up])


def _inside(points: Array, box: Array, axes: Array, camera: Camera) -> Mask:
    half = box[3:6] / 2 + _TOLERANCE / camera.meters_per_unit
    inside: Mask = abs(points[:, 0] - box[0]) <= np.linalg.norm(half)  # cheap, and leaves few
    inside[inside] = (abs((points[inside] - box[:3]) @ axes.T) <= half).all(1)
    return inside
