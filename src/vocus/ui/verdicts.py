"""Combines a picture's foci with the user's answers, which overrule them, and chooses what to ask.

Questions follow uncertainty sampling: the focus that scores nearest to the threshold teaches the most.
"""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from vocus.core.boxes import sides
from vocus.core.regions import Regions
from vocus.ui.marks import SMALLEST, Marks

_MARGIN = 0.2  # of the threshold, within which a score is unsure


class Verdict(NamedTuple):
    """What holds for a picture at one threshold. Labels are class ids.

    `found` are the unanswered foci that reach the threshold, and `counts` adds the user's boxes to them.
    `questions` are the foci to ask about, in order. `doubt` is how far the first lies from the threshold.
    """

    found: Regions
    counts: Counter[int]
    questions: Regions
    doubt: float
    is_unsure: bool

    @property
    def total(self) -> int:
        """The number of objects."""
        return self.counts.total()


def judge(foci: Regions, marks: Marks | None, threshold: float) -> Verdict:
    """The verdict on a picture with these foci, given best first."""
    foci = foci[~marks.judged(foci)] if marks else foci
    found = foci[foci.score >= threshold]
    counts = Counter([*map(int, found.label.tolist()), *(x.class_id for x in (marks.boxes if marks else ()))])
    foci = foci[sides(foci.xyxy).min(1) > SMALLEST]
    distances = abs(foci.score - threshold)
    is_near = distances < _MARGIN * threshold
    order = [row for row in np.argsort(distances).tolist() if is_near[row] or foci.score[row] >= threshold]
    if not (marks and marks.rejected):  # until a No, each class begins with its best focus, however weak
        boxed = {str(one.class_id) for one in marks.boxes} if marks else set()
        labels, firsts = np.unique(foci.label, return_index=True)
        order = list(dict.fromkeys(sorted(firsts[~np.isin(labels, list(boxed))].tolist()) + order))
    doubt = distances.item(order[0]) if order else math.inf
    return Verdict(found, counts, foci[np.array(order, np.intp)], doubt, bool(is_near.any()))
