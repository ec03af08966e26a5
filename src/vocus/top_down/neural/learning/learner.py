"""The neural method, as `learn` and the choice of training images use it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from vocus.core.boxes import centers, sizes
from vocus.core.examples import Example
from vocus.core.scene import as_scene
from vocus.errors import InputError
from vocus.kernels.arrays import Array, Boxes
from vocus.top_down.appearance.learning.learner import AppearanceLearner
from vocus.top_down.appearance.model import Appearance
from vocus.top_down.classes import one_class
from vocus.top_down.neural.crops import CropHead, Cropping
from vocus.top_down.neural.dense import LEAST_ANCHOR, MOST_ANCHOR, Anchor, DenseHead, usual_scale
from vocus.top_down.neural.learning.calibration import Trial, calibrate
from vocus.top_down.neural.learning.copies import fingerprints_of, is_drawn
from vocus.top_down.neural.learning.crops import Crops, crops_of, fit_crops, is_known
from vocus.top_down.neural.learning.dense import learn_dense
from vocus.top_down.neural.learning.look_alikes import look_alikes
from vocus.top_down.neural.learning.sampling import Photo, Sampler
from vocus.top_down.neural.model import Neural
from vocus.top_down.neural.objects import Objects
from vocus.top_down.neural.pretrained import pretrained_trunk
from vocus.top_down.neural.proposals import Candidates, from_dense, from_template, in_turns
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
_PROPOSALS, _FEWEST_PROPOSALS = 540, 12  # in all, and of a photo
_UNBOXED = (
    "Places without a box look just like the object ({} of them). If they are objects too, box them, "
    "or pass partial=True (--partial)."
)


class _Searched(NamedTuple):
    """A photo's proposals and crops, and its labels without its pixels."""

    proposals: Candidates
    crops: Crops
    shape: tuple[int, int]
    truth: tuple[Boxes, Array, Boxes]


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
        easy = dense is None or (min(margins) >= _EASY_MARGIN and sparse)
        useful = max(margins) >= _USEFUL_MARGIN or self._options.rotate  # they also give the angle
        if dense is not None and dense.anchor.size > LEAST_ANCHOR and not useful:  # it sees all sizes
            templates = ()
        cropping = Cropping(96 if np.median(sizes(sampler.boxes)) > _LARGE else 64, sampler.aspect)
        crops, trials, alike = _learn_crops(sampler, cropping, templates, dense, easy, examples)
        min_score, sure, quality, advice = calibrate(trials, dense is None, drawn)
        if alike + copies and not any(example.partial for example in examples):
            advice = (_UNBOXED.format(alike + copies), *advice)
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


def _learn_crops(
    sampler: Sampler,
    cropping: Cropping,
    templates: Sequence[Appearance],
    dense: DenseHead | None,
    easy: bool,
    examples: Sequence[Example],
) -> tuple[CropHead, list[Trial], int]:
    """The crop head, what it finds in each photo when that is left out, and the count of look-alikes."""
    order = np.random.default_rng(0).permutation(sampler.backgrounds[:-1]).tolist()
    needed = [
        max(sampler.share(_PROPOSALS), _FEWEST_PROPOSALS, min(3 * len(examples[i].boxes), 300)) for i in order
    ]
    affordable = np.cumsum([0, *needed[:-1]]) < 1.5 * _PROPOSALS * sampler.effort
    counts = dict(zip(order, (needed * affordable).tolist(), strict=True))

    def search(photo: Photo, random: Generator) -> _Searched:
        count = counts.get(photo.number, max(sampler.share(_PROPOSALS), 64))
        proposals = Candidates(np.empty((0, 4)), np.empty(0))
        if count:
            pyramids, expected = photo.pyramids, sampler.expected(photo)
            cued = [from_template(one, pyramids, expected, count) for one in templates]
            own = (
                None
                if dense is None
                else from_dense(dense, pyramids, expected, partial(sampler.features, photo))
            )
            proposals = in_turns(cued, own, easy).part(slice(4 * count))
            proposals = proposals.part(np.flatnonzero(is_known(photo, proposals.boxes))[:count])
        crops = crops_of(sampler, cropping, photo, proposals.boxes, random)
        return _Searched(proposals, crops, photo.pyramids.shape, (photo.boxes, photo.classes, photo.unknown))

    searched = sampler.visit("looking closely", sampler.backgrounds, search)
    sampler.forget()  # the fit needs the room
    head, left_out = fit_crops(
        sampler.network, cropping, [one.crops for one in searched], sampler.effort, easy
    )
    trials, proposed = [], []
    for index, one, outputs in zip(sampler.backgrounds, searched, left_out, strict=True):
        if (count := len(one.proposals.boxes)) or index < 0:
            found = Objects.judged(one.proposals, outputs[:count], one.shape).merged()
            name = examples[max(index, 0)].name or f"example {index}"
            trials.append(Trial.of(name, found, *one.truth))
            if count:
                proposed.append((one.proposals.boxes, one.crops.samples[:count], one.truth[0]))
    return head, trials, look_alikes(proposed) if proposed else 0
