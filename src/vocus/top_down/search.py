"""Search: blend top-down with bottom-up saliency, then take foci with inhibition of return."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vocus.bottom_up.foci import Fixations
from vocus.core.regions import Regions
from vocus.core.scene import Scene, as_scene
from vocus.core.settings import DEFAULTS, Settings
from vocus.errors import InputError
from vocus.imaging.resample import at_cell_centers, resize_map
from vocus.kernels.arrays import Array, Floats
from vocus.top_down.method import Guidance
from vocus.top_down.model import Target
from vocus.top_down.options import SearchOptions
from vocus.top_down.options import Size as Size
from vocus.top_down.paper.weights import Excitation

Targets = Target | Sequence[Target] | None

_PATIENCE = 16  # peaks in a row below `min_score`, after which no better one is expected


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
    foci: int | None = 10,
    top_down: float = 1.0,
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
    targets, count = checked_options(target, foci, top_down, min_score, size)
    scene = as_scene(image)
    parts = [_attend(scene, one, count, top_down, min_score, size)[0] for one in targets]
    return parts[0] if len(parts) == 1 else Regions.concatenate(parts)


def saliency(image: Any, target: Targets = None, *, top_down: float = 1.0, size: Size = None) -> Floats:
    """The map that `search` takes its foci from: float32 (H, W), from 0 to 1.

    For several targets it is the maximum of their maps.
    """
    targets, _ = checked_options(target, 1, top_down, None, size)
    scene = as_scene(image)
    maps = (resize_map(_normalized(_blend(scene, one, top_down, size)[0]), scene.shape) for one in targets)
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
    foci: int | None = 10,
    top_down: float = 1.0,
    min_score: float | None = None,
    size: Size = None,
) -> Attention:
    """`search` for one target or none, with the maps behind it and each focus's region."""
    targets, count = checked_options(target, foci, top_down, min_score, size)
    if len(targets) > 1:
        raise InputError("explain takes one target. Call it for each, on one Scene.")
    scene = as_scene(image)
    found, blend, guidance, fixations, ranks = _attend(scene, targets[0], count, top_down, min_score, size)
    grown = fixations.ranks()
    renumbered = np.zeros(max([grown.max(), *ranks]) + 1, np.int32)
    renumbered[list(ranks)] = np.arange(1, len(found) + 1)
    return Attention(
        found,
        renumbered[grown],
        _normalized(blend),
        _normalized(resize_map(_bottom_up(scene, guidance, size), blend.shape)),
        None if guidance is None else _normalized(resize_map(guidance.map, blend.shape)),
        *(guidance.parts() if isinstance(guidance, Excitation) else (None, None)),
    )


def reduction(
    shape: tuple[int, ...], target: Targets = None, *, top_down: float = 1.0, size: Size = None
) -> int:
    """By what power of two an image of this (height, width) may be decoded smaller for a search."""
    targets, _ = checked_options(target, 1, top_down, None, size)
    if size is not None:  # sizes are in the full image's pixels
        return 1
    sides = (int(shape[0]), int(shape[1]))
    limits = [one.method.reduction(sides) for one in targets if one is not None]
    return min([*limits, DEFAULTS.reduction(sides)] if top_down < 1 or not limits else limits)


def _attend(
    scene: Scene, target: Target | None, count: int, top_down: float, min_score: float | None, size: Size
) -> tuple[Regions, Floats, Guidance | None, Fixations, Sequence[int]]:
    """The foci, what they came from, and the turn (from 1) at which each was taken."""
    blend, guidance = _blend(scene, target, top_down, size)
    fixations = Fixations(blend, scene.shape, _settings(scene, guidance))
    least = -math.inf if min_score is None else min_score
    ranks: Sequence[int]
    if guidance is None or (isinstance(guidance, Excitation) and top_down == 1):  # the map is the score
        rows = fixations.take(count, least)
        ranks = range(1, len(rows) + 1)
    else:
        rows, ranks = _fitted_foci(scene, fixations, guidance, count, least, blended=top_down < 1)
    found = Regions(rows[:, :4], rows[:, 4:6], rows[:, 6], "" if target is None else target.label)
    return found, blend, guidance, fixations, ranks


def _fitted_foci(
    scene: Scene, fixations: Fixations, guidance: Guidance, count: int, least: float, blended: bool
) -> tuple[Array, list[int]]:
    """Let the method describe each peak, and inhibit the box that it fits."""
    found: list[tuple[tuple[float, ...], int]] = []
    misses = rank = 0
    while len(found) < count and (blended or misses < _PATIENCE) and (seed := fixations.next_seed()):
        x, y, value = seed
        score, box, peak = guidance.fit(x, y)
        peak = peak or (x, y)
        if not _allowed(scene, peak):
            peak = (x, y)
        if box is None:
            box = tuple(fixations.take(1)[0, :4])
        elif not fixations.claim(box, peak):
            continue
        rank += 1
        misses = 0 if score >= least else misses + 1
        if score >= least:
            found.append(((*box, *peak, value if blended else score), rank))
    found.sort(key=lambda focus: -focus[0][6])
    return np.array([row for row, _ in found]).reshape(-1, 7), [rank for _, rank in found]


def _allowed(scene: Scene, peak: tuple[float, float]) -> bool:
    (x, y), (height, width) = peak, scene.shape
    return 0 <= x < width and 0 <= y < height and (scene.mask is None or bool(scene.mask[int(y), int(x)]))


def _blend(
    scene: Scene, target: Target | None, top_down: float, size: Size
) -> tuple[Floats, Guidance | None]:
    """S = (1 − t) S_bu + t S_td, with both in one range, on the finer of their grids."""
    if target is None:
        return _bottom_up(scene, None, size), None
    guidance = target.method.guide(scene, size)
    blend = guidance.map
    if top_down < 1:
        bottom_up = _bottom_up(scene, guidance, size)
        grid = max(blend.shape, bottom_up.shape, key=math.prod)
        blend = np.float32(top_down) * _normalized(resize_map(blend, grid))
        blend += np.float32(1 - top_down) * _normalized(resize_map(bottom_up, grid))
    if scene.mask is not None:
        blend = blend * at_cell_centers(scene.mask, blend.shape)
    return blend, guidance


def _bottom_up(scene: Scene, guidance: Guidance | None, size: Size) -> Floats:
    settings = _settings(scene, guidance)
    return scene.maps_at(settings.level_for(scene.shape, 0, size), settings).saliency


def _settings(scene: Scene, guidance: Guidance | None) -> Settings:
    """A paper target brings the settings that it was learned with."""
    return guidance.maps.settings if isinstance(guidance, Excitation) else scene.settings


def _normalized(values: Floats) -> Floats:
    return values / (values.max() or np.float32(1))


def checked_options(
    target: Any, foci: Any, top_down: Any, min_score: Any, size: Any
) -> tuple[Sequence[Target | None], int]:
    """The targets as a list, and how many foci each may get."""
    return as_targets(target), SearchOptions(
        foci=foci, top_down=top_down, min_score=min_score, size=size
    ).count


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
