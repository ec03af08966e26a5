"""Search for targets, or for what stands out, and the blend of top-down with bottom-up saliency."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vocus.bottom_up.settings import DEFAULTS, Settings
from vocus.core.regions import Regions
from vocus.core.scene import Scene, as_scene
from vocus.errors import InputError
from vocus.imaging.resample import resize_map
from vocus.kernels.arrays import Array, Floats
from vocus.top_down.model import Target
from vocus.top_down.options import SearchOptions, Size
from vocus.top_down.score_map import Foci, ScoreMap, best_regions

Targets = Target | Sequence[Target] | None


@dataclass(frozen=True, eq=False)
class Attention:
    """The stages of one search. The maps are (h, w), on one grid that spans the image evenly."""

    foci: Regions
    regions: Array  # int32: i + 1 on the cells of `foci[i]`, else 0
    saliency: Floats  # the blend that the foci come from, from 0 to 1
    bottom_up: Floats  # from 0 to 1
    top_down: Floats | None  # from 0 to 1; None without a target
    excitation: Floats | None  # these two only for method="paper"
    inhibition: Floats | None


def search(
    image: Any,
    target: Targets = None,
    *,
    foci: int | None = SearchOptions.foci,
    top_down: float = SearchOptions.top_down,
    min_score: float | None = None,
    size: Size = None,
) -> Regions:
    """Find what stands out in an image, Scene or Scan, or what looks like `target`.

    Gives up to `foci` regions, best first; for a list of targets, that many for each in turn.
    `min_score` drops weaker ones, and with `foci=None` gives all that reach it. `size` is the
    least and most pixels of the object's longer side. `top_down` below 1 lets other salient things
    compete with the target. Scores are then the blend's, from 0 to 1; otherwise they are the
    method's own and compare across images. `min_score` always means the method's own.
    """
    targets = as_targets(target)
    options = SearchOptions(foci=foci, top_down=top_down, min_score=min_score, size=size)
    scene = as_scene(image)
    parts = [_search_one(scene, one, options) for one in targets]
    return parts[0] if len(parts) == 1 else Regions.concatenate(parts)


def saliency(
    image: Any, target: Targets = None, *, top_down: float = SearchOptions.top_down, size: Size = None
) -> Floats:
    """Where `search` looks, as a map: float32 (H, W), from 0 to 1.

    For several targets it is the maximum of their maps.
    """
    targets, options = (
        as_targets(target),
        SearchOptions(foci=None, top_down=top_down, min_score=-math.inf, size=size),
    )
    scene = as_scene(image)
    maps = (resize_map(_normalized(_Blend(scene, one, options).values), scene.shape) for one in targets)
    result = next(maps)
    for other in maps:
        np.maximum(result, other, out=result)
    if scene.mask is not None:
        result *= scene.mask
    peak = result.max()
    if peak > 0:  # interpolation lowers the peak
        result /= peak
    return result


def explain(
    image: Any,
    target: Target | None = None,
    *,
    foci: int | None = SearchOptions.foci,
    top_down: float = SearchOptions.top_down,
    min_score: float | None = None,
    size: Size = None,
) -> Attention:
    """`search` for one target or none, with the maps behind it and each focus's region."""
    target, *others = as_targets(target)
    if others:
        raise InputError("explain takes one target. Call it for each, on one Scene.")
    options = SearchOptions(foci=foci, top_down=top_down, min_score=min_score, size=size)
    scene = as_scene(image)
    blend = _Blend(scene, target, options)
    found, own, grid = blend.foci(), blend.score_map, blend.values.shape
    return Attention(
        found.regions,
        found.cells(),
        _normalized(blend.values),
        _normalized(resize_map(_bottom_up(scene, own.settings, options.size), grid)),
        None if target is None else _normalized(resize_map(own.values, grid)),
        *own.parts(),
    )


def reduction(
    shape: tuple[int, ...],
    target: Targets = None,
    *,
    top_down: float = SearchOptions.top_down,
    size: Size = None,
) -> int:
    """By what power of two an image of this (height, width) may be decoded smaller for a search."""
    targets, options = as_targets(target), SearchOptions(top_down=top_down, size=size)
    if options.size is not None:  # sizes are in the full image's pixels
        return 1
    sides = (int(shape[0]), int(shape[1]))
    limits = [one.method.reduction(sides) for one in targets if one is not None]
    return min([*limits, DEFAULTS.reduction(sides)] if options.top_down < 1 or not limits else limits)


def as_targets(target: Any) -> Sequence[Target | None]:
    """Check one target, several or none, and list them. `[None]` stands for bottom-up search."""
    if target is None or isinstance(target, Target):
        return [target]
    if isinstance(target, list | tuple) and all(isinstance(one, Target) for one in target):
        return list(target) or [None]
    raise InputError(
        f"target must be a Target or a list of them, not a {type(target).__name__}. "
        "Get one from vocus.learn or vocus.Target.load."
    )


def _search_one(scene: Scene, target: Target | None, options: SearchOptions) -> Regions:
    if target is None or options.top_down < 1:
        return _Blend(scene, target, options).foci().regions
    target.check_scene(scene)
    return best_regions(scene, target.method.find(scene, options, target.labels), options)


class _Blend:
    """The papers' global saliency S = (1 − t) S_bu + t S_td, with both in one range, on the finer grid."""

    def __init__(self, scene: Scene, target: Target | None, options: SearchOptions) -> None:
        self._options, self._blended = options, target is not None and options.top_down < 1
        if target is None:
            own = ScoreMap(scene, _bottom_up(scene, scene.settings, options.size), scene.settings, "")
        else:
            target.check_scene(scene)
            own = target.method.score_map(scene, options, target.labels)
        values = own.values
        if self._blended:
            bottom_up = _bottom_up(scene, own.settings, options.size)
            grid = max(values.shape, bottom_up.shape, key=math.prod)
            values = np.float32(options.top_down) * _normalized(resize_map(values, grid))
            values += np.float32(1 - options.top_down) * _normalized(resize_map(bottom_up, grid))
        self.score_map, self.values = own, own.masked(values)

    def foci(self) -> Foci:
        if self._blended:
            return self.score_map.foci_of_blend(self.values, self._options)
        return self.score_map.foci(self._options)


def _bottom_up(scene: Scene, settings: Settings, size: Size) -> Floats:
    return scene.maps_at(settings.level_for(scene.shape, 0, size), settings).saliency


def _normalized(values: Floats) -> Floats:
    return values / (values.max() or np.float32(1))
