"""The small shaded objects that generated scenes are made of, as transparent pictures."""

from collections.abc import Callable
from functools import cache

import numpy as np
from PIL import Image, ImageDraw

Color = tuple[int, int, int]
Painter = Callable[[ImageDraw.ImageDraw, Color], None]

SIDE = 192  # each toy is painted on a square of this side, and stays inside when it turns
RED, BLUE, WHITE, INK = (222, 44, 48), (28, 92, 200), (248, 246, 240), (44, 46, 56)
COLORS: tuple[Color, ...] = (
    (240, 186, 62),
    (84, 164, 104),
    (64, 160, 176),
    (98, 132, 196),
    (146, 112, 184),
    (232, 138, 76),
    (228, 152, 168),
    (170, 196, 96),
    (128, 138, 152),
    (226, 218, 200),
)


@cache
def toy(kind: str, color: Color) -> Image.Image:
    """An RGBA picture of one toy."""
    picture = Image.new("RGBA", (SIDE, SIDE), (*color, 0))
    PAINTERS[kind](ImageDraw.Draw(picture), color)
    return picture


def lit(picture: Image.Image, rounded: bool) -> Image.Image:
    """Light a toy from the upper left, as a sphere or as something flat."""
    y, x = np.ogrid[-1 : 1 : picture.height * 1j, -1 : 1 : picture.width * 1j]
    away = ((x + 0.35) ** 2 + (y + 0.4) ** 2)[..., None]
    pixels = np.array(picture, np.float32)
    pixels[..., :3] *= 1.05 - (0.22 if rounded else 0.07) * away
    if rounded:
        pixels[..., :3] += 110 * np.exp(-28 * away)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def _darker(color: Color, share: float = 0.78) -> Color:
    return (int(color[0] * share), int(color[1] * share), int(color[2] * share))


def _star_points(outer: float, inner: float) -> list[tuple[float, float]]:
    corners = 96 + 96j + np.tile([outer, inner], 5) * np.exp(1j * np.pi * (np.arange(10) / 5 - 0.5))
    return [(corner.real, corner.imag) for corner in corners]


def _marble(pen: ImageDraw.ImageDraw, color: Color) -> None:
    pen.ellipse((0, 0, 191, 191), color)


def _ball(pen: ImageDraw.ImageDraw, color: Color) -> None:
    _marble(pen, color)
    pen.polygon(_star_points(56, 23), WHITE)


def _sign(pen: ImageDraw.ImageDraw, color: Color) -> None:
    pen.rounded_rectangle((14, 44, 177, 147), 14, color, WHITE, 6)
    pen.polygon([(40, 84), (106, 84), (106, 62), (154, 96), (106, 130), (106, 108), (40, 108)], WHITE)


def _brick(pen: ImageDraw.ImageDraw, color: Color) -> None:
    pen.rounded_rectangle((18, 44, 174, 148), 6, color)
    for x in (44, 96, 148):
        for y in (70, 122):
            pen.circle((x, y), 16, color, _darker(color), 5)


def _button(pen: ImageDraw.ImageDraw, color: Color) -> None:
    pen.circle((96, 96), 76, color)
    pen.circle((96, 96), 58, None, _darker(color), 6)
    for center in ((78, 78), (78, 114), (114, 78), (114, 114)):
        pen.circle(center, 9, _darker(color, 0.45))


def _ring(pen: ImageDraw.ImageDraw, color: Color) -> None:
    pen.circle((96, 96), 90, None, color, 34)
    pen.circle((96, 96), 62, None, _darker(color), 7)


def _star(pen: ImageDraw.ImageDraw, color: Color) -> None:
    pen.polygon(_star_points(94, 46), color, _darker(color), 4)


def _die(pen: ImageDraw.ImageDraw, color: Color) -> None:
    pen.rounded_rectangle((36, 36, 156, 156), 22, color)
    for center in ((66, 66), (126, 66), (96, 96), (66, 126), (126, 126)):
        pen.circle(center, 11, INK)


def _pencil(pen: ImageDraw.ImageDraw, color: Color) -> None:
    pen.rectangle((2, 89, 166, 102), color)
    pen.rectangle((2, 98, 166, 102), _darker(color))
    pen.polygon([(166, 89), (190, 96), (166, 102)], (236, 208, 168))
    pen.polygon([(181, 93), (190, 96), (181, 98)], INK)


def _note(pen: ImageDraw.ImageDraw, color: Color) -> None:
    pen.rectangle((36, 24, 156, 168), tuple(190 + value // 4 for value in color))
    for line, end in enumerate((140, 122, 136, 104, 130)):
        pen.line((50, 50 + 22 * line, end, 50 + 22 * line), (150, 156, 170), 3)


PAINTERS: dict[str, Painter] = {
    "ball": _ball,
    "sign": _sign,
    "marble": _marble,
    "brick": _brick,
    "button": _button,
    "ring": _ring,
    "star": _star,
    "die": _die,
    "pencil": _pencil,
    "note": _note,
}
