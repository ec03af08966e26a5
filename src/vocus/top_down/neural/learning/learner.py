"""The neural method, as `learn` and the choice of training images use it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from vocus.core.boxes import centers, sizes
from vocus.core.examples import Example
from vocus.core.scene import as_scene
from vocus.errors import InputError
from vocus.kernels.arrays import Array
from vocus.top_down.appearance.learning.learner import AppearanceLearner
from vocus.top_down.appearance.model import Appearance
from vocus.top_down.classes import one_class
from vocus.top_down.neural.crops import Cropping
from vocus.top_down.neural.dense import LEAST_ANCHOR, MOST_ANCHOR, Anchor, usual_scale
from vocus.top_down.neural.learning.calibration import calibrate
from vocus.top_down.neural.learning.copies import fingerprints_of, is_drawn
from vocus.top_down.neural.learning.dense import learn_dense
from vocus.top_down.neural.learning.sampling import Sampler
from vocus.top_down.neural.learning.searches import LeftOutSearches
from vocus.top_down.neural.model import Neural
from vocus.top_down.neural.pretrained import pretrained_trunk
from vocus.top_down.neural.trunk import network_of
from vocus.top_down.options import SearchOptions
from vocus.top_down.training import Learned, LearnOptions

_LARGE = 70  # pixels from which objects get the larger crops
_USEFUL_MARGIN, _EASY_MARGIN = 0.15, 0.3  # of the templates' left-out objects over background
_EASY_CROWD = 1.5  # objects in a photo; where there are several, finding one is no reason to stop
_EASY_DRAWINGS = 4  # as many as a pasted icon has; templates find every copy of a drawing
_TOO_SMALL = 11  # pixels of an object in the finest level, below which the dense head sees nothing
_HEADROOM = 1.2  # how much smaller than the smaller examples the anchor is, in the finest level
_DETAILED = 40.0  # the anchor that objects get where a large image shows them that well
_UNBOXED = (
    "Places without a box look just like the object ({} of them). If they are objects too, box them, "
    "or pass partial=True (--partial)."
)


class NeuralLearner:
    """The examples, and the pretrained trunk."""

    def __init__(self, examples: Sequence[Example], options: LearnOptions) -> None:
        if options.select and len(options.labels) > 1:
            raise InputError('method="neural" chooses training images only for one class. Leave out select.')
        self._trunk, self._options = pretrained_trunk(options.model, options.progress), options
        self._examples = examples

    def learn(self, chosen: Sequence[int]) -> Learned:
        """What these examples teach, a threshold, and how well they were found when left out."""
        fingerprints, examples, copies = fingerprints_of(self._examples, chosen, self._options.labels)
        templates, margins = self._templates(examples, chosen)
        sampler = Sampler(examples, chosen, self._options, network_of(self._trunk))
        anchor = _anchor_for(sampler)
        dense = None if anchor is None else learn_dense(sampler, anchor)
        drawn = is_drawn(examples[sampler.boxed[0]])
        sparse = len(sampler.boxes) <= (_EASY_DRAWINGS if drawn else _EASY_CROWD) * len(sampler.boxed)
        useful = max(margins) >= _USEFUL_MARGIN or self._options.rotate  # they also give the angle
        if dense is not None and dense.anchor.size > LEAST_ANCHOR and not useful:  # it sees all sizes
            templates = ()
        cropping = Cropping(96 if np.median(sizes(sampler.boxes)) > _LARGE else 64, sampler.aspect)
        searches = LeftOutSearches(sampler, cropping, templates, dense, examples)
        easy = dense is None or (min(margins) >= _EASY_MARGIN and sparse and not searches.stops_at_parts())
        crops, trials = searches.judged(easy)
        min_score, sure, quality, advice = calibrate(trials, dense is None, drawn)
        if (alike := searches.look_alikes() + copies) and not any(one.partial for one in examples):
            advice = (_UNBOXED.format(alike), *advice)
        settings = (
            sampler.mode,
            sampler.sizes,
            sampler.mirror,
            sure if easy and sparse else None,
            min_score,
            fingerprints,
        )
        method = Neural(*settings, templates, dense, crops, self._trunk, features=Neural.FEATURES)
        return Learned(method, min_score, quality, advice)

    def peaks(self, method: Neural, index: int, foci: int) -> Array:
        """The (n, 2) peaks that `method` finds in an example."""
        scene = as_scene(self._examples[index].image).with_options()
        return centers(method.find(scene, SearchOptions(foci=foci), self._options.labels).xyxy[:foci])

    def _templates(
        self, examples: Sequence[Example], chosen: Sequence[int]
    ) -> tuple[tuple[Appearance, ...], list[float]]:
        """An appearance template for each class, and how far each stands out from background."""
        own = (one_class(examples, self._options, label) for label in self._options.labels)
        learned = [AppearanceLearner(*pair, for_network=True).learn(chosen) for pair in own]
        return tuple(one.method for one in learned), [one.margin for one in learned]  # type: ignore[misc]


def _anchor_for(sampler: Sampler) -> Anchor | None:
    """An anchor a little below the size that the smaller objects have in the finest level."""
    at_usual_cost = np.quantile(sampler.shares, 0.2) * usual_scale((1, 1)) / _HEADROOM
    size = max(at_usual_cost, min(0.55 * np.quantile(sizes(sampler.boxes), 0.2), _DETAILED))
    if size < _TOO_SMALL:
        return None
    return Anchor(round(float(np.clip(size, LEAST_ANCHOR, MOST_ANCHOR)), 1), sampler.aspect)
