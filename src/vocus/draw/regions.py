"""Draws regions on an image: boxes in their class's color, with captions, angles and tracks' trails."""

import colorsys
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from vocus.core.regions import Regions, as_boxes
from vocus.draw.canvas import BRIGHT, INK, PAPER, Color, as_picture
from vocus.draw.text import draw_text, text_mask
from vocus.kernels.arrays import Array, Mask, Pixels

_CROWD = 20  # regions, past which ranks would only hide the picture
_CELL = 4  # pixels to a side of the grid that records where captions are


def draw_regions(
    image: Any,
    regions: Regions,
    *,
    truth: ArrayLike = (),
    labels: Sequence[str] = (),
    scores: bool = True,
    trails: Mapping[int, ArrayLike] | None = None,
) -> Pixels:
    """Return an RGB copy of `image` with each region's box, and its rank or its track's id.

    Each label has its own color and ranking, and its first region is drawn boldest, with its name and
    score. In a crowd, the count takes the place of the ranks. An `angle` is a needle, which points up
    at 0. `labels` lists all classes, so that no two share a color in any frame; the tracks of a lone
    class each get their own. `trails` are paths by id, from `Trails.update`. `truth` boxes are white.
    """
    picture = as_picture(image)
    pen = ImageDraw.Draw(picture)
    unit = max(1.0, max(picture.size) / 800)
    boxes = np.sort(regions.xyxy.reshape(-1, 2, 2), axis=1).reshape(-1, 4)
    ids = np.full(len(regions), -1) if regions.id is None else regions.id
    angles = np.full(len(regions), np.nan) if regions.angle is None else regions.angle
    colors, ranks = _colors(regions.label.tolist(), ids.tolist(), labels), _ranks(regions.label)
    is_crowd, order = len(regions) > _CROWD, np.argsort(ranks, kind="stable")
    for box in np.sort(as_boxes(truth).reshape(-1, 2, 2), axis=1).reshape(-1, 4):
        _outline(pen, box, PAPER, round(unit))
    for track, color in zip(ids.tolist(), colors, strict=True):
        if trails and track in trails:
            _line(pen, np.asarray(trails[track]), color, round(unit * (1 if is_crowd else 2)))
    for row in order[::-1]:  # the first comes last, on top
        width = round(unit * (1 if is_crowd else 2 if ranks[row] or ids[row] >= 0 else 3))
        _outline(pen, boxes[row], colors[row], width)
        if np.isfinite(angles[row]):
            _line(pen, _needle(boxes[row], angles[row]), colors[row], width)
    taken = np.zeros((picture.height // _CELL + 1, picture.width // _CELL + 1), np.bool_)
    for row in order:
        label, is_first = str(regions.label[row]), not ranks[row]
        if ids[row] >= 0:
            words = [label * (len(labels) != 1 and (is_first or not is_crowd)), f"#{ids[row]}"]
        elif is_crowd:
            words = [label, f"({np.count_nonzero(regions.label == label)} in all)"] if is_first else []
        else:
            words = [label if is_first and label else str(ranks[row] + 1)]
            words += [f" ({regions.score[row]:.2f})"] * (scores and is_first)
        if words:
            size = round(unit * (14 if is_first and ids[row] < 0 else 11))
            _caption(picture, taken, boxes[row], " ".join(words).strip(), colors[row], size, is_first)
    return np.asarray(picture)


def class_colors(names: Iterable[str], labels: Sequence[str] = ()) -> dict[str, Color]:
    """A different color for each class: by its place in `labels`, and for other names by a hash."""
    places = {label: place for place, label in enumerate(dict.fromkeys(labels))}
    used = set(places.values())
    for name in sorted(set(names) - set(places)):
        place = zlib.crc32(name.encode(errors="replace")) % len(BRIGHT)
        while place in used:
            place += 1
        places[name] = place
        used.add(place)
    return {name: _color(place) for name, place in places.items()}


def _color(place: int) -> Color:
    if place < len(BRIGHT):
        return BRIGHT[place]
    red, green, blue = colorsys.hsv_to_rgb(place * 0.618 % 1, 0.35 + place % 3 * 0.17, 1)  # golden-angle hues
    return round(255 * red), round(255 * green), round(255 * blue)


def _colors(names: list[str], ids: list[int], labels: Sequence[str]) -> list[Color]:
    by_class = class_colors(names, labels)
    is_lone = len(by_class) == 1 and (len(labels) == 1 or not any(names))
    return [
        BRIGHT[track % len(BRIGHT)] if is_lone and track >= 0 else by_class[name]
        for name, track in zip(names, ids, strict=True)
    ]


def _ranks(names: Array) -> Array:
    """How many earlier regions have the same label."""
    order = np.argsort(names, kind="stable")
    ranks = np.empty(len(names), np.int64)
    ranks[order] = np.arange(len(names)) - np.searchsorted(names[order], names[order])
    return ranks


def _needle(box: Array, degrees: float) -> Array:
    """From the box's center to its edge."""
    center, direction = (
        (box[:2] + box[2:]) / 2,
        np.array([np.sin(np.radians(degrees)), -np.cos(np.radians(degrees))]),
    )
    reach = np.min((box[2:] - center) / np.maximum(np.abs(direction), 1e-9))
    return np.array([center, center + reach * direction])


def _line(pen: ImageDraw.ImageDraw, points: Array, color: Color, width: int) -> None:
    pen.line(points.ravel().tolist(), INK, width + 2)
    pen.line(points.ravel().tolist(), color, width)


def _outline(pen: ImageDraw.ImageDraw, box: Array, color: Color, width: int) -> None:
    """Draw outside the box, so that a small object stays visible, with a dark rim for contrast."""
    outward = np.array([-1, -1, 1, 1])
    pen.rectangle((box + outward * (width + 1)).tolist(), outline=INK, width=width + 1)
    pen.rectangle((box + outward * width).tolist(), outline=color, width=width)


def _caption(
    picture: Image.Image, taken: Mask, box: Array, text: str, color: Color, size: int, is_needed: bool
) -> None:
    """Write above the box or below it, where no other caption is. One that `is_needed` may cover others."""
    width, height = text_mask(text, size).width + round(size * 0.6), round(size * 1.4)
    x = max(0, min(round(box[0] - size / 5), picture.width - width))
    above, below = round(box[1]) - height - 1, max(0, min(round(box[3]) + 1, picture.height - height))
    spots = {
        y: taken[y // _CELL : (y + height) // _CELL + 1, x // _CELL : (x + width) // _CELL + 1]
        for y in (above, below)
        if y >= 0
    }
    y = min(spots, key=lambda y: bool(spots[y].any()))
    if is_needed or not spots[y].any():
        spots[y][:] = True
        picture.paste(color, (x, y, x + width, y + height))
        draw_text(picture, (x + width / 2, y + height / 2), text, INK, size, 0.5)
