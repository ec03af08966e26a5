"""From proposals to objects: judge the likeliest, correct their boxes, and merge those that agree."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vocus.core.boxes import paired_iou
from vocus.core.metrics import overlap_any
from vocus.core.suppression import NEVER, suppressors
from vocus.kernels.arrays import Array, Boxes, Floats
from vocus.top_down.neural.proposals import Candidates
from vocus.top_down.neural.regression import CHANGES, changed, within

_AGREEING = 0.7  # a proposal's own score counts in full if its corrected box overlaps it by this IoU
_SAME_OBJECT, _NEIGHBOR = 0.5, 0.3  # IoU
_PART = 0.85  # the share of the smaller of two boxes that lies in the other
_SUPPORT = 0.2  # how much it adds that several looks agree on a box
_HIGHEST = 1.95  # score, since exact copies come first
_DOUBT = 0.65  # the share of its score that a doubtful box keeps
_PROMISING = 0.8  # of the threshold
_SETTLED = 2.0  # thresholds; an object that scores less may owe that to a poor box, and is looked at again
_CROWDED = 12  # looks, of which at least one brings a new object
_GROWTH = 2  # further looks for each new object
_PLENTY = 24  # objects beyond those that are wanted, among which the best may be


class Objects(NamedTuple):
    """Boxes with their scores and class numbers."""

    boxes: Boxes
    scores: Array
    classes: Array

    @classmethod
    def judged(cls, proposals: Candidates, outputs: Floats, shape: tuple[int, int]) -> Objects:
        """The proposals with the crop head's `outputs`: their boxes corrected, and their best class."""
        boxes = within(changed(proposals.boxes, outputs[:, -CHANGES:]), shape)
        agreement = np.minimum(paired_iou(boxes, proposals.boxes) / _AGREEING, 1) ** 2
        own = outputs[:, :-CHANGES]
        return cls(boxes, own.max(1) + agreement * proposals.priors, own.argmax(1))

    @classmethod
    def joined(cls, parts: list[Objects]) -> Objects:
        """All of several."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def part(self, rows: slice | Array) -> Objects:
        """Some of them."""
        return Objects(self.boxes[rows], self.scores[rows], self.classes[rows])

    def merged(self) -> Objects:
        """One for each object, best first. Boxes that agree are averaged, and add to the best one's score.

        A box that overlaps a better one less, or lies within it, is probably a part of that object. It
        may be a neighbor that touches it, though, so it stays with a lower score (soft suppression).
        """
        boxes, scores, classes = self.best_first()
        owners = suppressors(boxes, _SAME_OBJECT, NEVER)
        votes, sums = np.maximum(scores, 1e-3) ** 2, np.zeros((len(boxes), 5))
        np.add.at(sums, owners, np.column_stack([boxes * votes[:, None], votes]))
        kept = owners == np.arange(len(owners))
        support = np.sqrt(np.maximum(sums[:, 4] - votes, 0))[kept]  # of the other boxes
        boxes, scores, classes = sums[kept, :4] / sums[kept, 4:], scores[kept], classes[kept]
        scores = np.minimum(scores + _SUPPORT * np.minimum(support, 2 * abs(scores)), _HIGHEST)
        better = suppressors(boxes, _NEIGHBOR, _PART)
        doubtful = (better < np.arange(len(better))) & (scores > 0)
        doubtful &= (classes[better] == classes) | (paired_iou(boxes, boxes[better]) > _NEIGHBOR)
        return Objects(boxes, np.where(doubtful, _DOUBT * scores, scores), classes).best_first()

    def best_first(self) -> Objects:
        """Sorted by falling score."""
        return self.part(np.argsort(-self.scores, kind="stable"))


def examine(
    proposals: Candidates, judge: Callable[[Candidates], Objects], first: int, min_score: float, wanted: int
) -> Objects:
    """Judge the `first` proposals, and in a crowd further ones, for as long as those bring new objects."""
    parts, found, size = [], 0, first
    while True:
        parts.append(judge(proposals.part(slice(size))))
        objects, proposals = Objects.joined(parts).merged(), proposals.part(slice(size, None))
        promising = objects.boxes[objects.scores >= _PROMISING * min_score]
        new, found = len(promising) - found, len(promising)
        if new < max(size / _CROWDED, 2) or found >= wanted + _PLENTY:
            return objects
        settled = objects.boxes[objects.scores >= _SETTLED * min_score]
        proposals = proposals.part(~overlap_any(proposals.boxes, settled, _SAME_OBJECT))
        size = max(_GROWTH * new, found // 2)  # ever larger rounds keep the time linear
        if not len(proposals.boxes):
            return objects
