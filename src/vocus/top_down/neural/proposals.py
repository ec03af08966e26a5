"""Where the network looks closely: boxes from the appearance templates and from the dense head.

Templates are cheap, and find small and rigid things. The dense head finds things whose looks vary.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from vocus.core.boxes import centers, in_view
from vocus.core.suppression import NEVER, suppress, suppressors
from vocus.kernels.arrays import Array, Boxes
from vocus.kernels.threads import parallel_map
from vocus.top_down.appearance.model import Appearance
from vocus.top_down.appearance.poses import boxes_of
from vocus.top_down.appearance.pyramids import Pyramids
from vocus.top_down.appearance.sizes import Expectation
from vocus.top_down.neural.dense import DenseHead, LevelTile
from vocus.top_down.neural.regression import changed, within

FEWEST = 4  # proposals that are always worth a look
REPEATED = 0.8  # the IoU from which two sources propose the same box

_DISTINCT = 0.6  # the IoU of two proposals from one source
_CLEAR = 0.5  # the share of a template's best score that a clear proposal has
_DENSE_TURNS = 2  # the dense head's proposals for each of the templates'

# The share of its source's score that a proposal adds to that of its crop.
_DENSE_PRIOR, _TEMPLATE_PRIOR = 0.6, 0.15
_EASY_PRIOR = 0.4  # of both, where templates are to be trusted


class Candidates(NamedTuple):
    """Boxes to look at, likeliest first, and the `priors` that their source adds to their score."""

    boxes: Boxes
    priors: Array

    def part(self, rows: slice | Array) -> Candidates:
        """Some of them."""
        return Candidates(self.boxes[rows], self.priors[rows])

    def above(self, share: float) -> Candidates:
        """Those whose prior has this share of the best one's, and at least the first few."""
        strong = np.count_nonzero(self.priors >= share * self.priors.max(initial=0))
        return self.part(slice(max(strong, FEWEST)))


def from_template(template: Appearance, pyramids: Pyramids, expected: Expectation, wanted: int) -> Candidates:
    """A template's best objects. `wanted` is how many of a crowd will be used."""
    poses, scores = template.objects(pyramids, expected, template.modes, wanted)
    return Candidates(within(boxes_of(poses), pyramids.shape), scores.clip(0, 1))


def from_dense(
    head: DenseHead,
    pyramids: Pyramids,
    expected: Expectation,
    features: Callable[[LevelTile], Array],
    least: float = 0.0,
) -> Candidates:
    """The head's best boxes over all levels, which have at `least` this share of the best one's score.

    `features` computes or recalls those of a window.
    """
    windows = head.anchor.windows(pyramids.shape, expected)
    rows = np.concatenate(parallel_map(lambda window: head.propose(window, features(window)), windows))
    boxes = within(changed(rows[:, :4], rows[:, 5:]), pyramids.shape)
    allowed = np.flatnonzero(in_view(centers(boxes), pyramids.shape, pyramids.mask))
    allowed = allowed[rows[allowed, 4] >= least * min(rows[allowed, 4].max(initial=0), 1)]
    kept = allowed[suppress(boxes[allowed], rows[allowed, 4], _DISTINCT, NEVER)]
    return Candidates(boxes[kept], np.minimum(rows[kept, 4], 1))


def clearest(templates: Sequence[Candidates]) -> Candidates:
    """The few proposals that the search of an easy target tries before it runs the dense head."""
    return in_turns([one.above(_CLEAR) for one in templates], None, easy=True)


def in_turns(templates: Sequence[Candidates], dense: Candidates | None, easy: bool) -> Candidates:
    """All sources' proposals, without repeats. They take turns, since their scores do not compare."""
    sources = [(one, float(len(templates)), _EASY_PRIOR if easy else _TEMPLATE_PRIOR) for one in templates]
    if dense is not None:
        sources.append((dense, 1 / _DENSE_TURNS, _EASY_PRIOR if easy else _DENSE_PRIOR))
    turns = np.concatenate([np.arange(len(one.boxes)) * wait for one, wait, _ in sources])
    order = np.argsort(turns, kind="stable")
    boxes = np.concatenate([one.boxes for one, _, _ in sources], dtype=float)[order]
    priors = np.concatenate([one.priors * share for one, _, share in sources])[order]
    owners = suppressors(boxes, REPEATED, NEVER)
    np.maximum.at(priors, owners, priors.copy())
    return Candidates(boxes, priors).part(owners == np.arange(len(owners)))
