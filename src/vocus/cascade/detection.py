"""The steps of a cascade's detection around the scan: choose the plane, then group and score the hits."""

import numpy as np

from vocus.cascade.grouping import group
from vocus.cascade.levels import levels_for
from vocus.cascade.program import Program
from vocus.cascade.scan import find_windows
from vocus.cascade.settings import ScanSettings
from vocus.core.boxes import sides
from vocus.core.scene import Scene
from vocus.errors import InputError
from vocus.imaging.gray import LazyGray
from vocus.kernels.arrays import Array, Mask
from vocus.kernels.jit import kernel

_LARGEST_MARGIN = 1e6  # keeps a score's fraction below 1
_PLACES = np.array([0.25, 0.5, 0.75])  # across a box


def detections(
    program: Program,
    gray: LazyGray,
    mask: Mask | None,
    areas: Array,
    settings: ScanSettings,
    threads: int | None,
) -> tuple[Array, Array]:
    """The boxes and scores of the grouped detections among the windows of `areas`, best first."""
    if settings.stages is not None:
        program = program._replace(stages=program.stages[: settings.stages])
    levels = levels_for(
        program.layout[:2], gray.shape, settings.scale_factor, settings.min_size, settings.max_size
    )
    hits = find_windows(program, gray, levels, areas, threads)
    if len(hits) <= settings.min_neighbors:
        return np.empty((0, 4)), np.empty(0)
    threshold = program.stages["threshold"][-1] if len(program.stages) else 0
    margins = np.minimum(hits[:, 3] - threshold, _LARGEST_MARGIN)
    boxes, scores = group(_boxes(hits, levels), margins, settings.min_neighbors)
    boxes[:, 2:] = np.minimum(boxes[:, 2:] + boxes[:, :2], gray.shape[::-1])
    order = np.argsort(-scores, kind="stable")
    if mask is not None:
        order = order[_are_visible(boxes[order], mask)]
    return boxes[order], scores[order]


def _are_visible(boxes: Array, mask: Mask) -> Mask:
    """Whether the mask shows any of nine places in each box. One would not do: scans have holes."""
    corners = boxes[:, :2, None] + sides(boxes)[..., None] * _PLACES
    x, y = corners.astype(np.intp).transpose(1, 0, 2)
    return np.asarray(mask[y[:, :, None], x[:, None, :]].any((1, 2)))


def gray_plane(scene: Scene, mode: str | None, threshold: float | None, label: str) -> LazyGray:
    """The gray image of a mode, or with a `threshold` its edge image. Cascades share it through the scene."""
    mode = mode or next(iter(scene.planes))
    if mode not in scene.planes:
        if list(scene.planes) != ["color"]:
            raise InputError(
                f"the cascade {label!r} looks at {mode}, but this scene has only {', '.join(scene.planes)}."
            )
        mode = "color"  # a plain image, such as a rendering, is taken for what the cascade needs
    return scene.cached(("gray", mode, threshold), lambda: LazyGray(scene.planes[mode], threshold))


@kernel(brief=True)
def _boxes(hits: Array, levels: Array) -> Array:
    """x y w h in the image."""
    boxes = np.empty((len(hits), 4), np.int64)
    for index in range(len(hits)):
        level = levels[int(hits[index, 0])]
        for axis in range(2):
            boxes[index, axis] = np.rint(np.float32(hits[index, 1 + axis]) * level.scale)
        boxes[index, 2], boxes[index, 3] = level.box_width, level.box_height
    return boxes
