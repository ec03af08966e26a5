"""Poses: rows of x y width height angle, with x y the center and a negative width for a mirror image."""

import math

import numpy as np

from vocus.core.boxes import centers, sides
from vocus.core.suppression import repeats
from vocus.kernels.arrays import Array, Boxes, Floats, Mask
from vocus.kernels.jit import kernel

CORRECTIONS = 5  # shifts along the width and the height, log size, log aspect, angle
MIRROR = np.array([1, 1, -1, 1, 1], np.float32)  # times a pose

_BACKGROUND_OVERLAP = 0.2  # the most IoU with an object


def poses_of(boxes: Boxes, square: bool) -> Floats:
    """Upright poses. A `square` one has the size that a box keeps as its object turns."""
    lengths = sides(boxes)
    if square:
        lengths[:] = np.sqrt((lengths**2).mean(1, keepdims=True))
    return np.column_stack([centers(boxes), lengths, np.zeros(len(boxes))]).astype(np.float32)


def boxes_of(poses: Floats) -> Boxes:
    """The boxes of the poses without their angles."""
    boxes = poses[:, :4].astype(np.float64, order="C")
    _to_corners(boxes)
    return boxes


def sizes_of(poses: Floats) -> Floats:
    """The side of a square with each pose's area."""
    return np.asarray(np.sqrt(np.abs(poses[:, 2] * poses[:, 3])))


def with_mirror_images(poses: Floats) -> Floats:
    """The poses, followed by the same seen in a mirror."""
    return np.concatenate([poses, poses * MIRROR])


def away_from(poses: Floats, boxes: Boxes) -> Mask:
    """Which poses are safely background."""
    by_left = boxes[np.argsort(boxes[:, 0])].astype(np.float32)
    own = boxes_of(poses).astype(np.float32)
    widest = (by_left[:, 2] - by_left[:, 0]).max(initial=0)
    starts = np.searchsorted(by_left[:, 0], own[:, 0] - widest)
    away = np.ones(len(poses), np.bool_)
    _clear_near(own, by_left, starts, away)
    return away


def corrected(poses: Floats, by: Array, furthest: float = math.inf) -> Floats:
    """Apply (n, CORRECTIONS) changes, each given in its pose's own frame, and cut off at `furthest`."""
    result = np.empty((len(poses), 5), np.float32)
    _correct(np.array(poses, np.float32, order="C"), np.array(by, np.float32, order="C"), furthest, result)
    return result


def correction(poses: Floats, goals: Floats) -> Floats:
    """The changes that take poses to their goals."""
    cos, sin = np.cos(poses[:, 4]), np.sin(poses[:, 4])
    x, y = (goals[:, :2] - poses[:, :2]).T
    wider, taller = np.log(goals[:, 2:4] / poses[:, 2:4]).T
    shifts = (cos * x + sin * y) / poses[:, 2], (cos * y - sin * x) / poses[:, 3]
    turn = (goals[:, 4] - poses[:, 4]) * np.sign(poses[:, 2])
    return np.column_stack([*shifts, (wider + taller) / 2, (wider - taller) / 2, turn])


@kernel(brief=True, allocates=False)
def _to_corners(boxes: Boxes) -> None:
    for index in range(len(boxes)):
        for axis in range(2):
            center, half = boxes[index, axis], abs(boxes[index, axis + 2]) / 2
            boxes[index, axis], boxes[index, axis + 2] = center - half, center + half


@kernel(brief=True, allocates=False)
def _correct(poses: Floats, by: Floats, furthest: float, out: Floats) -> None:
    for index in range(len(poses)):
        pose, change = poses[index], by[index]
        for kind in range(CORRECTIONS):
            change[kind] = min(max(change[kind], -furthest), furthest)
        cos, sin = math.cos(pose[4]), math.sin(pose[4])
        x, y = change[0] * pose[2], change[1] * pose[3]
        out[index, 0], out[index, 1] = pose[0] + cos * x - sin * y, pose[1] + sin * x + cos * y
        out[index, 2] = pose[2] * math.exp(change[2] + change[3])
        out[index, 3] = pose[3] * math.exp(change[2] - change[3])
        out[index, 4] = pose[4] + (change[4] if pose[2] > 0 else -change[4])


@kernel(allocates=False)
def _clear_near(boxes: Floats, by_left: Floats, starts: Array, away: Mask) -> None:
    """Clear `away` for the boxes that are centered in one of `by_left`, or overlap it much."""
    for index in range(len(boxes)):
        box, near = boxes[index], starts[index]
        x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
        while away[index] and near < len(by_left) and by_left[near, 0] <= box[2]:
            other = by_left[near]
            centered = other[0] <= x <= other[2] and other[1] <= y <= other[3]
            away[index] = not (centered or repeats(box, other, _BACKGROUND_OVERLAP, 2.0))
            near += 1
