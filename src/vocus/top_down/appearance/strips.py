"""Huge images: small sizes are searched strip by strip, so that no fine pyramid of the whole is held."""

from collections.abc import Callable
from operator import itemgetter

import numpy as np

from vocus.core.scene import Scene
from vocus.core.suppression import suppress
from vocus.core.tiling import tile_grid
from vocus.kernels.arrays import Floats
from vocus.top_down.appearance.poses import boxes_of
from vocus.top_down.appearance.sizes import Expectation

_HUGE, _STRIP = 1 << 24, 1 << 22  # pixels
_SMALL = 80.0  # the size from which a pyramid of the whole starts at a sixteenth of the pixels


def find_in_parts(
    scene: Scene, expected: Expectation, find: Callable[[Scene, Expectation], tuple[Floats, Floats]]
) -> tuple[Floats, Floats]:
    """The poses and scores that `find` gives for the scene, best first. It gets a usual scene whole."""
    height, width = scene.shape
    if height * width <= _HUGE or expected.least >= _SMALL:
        return find(scene, expected)
    small = expected._replace(most=min(expected.most, _SMALL))
    parts = [find(scene, expected._replace(least=_SMALL))] if expected.most > _SMALL else []
    margin = int(small.most * expected.elongation)
    rows = max(_STRIP // width, 4 * margin, 1) + 2 * margin
    for strip, own in zip(*tile_grid(scene.shape, (rows, width), 2 * margin), strict=True):
        poses, scores = find(scene.rearranged(itemgetter(slice(strip[1], strip[3]))), small)
        poses[:, 1] += strip[1]
        # Neighbors may place an object on either side of their seam, so both report those near it.
        inside = (own[1] - margin / 4 < poses[:, 1]) & (poses[:, 1] < own[3] + margin / 4)
        parts.append((poses[inside], scores[inside]))
    poses, scores = (np.concatenate(column) for column in zip(*parts, strict=True))
    # Objects that touch, and that one part has told apart, both stay.
    kept = suppress(
        boxes_of(poses), scores, groups=np.arange(len(parts)).repeat([len(own) for _, own in parts])
    )
    return poses[kept], scores[kept]
