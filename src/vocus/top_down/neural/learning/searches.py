"""Searches the examples as later images will be searched, and learns the crop head from those crops.

Each photo is then judged by a head that did not learn from it (cross-validation).
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from vocus.core.boxes import areas, intersections
from vocus.core.examples import Example
from vocus.core.metrics import overlap_any
from vocus.kernels.arrays import Array, Boxes, Floats, Mask
from vocus.top_down.appearance.model import Appearance
from vocus.top_down.neural.crops import CropHead, Cropping
from vocus.top_down.neural.dense import DenseHead
from vocus.top_down.neural.learning.calibration import Trial
from vocus.top_down.neural.learning.crops import Crops, crops_of, fit_crops, is_known
from vocus.top_down.neural.learning.look_alikes import look_alikes
from vocus.top_down.neural.learning.sampling import Photo, Sampler
from vocus.top_down.neural.objects import Objects
from vocus.top_down.neural.proposals import (
    REPEATED,
    Candidates,
    clearest,
    from_dense,
    from_template,
    in_turns,
)

_PROPOSALS, _FEWEST_PROPOSALS = 540, 12  # in all, and of a photo
_INSIDE = 0.8  # the share of a part that lies in its object's box


class _Searched(NamedTuple):
    """A photo's proposals and crops, and its labels without its pixels."""

    name: str
    boxes: Boxes
    priors: dict[bool, Array]  # by whether the target is easy
    clear: Mask  # the proposals that an easy target tries first
    crops: Crops
    shape: tuple[int, int]
    truth: tuple[Boxes, Array, Boxes]

    def objects(self, outputs: Floats, easy: bool) -> Objects:
        return Objects.judged(
            Candidates(self.boxes, self.priors[easy]), outputs[: len(self.boxes)], self.shape
        )


class LeftOutSearches:
    """The proposals of `templates` and the `dense` head in the sampler's photos, and the fitted crop head."""

    def __init__(
        self,
        sampler: Sampler,
        cropping: Cropping,
        templates: Sequence[Appearance],
        dense: DenseHead | None,
        examples: Sequence[Example],
    ) -> None:
        counts = _proposal_counts(sampler, examples)

        def search(photo: Photo, random: Generator) -> _Searched:
            boxes, clear = np.empty((0, 4)), np.empty((0, 4))
            priors = dict.fromkeys((False, True), np.empty(0))
            if count := counts[photo.number]:
                pyramids, expected = photo.pyramids, sampler.expected(photo)
                cued = [from_template(one, pyramids, expected, count) for one in templates]
                features = partial(sampler.features, photo)
                own = None if dense is None else from_dense(dense, pyramids, expected, features)
                both = {easy: in_turns(cued, own, easy) for easy in priors}
                rows = np.flatnonzero(is_known(photo, both[False].boxes[: 4 * count]))[:count]
                boxes, priors = both[False].boxes[rows], {easy: both[easy].priors[rows] for easy in both}
                clear = clearest(cued).boxes if cued else clear
            return _Searched(
                examples[max(photo.number, 0)].name or f"example {photo.number}",
                boxes,
                priors,
                overlap_any(boxes, clear, REPEATED),
                crops_of(sampler, cropping, photo, boxes, random),
                photo.pyramids.shape,
                (photo.boxes, photo.classes, photo.unknown),
            )

        self._photos = sampler.visit("looking closely", sampler.backgrounds, search)
        sampler.forget()  # the fit needs the room
        self._fitted = fit_crops(
            sampler.network, cropping, [one.crops for one in self._photos], sampler.effort
        )

    def judged(self, easy: bool) -> tuple[CropHead, list[Trial]]:
        """The head, and what it finds in each photo that was searched. The last is the generated clutter."""
        head, left_out = self._fitted.finished(easy)
        return head, [
            Trial.of(one.name, one.objects(outputs, easy).merged(), *one.truth)
            for one, outputs in zip(self._photos, left_out, strict=True)
            if len(one.boxes) or one is self._photos[-1]
        ]

    def stops_at_parts(self) -> bool:
        """Whether in some photo the best of the clear proposals is only a part of an object.

        A search that trusted the templates would stop there, and miss the whole.
        """
        for one, outputs in zip(self._photos, self._fitted.finished(easy=True)[1], strict=True):
            best, boxes = one.objects(outputs, easy=True).part(one.clear).merged().boxes[:1], one.truth[0]
            if (intersections(best, boxes) > _INSIDE * areas(best)).any() and not overlap_any(
                best, boxes, 0.5
            )[0]:
                return True
        return False

    def look_alikes(self) -> int:
        """How many places without a box look just like the object."""
        proposed = [one for one in self._photos if len(one.boxes)]
        views = [(one.boxes, one.crops.samples[: len(one.boxes)], one.truth[0]) for one in proposed]
        return look_alikes(views) if views else 0


def _proposal_counts(sampler: Sampler, examples: Sequence[Example]) -> dict[int, int]:
    """How many proposals each photo gets. Of very many photos, only some get any."""
    *photos, clutter = sampler.backgrounds
    order, share = np.random.default_rng(0).permutation(photos).tolist(), sampler.share(_PROPOSALS)
    needed = [max(share, _FEWEST_PROPOSALS, min(3 * len(examples[i].boxes), 300)) for i in order]
    affordable = np.cumsum([0, *needed[:-1]]) < 1.5 * _PROPOSALS * sampler.effort
    return dict(zip(order, (needed * affordable).tolist(), strict=True)) | {clutter: max(share, 64)}
