"""Draws line plots with Pillow, so that no plotting library is needed."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from vocus.draw.canvas import DEEP, GRID, INK, MUTED, PAPER
from vocus.draw.text import draw_text, text_mask
from vocus.kernels.arrays import Array, Pixels

# Pillow's lines have hard edges, so plots are drawn at twice their size and then reduced.
_WIDTH, _HEIGHT = 1440, 960
_LEFT, _TOP, _RIGHT, _BOTTOM = 130, 100, 1390, 840
_MOST_MARKERS = 16


def draw_plot(
    lines: Mapping[str, tuple[ArrayLike, ArrayLike]],
    *,
    title: str = "",
    x_label: str = "",
    y_label: str = "",
    x_range: tuple[float, float] | None = None,
    y_range: tuple[float, float] | None = None,
    log_x: bool = False,
) -> Pixels:
    """Plot named series of (x, y) values, as a 720×480 RGB picture. Short series get markers."""
    series = {name: np.array(values, np.float64).reshape(2, -1) for name, values in lines.items()}
    every_x, every_y = np.concatenate([np.empty((2, 0)), *series.values()], axis=1)
    across = _Axis.fitted(every_x, x_range, log_x, _LEFT, _RIGHT)
    up = _Axis.fitted(every_y, y_range, False, _BOTTOM, _TOP)
    picture = Image.new("RGB", (_WIDTH, _HEIGHT), PAPER)
    pen = ImageDraw.Draw(picture)
    _grid(picture, across, up)
    draw_text(picture, (_LEFT, 44), title, INK, 34)
    draw_text(picture, ((_LEFT + _RIGHT) / 2, _HEIGHT - 42), x_label, INK, 28, 0.5)
    picture.paste(_upright_text(y_label), (12, _TOP))
    drawn = [np.stack([across.place(x), up.place(y)], 1) for x, y in series.values()]
    for place, points in enumerate(drawn):
        color = DEEP[place % len(DEEP)]
        if len(points) > 1:
            pen.line(points.ravel().tolist(), color, 5, joint="curve")
        for point in points.tolist() if len(points) <= _MOST_MARKERS else ():
            pen.circle(point, 9, color)
    _legend(picture, list(series), np.concatenate([np.empty((0, 2)), *drawn]))
    return np.asarray(picture.reduce(2))


@dataclass(frozen=True)
class _Axis:
    ticks: Array  # the first and last are the ends
    logarithmic: bool
    start: int
    end: int

    @classmethod
    def fitted(
        cls, values: Array, limits: tuple[float, float] | None, logarithmic: bool, start: int, end: int
    ) -> "_Axis":
        low, high = limits or ((values.min(), values.max()) if len(values) else (1, 1))
        if logarithmic:
            first = np.floor(np.log10(low))
            return cls(10 ** np.arange(first, max(np.ceil(np.log10(high)), first + 1) + 1), True, start, end)
        high = high if high > low else low + 1
        steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10((high - low) / 7))
        step = steps[steps >= (high - low) / 7][0]
        counts = np.arange(np.floor(low / step + 1e-9), np.ceil(high / step - 1e-9) + 1)
        return cls(step * counts, False, start, end)

    def place(self, values: Array) -> Array:
        """From values to pixels."""
        scale = np.log if self.logarithmic else np.asarray
        return np.asarray(np.interp(scale(values), scale(self.ticks[[0, -1]]), [self.start, self.end]))


def _grid(picture: Image.Image, across: _Axis, up: _Axis) -> None:
    pen = ImageDraw.Draw(picture)
    for tick, x in zip(across.ticks, across.place(across.ticks), strict=True):
        pen.line((x, _TOP, x, _BOTTOM), GRID, 2)
        draw_text(picture, (x, _BOTTOM + 24), f"{tick:g}", MUTED, 24, 0.5)
    for tick, y in zip(up.ticks, up.place(up.ticks), strict=True):
        pen.line((_LEFT, y, _RIGHT, y), GRID, 2)
        draw_text(picture, (_LEFT - 14, y), f"{tick:g}", MUTED, 24, 1)


def _upright_text(text: str) -> Image.Image:
    strip = Image.new("RGB", (_BOTTOM - _TOP, 44), PAPER)
    draw_text(strip, (strip.width / 2, 22), text, INK, 28, 0.5)
    return strip.transpose(Image.Transpose.ROTATE_90)


def _legend(picture: Image.Image, names: list[str], points: Array) -> None:
    """Name the series in the corner where the legend hides the fewest points."""
    if not any(names):
        return
    size = np.array([max(text_mask(name, 26).width for name in names) + 76, 38 * len(names) + 20])
    corners = [
        np.array([x, y])
        for y in (_BOTTOM - 20 - size[1], _TOP + 20)
        for x in (_RIGHT - 20 - size[0], _LEFT + 20)
    ]
    x, y = min(corners, key=lambda at: int(((at - 20 <= points) & (points <= at + size + 20)).all(1).sum()))
    pen = ImageDraw.Draw(picture)
    pen.rounded_rectangle((x, y, x + size[0], y + size[1]), 10, PAPER, GRID, 2)
    for place, name in enumerate(names):
        pen.circle((x + 30, y + 29 + 38 * place), 9, DEEP[place % len(DEEP)])
        draw_text(picture, (x + 54, y + 29 + 38 * place), name, INK, 26)
