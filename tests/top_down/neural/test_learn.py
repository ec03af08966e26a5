"""What the neural method learns from examples of all kinds, and what it says about them."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

import vocus
from vocus.core.boxes import contains, iou
from vocus.demo.scenes import scene, scenes, turned_toy
from vocus.demo.toys import BLUE, RED
from vocus.kernels.threads import thread_count

pytestmark = pytest.mark.usefixtures("network")

DESK = {"shape": (240, 320), "size": (30, 44), "clutter": 15}


def detections(image, target):
    return vocus.search(image, target, foci=None, min_score=target.min_score)


def count_found(found, boxes):
    return int((iou(boxes, found.xyxy).max(1, initial=0) > 0.5).sum())


def toys(seed, kinds):
    """A desk with these toys, each a kind, a color and an angle, in random places of a grid."""
    random, boxes = np.random.default_rng(seed), []
    picture = Image.fromarray(scene(seed, count=0, shape=(240, 320), clutter=0).image)
    for place, (kind, color, angle) in zip(random.permutation(12), kinds, strict=False):
        sprite = turned_toy(kind, color, random.uniform(40, 50), angle)
        x, y = (80 * np.array([place % 4, place // 4]) + random.integers(2, 28, 2)).tolist()
        picture.paste(sprite, (x, y), sprite)
        boxes.append((x, y, x + sprite.width, y + sprite.height))
    return vocus.Example(np.asarray(picture), boxes, label=[kind for kind, *_ in kinds])


def cell(seed, lobes):
    """A faint disk around dark lobes, each of which looks like a whole small cell."""
    random = np.random.default_rng(seed)
    picture = Image.new("RGB", (320, 240), (205, 200, 190))
    draw, radius, center = ImageDraw.Draw(picture), 30 * lobes**0.7, random.uniform(70, (250, 170))
    box = [*(center - radius), *(center + radius)]
    draw.ellipse(box, (200, 190, 198))
    for angle in random.uniform(0, 6) + np.arange(lobes) * 2 * np.pi / lobes:
        middle = center + 16 * (lobes - 1) * np.array([np.cos(angle), np.sin(angle)])
        draw.ellipse([*(middle - 21), *(middle + 21)], (100, 60, 170))
    return vocus.Example((np.asarray(picture) + random.normal(0, 3, (240, 320, 1))).astype(np.uint8), box)


def test_templates_that_take_a_part_for_the_object_do_not_end_the_search():
    alike = [cell(seed, 1) for seed in range(1, 6)]
    assert vocus.learn(alike).method.sure is not None
    target = vocus.learn([*alike, cell(6, 3), cell(7, 1)])
    assert target.method.sure is None
    for new in (cell(seed, 3) for seed in range(96, 120, 6)):
        assert count_found(vocus.search(new.image, target, foci=1), new.boxes) == 1


def test_the_same_examples_give_the_same_target_whatever_the_threads(ball, desks):
    reports = []
    vocus.set_threads(1 if thread_count() > 1 else 3)
    try:
        assert vocus.learn(desks, progress=lambda *report: reports.append(report)) == ball
    finally:
        vocus.set_threads(None)
    assert all(0 <= done <= total for _, done, total in reports)
    assert reports[-1][1] == reports[-1][2]


def test_an_easy_object_promises_good_quality_and_needs_no_advice(ball):
    assert min(ball.quality.ap50, ball.quality.f1) > 0.7
    assert ball.advice == ()
    assert "on left-out examples" in str(ball)


def test_boxes_on_nothing_in_particular_promise_little_and_get_advice():
    target = vocus.learn([one.replace(boxes=[100, 80, 150, 120]) for one in scenes(4, count=0, **DESK)])
    assert target.quality.f1 < 0.5
    assert "would help most" in target.advice[-1]


def test_a_rotating_target_is_found_at_any_angle_and_reports_it():
    examples = [toys(seed, [("sign", BLUE, 0), ("brick", BLUE, 30 * seed)]) for seed in range(3)]
    target = vocus.learn([one.replace(boxes=one.regions[:1]) for one in examples], rotate=True)
    for angle in (0, 50, 140, 260):
        new = toys(angle + 9, [("sign", BLUE, -angle), ("brick", BLUE, 0)])
        found = detections(new.image, target)
        assert len(found) == count_found(found, new.boxes[:1]) == 1
        assert abs((found.angle[0] - angle + 180) % 360 - 180) < 25


def test_several_classes_give_each_object_one_label():
    kinds = [("ball", RED, 0), ("marble", RED, 0), ("sign", BLUE, 0)]
    target = vocus.learn([toys(0, kinds), toys(1, kinds), toys(2, kinds[:1]), toys(3, kinds[1:])])
    assert target.labels == ("ball", "marble", "sign")
    for new in (toys(seed, kinds * 2) for seed in (10, 11)):
        found = detections(new.image, target)
        assert len(found) == count_found(found, new.boxes) == 6
        assert found.label[iou(new.boxes, found.xyxy).argmax(1)].tolist() == new.regions.label.tolist()


@pytest.fixture(scope="module")
def crowds():
    return scenes(4, count=12, shape=(240, 320), size=(24, 30), clutter=8)


@pytest.mark.parametrize("method", ["neural", "appearance", "paper"])
def test_three_boxes_in_a_crowd_teach_all_of_it_when_marked_partial(crowds, method):
    target = vocus.learn(
        [one.replace(boxes=one.boxes[:3]) for one in crowds[:3]], method=method, partial=True
    )
    found = vocus.search(crowds[3].image, target, foci=20, min_score=target.min_score)
    assert contains(crowds[3].boxes, found.peak).any(0).sum() >= (8 if method == "paper" else 11)
    assert method == "paper" or len(found) <= 13
    assert not any("partial" in line for line in target.advice)


def test_without_that_mark_the_advice_names_it(crowds):
    assert "partial=True" in vocus.learn([one.replace(boxes=one.boxes[:3]) for one in crowds[:3]]).advice[0]


def test_a_rejected_box_teaches_what_the_object_is_not():
    kinds = [("ball", RED, 0), ("ball", (225, 110, 40), 0)]
    examples = [toys(seed, kinds) for seed in range(3)]
    target = vocus.learn([x.replace(boxes=x.boxes[:1], rejected=x.boxes[1:], partial=True) for x in examples])
    new = toys(9, kinds * 2)
    found = detections(new.image, target)
    assert len(found) == count_found(found, new.boxes[::2]) == 2


def test_what_a_search_found_can_be_learned_from(desks):
    """Such regions have scores, and perhaps ids and angles."""
    examples = [x.replace(boxes=x.regions.replace(id=[7], angle=[10.0])) for x in desks[:2]]
    assert count_found(vocus.search(desks[2].image, vocus.learn(examples), foci=1), desks[2].boxes) == 1


def test_gray_examples_teach_a_target_for_gray_and_color(desks):
    grays = [
        one.replace(image=np.asarray(Image.fromarray(one.image).convert("L"))) for one in scenes(4, **DESK)
    ]
    target = vocus.learn(grays[:3])
    for image in (grays[3].image, scene(3, **DESK).image):
        assert count_found(vocus.search(image, target, foci=2), grays[3].boxes) == 1


NOISE = np.random.default_rng(0).integers(0, 256, (90, 120, 3), np.uint8)
ODD = {
    "a tiny box": vocus.Example(NOISE, [50, 50, 51.5, 51.5]),
    "a line": vocus.Example(NOISE, [0, 50, 120, 51]),
    "mostly outside": vocus.Example(NOISE, [110, 80, 400, 400]),
    "two pixels": vocus.Example(NOISE[:1, :2], [0, 0, 2, 1]),
    "blank": vocus.Example(0 * NOISE, [30, 30, 70, 60]),
    "with an empty image of one pixel": [
        vocus.Example(NOISE, [30, 30, 70, 60]),
        vocus.Example(NOISE[:1, :1]),
    ],
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ODD)
def test_odd_examples_give_a_target_that_can_be_stored_and_used(name):
    target = vocus.Target.from_json(vocus.learn(ODD[name]).to_json())
    assert np.isfinite([target.min_score, *vocus.search(NOISE, target).score]).all()


def test_thousands_of_boxes_give_a_target_of_the_usual_size(ball):
    y, x = np.mgrid[:800, :1000]
    dots = np.hypot(x % 20 - 9.5, y % 20 - 9.5) < 6
    image = np.where(dots[..., None], np.where(x[..., None] < 500, RED, BLUE), 200).astype(np.uint8)
    image += np.random.default_rng(0).integers(8, size=image.shape, dtype=np.uint8)
    corners = np.column_stack([x[::20, ::20].ravel(), y[::20, ::20].ravel()])
    boxes, red = np.hstack([corners + 3, corners + 17]), corners[:, 0] < 500
    target = vocus.learn(vocus.Example(image, boxes[red], rejected=boxes[~red]))
    assert len(target.to_json()) < 2 * len(ball.to_json())
    found = detections(image[:100, 400:600], target)
    assert 23 <= len(found) <= 25
    assert found.peak[:, 0].max() < 100
