"""Screens and drawings: crops, transparent icons, look-alikes, thin bars and touching tokens."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

import vocus
from vocus.core.boxes import iou

pytestmark = pytest.mark.usefixtures("network")

YELLOW, GRAY, WHITE = (250, 200, 40), (150, 150, 150), (255, 255, 255)
ARROW = [(3, 10), (14, 10), (14, 3), (26, 14), (14, 25), (14, 18), (3, 18)]
SHAPES = {
    "next": lambda pen, color: pen.polygon(ARROW, color),
    "back": lambda pen, color: pen.polygon([(28 - x, y) for x, y in ARROW], color),
    "ring": lambda pen, color: pen.ellipse((3, 3, 25, 25), outline=color, width=4),
    "frame": lambda pen, color: pen.rectangle((4, 4, 24, 24), outline=color, width=3),
    "play": lambda pen, color: pen.polygon([(5, 3), (25, 14), (5, 25)], color),
}
OTHERS = [("ring", YELLOW), ("frame", WHITE), ("play", GRAY), ("back", YELLOW)]


def icon(name, color):
    picture = Image.new("RGBA", (28, 28), (*WHITE, 0))
    SHAPES[name](ImageDraw.Draw(picture), color)
    return picture


def screen(icons, background=(40, 44, 52)):
    """A window with text, and a toolbar. Icon n has the box `slot(n)`."""
    picture = Image.new("RGB", (400, 240), (235, 235, 235))
    pen = ImageDraw.Draw(picture)
    pen.rectangle((0, 0, 400, 60), background)
    for row in range(8):
        pen.text(
            (12, 70 + 20 * row), f"{row * 37}: the quick brown fox jumps over the lazy dog"[row:], (0, 0, 0)
        )
    for number, (name, color) in enumerate(icons):
        picture.paste(icon(name, color), slot(number)[:2], icon(name, color))
    return np.asarray(picture)


def slot(number):
    return (20 + 51 * number, 15, 48 + 51 * number, 43)


def detections(image, target):
    return vocus.search(image, target, foci=None, min_score=target.min_score)


def are_on(found, boxes):
    return len(found) == len(boxes) and (iou(np.array(boxes, float), found.xyxy).max(1) > 0.5).all()


def test_a_crop_keeps_the_icon_and_says_not_here_without_it():
    target = vocus.learn(vocus.Example(screen([("ring", WHITE)])[15:43, 20:48], [0, 0, 28, 28]))
    others = [("next", YELLOW), *OTHERS[2:]]
    assert are_on(detections(screen([*others, ("ring", WHITE)]), target), [slot(3)])
    assert not len(detections(screen(others), target))


def test_a_disabled_arrow_and_a_mirrored_one_stay_below_the_threshold():
    target = vocus.learn(
        vocus.Example(screen([("back", GRAY), ("next", YELLOW), *OTHERS[:3]]), slot(1)), mirror=False
    )
    assert are_on(detections(screen([*OTHERS, ("next", YELLOW)]), target), [slot(4)])
    assert not len(detections(screen([*OTHERS, ("next", GRAY)]), target))


@pytest.mark.parametrize("method", ["neural", "appearance"])
@pytest.mark.parametrize("canvas", [28, 300, 2200])
def test_the_transparent_parts_of_an_icon_are_not_the_object(method, canvas):
    picture, corner = Image.new("RGBA", (canvas, canvas), (*WHITE, 0)), (canvas - 28) // 2
    picture.paste(icon("next", WHITE), (corner, corner))
    target = vocus.learn(vocus.Example(picture, corner + np.array([0, 0, 28, 28])), method=method)
    for background in [(40, 44, 52), (30, 80, 150)]:
        assert are_on(
            vocus.search(screen([*OTHERS[:3], ("next", WHITE)], background), target, foci=1), [slot(3)]
        )


def buttons(words):
    picture = Image.new("RGB", (320, 260), (235, 235, 235))
    pen, boxes = (
        ImageDraw.Draw(picture),
        {word: (150, 15 + 48 * n, 251, 48 + 48 * n) for n, word in enumerate(words)},
    )
    for word, (left, top, right, bottom) in boxes.items():
        pen.rounded_rectangle((left, top, right - 1, bottom - 1), 5, (50, 110, 210))
        pen.text((left + 30, top + 10), word, WHITE)
    return np.asarray(picture), boxes


def test_of_buttons_that_differ_in_their_word_the_exact_copy_comes_first():
    words = ["Save", "Safe", "Send", "Sale", "Same"]
    (taught, boxes), (new, places) = buttons(words), buttons(words[2:] + words[:2])
    found = vocus.search(new, vocus.learn(vocus.Example(taught, boxes["Save"])), foci=2)
    assert found.xyxy[0].tolist() == list(places["Save"])
    assert found.score[0] > found.score[1]


def drawing(seed):
    """Scale bars of 300 by 6 pixels among lines and circles."""
    random, picture = np.random.default_rng(seed), Image.new("L", (700, 500), 255)
    pen = ImageDraw.Draw(picture)
    for x, y, width, height in random.integers(20, (600, 400, 200, 200), (12, 4)).tolist():
        (pen.ellipse if x % 2 else pen.rectangle)((x, y, x + width, y + height), outline=0)
    corners = random.integers(10, (390, 120), (3, 2)) + np.outer(range(3), (0, 160))
    for x, y in corners.tolist():
        for part in range(6):
            pen.rectangle((x + 50 * part, y, x + 50 * part + 49, y + 5), 255 * (part % 2), 0)
    noisy = np.asarray(picture) * 0.9 + random.integers(12, size=(500, 700))  # no exact copies
    return vocus.Example(noisy.astype(np.uint8), np.hstack([corners, corners + np.array([300, 6])]))


def test_thin_bars_get_boxes_of_their_own_proportions():
    target, new = vocus.learn(map(drawing, range(3))), drawing(3)
    assert are_on(vocus.search(new.image, target, foci=3), new.boxes)


def tokens(left, top):
    picture = Image.new("RGB", (320, 240), (30, 110, 60))
    boxes = [(x, y, x + 24, y + 32) for y in range(top, top + 96, 32) for x in range(left, left + 192, 24)]
    for x, y, right, bottom in boxes:
        ImageDraw.Draw(picture).rectangle((x, y, right - 1, bottom - 1), (240, 230, 200), (60, 40, 20))
        ImageDraw.Draw(picture).ellipse((x + 6, y + 10, x + 17, y + 21), (190, 30, 30))
    return np.asarray(picture), boxes


def test_one_box_among_touching_copies_teaches_them_all():
    (taught, boxes), (new, places) = tokens(20, 30), tokens(61, 113)
    assert are_on(detections(new, vocus.learn(vocus.Example(taught, boxes[0]))), places)
