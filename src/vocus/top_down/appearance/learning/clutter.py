"""Generated pictures that stand in for the wider world, which a few examples do not show.

They follow the dead leaves model: overlapping shapes whose sizes obey a power law, as those of things in
photos do. One picture is background during learning, and another, never learned from, tests the threshold.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter

from vocus.kernels.arrays import Array, Pixels, frozen

_SIDE = 256  # of a panel
_FINE = 2  # it is drawn larger and then reduced, since Pillow's shapes have hard edges


class _Style(NamedTuple):
    shapes: int
    kinds: tuple[float, ...]  # the shares of ellipses, rectangles, triangles, lines, rings, frames and words
    saturation: float
    blur: float  # pixels
    contrast: float


_PANELS = (
    _Style(1100, (0.3, 0.3, 0.2, 0.2, 0, 0, 0), 1.0, 0.0, 1.0),  # colorful and busy
    _Style(500, (0.25, 0.25, 0.15, 0.2, 0.05, 0.05, 0.05), 0.0, 0.5, 1.0),  # gray
    _Style(150, (0.4, 0.15, 0.2, 0.25, 0, 0, 0), 1.0, 1.3, 0.45),  # hazy and sparse
    _Style(250, (0.1, 0.3, 0.05, 0, 0.1, 0.15, 0.3), 0.6, 0.0, 1.0),  # screens, signs and rooms
)


@cache
def clutter(seed: int) -> Pixels:
    """A square picture of four panels in different styles."""
    random = np.random.default_rng(seed)
    panels = [_panel(style, random) for style in _PANELS]
    return frozen(np.vstack([np.hstack(panels[:2]), np.hstack(panels[2:])]))


def _panel(style: _Style, random: Generator) -> Array:
    count, side = style.shapes, _SIDE * _FINE
    radii = np.sort(random.uniform(150.0**-2, 5.0**-2, count) ** -0.5)[::-1] * random.lognormal(0, 0.3, count)
    radii[:12] *= 4  # walls, floors and skies
    centers = random.uniform(0, side, (count, 1, 2))
    tints = random.lognormal(0, style.saturation * random.choice([0.05, 0.15, 0.6], (count, 1)), (count, 3))
    colors = (random.uniform(15, 250, (count, 1)) * tints).clip(0, 255).astype(int)
    sides = radii[:, None] * random.lognormal(0, 0.7, (count, 1)) ** [1, -1]
    frames = (centers + sides[:, None] * [[-1], [1]]).reshape(count, 4).tolist()
    corners = random.normal(0, radii[:, None, None], (count, 3, 2))
    triangles = (centers + corners).reshape(count, 6).tolist()
    lines = (centers + corners[:, :1] * [[-3], [3]]).reshape(count, 4).tolist()
    strokes = random.integers(3, size=(count, 16, 2)) / 2 * [0.6, 1] + np.arange(16)[:, None] // 3 * [0.9, 0]
    words = (centers + strokes * 2 * radii[:, None, None].clip(max=16)).reshape(count, 32).tolist()

    picture = Image.new("RGB", (side, side), "gray")
    draw = ImageDraw.Draw(picture)
    for index, kind in enumerate(random.choice(len(style.kinds), count, p=style.kinds).tolist()):
        color, width = tuple(colors[index].tolist()), int(radii[index] / 4) + 1
        if kind < 2:
            (draw.ellipse, draw.rectangle)[kind](frames[index], color)
        elif kind == 2:
            draw.polygon(triangles[index], color)
        elif kind == 3:
            draw.line(lines[index], color, width)
        elif kind < 6:
            (draw.ellipse, draw.rectangle)[kind - 4](frames[index], None, color, width + 1)
        else:
            draw.line(words[index], color, min(width + 1, 4))
    sharp = picture.reduce(_FINE)
    pixels = np.asarray(sharp.filter(ImageFilter.GaussianBlur(style.blur)) if style.blur else sharp)
    grain = random.standard_normal((_SIDE, _SIDE, 1), np.float32) * 2 * style.blur
    return np.asarray((128 + (pixels - np.float32(128)) * style.contrast + grain).clip(0, 255), np.uint8)
