"""The appearance method, as `learn` and the choice of training images use it."""

from collections.abc import Sequence

import numpy as np

from vocus.core.boxes import centers
from vocus.core.examples import Example
from vocus.core.progress import Progress, silent
from vocus.kernels.arrays import Array
from vocus.top_down.appearance.learning.coarse import learn_coarse
from vocus.top_down.appearance.learning.course import Course
from vocus.top_down.appearance.learning.fine import learn_corrections, learn_score
from vocus.top_down.appearance.learning.photos import Photos
from vocus.top_down.appearance.learning.survey import survey
from vocus.top_down.appearance.model import Appearance, Templates, glance_from, packed


class AppearanceLessons:
    """Examples whose pyramids and channels are kept between runs on subsets of them."""

    def __init__(
        self,
        examples: Sequence[Example],
        *,
        select: bool,
        seed: int,
        rotate: bool,
        mirror: bool,
        progress: Progress,
    ) -> None:
        self._photos, self._seed, self._rotate, self._mirror = Photos(examples), seed, rotate, mirror
        self._progress = silent if select else progress  # the choice reports its own steps

    def learn(self, chosen: Sequence[int]) -> tuple[Appearance, float]:
        """What these examples teach, and a suggested `min_score`."""
        course = Course(
            self._photos,
            chosen,
            rotate=self._rotate,
            mirror=self._mirror,
            seed=self._seed,
            progress=self._progress,
        )
        known = survey(course)
        coarse = learn_coarse(course, known)
        score, min_score = learn_score(course, known, glance_from(known.window, known.colors, coarse))
        fine = np.concatenate([score, learn_corrections(course, known)], 1)
        modes = zip(self._photos.modes, known.colors, coarse, fine, strict=True)
        templates = tuple(Templates(mode, *map(packed, arrays)) for mode, *arrays in modes)
        promising = round(0.9 * min_score, 2)
        return Appearance(
            known.sizes, known.aspect, known.stretch, self._mirror, promising, templates
        ), min_score

    def peaks(self, method: Appearance, index: int, foci: int) -> Array:
        """The (n, 2) peaks that `method` finds in an example."""
        view = self._photos[index].view
        boxes, _ = method.find(view, method.sizes.expected(view, method.aspect, None), method.modes)
        return centers(boxes[:foci])
