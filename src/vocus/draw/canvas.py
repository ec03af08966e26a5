"""The colors that all drawings share, and the conversion to a PIL image to draw on."""

from typing import Any

import numpy as np
from PIL import Image

from vocus.imaging.pixels import as_pixels

Color = tuple[int, int, int]

INK, PAPER, MUTED, GRID = (28, 30, 38), (255, 255, 255), (104, 110, 124), (228, 230, 236)
BRIGHT: tuple[Color, ...] = (  # on photos
    (60, 255, 120),
    (255, 90, 230),
    (60, 220, 255),
    (255, 225, 50),
    (255, 150, 60),
    (190, 160, 255),
    (255, 95, 95),
    (90, 150, 255),
    (200, 255, 150),
    (255, 195, 205),
    (0, 190, 165),
    (205, 175, 120),
)
DEEP: tuple[Color, ...] = (  # on paper; Okabe and Ito's colors, which the color-blind can tell apart
    (0, 114, 178),
    (213, 94, 0),
    (0, 158, 115),
    (204, 121, 167),
    (230, 159, 0),
    (86, 180, 233),
    (0, 0, 0),
)


def as_picture(image: Any) -> Image.Image:
    """A new RGB picture to draw on."""
    return Image.fromarray(np.asarray(as_pixels(image))).convert("RGB")
