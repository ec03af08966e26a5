"""Regions and heat on top of an image."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from vocus.core.regions import Regions, as_boxes
from vocus.draw.canvas import BRIGHT, INK, PAPER, Color, as_picture, font
from vocus.kernels.arrays import Array, Pixels

_HEAT_STOPS = ((4, 4, 16), (66, 16, 108), (168, 44, 96), (240, 112, 36), (252, 200, 60), (255, 252, 200))
_HEAT = np.stack([np.interp(np.linspace(0, 5, 256), range(6), c) for c in np.transpose(_HEAT_STOPS)], 1)


def draw_regions(
    image: Any, regions: Regions, *, truth: ArrayLike = (), labels: tuple[str, ...] = (), scores: bool = True
) -> Pixels:
    """Return an RGB copy of `image` with each region's box and rank.

    Each label has its own color and ranking, and its best region is drawn boldest, with its score.
    `labels` orders the colors, so that they stay the same from frame to frame. `truth` boxes are white.
    """
    picture = as_picture(image)
    pen = ImageDraw.Draw(picture)
    unit = max(1.0, max(picture.size) / 800)
    for box in as_boxes(truth):
        _outline(pen, box, PAPER, round(unit))
    for place, label in enumerate(dict.fromkeys([*labels, *sorted(regions.label.tolist())])):
        color = BRIGHT[place % len(BRIGHT)]
        ranked = regions[regions.label == label]
        for index in reversed(range(len(ranked))):  # the best comes last, on top
            caption = str(index + 1) if index or not label else label
            caption += f"  ({ranked.score[0]:.2f})" if scores and not index else ""
            _outline(pen, ranked.xyxy[index], color, round(unit * (2 if index else 3)))
            _tag(pen, picture.size, ranked.xyxy[index], caption, color, round(unit * (11 if index else 14)))
    return np.asarray(picture)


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


def _outline(pen: ImageDraw.ImageDraw, box: Array, color: Color, width: int) -> None:
    """Draw outside the box, so that a small object stays visible, with a dark rim for contrast."""
    box, outward = np.sort(box.reshape(2, 2), axis=0).ravel(), np.array([-1, -1, 1, 1])
    pen.rectangle((box + outward * (width + 1)).tolist(), outline=INK, width=width + 1)
    pen.rectangle((box + outward * width).tolist(), outline=color, width=width)


def _tag(
    pen: ImageDraw.ImageDraw, room: tuple[int, int], box: Array, text: str, color: Color, size: int
) -> None:
    text = " ".join(text.splitlines())
    face = font(size, text.isascii())
    width, height = pen.textlength(text, face) + size * 0.6, size * 1.3
    x = max(0, min(box[0] - size / 5, room[0] - width))
    y = box[1] - height - 1 if box[1] > height else min(box[3] + 1, room[1] - height)
    pen.rectangle((x, y, x + width, y + height), color)
    pen.text((x + width / 2, y + height / 2), text, INK, face, anchor="mm")
