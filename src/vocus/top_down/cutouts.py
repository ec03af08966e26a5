"""Examples that show an object without a background: icons with transparent parts, and tight crops.

They are pasted on several backgrounds, so that a method learns that what surrounds the object, or shows
through it, can be anything.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PIL import Image, ImageOps

from vocus.core.boxes import sides
from vocus.core.examples import Example
from vocus.core.regions import Regions
from vocus.imaging.alpha import is_alpha_unused
from vocus.imaging.pixels import as_pixels, as_rgb
from vocus.kernels.arrays import Array, Pixels
from vocus.kernels.threads import parallel_map
from vocus.top_down.appearance.learning.clutter import clutter

_TIGHT = 0.9  # the share of an image's sides that the box of a crop fills
_MOST_PASTED = 8  # examples; more than that show enough backgrounds among them
_LONGEST = 1024  # pixels of a side; a larger picture is pasted only once, to save memory
_GRAYS = (20, 70, 130, 190, 245)


def with_backgrounds(examples: Sequence[Example], crops: bool) -> list[Example]:
    """The examples, with those pasted that have transparent parts. With `crops`, a set of mere crops too."""
    boxed = [example for example in examples if len(example.boxes)]
    at_corner = all(
        len(one.boxes) == 1 and (one.boxes[0, :2] < 0.1 * sides(one.boxes)).all() for one in boxed
    )
    crops = crops and at_corner and len(boxed) <= _MOST_PASTED
    return parallel_map(partial(_pasted_if_bare, crops=crops), examples)


def _pasted_if_bare(example: Example, crops: bool) -> Example:
    is_jpeg = example.name.lower().endswith((".jpg", ".jpeg"))  # never transparent, so not worth decoding
    if not len(example.boxes) or (is_jpeg and not crops):
        return example
    cutout = _cutout(example, crops)
    if cutout is None:
        return example
    layer, origin = cutout
    size = np.array(layer.shape[1::-1])
    margin = np.minimum(size, _LONGEST) // 2 + 8
    panels = [(0, 0), (1, 0), (0, 1), (1, 1)] if size.max() <= _LONGEST else [(0, 0)]
    shifts, limits = margin - origin + (size + 2 * margin) * panels, np.tile([origin, origin + size], 2)

    def on_sheet(own: Regions) -> Regions:
        shown = own.replace(xyxy=own.xyxy.clip(*limits))
        shown = shown[(sides(shown.xyxy) > 0).all(1)]
        return Regions.concatenate(shown.transformed(1, shift) for shift in shifts)

    return example.replace(
        image=partial(_sheet, layer, margin, len(panels)),
        boxes=on_sheet(example.regions),
        ignore=on_sheet(Regions(example.ignore)),
        rejected=on_sheet(Regions(example.rejected)),
    )


def _cutout(example: Example, crops: bool) -> tuple[Pixels, Array] | None:
    """The RGBA picture without its empty canvas, and where that starts, if its objects lack a background."""
    image = example.image
    if isinstance(image, Image.Image) and image.has_transparency_data and image.mode not in ("I", "I;16"):
        image = np.asarray(ImageOps.exif_transpose(image).convert("RGBA"))
    if isinstance(image, np.ndarray) and image.shape[2:] == (4,) and image.dtype == np.uint8:
        drawn = Image.fromarray(image[..., 3]).getbbox()
        if drawn is not None and not is_alpha_unused(image):
            boxes = example.boxes_within(image.shape)
            near = (boxes + np.array([-2, -2, 3, 3])).clip(0).astype(int).tolist()
            if any(image[top:bottom, left:right, 3].min() < 255 for left, top, right, bottom in near):
                corners = np.vstack([boxes, drawn]).reshape(-1, 2)
                (left, top), (right, bottom) = corners.min(0).astype(int), np.ceil(corners.max(0)).astype(int)
                return image[top:bottom, left:right].copy(), np.array([left, top])
    if crops and isinstance(image, np.ndarray | Image.Image):  # and not a scene or scan
        pixels = as_rgb(as_pixels(image))
        if (sides(example.boxes_within(pixels.shape)) >= _TIGHT * np.array(pixels.shape[1::-1])).all():
            return np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)]), np.zeros(2, int)
    return None


def _sheet(layer: Pixels, margin: Array, count: int) -> Pixels:
    """The picture on two plain backgrounds, on clutter and on a blur of clutter, or just once on clutter."""
    size = tuple((layer.shape[1::-1] + 2 * margin).tolist())
    opacity = layer[..., 3]
    if opacity.min() == 255:  # what a crop shows at its border is its own background
        border = np.concatenate([layer[0], layer[-1], layer[:, 0], layer[:, -1]])
        plain = [tuple(np.median(border[:, :3], 0).astype(int).tolist())] * 2
    else:  # the grays that the object stands out from
        own = np.average(layer[..., :3].mean(2), weights=opacity)
        plain = [(gray,) * 3 for gray in sorted(_GRAYS, key=lambda gray: -abs(gray - own))[:2]]
    world = Image.fromarray(clutter(1))
    panels = [Image.new("RGB", size, color) for color in plain[: count - 1]]
    panels += [world.resize(size, box=box) for box in ((0, 0, 128, 128), (0, 256, 128, 384))[:count]]
    for panel in panels:
        panel.paste(Image.fromarray(layer), tuple(margin.tolist()), Image.fromarray(opacity))
    return np.vstack(
        [np.hstack([np.asarray(one) for one in panels[row : row + 2]]) for row in range(0, count, 2)]
    )
