"""Non-maximum suppression across crops or tiles, where a border may have cut an object in parts."""

from collections.abc import Sequence

import numpy as np

from vocus.core.boxes import centers, intersections, sides
from vocus.core.regions import Regions
from vocus.core.suppression import NEVER, suppressors
from vocus.kernels.arrays import Boxes, Mask

_SAME = 0.5  # the overlap of two boxes of one object
_ROUNDING = 1e-6  # an overlap of just the limit counts
_BORDER = 0.02  # a box this near a window's border, as a share of its side, may go on beyond it

Look = tuple[Regions, Boxes]  # what one classifier call found, and the windows that it saw
UNCUT: Boxes = np.empty((0, 4))  # the windows of a look that cut no object off


def merge_looks(looks: Sequence[Look], shape: tuple[int, int], min_iou: float = _SAME) -> Regions:
    """Join what several looks found in an image of this (height, width), best first.

    Of boxes with one label that overlap by `min_iou` the best stays, and a whole object beats a
    part that a window cut off. Parts that overlap are joined. What one look told apart stays apart.
    """
    looks = [(part, windows) for part, windows in looks if len(part)]
    if len(looks) < 2:
        return looks[0][0].best_first() if looks else Regions()
    found = Regions.concatenate(part for part, _ in looks)
    look = np.repeat(np.arange(len(looks)), [len(part) for part, _ in looks])
    cut = np.concatenate([_cut_off(part.xyxy, windows, shape) for part, windows in looks])
    owners, covers = np.arange(len(found)), np.where(cut, _SAME - _ROUNDING, NEVER)
    order = np.lexsort((-found.score, cut))
    for label in np.unique(found.label):
        rows = order[found.label[order] == label]
        owners[rows] = rows[suppressors(found.xyxy[rows], min_iou - _ROUNDING, covers[rows], look[rows])]
    boxes, peaks, scores = found.xyxy.copy(), found.peak.copy(), found.score.copy()
    np.maximum.at(scores, owners, found.score)
    parts = cut[owners] & (owners != np.arange(len(found)))
    joined = owners[parts]
    np.minimum.at(boxes[:, :2], joined, found.xyxy[parts, :2])
    np.maximum.at(boxes[:, 2:], joined, found.xyxy[parts, 2:])
    peaks[joined] = centers(boxes[joined])
    return found.replace(xyxy=boxes, peak=peaks, score=scores)[order[owners[order] == order]].best_first()


def _cut_off(boxes: Boxes, windows: Boxes, shape: tuple[int, int]) -> Mask:
    """Which boxes end at a window's border that is not the image's."""
    margin = _BORDER * np.tile(sides(windows), 2)
    inner = np.hstack([windows[:, :2] > 0, windows[:, 2:] < shape[::-1]])
    touching = ((abs(boxes[:, None] - windows) <= margin) & inner).any(2)
    return np.asarray((touching & (intersections(boxes, windows) > 0)).any(1))
