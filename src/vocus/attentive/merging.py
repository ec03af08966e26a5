"""One detection per object, where several looks saw the same one."""

from collections.abc import Sequence

import numpy as np

from vocus.core.boxes import areas, centers, intersections, iou, sides
from vocus.core.regions import Regions
from vocus.kernels.arrays import Boxes, Mask

_SAME = 0.5  # the overlap of two boxes of one object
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
    boxes, peaks, scores = found.xyxy.copy(), found.peak.copy(), found.score.copy()
    waiting, kept = np.ones(len(found), bool), []
    for best in np.lexsort((-found.score, cut)):
        if not waiting[best]:
            continue
        rivals = np.flatnonzero(waiting & (look != look[best]) & (found.label == found.label[best]))
        same = np.append(rivals[_same_object(boxes[[best]], boxes[rivals], cut[rivals], min_iou)], best)
        if cut[best] and len(same) > 1:
            boxes[best] = *boxes[same, :2].min(0), *boxes[same, 2:].max(0)
            peaks[best] = centers(boxes[[best]])[0]
        scores[best] = scores[same].max()
        waiting[same] = False
        kept.append(best)
    return Regions(boxes, peaks, scores, found.label)[kept].best_first()


def _same_object(box: Boxes, others: Boxes, cut: Mask, min_iou: float) -> Mask:
    inside = intersections(box, others)[0] >= _SAME * np.minimum(areas(box), areas(others))
    return np.asarray((iou(box, others)[0] >= min_iou) | (cut & inside))


def _cut_off(boxes: Boxes, windows: Boxes, shape: tuple[int, int]) -> Mask:
    """Which boxes end at a window's border that is not the image's."""
    margin = _BORDER * np.tile(sides(windows), 2)
    inner = np.hstack([windows[:, :2] > 0, windows[:, 2:] < shape[::-1]])
    touching = ((abs(boxes[:, None] - windows) <= margin) & inner).any(2)
    return np.asarray((touching & (intersections(boxes, windows) > 0)).any(1))
