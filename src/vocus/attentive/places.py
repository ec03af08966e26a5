"""Where classifiers are to look: at the foci of attention, in tiles placed over them, or everywhere."""

from dataclasses import dataclass, field, replace

import numpy as np

from vocus.attentive.options import DetectOptions
from vocus.attentive.tiles import all_tiles, choose_tiles
from vocus.core.boxes import iou
from vocus.core.regions import Regions
from vocus.core.scene import Scene
from vocus.kernels.arrays import Array
from vocus.top_down.model import Target
from vocus.top_down.search import search

_TILED_SHARE = 0.25
_FOCI_PER_TILE = 4
_SALIENT_SIZES = (1 / 16, 1 / 2)  # of a tile's side
_RECHECK_SIDE = 0.75  # likewise: smaller, so that it never repeats a first tile
_CONFIRMING_IOU = 0.3


@dataclass
class PlaceList:
    """The places for one target in one scene, found when they are first needed."""

    options: DetectOptions
    scene: Scene
    target: Target | None
    foci: Regions = field(default_factory=Regions)
    _places: Regions | None = None

    def all(self) -> Regions:
        """The foci or rectangles, in the order to examine them."""
        if self._places is None:
            self._places = self._find_places()
        return self._places

    def so_far(self) -> Regions:
        """The places, or the whole image if there was no time to find them."""
        return _whole_image(self.scene) if self._places is None else self._places

    def unconfirmed(self, found: Regions) -> "PlaceList":
        """New tiles, no more than before, on the convincing foci at which nothing was `found`."""
        foci, count = self.foci, len(self.so_far())
        least = self.target.min_score if self.target and self.options.top_down == 1 else None
        foci = foci[:count] if least is None else foci[foci.score >= least]
        foci = foci[~(iou(foci.xyxy, found.xyxy) > _CONFIRMING_IOU).any(1)]
        side = round(_RECHECK_SIDE * (self.options.tile or 0))
        return replace(self, _places=choose_tiles(foci, self.scene.shape, side, count))

    def _find_places(self) -> Regions:
        shape, side = self.scene.shape, self.options.tile
        if self.options.exhaustive:
            return Regions(all_tiles(shape, side)) if side else _whole_image(self.scene)
        if not side:
            self.foci = search(self.scene, self.target, **vars(self.options.for_search()))
            return self.foci
        count = self.options.tiles or max(1, int(_TILED_SHARE * shape[0] * shape[1] / side**2))
        options = self.options.for_search(_FOCI_PER_TILE * count)
        if self.target is None and options.size is None:  # saliency favors things that no tile can hold
            options = replace(options, size=(_SALIENT_SIZES[0] * side, _SALIENT_SIZES[1] * side))
        self.foci = search(self.scene, self.target, **vars(options))
        return choose_tiles(self.foci, shape, side, count)

    def labels_at(self, points: Array) -> Array:
        """The target's label for each (x, y). Of several classes, it is that of the nearest focus."""
        labels = self.target.labels if self.target else ()
        if len(labels) < 2 or not len(self.foci):
            return np.full(len(points), labels[0] if len(labels) == 1 else "")
        nearest = [np.hypot(*(self.foci.peak - point).T).argmin() for point in points]
        return np.asarray(self.foci.label[nearest])


def _whole_image(scene: Scene) -> Regions:
    return Regions([0, 0, *scene.shape[::-1]])
