"""Huge images: small sizes are searched strip by strip, so that no fine pyramid of the whole is held."""

from collections.abc import Callable

import numpy as np

from vocus.core.scene import Scene
from vocus.core.suppression import suppress
from vocus.kernels.arrays import Array, Boxes, Floats
from vocus.top_down.appearance.sizes import Expectation

Finder = Callable[[Scene, Expectation], tuple[Boxes, Floats]]

_HUGE, _STRIP = 1 << 24, 1 << 22  # pixels
_SMALL = 80.0  # the size from which a pyramid of the whole starts at a sixteenth of the pixels


def find_in_parts(scene: Scene, expected: Expectation, find: Finder) -> tuple[Boxes, Floats]:
    """What `find` gives for the scene, best first. It gets all of a usual one at once."""
    height, width = scene.shape
    if height * width <= _HUGE or expected.least >= _SMALL:
        return find(scene, expected)
    small = expected._replace(most=min(expected.most, _SMALL))
    parts = [find(scene, expected._replace(least=_SMALL))] if expected.most > _SMALL else []
    overlap = int(small.most * expected.elongation)
    step = max(_STRIP // width, 4 * overlap, 1)
    for top in range(0, height, step):
        start = max(top - overlap, 0)
        boxes, scores = find(_rows(scene, slice(start, top + step + overlap)), small)
        boxes += (0, start, 0, start)
        own = abs((boxes[:, 1] + boxes[:, 3]) / 2 - top - step / 2) < (step + overlap / 2) / 2
        parts.append((boxes[own], scores[own]))
    boxes, scores = (np.concatenate(column) for column in zip(*parts, strict=True))
    kept = suppress(boxes, scores)
    return boxes[kept], scores[kept]


def _rows(scene: Scene, rows: slice) -> Scene:
    def cut(plane: Array | None) -> Array | None:
        return None if plane is None else plane[rows]

    planes = {mode: plane[rows] for mode, plane in scene.planes.items()}
    return Scene(planes, mask=cut(scene.mask), pixels_per_meter=cut(scene.pixels_per_meter))
