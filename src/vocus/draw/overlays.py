"""Draws a score map as a heat map, alone or on top of its image."""

from typing import Any

import numpy as np
from PIL import Image

from vocus.draw.canvas import as_picture
from vocus.kernels.arrays import Array, Pixels

_HEAT_STOPS = ((4, 4, 16), (66, 16, 108), (168, 44, 96), (240, 112, 36), (252, 200, 60), (255, 252, 200))
_HEAT = np.stack([np.interp(np.linspace(0, 5, 256), range(6), c) for c in np.transpose(_HEAT_STOPS)], 1)


def draw_heat(image: Any, heat: Array) -> Pixels:
    """Return `image` with a map on top that glows where it is high. The map may have any resolution."""
    picture = as_picture(image)
    levels = heat_levels(heat, picture.size)
    faded = Image.blend(picture, picture.convert("L").convert("RGB"), 0.6)
    dimmed = faded.point(lambda value: 10 + value * 0.6)
    return np.asarray(Image.composite(colored(levels), dimmed, levels.point(lambda value: 50 + value * 0.7)))


def heat_levels(heat: Array, size: tuple[int, int]) -> Image.Image:
    """A map as a gray picture of this (width, height), with its largest value white."""
    levels = np.nan_to_num(np.asarray(heat, np.float32)).clip(0)
    levels *= 255 / max(float(levels.max()), 1e-12)
    return Image.fromarray(levels.round().astype(np.uint8)).resize(size, Image.Resampling.BILINEAR)


def colored(levels: Image.Image) -> Image.Image:
    """Color gray levels from black through purple and orange to white."""
    picture = levels.copy()
    picture.putpalette(_HEAT.astype(np.uint8).tobytes())
    return picture.convert("RGB")
