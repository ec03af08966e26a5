"""A track as a record of numbers: its Kalman filter, and how unlike it a box looks."""

import math

import numpy as np

from vocus.kernels.arrays import Array, Boxes, Floats, Mask
from vocus.kernels.jit import kernel
from vocus.tracking.clock import Clock
from vocus.tracking.looks import LENGTH, differences
from vocus.tracking.matching import SHAPE
from vocus.tracking.space import Remap

TRACK = np.dtype(
    [
        ("id", np.int64),  # 0 until it is confirmed
        ("label", np.int64),
        ("votes", np.int64),  # the lead of its label over others
        ("center", np.float64, 2),
        ("velocity", np.float64, 2),  # pixels a second, against the background
        ("covariance", np.float64, 3),  # along either axis: of the center, of both, and of the velocity
        ("sides", np.float64, 2),
        ("jitter", np.float64),  # by what share a detection's sides usually differ from those
        ("agility", np.float64),  # its usual change of velocity in one frame, in its sizes
        ("look", np.float32, LENGTH),
        ("variation", np.float64),  # the usual difference from that look
        ("patch", np.float32, SHAPE),  # of its last detection
        ("framed", np.float64, 2),  # the sides of that
        ("is_part", np.bool_),  # whether only a part of it showed last
        ("score", np.float64),
        ("angle", np.float64),
        ("strength", np.float64),  # the most so far
        ("hits", np.int64),
        ("missed", np.int64),  # frames since it was seen
        ("undetected", np.int64),  # and since it was detected
        ("away", np.float64),  # seconds since then
        ("surprise", np.float64),  # its last squared distance from the prediction, over the usual one
        ("calm", np.int64),  # frames in a row in which it showed whole, alone and where expected
        ("has_left", np.bool_),  # of a course: whether the object went out of the picture along it
    ],
    align=True,
)

# In sizes of the object, and frames.
BOX_ERROR, FIRST_SPEED = 0.06, 0.5
_LEAST_AGILITY, _MOST_AGILITY = 0.006, 0.5
_KICKED = 8.0  # the surprise from which an object has left its course
_SIZE_ERROR, _LEAST_SIZE_ERROR, _GROWTH = 0.2, 0.03, 0.001
_LABEL_COST, _LOOK_COST, _LOOK_NOISE = 2.5, 2.0, 0.015
_TOUCHING, _LATELY = 0.4, 10  # of two boxes' sides together, between their centers
_LOOK_CHANGE = 0.04  # the most that is expected from a time out of sight


def coast(tracks: Array, clock: Clock, remap: Remap) -> None:
    """Move the tracks on to the next frame, as yet unseen. `remap` says how the picture moved."""
    if len(tracks):
        tracks["center"] = remap(tracks["center"])
        _coast(tracks, clock.step, clock.interval, clock.tempo)


@kernel(brief=True, allocates=False)
def _coast(tracks: Array, step: float, interval: float, tempo: float) -> None:
    for track in tracks:
        for axis in range(2):
            track.velocity[axis] *= tempo
            track.center[axis] += track.velocity[axis] * step
        area, covariance = track.sides[0] * track.sides[1], track.covariance
        place, both, speed = covariance[0], covariance[1] * tempo, covariance[2] * tempo**2
        if speed == 0:  # set only now, since the first frame does not tell the frame rate
            speed = area * (FIRST_SPEED / interval) ** 2
        noise = area * track.agility**2 / interval**3
        covariance[0] = place + step * (2 * both + step * speed) + noise * step**3 / 3
        covariance[1] = both + step * speed + noise * step**2 / 2
        covariance[2] = speed + noise * step
        track.away += step
        track.missed += 1
        track.undetected += 1


