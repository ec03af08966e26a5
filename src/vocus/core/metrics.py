"""Scoring peaks and boxes against labelled boxes: greedy matching by score, and average precision.

Boxes are matched and scored as COCO's evaluation does. Time and memory are close to linear in the number
of boxes, since each is compared only with those near it.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vocus.core.boxes import areas, centers, contains, intersections, iou
from vocus.kernels.arrays import Array, Boxes, Mask

Verdicts = NDArray[np.int8]  # one of the following per peak or detection
RIGHT, WRONG, IGNORED = 1, 0, -1

_Fit = Callable[[Boxes, Boxes], Array]  # (first, second): how well each pair fits, or 0
_PAIRS_AT_ONCE = 2**13


class DetectionScores(NamedTuple):
    """How well a detector does. All but `ap50` count only the detections that reach its threshold."""

    objects: int
    detections: int
    right: int
    ap50: float  # NaN without objects

    @property
    def precision(self) -> float:
        """The share of detections that are right, or NaN without any."""
        return self.right / self.detections if self.detections else math.nan

    @property
    def recall(self) -> float:
        """The share of objects that are found, or NaN without any."""
        return self.right / self.objects if self.objects else math.nan

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return 2 * self.right / (self.detections + self.objects or math.nan)


def hit_number(peaks: Array, boxes: Boxes, ignore: Boxes) -> int:
    """The rank, from 1, of the first peak in a box, or 0 for none. Peaks in `ignore` take no rank."""
    hits = contains(boxes, peaks).any(1)  # no matching is needed, since the first hit finds every box free
    return first_right(np.where(hits, RIGHT, np.where(contains(ignore, peaks).any(1), IGNORED, WRONG)))


def first_right(verdicts: Verdicts) -> int:
    """The rank, from 1, of the first right verdict among those that count, or 0 for none."""
    right = verdicts[verdicts != IGNORED] == RIGHT
    return int(right.argmax()) + 1 if right.any() else 0


def judge_peaks(peaks: Array, boxes: Boxes, ignore: Boxes) -> Verdicts:
    """Judge peaks, given best first: one is right if it lies in a box that is not yet found.

    Of several such boxes it takes the smallest. A peak that lies only in `ignore` is ignored.
    """
    points = np.hstack([peaks, peaks]).astype(np.float64)

    def fit(some: Boxes, others: Boxes) -> Array:
        return np.asarray(contains(others, some[:, :2]) / (1 + areas(others)))

    excused = fits_any(points, ignore, fit)
    excused[excused] = ~fits_any(points[excused], boxes, fit)
    return _verdicts(_claim(points, boxes, fit), excused)


def match_boxes(found: Boxes, boxes: Boxes, min_iou: float = 0.5) -> Array:
    """For detections given best first, the index of the free box that each overlaps most, or -1."""

    def fit(some: Boxes, others: Boxes) -> Array:
        overlap = iou(some, others)
        return np.where(overlap >= min_iou, overlap, 0)

    return _claim(found, boxes, fit)


def judge_boxes(found: Boxes, boxes: Boxes, ignore: Boxes, min_iou: float = 0.5) -> Verdicts:
    """Judge detections, given best first: one is right if `match_boxes` gives it a box.

    Any other is ignored if half of it lies in an `ignore` box, as in one of COCO's crowds.
    """

    def half_inside(some: Boxes, others: Boxes) -> Array:
        return np.asarray(2 * intersections(some, others) >= np.maximum(areas(some), 1e-12)[:, None])

    return _verdicts(match_boxes(found, boxes, min_iou), fits_any(found, ignore, half_inside))


def overlap_any(first: Boxes, second: Boxes, min_iou: float = 0.3) -> Mask:
    """Which of the first boxes are at the place of one of the second."""
    return fits_any(first, second, lambda some, others: iou(some, others) > min_iou)


def fits_any(first: Boxes, second: Boxes, fit: _Fit) -> Mask:
    """Which of the first boxes touch one of the second with a `fit` above 0."""
    result = np.zeros(len(first), bool)
    for rows, columns in _neighborhoods(first, second):
        result[rows] = fit(first[rows], second[columns]).any(1)
    return result


def score_detections(
    scores: Array, verdicts: Verdicts, objects: int, min_score: float = -math.inf
) -> DetectionScores:
    """The figures of one class, from `judge_boxes`' verdicts and their scores, pooled over all images.

    AP50 is COCO's: the mean, at 101 recalls from 0 to 1, of the best precision at that recall or above.
    """
    counted = verdicts != IGNORED
    right = (verdicts[counted] == RIGHT)[np.argsort(-scores[counted], kind="stable")]
    found = np.cumsum(right)
    envelope = np.maximum.accumulate((found / np.arange(1, len(found) + 1))[::-1])[::-1]
    steps = np.searchsorted(found / max(objects, 1), np.linspace(0, 1, 101))
    ap50 = float(np.append(envelope, 0)[steps].mean()) if objects else math.nan
    kept = int(np.count_nonzero(scores[counted] >= min_score))
    return DetectionScores(objects, kept, int(right[:kept].sum()), ap50)


def precision_recall(scores: Array, verdicts: Verdicts, objects: int) -> tuple[Array, Array, Array]:
    """Precision, recall and score at each distinct threshold, from the highest down.

    `scores` and `verdicts` are pooled over all images, which hold `objects` labelled boxes.
    """
    counted = verdicts != IGNORED
    order = np.argsort(-scores[counted], kind="stable")
    ranked, right = scores[counted][order], np.cumsum(verdicts[counted][order] == RIGHT)
    ends = np.flatnonzero(np.diff(ranked, append=-np.inf))  # no threshold separates equal scores
    return right[ends] / (ends + 1), right[ends] / max(objects, 1), ranked[ends]


def average_precision(precision: Array, recall: Array) -> float:
    """The area under a precision-recall curve, as a sum of steps without interpolation."""
    return float(np.diff(recall, prepend=0) @ precision)


def _verdicts(matches: Array, excused: Mask) -> Verdicts:
    return np.where(matches >= 0, RIGHT, np.where(excused, IGNORED, WRONG)).astype(np.int8)


def _claim(first: Boxes, second: Boxes, fit: _Fit) -> Array:
    """Let each of the first boxes in turn take the free one of the second that fits it best."""
    pairs = [np.empty((3, 0))]
    for rows, columns in _neighborhoods(first, second):
        fits = fit(first[rows], second[columns])
        down, across = np.nonzero(fits)
        pairs.append(np.array([columns[across], fits[down, across], rows[down]]))
    columns, fits, rows = np.hstack(pairs)
    order = np.lexsort([-columns, -fits, rows])  # of equal fits, the last box comes first, as in pycocotools
    matches, taken = [-1] * len(first), [False] * len(second)
    for row, column in zip(
        rows[order].astype(int).tolist(), columns[order].astype(int).tolist(), strict=True
    ):
        if matches[row] < 0 and not taken[column]:
            matches[row], taken[column] = column, True
    return np.array(matches, np.int64)


def _neighborhoods(first: Boxes, second: Boxes) -> Iterator[tuple[Array, Array]]:
    """Split the first boxes, as a k-d tree does, into small groups, each with the second ones near it."""
    waiting = [(np.arange(len(first)), np.arange(len(second)))]
    while waiting:
        rows, columns = waiting.pop()
        if len(rows) > 1 and len(rows) * len(columns) > _PAIRS_AT_ONCE:
            middles = centers(first[rows])
            order = np.argsort(middles[:, np.ptp(middles, axis=0).argmax()])
            for half in np.array_split(rows[order], 2):
                own, others = first[half], second[columns]
                near = (others[:, :2] <= own[:, 2:].max(0)) & (others[:, 2:] >= own[:, :2].min(0))
                waiting.append((half, columns[near.all(1)]))
        elif len(rows) and len(columns):
            yield rows, columns
