"""Where a tracker looks: at the places where its tracks are expected, and over the rest in turns."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vocus.core.boxes import areas, clipped, sides
from vocus.core.regions import Regions
from vocus.core.scene import Scene
from vocus.core.suppression import suppress
from vocus.finding.finder import Finder
from vocus.kernels.arrays import Array, Boxes
from vocus.top_down.model import Target
from vocus.top_down.options import SearchOptions, Size
from vocus.top_down.search import search
from vocus.tracking.windows import Mosaic, cut

WEAKEST = -0.5  # strength
SWEEP = 5  # frames

_SMALL_FRAME = 1_000_000  # pixels; below, the fixed cost of a search outweighs what a part of it saves
_STRIPED = 50_000  # smallest objects that fit a frame; below, one search in five frames beats five stripes
_OVERLAP = 1 / 6  # of a stripe's width
_RESIZED = 1.25  # by which a track's size may change
_CROWDED = 0.5  # the share of the frame from which windows save nothing
_SHARE_OF_BEST = 0.7
_NOTHING = Regions()


class Expected(NamedTuple):
    """The `boxes` of the tracks that are worth a look, and by how many pixels each may be off."""

    boxes: Boxes
    errors: Array


class Lookout:
    """Runs a finder on what needs a look. Each place is searched for newcomers every `sweep` frames."""

    def __init__(self, finder: Finder, sweep: int | None) -> None:
        self._finder, self._sweep, self._turn = finder, sweep, 0
        self._best = [0.0] * len(finder.targets)

    def sweeps(self, scene: Scene) -> bool:
        """Whether frames like this one are searched only in part."""
        return not self._finder.has_classifier and self.period(scene) > 1

    def period(self, scene: Scene) -> int:
        """After how many frames like this one every place has been searched."""
        return self._sweep or (1 if scene.shape[0] * scene.shape[1] < _SMALL_FRAME else SWEEP)

    def find(self, scene: Scene, expected: Expected, *, everywhere: bool) -> tuple[Regions, Array]:
        """Detections, and the strength of each: 0 at the threshold, and 1 at twice that score."""
        finder, self._turn = self._finder, 0 if everywhere else self._turn + 1
        if finder.has_classifier:  # it has applied its own threshold
            found = finder.find_in(scene)
            return found, np.zeros(len(found))
        parts, strengths = [], []
        for place, (target, options) in enumerate(zip(finder.targets, finder.searches, strict=True)):
            threshold = options.min_score
            if threshold is None:  # all that can be known is how well the best places have scored
                found = search(scene, target, **vars(options))
                best = float(found.score.max(initial=0))
                if best >= _SHARE_OF_BEST * self._best[place]:
                    self._best[place] += (best - self._best[place]) * (0.1 if self._best[place] else 1)
                strength = _strength(found.score, _SHARE_OF_BEST * self._best[place])
                found, strength = found[strength >= WEAKEST], strength[strength >= WEAKEST]
            elif target is None or options.top_down < 1:  # a blend's scores are not the threshold's
                found = search(scene, target, **vars(options))
                strength = np.zeros(len(found))
            else:
                lenient = replace(options, min_score=threshold + WEAKEST * abs(threshold))
                found = self._search(scene, target, lenient, expected)
                strength = _strength(found.score, threshold)
            parts.append(found)
            strengths.append(strength)
        return parts[0] if len(parts) == 1 else Regions.concatenate(parts), np.concatenate(strengths)

    def _search(self, scene: Scene, target: Target, options: SearchOptions, expected: Expected) -> Regions:
        sweep, sizes = self.period(scene), target.method.size_range(scene.shape)
        if not self._turn or sweep == 1 or sizes is None or options.foci is not None:
            return search(scene, target, **vars(options))

        def look(part: Scene, size: Size) -> Regions:
            return search(part, target, min_score=options.min_score, foci=None, size=size)

        (least, most), (height, width), turn = options.size or sizes, scene.shape, self._turn % sweep
        split = _OVERLAP * width / sweep  # objects up to this size lie whole in a stripe
        parts = []
        if height * width < _STRIPED * least**2 or 2 * least > split or scene.pixels_per_meter is not None:
            if not turn:
                return search(scene, target, **vars(options))
        else:
            left, right = width * turn / sweep, width * (turn + 1) / sweep
            stripe, corner = cut(scene, np.array([left - split / 2, 0, right + split / 2, height]))
            found = look(stripe, (least, min(most, split))).transformed(shift=corner)
            parts.append(found[abs(found.peak[:, 0] - (left + right) / 2) < (right - left) / 2 + split / 8])
            if not turn and most > split:
                parts.append(look(scene, (split, most)))
        if len(expected.boxes):
            lengths = sides(expected.boxes).max(1)
            size = max(lengths.min() / _RESIZED, 2), max(lengths.max() * _RESIZED, 2)
            margins = (0.3 * lengths + expected.errors)[:, None] * (-1, -1, 1, 1)
            windows = clipped((expected.boxes + margins).round(), scene.shape)
            windows = windows[(sides(windows) > 0).all(1)]
            if areas(windows).sum() > _CROWDED * height * width:
                parts.append(look(scene, options.size or size))
            elif len(windows):
                mosaic = Mosaic(scene, windows.astype(np.intp))
                parts.append(mosaic.placed_back(look(mosaic.scene, options.size or size)))
        if not parts:
            return _NOTHING
        found = Regions.concatenate(parts)
        return found[suppress(found.xyxy, found.score)]


def _strength(scores: Array, threshold: float) -> Array:
    return np.asarray((scores - threshold) / (abs(threshold) or 1))