@kernel(brief=True, allocates=False)
def correct(tracks: Array, rows: Array, boxes: Boxes, doubts: Array) -> None:
    """The Kalman update by a box for each of these rows. `doubts` add to its variance, in sizes."""
    for index in range(len(rows)):
        track, box = tracks[rows[index]], boxes[index]
        misses = (box[0] + box[2]) / 2 - track.center[0], (box[1] + box[3]) / 2 - track.center[1]
        far, covariance = misses[0] ** 2 + misses[1] ** 2, track.covariance
        place, both, speed = covariance[0], covariance[1], covariance[2]
        error = track.sides[0] * track.sides[1] * (BOX_ERROR**2 + doubts[index])
        track.surprise, track.missed = min(far / (2 * (place + error)), _KICKED), 0
        if track.surprise == _KICKED:  # its velocity changed at once, and a smoothed box would trail it
            place, both, speed = place + far, both + far / track.away, speed + far / track.away**2
        total = place + error
        for axis in range(2):
            track.center[axis] += misses[axis] * place / total
            track.velocity[axis] += misses[axis] * both / total
        covariance[0], covariance[1] = place * error / total, both * error / total
        covariance[2] = speed - both**2 / total
        agility = track.agility * math.exp(0.1 * (track.surprise - 1))
        track.agility = min(max(agility, _LEAST_AGILITY), _MOST_AGILITY)


def unlikeness(tracks: Array, rows: Array, lengths: Array, looks: Floats, labels: Array) -> Array:
    """The cost of giving each of these rows a box with these sides, colors and labels."""
    own, missed = tracks["sides"][rows], tracks["missed"][rows]
    resized = np.log(sizes_of(lengths) / sizes_of(own)) / _SIZE_ERROR
    costs = 2.5 * np.log1p(resized**2 / 4)
    # What hides a part of an object mostly leaves one side whole, and that tells it from a larger twin.
    longer = np.log((lengths / own).max(1)) ** 2
    slack = np.minimum(_LEAST_SIZE_ERROR + tracks["jitter"][rows] + _GROWTH * missed, _SIZE_ERROR)
    costs += np.log(slack / _SIZE_ERROR)
    costs += 2.5 * np.log((4 + longer / slack**2) / (4 + longer / _SIZE_ERROR**2))
    unlike = differences(tracks["look"][rows], looks) + _LOOK_NOISE
    usual = tracks["variation"][rows] + _LOOK_NOISE + np.minimum(0.002 * missed, _LOOK_CHANGE)
    costs += _LOOK_COST * np.maximum(np.log(unlike / usual), -0.3)
    return np.asarray(costs + _LABEL_COST * (labels != tracks["label"][rows]))


def crowded(tracks: Array) -> Mask:
    """Which tracks overlap another that was lately seen."""
    found = np.zeros(len(tracks), np.bool_)
    _mark_overlaps(tracks, tracks["center"][:, 0].argsort(), found)
    return found


def at_border(middles: Array, lengths: Array, shape: tuple[int, int]) -> Mask:
    """Along x and y, which boxes touch the border of a picture of this (height, width), or lie beyond it."""
    return np.asarray(2 * np.minimum(middles, shape[::-1] - middles) < lengths + 2)


def sizes_of(lengths: Array) -> Array:
    """The geometric mean of each pair of sides."""
    return np.asarray(np.sqrt(lengths[:, 0] * lengths[:, 1]))


@kernel(brief=True, allocates=False)
def _mark_overlaps(tracks: Array, order: Array, out: Mask) -> None:
    """A sweep from left to right, in `order`, so that a large crowd costs little."""
    widest = 0.0
    for track in tracks:
        widest = max(widest, track.sides[0])
    for place, row in enumerate(order):
        for later in order[place + 1 :]:
            one, other = tracks[row], tracks[later]
            across, down = other.center[0] - one.center[0], abs(other.center[1] - one.center[1])
            if across >= 2 * _TOUCHING * widest:
                break
            width, height = one.sides[0] + other.sides[0], one.sides[1] + other.sides[1]
            if across < _TOUCHING * width and down < _TOUCHING * height:
                out[row] |= other.id > 0 and other.missed < _LATELY
                out[later] |= one.id > 0 and one.missed < _LATELY
