"""Pure scoring of peaks and boxes against labelled boxes."""

import numpy as np
from numpy.typing import NDArray

from vocus.core.boxes import areas, contains, intersections, iou
from vocus.kernels.arrays import Array, Boxes, Mask

Verdicts = NDArray[np.int8]  # one of the following per peak or detection
RIGHT, WRONG, IGNORED = 1, 0, -1


def hit_number(peaks: Array, boxes: Boxes, ignore: Boxes) -> int:
    """The rank, from 1, of the first peak in a box, or 0 for none. Peaks in `ignore` take no rank."""
    hits = np.asarray(contains(boxes, peaks).any(1))
    hits = hits[hits | ~contains(ignore, peaks).any(1)]
    return int(hits.argmax()) + 1 if hits.any() else 0


def judge_peaks(peaks: Array, boxes: Boxes, ignore: Boxes) -> Verdicts:
    """Judge peaks, given best first: one is right if it lies in a box that is not yet found.

    Of several such boxes it takes the smallest. A peak that lies only in `ignore` is ignored.
    """
    fit = contains(boxes, peaks) / (1 + areas(boxes))
    return _claim(fit, np.asarray(contains(ignore, peaks).any(1)))


def judge_boxes(found: Boxes, boxes: Boxes, ignore: Boxes, min_iou: float = 0.5) -> Verdicts:
    """Match detections, given best first, one to one with the boxes that they overlap most.

    A detection that matches no box is ignored if half of it lies in an `ignore` box.
    """
    overlap = iou(found, boxes)
    excused = 2 * intersections(found, ignore) >= np.maximum(areas(found), 1e-12)[:, None]
    return _claim(np.where(overlap >= min_iou, overlap, 0), np.asarray(excused.any(1)))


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


def _claim(fit: Array, excused: Mask) -> Verdicts:
    """Let each row in turn take the free column that fits it best, if any fits above 0."""
    verdicts = np.where(excused & ~fit.any(1), IGNORED, WRONG).astype(np.int8)
    for row in np.flatnonzero(fit.any(1)):
        best = fit[row].argmax()
        if fit[row, best] > 0:
            verdicts[row] = RIGHT
            fit[:, best] = 0
    return verdicts
