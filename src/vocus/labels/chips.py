"""Examples from a raster: all of a small one, or the chips of a large one that hold its boxes."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from vocus.core.boxes import areas, centers, intersections, sides
from vocus.core.examples import Example
from vocus.core.regions import Regions
from vocus.core.scene import Scene
from vocus.core.tiling import tile_grid
from vocus.io.folders import suffix_of
from vocus.io.rasters import TIFF_SUFFIXES, WHOLE_PIXELS, Raster
from vocus.io.tiff_tags import raster_shape
from vocus.kernels.arrays import Array, Boxes

_CHIP_SIDE = 1024
_BACKGROUND_CHIPS = 16  # spread over a raster without boxes
_LEAST_SHOWN = 0.25  # of an object's area, for a chip that cuts it to get its box


def raster_examples(example: Example, path: str, bands: Sequence[int] | None = None) -> list[Example]:
    """The example of the file at `path`, with the mask and the scale of a raster. Any other stays as it is.

    Each box is an object in one chip. Where it reaches into others, it is ignored there.
    """
    if suffix_of(path) not in TIFF_SUFFIXES or not (bands or raster_shape(path)):
        return [example]
    raster = Raster(path, bands)
    if math.prod(raster.shape) <= WHOLE_PIXELS:
        return [example.replace(image=partial(_read, raster.path, raster, None), label=_label(example))]
    boxes = example.boxes_within(raster.shape)
    chips, owners = _chips_for(raster, boxes)
    chosen = owners if len(boxes) else np.linspace(0, len(chips) - 1, _BACKGROUND_CHIPS).astype(int)
    examples = []
    for number in np.unique(chosen):
        chip, is_own = chips[number], owners == number
        examples.append(
            Example(
                partial(_read, raster.path, raster, chip.tolist()),
                example.regions[is_own].transformed(shift=-chip[:2]),
                ignore=_in_chip(np.concatenate([boxes[~is_own], example.ignore]), chip),
                rejected=_in_chip(example.rejected, chip),
                partial=example.partial,
                name=f"{example.name} at {chip[0]},{chip[1]}",
                label=_label(example),
            )
        )
    return examples


def labelled_chips(raster: Raster, regions: Regions) -> Iterator[tuple[list[int], Regions]]:
    """Each chip that holds a region, with all regions that show in it, in its own pixels and unclipped."""
    chips, owners = _chips_for(raster, regions.xyxy)
    for chip in chips[np.unique(owners)]:
        shares = intersections(regions.xyxy, chip[None].astype(float))[:, 0] / areas(regions.xyxy)
        yield chip.tolist(), regions[shares >= _LEAST_SHOWN].transformed(shift=-chip[:2])


def _chips_for(raster: Raster, boxes: Boxes) -> tuple[Array, Array]:
    """The (n, 4) chips of all the raster, and for each box the number of one that holds it whole."""
    overlap = math.ceil(sides(boxes).max(initial=0))
    chips, parts = tile_grid(raster.shape, (max(_CHIP_SIDE, 3 * overlap),) * 2, overlap)
    lefts, tops = np.unique(parts[:, 0]), np.unique(parts[:, 1])
    x, y = centers(boxes).T
    rows, columns = np.searchsorted(tops[1:], y, "right"), np.searchsorted(lefts[1:], x, "right")
    return chips, rows * len(lefts) + columns


def _in_chip(boxes: Boxes, chip: Array) -> Boxes:
    """Those that reach into it, in its own pixels."""
    return np.asarray(boxes[intersections(boxes, chip[None].astype(float))[:, 0] > 0] - np.tile(chip[:2], 2))


def _label(example: Example) -> str:
    return "" if len(example.boxes) else example.label


def _read(path: str, raster: Raster, box: Sequence[int] | None) -> Scene:
    """`path` comes first, where the commands look for the files that no output may replace."""
    return raster.read(box)
