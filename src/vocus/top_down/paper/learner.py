"""Learning the papers' weights: how much stronger each map is on the object than in the rest of the image."""

import math
import statistics
from collections.abc import Sequence

import numpy as np

from vocus.bottom_up.foci import Fixations
from vocus.bottom_up.maps import Maps
from vocus.bottom_up.settings import Settings, shift_for
from vocus.core.boxes import sides
from vocus.core.cache import MemoryCache
from vocus.core.examples import Example
from vocus.core.scene import Scene, as_scene
from vocus.errors import InputError
from vocus.imaging.resample import at_cell_centers
from vocus.kernels.arrays import Array, Floats, Mask
from vocus.top_down.paper.weights import Weights
from vocus.top_down.training import Learned, LearnOptions

_KEPT_BYTES = 512 << 20  # of maps, while training images are chosen; the rest are computed again


def most_salient_region(saliency: Floats, allowed: Mask, settings: Settings) -> Mask:
    """The cells of the first focus, or all that are allowed where none is salient."""
    fixations = Fixations(saliency * allowed, (1, 1), settings)
    return np.asarray(fixations.ranks() == 1) if len(fixations.take(1)) else allowed.copy()


def geometric_mean(weights: Array) -> Array:
    """Average (examples, maps) weights."""
    return np.asarray(np.exp(np.log(weights).mean(0)))


def _cells_in(box: Array, shape: tuple[int, int], grid: tuple[int, ...]) -> tuple[slice, slice]:
    """The cells whose centers lie in a box; for a small box, the one that holds its center."""
    corners = box.reshape(2, 2) * (grid[1] / shape[1], grid[0] / shape[0])
    center = np.floor(corners.mean(0)).astype(int)
    left, top = np.minimum(corners[0].round().astype(int), center).clip(0)
    right, bottom = np.maximum(corners[1].round().astype(int), center + 1).clip(0)
    return slice(top, bottom), slice(left, right)


def _weights_of(example: Example, scene: Scene, maps: Maps) -> Array:
    """(boxes, maps): the mean of each map in a box's most salient region over its mean elsewhere."""
    grid, limit = maps.saliency.shape, scene.settings.weight_limit
    allowed = np.ones(grid, bool) if scene.mask is None else at_cell_centers(scene.mask, grid)
    background, within = allowed.copy(), []
    for box in example.boxes_within(scene.shape):
        cells = _cells_in(box, scene.shape, grid)
        region = most_salient_region(maps.saliency[cells], allowed[cells], scene.settings)
        if region.any():
            within.append(maps.stack[:, cells[0], cells[1]][:, region].mean(1, np.float64))
            background[cells] &= ~region
    if not within:
        raise InputError(f"{example.name or 'example'}: the mask hides every box. Box what is visible.")
    for box in example.ignore:
        background[_cells_in(box, scene.shape, grid)] = False
    elsewhere = (maps.stack * background).sum(2).sum(1, np.float64) / max(background.sum(), 1)
    return np.asarray(((np.array(within) + 1e-9) / (elsewhere + 1e-9)).clip(1 / limit, limit))


def _preferred_shift(examples: Sequence[Example]) -> int:
    """How many levels finer or coarser than the image's own the objects ask for."""
    shifts = []
    for example in examples[:: math.ceil(len(examples) / 9)]:  # a sample, since each must be loaded
        shape = as_scene(example.image).shape
        boxes = example.boxes_within(shape)
        side = float(np.median(sides(boxes).max(1)))
        shifts.append(shift_for(shape, side))
    return min(statistics.median_low(shifts), statistics.median_high(shifts), key=abs)


class PaperLearner:
    """Each example's weights, computed once. For the choice of training images, its maps are kept too."""

    def __init__(self, examples: Sequence[Example], options: LearnOptions) -> None:
        if options.rotate:
            raise InputError(
                'method="paper" cannot rotate a target. Show it examples at several angles instead.'
            )
        self._examples = examples
        self._shift = _preferred_shift([example for example in examples if len(example.boxes)])
        self._maps: MemoryCache[int, tuple[Maps, tuple[int, int]]] = MemoryCache(
            _KEPT_BYTES * options.select, lambda kept: kept[0].stack.nbytes
        )
        self._weights: dict[int, Array] = {}
        self._rival_weights: list[Array] = []
        rivals = {index: boxes for index, boxes in enumerate(options.rivals) if len(boxes)}
        wanted = [index for index, example in enumerate(examples) if len(example.boxes) or index in rivals]
        for done, index in enumerate(wanted):
            example = examples[index]
            scene = as_scene(example.image)
            maps, _ = self._maps.put(index, self._maps_of(scene))
            if not done:
                self._names, self._settings = maps.names, scene.settings
            elif (maps.names, scene.settings) != (self._names, self._settings):
                raise InputError(
                    f"{example.name or 'example'}: its modes or settings differ from the first example's. "
                    "Learn from scenes of one kind."
                )
            if len(example.boxes):
                self._weights[index] = geometric_mean(_weights_of(example, scene, maps))
            if index in rivals:
                rival = Example(scene, rivals[index], name=example.name)
                self._rival_weights.extend(_weights_of(rival, scene, maps))
            options.progress("learning", done + 1, len(wanted))

    def learn(self, chosen: Sequence[int]) -> Learned:
        """The geometric mean of these examples' weights. It suggests no `min_score`."""
        weights = geometric_mean(np.array([self._weights[i] for i in chosen if i in self._weights]))
        if self._rival_weights:  # the background is then half the image and half the other classes
            limit = self._settings.weight_limit
            weights = (weights / geometric_mean(np.array(self._rival_weights)) ** 0.5).clip(1 / limit, limit)
        rounded = tuple(float(f"{weight:.6g}") for weight in weights)
        return Learned(Weights(self._names, rounded, self._shift, self._settings, features=Weights.FEATURES))

    def peaks(self, method: Weights, index: int, foci: int) -> Array:
        """The (n, 2) peaks that `method` finds in an example."""
        maps, shape = self._maps.fetch(index, lambda: self._maps_of(as_scene(self._examples[index].image)))
        return Fixations(maps.weighted_sum(method.gains(maps)), shape, self._settings).take(foci)[:, 4:6]

    def _maps_of(self, scene: Scene) -> tuple[Maps, tuple[int, int]]:
        return scene.maps_at(scene.settings.level_for(scene.shape, self._shift), scene.settings), scene.shape
