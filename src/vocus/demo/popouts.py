"""Search displays in which one bar differs from all others."""

import colorsys
import math
import random
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from vocus.core.examples import Example
from vocus.errors import InputError
from vocus.kernels.arrays import Pixels

Color = tuple[int, int, int]

KINDS = ("color", "bright", "dark", "orientation")


class Bar(NamedTuple):
    """A bar around the point x y. `angle` is in degrees: 0 is horizontal, and 45 rises to the right."""

    x: float
    y: float
    length: float
    width: float
    angle: float
    color: Color

    def corners(self) -> list[tuple[float, float]]:
        """The four corners, in order."""
        cos, sin = math.cos(math.radians(self.angle)), math.sin(math.radians(self.angle))
        offsets = [(a * self.length / 2, b * self.width / 2) for a, b in ((1, 1), (1, -1), (-1, -1), (-1, 1))]
        return [(self.x + a * cos + b * sin, self.y - a * sin + b * cos) for a, b in offsets]

    def box(self, margin: float = 0) -> list[float]:
        """The bounding box as x1 y1 x2 y2, `margin` pixels wider on each side."""
        xs, ys = zip(*self.corners(), strict=True)
        return [min(xs) - margin, min(ys) - margin, max(xs) + margin, max(ys) + margin]


def draw_bars(bars: Iterable[Bar], shape: tuple[int, int], background: Color) -> Pixels:
    """An RGB image of this (height, width)."""
    image = Image.new("RGB", shape[::-1], background)
    pen = ImageDraw.Draw(image)
    for bar in bars:
        pen.polygon(bar.corners(), bar.color)
    return np.array(image)


def popout(
    kind: str, seed: int = 0, *, shape: tuple[int, int] = (480, 640), columns: int | None = None
) -> Example:
    """A display of bars with the odd one boxed.

    `kind` is "color" (another hue), "bright" (among dark bars), "dark" (among bright ones) or
    "orientation" (turned by 45° to 90°). `seed` draws the colors, angles, bar size, disorder and,
    unless given, the number of `columns`, from 4 to 12.
    """
    if kind not in KINDS:
        raise InputError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}.")
    chance = random.Random(f"{kind} {seed}")
    columns = columns or chance.randint(4, 12)
    pitch = shape[1] / columns
    rows, length = max(int(shape[0] / pitch), 1), pitch * chance.uniform(0.4, 0.65)
    width, angle, disorder = length / chance.uniform(3, 5), chance.uniform(0, 180), chance.uniform(0, 0.15)
    background, usual, odd = _colors(kind, chance)
    bars = [
        Bar(
            (column + 0.5 + chance.uniform(-disorder, disorder)) * pitch,
            (row + 0.5 + chance.uniform(-disorder, disorder)) * shape[0] / rows,
            *(length, width, angle, usual),
        )
        for row in range(rows)
        for column in range(columns)
    ]
    turn = chance.choice((-1, 1)) * chance.uniform(45, 90) if kind == "orientation" else 0
    target = bars.pop(chance.randrange(len(bars)))._replace(color=odd, angle=angle + turn)
    image = draw_bars([*bars, target], shape, background)
    return Example(image, target.box(margin=width / 2), name=f"{kind}-{seed}", label=kind)


def _colors(kind: str, chance: random.Random) -> tuple[Color, Color, Color]:
    """The colors of the background, the usual bars and the odd one."""
    middle, step = chance.randint(100, 155), chance.randint(40, 100)
    if kind in ("bright", "dark"):
        sign = 1 if kind == "bright" else -1
        return _gray(middle), _gray(middle - sign * step), _gray(middle + sign * step)
    background = chance.choice((0, middle, 255))
    if kind == "orientation":
        ink = _gray(255 - background if background != middle else middle + chance.choice((-step, step)))
        return _gray(background), ink, ink
    hue = chance.random()
    return _gray(background), _hue(hue), _hue(hue + chance.uniform(0.25, 0.75))


def _gray(level: int) -> Color:
    return level, level, level


def _hue(hue: float) -> Color:
    red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb(hue % 1, 0.9, 0.85))
    return red, green, blue
