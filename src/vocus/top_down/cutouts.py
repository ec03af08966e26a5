"""Examples that show an object without a background: icons with transparent parts, and tight crops.

They are pasted on several backgrounds, so that a method learns that what surrounds the object, or shows
through it, can be anything.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from vocus.core.boxes import sides
from vocus.core.examples import Example
from vocus.core.regions import Regions
from vocus.imaging.alpha import is_alpha_unused
from vocus.imaging.pixels import as_pixels, as_rgb
from vocus.kernels.arrays import Array, Pixels
from vocus.top_down.appearance.learning.clutter import clutter

_TIGHT = 0.9  # the share of an image's sides that the box of a crop fills
_MOST_PASTED = 8  # examples; more than that show enough backgrounds among them
_LONGEST = 1024  # pixels of a side; a larger picture is a photo, and has backgrounds of its own
_GRAYS = (20, 70, 130, 190, 245)


def with_backgrounds(examples: Sequence[Example], crops: bool) -> list[Example]:
    """The examples, with those pasted that have transparent parts. With `crops`, a set of mere crops too."""
    boxed = [example for example in examples if len(example.boxes)]
    at_corner = all(
        len(one.boxes) == 1 and (one.boxes[0, :2] < 0.1 * sides(one.boxes)).all() for one in boxed
    )
    crops = crops and at_corner and len(boxed) <= _MOST_PASTED
    return [_pasted_if_bare(one, crops) if len(one.boxes) and _may_be_bare(one) else one for one in examples]


def _may_be_bare(example: Example) -> bool:
    """Whether the boxes come near the top left corner, as in a cutout. It saves decoding every photo."""
    corners = example.boxes
    return bool((corners[:, :2].min(0) < sides(corners).max()).all() and corners.max() <= _LONGEST)


def _pasted_if_bare(example: Example, crops: bool) -> Example:
    layer = _as_rgba(example.image)
    if layer is None or max(layer.shape) > _LONGEST:
        return example
    size = np.array(layer.shape[1::-1])
    boxes = example.boxes_within(layer.shape)
    if layer[..., 3].min() == 255 and not (crops and (sides(boxes) >= _TIGHT * size).all()):
        return example
    margin = size // 2 + 8
    corners = margin + (size + 2 * margin) * np.array([(0, 0), (1, 0), (0, 1), (1, 1)])
    own = example.regions.replace(xyxy=boxes), Regions(example.ignore), Regions(example.rejected)
    regions, ignore, rejected = (Regions.concatenate(one.transformed(1, at) for at in corners) for one in own)
    return example.replace(
        image=partial(_sheet, layer, margin), boxes=regions, ignore=ignore, rejected=rejected
    )


def _as_rgba(image: Any) -> Pixels | None:
    """A plain picture with its opacity. Scenes and scans give None."""
    if isinstance(image, Image.Image) and image.has_transparency_data and image.mode not in ("I", "I;16"):
        image = np.asarray(ImageOps.exif_transpose(image).convert("RGBA"))
    if not isinstance(image, np.ndarray | Image.Image):
        return None
    layer: Array = image if isinstance(image, np.ndarray) else np.empty(0)
    if (
        layer.shape[2:] == (4,)
        and layer.dtype == np.uint8
        and layer[..., 3].any()
        and not is_alpha_unused(layer)
    ):
        return layer
    pixels = as_rgb(as_pixels(image))
    return np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)])


def _sheet(layer: Pixels, margin: Array) -> Pixels:
    """The picture four times: on two plain backgrounds, on clutter, and on a blur of clutter."""
    size = tuple((layer.shape[1::-1] + 2 * margin).tolist())
    opacity = layer[..., 3]
    if opacity.min() == 255:  # what a crop shows at its border is its own background
        border = np.concatenate([layer[0], layer[-1], layer[:, 0], layer[:, -1]])
        plain = [tuple(np.median(border[:, :3], 0).astype(int).tolist())] * 2
    else:  # the grays that the object stands out from
        own = np.average(layer[..., :3].mean(2), weights=opacity)
        plain = [(gray,) * 3 for gray in sorted(_GRAYS, key=lambda gray: -abs(gray - own))[:2]]
    world = Image.fromarray(clutter(1))
    panels = [Image.new("RGB", size, color) for color in plain]
    panels += [world.resize(size, box=box) for box in ((0, 0, 128, 128), (0, 256, 128, 384))]
    for panel in panels:
        panel.paste(Image.fromarray(layer), tuple(margin.tolist()), Image.fromarray(opacity))
    return np.vstack([np.hstack([np.asarray(one) for one in panels[row : row + 2]]) for row in (0, 2)])
