"""A generated background, which teaches what pictures hold in general when examples show little."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw

from vocus.kernels.arrays import Pixels, frozen

_SIDE = 768
_SHAPES = 2500


@cache
def clutter() -> Pixels:
    """Overlapping shapes whose sizes follow a power law, as those of things in photos do."""
    random = np.random.default_rng(0)
    radii = np.sort(random.uniform(150.0**-2, 5.0**-2, _SHAPES) ** -0.5)[::-1] * random.lognormal(
        0, 0.3, _SHAPES
    )
    centers = random.uniform(0, _SIDE, (_SHAPES, 1, 2))
    tints = random.lognormal(0, random.choice([0.05, 0.15, 0.6], (_SHAPES, 1)), (_SHAPES, 3))
    colors = (random.uniform(15, 240, (_SHAPES, 1)) * tints).clip(0, 255).astype(int)
    sides = radii[:, None] * random.lognormal(0, 0.7, (_SHAPES, 1)) ** [1, -1]
    frames = (centers + sides[:, None] * [[-1], [1]]).reshape(_SHAPES, 4)
    corners = random.normal(0, radii[:, None, None], (_SHAPES, 3, 2))
    triangles = (centers + corners).reshape(_SHAPES, 6)
    lines = (centers + corners[:, :1] * [[-3], [3]]).reshape(_SHAPES, 4)

    picture = Image.new("RGB", (_SIDE, _SIDE), "gray")
    draw = ImageDraw.Draw(picture)
    for index, kind in enumerate(random.choice(4, _SHAPES, p=[0.3, 0.3, 0.2, 0.2]).tolist()):
        color = tuple(colors[index].tolist())
        if kind < 2:
            (draw.ellipse, draw.rectangle)[kind](frames[index].tolist(), color)
        elif kind == 2:
            draw.polygon(triangles[index].tolist(), color)
        else:
            draw.line(lines[index].tolist(), color, int(radii[index] / 4) + 1)
    return frozen(np.asarray(picture.reduce(2)))
