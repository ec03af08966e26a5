"""The papers' top-down method: one weight per map, which excites above 1 and inhibits below."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from vocus.bottom_up.maps import Maps
from vocus.bottom_up.settings import DEFAULTS, Settings
from vocus.core.regions import Regions
from vocus.core.scene import Scene
from vocus.errors import InputError
from vocus.kernels.arrays import Floats
from vocus.top_down.method import Method
from vocus.top_down.options import SearchOptions
from vocus.top_down.score_map import ScoreMap


class Weights(Method, frozen=True, tag="paper"):
    """The weight of each named map, and the `settings` and `shift` of levels that they belong to."""

    FEATURES = "saliency-maps-1"

    maps: tuple[str, ...]
    weights: tuple[float, ...]
    shift: int = 0
    settings: Settings = DEFAULTS

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.maps or len(self.maps) != len(self.weights):
            raise InputError(f"there are {len(self.weights)} weights for {len(self.maps)} maps")
        if not all(1e-6 <= weight <= 1e6 for weight in self.weights):
            raise InputError("weights must lie between 0.000001 and 1000000")

    @property
    def fits_boxes(self) -> bool:
        """False: a focus covers what is salient, often only a part of the object."""
        return False

    def find(self, scene: Scene, options: SearchOptions, labels: Sequence[str]) -> Regions:
        """The foci of the score map."""
        return self.score_map(scene, options, labels).foci(options).regions

    def score_map(self, scene: Scene, options: SearchOptions, labels: Sequence[str]) -> Excitation:
        """Weigh the scene's maps. Settings given to the scene override the learned ones."""
        settings = self.settings if scene.settings == DEFAULTS else scene.settings
        maps = scene.maps_at(settings.level_for(scene.shape, self.shift, options.size), settings)
        return Excitation(scene, maps, self.gains(maps), labels[0])

    def gains(self, maps: Maps) -> Floats:
        """Each map's factor in excitation minus inhibition: w above 1, and −1/w below."""
        return _gains(self, maps.names)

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
    known = dict(zip(method.maps, method.weights, strict=True))
    if known.keys().isdisjoint(names):
        raise InputError(
            f"the target has weights for {method.maps[0]} and the like, but the scene has {names[0]}. "
            "Search the modes that it was learned on."
        )
    weights = np.array([known.get(name, 1.0) for name in names])
    return np.asarray(weights * (weights > 1) - (weights < 1) / weights, np.float32)


class Excitation(ScoreMap):
    """Excitation minus inhibition, clipped at 0."""

    def __init__(self, scene: Scene, maps: Maps, gains: Floats, label: str) -> None:
        super().__init__(scene, maps.weighted_sum(gains), maps.settings, label)
        self._maps, self._gains = maps, gains

    def parts(self) -> tuple[Floats, Floats]:
        """The excitation and the inhibition map."""
        return self._maps.weighted_sum(self._gains.clip(0)), self._maps.weighted_sum((-self._gains).clip(0))
