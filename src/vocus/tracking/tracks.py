"""A track as a record of numbers: its Kalman filter, and how unlike it a box looks."""

import numpy as np

from vocus.core.boxes import centers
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
    if not len(tracks):
        return
    step, sizes = clock.step, sizes_of(tracks["sides"])
    if clock.tempo != 1:
        tracks["velocity"] *= clock.tempo
        tracks["covariance"] *= clock.tempo ** np.arange(3)
    tracks["center"] = remap(tracks["center"]) + tracks["velocity"] * step
    noise = (tracks["agility"] * sizes) ** 2 / clock.interval**3
    place, both, speed = tracks["covariance"].T
    new = speed == 0  # set only now, since the first frame does not tell the frame rate
    speed[new] = (FIRST_SPEED * sizes[new] / clock.interval) ** 2
    place += step * (2 * both + step * speed) + noise * step**3 / 3
    both += step * speed + noise * step**2 / 2
    speed += noise * step
    tracks["away"] += step
    tracks["missed"] += 1
    tracks["undetected"] += 1


def correct(tracks: Array, rows: Array, boxes: Boxes, doubts: Array | float) -> None:
    """The Kalman update by a box for each of these rows. `doubts` add to its variance, in sizes."""
    if not len(rows):
        return
    misses, (place, both, speed) = centers(boxes) - tracks["center"][rows], tracks["covariance"][rows].T
    far, error = (misses**2).sum(1), tracks["sides"][rows].prod(1) * (BOX_ERROR**2 + doubts)
    surprise = np.minimum(far / (2 * (place + error)), _KICKED)
    kicked = surprise == _KICKED
    if kicked.any():  # its velocity changed at once, and a smoothed box would trail it for many frames
        kick, step = far * kicked, tracks["away"][rows]
        place, both, speed = place + kick, both + kick / step, speed + kick / step**2
    total = place + error
    tracks["center"][rows] += misses * (place / total)[:, None]
    tracks["velocity"][rows] += misses * (both / total)[:, None]
    kept = 1 - place / total
    tracks["covariance"][rows] = np.transpose([place * kept, both * kept, speed - both**2 / total])
    agility = tracks["agility"][rows] * np.exp(0.1 * (surprise - 1))
    tracks["agility"][rows] = np.minimum(np.maximum(agility, _LEAST_AGILITY), _MOST_AGILITY)
    tracks["surprise"][rows], tracks["missed"][rows] = surprise, 0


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
    order, found = tracks["center"][:, 0].argsort(), np.zeros(len(tracks), np.bool_)
    counted = (tracks["id"] > 0) & (tracks["missed"] < _LATELY)
    _mark_overlaps(tracks["center"].copy(), tracks["sides"].copy(), order, counted, found)
    return found


def at_border(middles: Array, lengths: Array, shape: tuple[int, int]) -> Mask:
    """Along x and y, which boxes touch the border of a picture of this (height, width), or lie beyond it."""
    return np.asarray(2 * np.minimum(middles, shape[::-1] - middles) < lengths + 2)


def sizes_of(lengths: Array) -> Array:
    """The geometric mean of each pair of sides."""
    return np.asarray(np.sqrt(lengths[:, 0] * lengths[:, 1]))


@kernel(brief=True, allocates=False)
def _mark_overlaps(middles: Array, lengths: Array, order: Array, counted: Mask, out: Mask) -> None:
    """A sweep from left to right, in `order`, so that a large crowd costs little."""
    widest = 0.0
    for one in order:
        widest = max(widest, lengths[one, 0])
    for place, one in enumerate(order):
        for other in order[place + 1 :]:
            across, down = middles[other, 0] - middles[one, 0], abs(middles[other, 1] - middles[one, 1])
            if across >= 2 * _TOUCHING * widest:
                break
            width, height = lengths[one, 0] + lengths[other, 0], lengths[one, 1] + lengths[other, 1]
            if across < _TOUCHING * width and down < _TOUCHING * height:
                out[one] |= counted[other]
                out[other] |= counted[one]
