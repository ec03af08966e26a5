"""The unit of hard negative mining: a scan of one photo, in one orientation, at some of the scales."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vocus.cascade.levels import scales_for
from vocus.cascade.model import Cascade
from vocus.cascade.training.photos import TrainingPhoto
from vocus.cascade.training.windows import scan, window_pixels
from vocus.core.boxes import areas, centers, intersections, iou
from vocus.kernels.arrays import Boxes, Mask, Pixels, frozen

MOST_PHASES = 8
_PHASE_PIXELS = 40_000  # a small photo needs fewer phases
_CROP = 0.8  # an image that an object fills this far has no background
_LEAST_PART = 5  # windows across a part of a photo
_TRIED = 16  # hits that are checked against the boxes and the mask, for each one wanted
_MOST_OVERLAP = 0.3  # intersection over union of a negative and an object
_MOST_IGNORED = 0.1  # share of a negative that lies in ignore boxes
_PAIRS = 100_000  # of windows and boxes, compared at once

_scales_for = lru_cache(maxsize=1024)(scales_for)


class Visit(NamedTuple):
    """`turn` has the bits mirrored (1), upside down (2) and transposed (4). `phase` picks every nth scale."""

    photo: int
    turn: int
    phase: int


class FalseAlarms(NamedTuple):
    """What a visit found. `area` is its cost in pixels, and `complete` says that it left none behind."""

    patches: Pixels
    area: float
    complete: bool


def false_alarms(
    cascade: Cascade, photo: TrainingPhoto, visit: Visit, most: int, area: float, rng: np.random.Generator
) -> FalseAlarms:
    """Up to `most` passing background windows at random, from a part of the visit of about `area`."""
    view, phases = photo.view(cascade), phase_count(photo)
    left, top, right, bottom = _random_part(photo.shape, area * phases, cascade.window, rng)
    plane = _turned(view.plane[top:bottom, left:right], visit.turn)
    hits = scan(cascade, plane, _scales_for(cascade.window, plane.shape)[visit.phase :: phases])
    scanned, whole = plane.size / phases, plane.size == view.plane.size
    if not len(hits):
        return FalseAlarms(np.empty((0, *cascade.window[::-1]), np.uint8), scanned, whole)
    tried = hits[rng.choice(len(hits), min(len(hits), _TRIED * most), replace=False)]
    boxes = np.hstack([tried[:, 1:3], tried[:, 1:3] + cascade.window]) * tried[:, :1]
    boxes = _turned_back(boxes, plane.shape, visit.turn) + 2 * [left, top]
    false = np.flatnonzero(is_background(boxes, photo, view.mask))
    patches = window_pixels(plane, cascade.window, tried[false[:most]])
    return FalseAlarms(patches, scanned, whole and len(tried) == len(hits) and len(false) <= most)


def _random_part(
    shape: tuple[int, ...], area: float, window: tuple[int, int], rng: np.random.Generator
) -> tuple[int, int, int, int]:
    """x1 y1 x2 y2 of about `area` pixels, in the photo's shape, with room for windows at many scales."""
    share = min(area / (shape[0] * shape[1]), 1) ** 0.5
    height, width = (min(max(round(side * share), _LEAST_PART * max(window)), side) for side in shape)
    left, top = int(rng.integers(shape[1] - width + 1)), int(rng.integers(shape[0] - height + 1))
    return left, top, left + width, top + height


def is_background(boxes: Boxes, photo: TrainingPhoto, mask: Mask | None) -> Mask:
    """Which windows show no object, hardly touch an ignore box, and are centered in the mask."""
    good = np.ones(len(boxes), np.bool_)
    step = max(_PAIRS // (1 + len(photo.objects) + len(photo.example.ignore)), 1)
    for start in range(0, len(boxes) if len(photo.objects) or len(photo.example.ignore) else 0, step):
        some = boxes[start : start + step]
        clear = intersections(some, photo.example.ignore).sum(1) <= _MOST_IGNORED * areas(some)
        good[start : start + step] = clear & (iou(some, photo.objects) <= _MOST_OVERLAP).all(1)
    if mask is not None:
        x, y = centers(boxes).astype(np.intp).T
        good &= mask[y, x]
    return good


def has_background(photo: TrainingPhoto, window: tuple[int, int]) -> bool:
    """False for a photo smaller than the window, and for a mere crop of an object."""
    height, width = photo.shape
    fits = width >= window[0] and height >= window[1]
    return fits and not (areas(photo.objects) >= _CROP * width * height).any()


def phase_count(photo: TrainingPhoto) -> int:
    """How many visits share the photo's scales."""
    return min(-(-photo.shape[0] * photo.shape[1] // _PHASE_PIXELS), MOST_PHASES)


def _turned(plane: Pixels, turn: int) -> Pixels:
    flipped = plane[:: -1 if turn & 2 else 1, :: -1 if turn & 1 else 1]
    return frozen(flipped.T if turn & 4 else flipped)


def _turned_back(boxes: Boxes, shape: tuple[int, ...], turn: int) -> Boxes:
    """Boxes on a turned plane of this `shape`, in the photo's own coordinates."""
    if turn & 4:
        boxes, shape = boxes[:, [1, 0, 3, 2]], shape[::-1]
    if turn & 2:
        boxes[:, [1, 3]] = shape[0] - boxes[:, [3, 1]]
    if turn & 1:
        boxes[:, [0, 2]] = shape[1] - boxes[:, [2, 0]]
    return boxes
