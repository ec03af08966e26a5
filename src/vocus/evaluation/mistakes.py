"""A detector's worst mistakes, and a sheet that shows each in a crop of its image."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from vocus.core.boxes import areas, centers, contains, intersections, iou, sides
from vocus.core.examples import Example
from vocus.core.metrics import WRONG, Verdicts, fits_any, match_boxes
from vocus.core.regions import Regions
from vocus.core.scene import as_scene
from vocus.core.text import one_line
from vocus.draw import draw_sheet
from vocus.draw.canvas import MUTED, PAPER, as_picture
from vocus.draw.text import draw_text
from vocus.evaluation.classes import by_class
from vocus.kernels.arrays import Boxes, Pixels

_PER_IMAGE = 2  # false detections, and as many misses, so that one crowd does not fill the sheet
_TOUCHING = 0.1  # the IoU from which a false detection is a poor box on an object
_SIDE, _FOOT = 280, 18  # pixels of a crop on the sheet, and of the line for its image's name
_FALSE_COLOR, _MISSED_COLOR = (255, 60, 60), (255, 225, 50)


class Mistake(NamedTuple):
    """A false detection or a missed object.

    `kind` is "false", "poor box", "duplicate", "wrong class" or "missed". `region` is the one detection
    or object, and `example` has the labelled boxes.
    """

    kind: str
    region: Regions
    example: Example


def mistakes_in(example: Example, found: Regions, verdicts: Verdicts) -> Iterator[Mistake]:
    """An image's most confident false detections, and its largest missed objects. `found` is best first."""
    truth, false = example.regions, found[verdicts == WRONG]
    for place in range(min(len(false), _PER_IMAGE)):
        overlap, same = iou(false.xyxy[place : place + 1], truth.xyxy)[0], truth.label == false.label[place]
        kinds = {
            "duplicate": same & (overlap >= 0.5),
            "wrong class": overlap >= 0.5,
            "poor box": same
            & ((overlap >= _TOUCHING) | contains(truth.xyxy, false.peak[place : place + 1])[0]),
        }
        yield Mistake(next((kind for kind in kinds if kinds[kind].any()), "false"), false[place], example)

    def taken(own: Regions, boxes: Boxes) -> Boxes:  # places in `truth`, which holds every class
        return np.append(np.flatnonzero(truth.label == own.label[0]), -1)[match_boxes(own.xyxy, boxes)]

    missed = truth[~np.isin(np.arange(len(truth)), by_class(found, truth, taken))]
    # An object under a false detection is on that one's picture already.
    missed = missed[~fits_any(missed.xyxy, false.xyxy[:_PER_IMAGE], lambda a, b: iou(a, b) >= _TOUCHING)]
    for place in np.argsort(-areas(missed.xyxy), kind="stable")[:_PER_IMAGE]:
        yield Mistake("missed", missed[place], example)


def worst_first(mistakes: Sequence[Mistake]) -> list[Mistake]:
    """False detections by falling score and misses by falling size, in turn."""
    false = sorted((one for one in mistakes if one.kind != "missed"), key=lambda one: -one.region.score[0])
    missed = sorted(
        (one for one in mistakes if one.kind == "missed"), key=lambda one: -areas(one.region.xyxy)[0]
    )
    return [one for one in chain.from_iterable(zip_longest(false, missed)) if one is not None]


def draw_mistakes(mistakes: Sequence[Mistake], count: int) -> Pixels:
    """The first `count` mistakes: false detections in red, missed objects in yellow, labels in white."""
    panels = {}
    for place, mistake in enumerate(sorted(islice(mistakes, count), key=lambda one: one.kind == "missed"), 1):
        score = "" if mistake.kind == "missed" else f" {mistake.region.score[0]:.2f}"
        caption = f"{place}. {mistake.kind}: {mistake.region.label[0][:14]}{score}"
        panels[caption] = _crop(mistake)
    return draw_sheet(panels or {"No mistakes": np.full((40, _SIDE, 3), 255, np.uint8)}, width=_SIDE)


def _crop(mistake: Mistake) -> Pixels:
    box, example = mistake.region.xyxy, mistake.example
    picture = as_picture(as_scene(example.image).image)
    side = max(min(2.5 * sides(box).max(), max(picture.size)), 1.1 * sides(box).max(), 64)
    room = np.subtract(picture.size, side)  # keep within the image, or center an image that is smaller
    corner = np.where(room > 0, (centers(box)[0] - side / 2).clip(0, room.clip(0)), room / 2)
    scale, offset = _SIDE / side, np.tile(corner, 2)
    inside = (*corner.clip(0).round(), *np.minimum(corner + side, picture.size).round())
    size = np.maximum(np.subtract(inside[2:], inside[:2]) * scale, 1).round().astype(int)
    panel = Image.new("RGB", (_SIDE, _SIDE + _FOOT), MUTED)
    part = picture.resize(tuple(size), Image.Resampling.BICUBIC, box=inside)
    panel.paste(part, tuple(((inside[:2] - corner) * scale).round().astype(int)))
    pen = ImageDraw.Draw(panel)
    shown = example.boxes[intersections(example.boxes, np.array([inside]))[:, 0] > 0]
    color = _MISSED_COLOR if mistake.kind == "missed" else _FALSE_COLOR
    for corners, outline, width in [*((one, PAPER, 1) for one in shown), (box[0], color, 3)]:
        pen.rectangle(((corners - offset) * scale).tolist(), outline=outline, width=width)
    pen.rectangle((0, _SIDE, _SIDE, _SIDE + _FOOT), PAPER)
    draw_text(panel, (0, _SIDE + _FOOT / 2), one_line(PurePath(example.name).name)[-38:], MUTED, 12)
    return np.asarray(panel)
