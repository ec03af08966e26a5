"""The papers' top-down method: one weight per map, which excites above 1 and inhibits below."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import msgspec
import numpy as np

from vocus.bottom_up.foci import Fixations
from vocus.bottom_up.maps import Maps
from vocus.core.boxes import sides
from vocus.core.examples import Example
from vocus.core.progress import Progress
from vocus.core.scene import Scene, as_scene
from vocus.core.settings import DEFAULTS, Settings, shift_for
from vocus.errors import InputError
from vocus.imaging.resample import at_cell_centers
from vocus.kernels.arrays import Array, Floats, Mask
from vocus.top_down.method import Fit

_KEPT_BYTES = 512 << 20  # of maps, while training images are chosen; the rest are computed again


class Weights(msgspec.Struct, frozen=True, tag="paper", tag_field="name", forbid_unknown_fields=True):
    """The weight of each named map, and the `settings` and `shift` of levels that they belong to."""

    maps: tuple[str, ...]
    weights: tuple[float, ...]
    shift: int = 0
    settings: Settings = DEFAULTS

    def __post_init__(self) -> None:
        if not self.maps or len(self.maps) != len(self.weights):
            raise InputError(f"there are {len(self.weights)} weights for {len(self.maps)} maps")
        if not all(1e-6 <= weight <= 1e6 for weight in self.weights):
            raise InputError("weights must lie between 0.000001 and 1000000")

    @property
    def fits_boxes(self) -> bool:
        """False: a focus covers what is salient, often only a part of the object."""
        return False

    def guide(self, scene: Scene, size: tuple[float, float] | None) -> Excitation:
        """Weigh the scene's maps. Settings given to the scene override the learned ones."""
        settings = self.settings if scene.settings == DEFAULTS else scene.settings
        return self.weigh(
            scene.maps_at(settings.level_for(scene.shape, self.shift, size), settings), scene.shape
        )

    def weigh(self, maps: Maps, shape: tuple[int, int]) -> Excitation:
        """Weigh the maps of a scene of this (height, width)."""
        gains = _gains(self, maps.names)
        return Excitation(maps.weighted_sum(gains), maps, gains, shape)

    def reduction(self, shape: tuple[int, int]) -> int:
        """By what power of two an image of this shape may shrink before it is searched."""
        return self.settings.reduction(shape, self.shift)

    def describe(self) -> list[tuple[str, str]]:
        """Rows for a target's table."""
        effects = ("inhibits", "", "excites")
        return [
            (name, f"{weight:7.2f}  {effects[(weight >= 1) + (weight > 1)]}")
            for name, weight in zip(self.maps, self.weights, strict=True)
        ]


@lru_cache(maxsize=256)
def _gains(method: Weights, names: tuple[str, ...]) -> Floats:
    """Each map's factor in E − I: w above 1, and −1/w below."""
    known = dict(zip(method.maps, method.weights, strict=True))
    if known.keys().isdisjoint(names):
        raise InputError(
            f"the target has weights for {method.maps[0]} and the like, but the scene has {names[0]}. "
            "Search the modes that it was learned on."
        )
    weights = np.array([known.get(name, 1.0) for name in names])
    return np.asarray(weights * (weights > 1) - (weights < 1) / weights, np.float32)


class Excitation(NamedTuple):
    """Excitation minus inhibition, clipped at 0."""

    map: Floats
    maps: Maps
    gains: Floats
    shape: tuple[int, int]

    def fit(self, x: float, y: float) -> Fit:
        """The map's value at this image position."""
        rows, columns = self.map.shape
        return Fit(self.map.item(int(y * rows / self.shape[0]), int(x * columns / self.shape[1])))

    def parts(self) -> tuple[Floats, Floats]:
        """The excitation and the inhibition map."""
        return self.maps.weighted_sum(self.gains.clip(0)), self.maps.weighted_sum((-self.gains).clip(0))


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
            within.append(maps.stack[:, *cells][:, region].mean(1, np.float64))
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


class PaperLessons:
    """Each example's weights, computed once. With `keep`, its maps stay for searching it again."""

    def __init__(self, examples: Sequence[Example], *, keep: bool, progress: Progress) -> None:
        boxed = {index: example for index, example in enumerate(examples) if len(example.boxes)}
        self._shift = _preferred_shift(list(boxed.values()))
        self._examples, room = examples, _KEPT_BYTES * keep
        self._weights: dict[int, Array] = {}
        self._maps: dict[int, tuple[Maps, tuple[int, int]]] = {}
        for done, (index, example) in enumerate(boxed.items()):
            scene = as_scene(example.image)
            maps = self._maps_of(scene)
            if not done:
                self._names, self._settings = maps.names, scene.settings
            elif (maps.names, scene.settings) != (self._names, self._settings):
                raise InputError(
                    f"{example.name or 'example'}: its modes or settings differ from the first example's. "
                    "Learn from scenes of one kind."
                )
            self._weights[index] = geometric_mean(_weights_of(example, scene, maps))
            room -= maps.stack.nbytes
            if room >= 0:
                self._maps[index] = maps, scene.shape
            progress("learning", done + 1, len(boxed))

    def learn(self, chosen: Sequence[int]) -> tuple[Weights, None]:
        """The geometric mean of these examples' weights. It suggests no `min_score`."""
        weights = geometric_mean(
            np.array([self._weights[index] for index in chosen if index in self._weights])
        )
        return Weights(
            self._names, tuple(float(f"{w:.6g}") for w in weights), self._shift, self._settings
        ), None

    def peaks(self, method: Weights, index: int, foci: int) -> Array:
        """The (n, 2) peaks that `method` finds in an example."""
        if index in self._maps:
            maps, shape = self._maps[index]
        else:
            scene = as_scene(self._examples[index].image)
            maps, shape = self._maps_of(scene), scene.shape
        return Fixations(method.weigh(maps, shape).map, shape, self._settings).take(foci)[:, 4:6]

    def _maps_of(self, scene: Scene) -> Maps:
        return scene.maps_at(scene.settings.level_for(scene.shape, self._shift), scene.settings)
