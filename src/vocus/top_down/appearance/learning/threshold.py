"""The suggested threshold: between what new views of the object score, and what background reaches.

The first comes from leaving each photo out of the template in turn. The second comes from real searches,
of generated clutter that the template never learned from and of a few of the examples.
"""

import numpy as np
from numpy.random import Generator

from vocus.kernels.arrays import Floats
from vocus.top_down.appearance.learning.loading import UNSEEN_CLUTTER, LoadedExample
from vocus.top_down.appearance.learning.statistics import Statistics
from vocus.top_down.appearance.learning.training_set import TrainingSet
from vocus.top_down.appearance.model import Appearance
from vocus.top_down.appearance.poses import away_from

_ONE_PHOTO_SCORE = 0.7  # what a new view of an object scores when one photo taught it
_SEARCHED = 3  # examples
_AVERAGED = 5  # of the clutter's best scores, since the very best is a matter of luck
_MARGIN = 0.2  # how much higher the best background of other photos may score
_SCAN_MARGIN = 0.05  # the least for scans
_FURTHER = 0.25  # the share of the rest of the way to the objects' score that the threshold goes


def left_out_score(likeness: Floats) -> float:
    """The median score of a photo's objects when only the other photos teach, on a scale that ends at 1.

    `likeness` holds the whitened products of the photos' mean objects. A template is linear in those
    means, so leaving one out needs no new fit.
    """
    if len(likeness) == 1:
        return _ONE_PHOTO_SCORE
    with_others = likeness.sum(1) - likeness.diagonal()
    among_others = likeness.sum() - likeness.sum(1) - with_others
    scores = with_others * (len(likeness) - 1) / np.maximum(among_others, 1e-6)
    return float(np.median(scores).clip(0.5, 1))


def background_score(training: TrainingSet, statistics: Statistics, method: Appearance) -> float:
    """What the best false detection in an image scores."""

    def look(index: int, photo: LoadedExample, random: Generator) -> float:
        wanted = len(photo.avoided) + _AVERAGED
        poses, scores = method.objects(photo.pyramids, statistics.expected(photo), method.modes, wanted)
        best = scores[away_from(poses, photo.avoided)][: _AVERAGED if photo.generated else 1]
        return float(best.mean()) if len(best) else 0.0

    real = training.backgrounds[:-1]
    searched = [UNSEEN_CLUTTER, *real[:: -(-len(real) // _SEARCHED) or 1]]
    world, *own = training.visit("choosing the threshold", searched, look)
    return max(world, (world + float(np.median(own or [0]))) / 2)


def threshold(left_out: float, background: float, is_scan: bool = False) -> float:
    """Clear of the background, and never above the examples' own score of 1.

    Scans are less varied than the generated clutter, so there the margin gives way to the objects' score.
    """
    clear = background + _MARGIN
    if is_scan:
        clear = min(clear, max(left_out, background + _SCAN_MARGIN))
    return round(min(clear + _FURTHER * max(left_out - clear, 0), 1), 2)


def advice(photos: int, left_out: float, background: float) -> tuple[str, ...]:
    """What would help most."""
    if photos == 1:
        return (
            "One image cannot show how the object varies, so the threshold is an estimate. Add a few more.",
        )
    if left_out < background + _MARGIN:
        return (
            "Examples that were left out score little more than background, so many objects will be missed. "
            "If the examples hold objects without a box, box them or pass partial=True (--partial). "
            'If they differ too much for one template, try method="neural", or rotate=True if they turn.',
        )
    return ()
